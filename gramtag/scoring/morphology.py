"""Scoring the lemmas of CoNLL-U, or all its morphological columns, as Universal Dependencies does.

With `--column all`, a word's label is its LEMMA, UPOS, XPOS and FEATS, joined by tabs.
"""

from gramtag.errors import InputError, get_display_name
from gramtag.formats.annotation import ALL_COLUMNS, LEMMA
from gramtag.formats.corpus import CorpusSchema, Sentence
from gramtag.formats.inputs import InputOptions

CELLS_BY_COLUMN = {LEMMA: slice(2, 3), ALL_COLUMNS: slice(2, 6)}  # of a CoNLL-U row
METRICS = ("lemma", "upos", "xpos", "feats", "ufeats", "alltags")  # of --column all
# The features that count in the UFeats metric of the CoNLL 2018 shared task.
UNIVERSAL_FEATURES = frozenset(
    {"PronType", "NumType", "Poss", "Reflex", "Foreign", "Abbr"}
    | {"Gender", "Animacy", "Number", "Case", "Definite", "Degree"}
    | {"VerbForm", "Mood", "Tense", "Aspect", "Voice", "Evident", "Polarity", "Person", "Polite"}
)


def split_column_option(options: InputOptions) -> tuple[InputOptions, str | None]:
    """Return the options with which to read a corpus, and the column if it is `lemma` or `all`."""
    if options.column in CELLS_BY_COLUMN:
        return options._replace(column="upos"), options.column
    return options, None


def require_conllu(schema: CorpusSchema, column: str) -> None:
    """Raise InputError unless `schema` is that of a CoNLL-U file."""
    if schema.format != "conllu":
        name = get_display_name(schema.path)
        raise InputError(f"{name}: --column {column} needs CoNLL-U, not the {schema.format} format")


def relabel_sentence(sentence: Sentence, column: str) -> Sentence:
    """Return a CoNLL-U sentence whose tags are the labels of `column`: `lemma` or `all`."""
    rows = (sentence.block.lines[offset].split("\t") for offset in sentence.line_offsets)
    cells = CELLS_BY_COLUMN[column]
    labels = ["\t".join([cell.strip() or "_" for cell in row[cells]]) for row in rows]
    return sentence._replace(tags=labels)


def mask_unannotated_lemma(label: str, gold_label: str) -> str:
    """Return `label`, with the lemma `_` if gold has that lemma, which accepts any prediction.

    >>> mask_unannotated_lemma("dog", "_"), mask_unannotated_lemma("_", "dog")
    ('_', '_')
    """
    if gold_label.partition("\t")[0] != "_":
        return label
    _, separator, tags = label.partition("\t")
    return "_" + separator + tags


def list_correct_metrics(label: str, gold_label: str) -> list[str]:
    """Return those of METRICS in which `label` is correct. Both labels are of --column all."""
    if label == gold_label:
        return list(METRICS)
    values = zip(METRICS, _get_metric_values(label), _get_metric_values(gold_label), strict=True)
    return [metric for metric, value, gold_value in values if value == gold_value]


def _get_metric_values(label: str) -> tuple[object, ...]:
    """Return what each of METRICS compares."""
    lemma, upos, xpos, feats = label.split("\t")
    ufeats = sorted(
        feature for feature in feats.split("|") if feature.partition("=")[0] in UNIVERSAL_FEATURES
    )
    return lemma, upos, xpos, feats, ufeats, (upos, xpos, ufeats)
