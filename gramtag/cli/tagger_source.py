"""The file to be tagged: whether it has records or sentences, and what language it is in."""

from collections.abc import Collection, Iterator
from itertools import islice

import gramtag
from gramtag.errors import make_file_error
from gramtag.formats import corpus
from gramtag.formats.corpus import CorpusSchema
from gramtag.formats.corpus_detection import detect_corpus_schema
from gramtag.formats.corpus_writer import UPOS_TAGS
from gramtag.formats.inputs import InputOptions, InputRole, PeekableInput
from gramtag.formats.long_lines import LongLineStore
from gramtag.formats.multiwords import iter_tokens
from gramtag.formats.paths import FilePath, get_format_from_extension
from gramtag.formats.reading import split_lines
from gramtag.formats.record_detection import JSON_OBJECT_START, detect_record_schema
from gramtag.formats.records import RecordSchema, read_batches
from gramtag.tagger.pretrained import DEFAULT_LANGUAGE, LANGUAGES

RECORD_FORMATS = ("csv", "jsonl")
NEW_COLUMN = str(1 << 30)  # a column number past the last column appends one
MAX_SAMPLE_LENGTH = 2000  # the characters that the identifier reads
MAX_SAMPLE_BATCHES = 200  # each is at least a line
RANKED_LANGUAGE_COUNT = 5
MIN_CONFIDENCE = 0.4  # to choose a pretrained tagger; a close relative may have the remainder
MIN_ODDS = 10  # of that tagger's language against the default one
MIN_REJECTION_CONFIDENCE = 0.95  # to reject a language that has none


def has_declared_records(path: FilePath, options: InputOptions) -> bool:
    """Return True if the extension of `path` or a flag declares a table or JSON lines."""
    format = options.format or get_format_from_extension(path)
    return format in RECORD_FORMATS or bool(options.text_column)


class TextSource:
    """An open input. `record_schema` is None unless it is a table or JSON lines."""

    def __init__(self, path: FilePath, options: InputOptions) -> None:
        format = options.format or get_format_from_extension(path)
        has_records = has_declared_records(path, options)
        self.options, self.long_lines = options, LongLineStore()
        skip_bad = options.skip_bad and has_records  # a sentence cannot be skipped
        self.input = PeekableInput(path, options._replace(skip_bad=skip_bad), self.long_lines)
        self.record_schema: RecordSchema | None = None
        if has_records or (not format and self._starts_with_json()):
            self.record_schema = self._detect_records()

    def _starts_with_json(self) -> bool:
        return bool(JSON_OBJECT_START.match(next(self.input.peek_sample(), "")))

    def _detect_records(self) -> RecordSchema:
        schema = detect_record_schema(self.input, self.options, InputRole.TEST)
        if schema.format == "labels":
            message = "no header names the text column; specify --text-column, or --format prose"
            if self.options.text_column:
                message = f"no column is named {self.options.text_column!r}; see --format"
            raise make_file_error(schema.path, message)
        return schema

    def detect_schema(
        self, tags: Collection[str], training_column: str | None = None, appends: bool = False
    ) -> CorpusSchema:
        """Return the schema for a model with `tags`. If it `appends`, no tsv column is replaced."""
        options = self.options._replace(column=None) if appends else self.options
        column = NEW_COLUMN if appends else training_column
        return detect_corpus_schema(self.input, options, tags, column)

    def select_language(self) -> str:
        """Return the language of the pretrained tagger for this input, or raise InputError.

        Reading stops at the first chunk after which a tagger's language is the most probable, so
        that a program that writes a line to a pipe gets its answer.
        """
        identifier = gramtag.LanguageIdentifier.get_pretrained()
        sample, confidences = "", {DEFAULT_LANGUAGE: 0.0}
        for texts in islice(self._iter_batches_of_texts(), MAX_SAMPLE_BATCHES):
            for text in texts:
                if len(sample := f"{sample} {text}".strip()) >= MAX_SAMPLE_LENGTH:
                    break
            ranking = identifier.rank(sample[:MAX_SAMPLE_LENGTH], limit=RANKED_LANGUAGE_COUNT)
            confidences = dict(ranking)
            if len(sample) >= MAX_SAMPLE_LENGTH or ranking[0].label in LANGUAGES:
                break
        return _choose_language(confidences, self.input.path)

    def _iter_batches_of_texts(self) -> Iterator[Iterator[str]]:
        """Yield the texts of each chunk of the input, without tags or other fields."""
        chunks = self.input.peek_chunks()
        if self.record_schema:
            for batch in read_batches(chunks, self.record_schema, skip_bad=True):
                yield iter(batch.get_readable_texts())
            return
        schema = self.detect_schema(UPOS_TAGS)._replace(replaceable_tags=None)
        for blocks in corpus.split_sentence_blocks(map(split_lines, chunks), schema):
            sentences = (corpus.parse_sentence(block, schema).words for block in blocks)
            yield (" ".join(token for _, _, token in iter_tokens(words)) for words in sentences)


def _choose_language(confidences: dict[str, float], path: FilePath) -> str:
    """Return the tagger's language for the identifier's `confidences`, most probable first.

    >>> _choose_language({"ms": 0.55, "id": 0.44}, "-")
    'id'
    >>> _choose_language({"fr": 0.6, "en": 0.3}, "-")
    'en'
    """
    best, confidence = next(iter(confidences.items()))
    if best not in (*LANGUAGES, "other") and confidence >= MIN_REJECTION_CONFIDENCE:
        raise make_file_error(
            path,
            f"the text's language is {best}, which has no pretrained tagger; train one with"
            f" -b TREEBANK, or force one with -m and one of {', '.join(LANGUAGES)}",
        )
    threshold = max(MIN_CONFIDENCE, MIN_ODDS * confidences.get(DEFAULT_LANGUAGE, 0.0))
    candidates = (language for language in LANGUAGES if confidences.get(language, 0) >= threshold)
    return max(candidates, key=confidences.__getitem__, default=DEFAULT_LANGUAGE)
