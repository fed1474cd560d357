"""Detection of the format and the columns of a corpus.

The format is the flag's, or else the extension's, or else that of an unambiguous signature, or else
prose. A validation may then reject the file and name a flag, but never tries another format.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from itertools import chain, islice, takewhile

from gramtag.errors import make_file_error, make_line_error
from gramtag.formats import corpus, records
from gramtag.formats.corpus import CONLLU_ID, NOT_A_WORD, CorpusSchema
from gramtag.formats.inputs import InputOptions, InputRole, PeekableInput
from gramtag.formats.paths import get_format_from_extension
from gramtag.formats.record_detection import detect_record_schema
from gramtag.formats.retagging import ReplaceableTags

MIN_SAMPLE_LINES = 10  # with one structure, to rule out coincidence
MIN_FOREIGN_TAG_COUNT = 3  # word/TAG tokens that identify a file tagged with another tag set
WORD_COLUMN = re.compile(r"(word|token|form|word ?form|morpheme)s?", re.IGNORECASE)
TAG_COLUMN = re.compile(r"(.?pos|\w*tag|label|ner|chunk|category|part.of.speech)s?", re.IGNORECASE)
CONLLU_COLUMNS_COMMENT = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"


def detect_corpus_schema(
    source: PeekableInput,
    options: InputOptions,
    tags: Collection[str] | None = None,
    training_column: str | None = None,
) -> CorpusSchema:
    """Return the schema of a tagged corpus, or of one to be tagged by a model with `tags`.

    In the latter case the schema protects all input other than tags from being replaced, unless
    `options.column` numbers a column. `training_column` is the default for that option.
    """
    format = (
        options.format
        or get_format_from_extension(source.path)
        or _detect_format_signature(source, tags)
    )
    if format is None and tags is None:  # a tagged corpus cannot be prose
        format = "text" if _starts_with_slashed_tokens(source) else "tsv"
    if format not in (None, *corpus.FORMATS):
        raise make_file_error(source.path, f"a corpus cannot be {format}; see --format")
    if format == "conllu":
        return _detect_conllu_schema(source, options)
    if format == "tsv":
        schema = _detect_tsv_schema(source, options.column or training_column, tags)
        is_explicit = options.column == str(schema.tag_column_index + 1)
        return schema._replace(replaceable_tags=None) if is_explicit else schema
    if format is None and _is_possible_column_file(source):
        message = "this may be one word a line, or prose; specify --format tsv or --format prose"
        raise make_file_error(source.path, message)
    schema = CorpusSchema(source.path, format or "prose", options.column)
    if tags is None or schema.format in corpus.PROSE_FORMATS:
        return schema
    is_tagged = _starts_with_tagged_tokens(source, schema.format, tags)
    return schema._replace(replaceable_tags=ReplaceableTags(tags, is_tagged))


def is_corpus(source: PeekableInput, options: InputOptions) -> bool:
    """Return True if the gold file `source` contains tagged words, and False if labelled texts."""
    format = options.format or get_format_from_extension(source.path)
    if format not in (None, "tsv"):
        return format in corpus.FORMATS
    if detect_record_schema(source, options, InputRole.GOLD).format != "labels":
        return False
    if options.format or options.column:
        return True
    return _detect_format_signature(source) in ("conllu", "ptg", "text") or _has_word_rows(source)


def has_corpus_signature(source: PeekableInput) -> bool:
    """Return True if the first lines of `source` identify it as a tagged corpus."""
    return bool(_detect_format_signature(source)) or _starts_with_slashed_tokens(source)


# Format signatures


def _detect_format_signature(
    source: PeekableInput, tags: Container[str] | None = None
) -> str | None:
    """Return the format that the sample identifies unambiguously, if any."""
    first_line = next(source.peek_sample(), "")
    first_row = next((row for row in _peek_rows(source) if not row[0].startswith("#")), [])
    is_conllu_row = len(first_row) >= 10 and CONLLU_ID.fullmatch(first_row[0]) and "_" in first_row
    if is_conllu_row or first_line.startswith(("# global.columns", "# sent_id =")):
        return "conllu"
    if ["###/###"] in takewhile(lambda row: len(row) == 1, _peek_rows(source)):
        return "ptg"
    if first_row and _are_slashed_rows(_peek_rows(source), tags):
        return "ptg" if _get_uniform_width(source, min_line_count=2) == 1 else "text"
    have_tabs = ("\t" in line for line in _peek_data_lines(source))
    if first_line.startswith("-DOCSTART-") or (first_row and all(have_tabs)):
        return "tsv"
    return "tsv" if tags is not None and _ends_in_tag_column(source, tags) else None


def _peek_data_lines(source: PeekableInput) -> Iterator[str]:
    """Yield the sample's lines, stripped, except for metadata lines."""
    return (line.strip() for line in source.peek_sample() if not NOT_A_WORD.match(line))


def _peek_rows(source: PeekableInput) -> Iterator[list[str]]:
    return map(str.split, _peek_data_lines(source))


def _get_uniform_width(source: PeekableInput, min_line_count: int) -> int | None:
    """Return the cell count that all rows share, if there are at least `min_line_count` rows."""
    width = len(next(_peek_rows(source), ()))
    if any(len(row) != width for row in _peek_rows(source)):
        return None
    return width if len(list(_peek_rows(source))) >= min_line_count else None


def _are_slashed_rows(rows: Iterable[list[str]], tags: Container[str] | None) -> bool:
    """Return True if every token is word/TAG, and most of the suffixes are in `tags`, if given."""
    suffixes: list[str] = []
    for row in rows:
        _, row_suffixes = corpus.split_slashed_tokens(row)
        if not all(row_suffixes):
            return False
        suffixes += row_suffixes
    return tags is None or _are_mostly_tags(suffixes, tags)


def _starts_with_slashed_tokens(source: PeekableInput) -> bool:
    return _are_slashed_rows(islice(_peek_rows(source), 1), None)


def _starts_with_tagged_tokens(source: PeekableInput, format: str, tags: Container[str]) -> bool:
    """Return True if the first tokens are all word/TAG, and are several or have one of `tags`."""
    lines = (line for line in _peek_data_lines(source) if line not in corpus.PTG_TERMINATORS)
    tokens = lines if format == "ptg" else chain.from_iterable(map(str.split, lines))
    suffixes: list[str] = []
    for token in islice(tokens, MIN_SAMPLE_LINES):
        (word,), (suffix,) = corpus.split_slashed_tokens([token])
        if word == token:
            return False
        suffixes.append(suffix)
    return len(suffixes) >= MIN_FOREIGN_TAG_COUNT or any(suffix in tags for suffix in suffixes)


def _are_mostly_tags(cells: Collection[str], tags: Container[str]) -> bool:
    """Return True if more than half of `cells` are in `tags`, empty or `_`."""
    return 2 * sum(cell in tags or cell in ("_", "") for cell in cells) > len(cells)


def _is_possible_column_file(source: PeekableInput) -> bool:
    """Return True if the rows are single words, or are equally wide and end in upper-case codes."""
    first_row = next(_peek_rows(source), None)
    if not first_row or not (len(first_row) == 1 or first_row[-1].isupper()):
        return False
    if not _get_uniform_width(source, MIN_SAMPLE_LINES):
        return False
    last_cells = {row[-1] for row in _peek_rows(source)}
    return len(first_row) == 1 or (len(last_cells) > 1 and "".join(last_cells).isupper())


def _ends_in_tag_column(source: PeekableInput, tags: Container[str]) -> bool:
    """Return True if the rows are equally wide and end in `tags`.

    Two distinct alphabetic tags are required, since every line of prose may end in the tag `.`.
    """
    first_row = next(_peek_rows(source), [])
    if len(first_row) < 2 or not _are_mostly_tags(first_row[-1:], tags):
        return False
    if not _get_uniform_width(source, MIN_SAMPLE_LINES):
        return False
    last_cells = [row[-1] for row in _peek_rows(source)]
    alphabetic_tags = {cell for cell in last_cells if cell in tags and any(map(str.isalpha, cell))}
    is_varied_or_masked = len(alphabetic_tags) > 1 or set(last_cells) == {"_"}
    return is_varied_or_masked and _are_mostly_tags(last_cells, tags)


def _has_word_rows(source: PeekableInput) -> bool:
    """Return True if the lines are `word ... tag` rows, rather than `label text` lines.

    Words are more varied than their tags, whereas labels are less varied than their texts.
    """
    rows = [
        re.split(r"\s*\t\s*" if "\t" in line else r"\s+", line) for line in _peek_data_lines(source)
    ]
    if len(set(map(len, rows))) != 1 or rows[0][0].startswith(records.FASTTEXT_PREFIX):
        return False
    first_cells, last_cells = {row[0] for row in rows}, {row[-1] for row in rows}
    last_text = "".join(last_cells)
    if " " in last_text:
        return False
    if len(first_cells) != len(last_cells):
        return len(first_cells) > len(last_cells)
    return last_text.isascii() and last_text.isupper() and len(rows) > 1 and len(rows[0]) > 1


# Columns


def _detect_conllu_schema(source: PeekableInput, options: InputOptions) -> CorpusSchema:
    """Return a CoNLL-U schema. The default tag column is the first that the sample uses."""
    first_line = next(source.peek_sample(), "").strip()
    if first_line.startswith("# global.columns") and first_line != CONLLU_COLUMNS_COMMENT:
        message = "this is CoNLL-U Plus; convert it to CoNLL-U, or to tsv with the word first"
        raise make_line_error(source.path, 1, message)

    def is_used(index: int) -> bool:
        rows = (line.split("\t") for line in source.peek_sample())
        return any(row[0].isdecimal() and row[index : index + 1] != ["_"] for row in rows)

    used_columns = (name for name, index in corpus.CONLLU_TAG_COLUMNS.items() if is_used(index))
    return CorpusSchema(source.path, "conllu", options.column or next(used_columns, "upos"))


def _detect_tsv_schema(
    source: PeekableInput, column: str | None, tags: Collection[str] | None
) -> CorpusSchema:
    """Return the schema of a column file, which is to be tagged if `tags` are given."""
    sample = {
        number: line for number, line in source.peek_numbered_sample() if not NOT_A_WORD.match(line)
    }
    lines = list(sample.values())
    spaced_count = sum(len(line.split()) > 1 and "\t" not in line.strip() for line in lines)
    separator = " " if 2 * spaced_count > len(lines) else "\t"
    # The provisional width makes `split_cells` split a line at spaces if it has no tab.
    schema = CorpusSchema(source.path, "tsv", column, width=2, separator=separator)
    rows = [[cell.strip('"') for cell in schema.split_cells(line)] for line in lines] or [[""]]
    if header_schema := _detect_tsv_header(schema, rows, min(sample, default=1)):
        schema, rows = header_schema, rows[1:]
    else:
        schema = schema._replace(width=_detect_width(lines, rows, separator, tags))
    if tags is None:
        return schema
    index = schema.tag_column_index
    tag_count = sum(row[index] in tags for row in rows if index < len(row))
    return schema._replace(replaceable_tags=ReplaceableTags(tags, 2 * tag_count > len(rows)))


def _detect_width(
    lines: list[str], rows: list[list[str]], separator: str, tags: Container[str] | None
) -> int:
    """Return the most frequent width of `rows`, the cells of `lines`. A tie goes to the wider.

    In a file to be tagged whose last cells are not `tags`, trailing tabs are an empty column, and
    if there are no tabs, the spaces in a minority of lines are inside words.
    """
    width_counts = Counter(map(len, rows))
    width = max(width_counts, key=lambda width: (width_counts[width], width))
    if tags is None or width == 1 or _are_mostly_tags([row[-1] for row in rows if row[1:]], tags):
        return width
    if all(line.endswith("\t") for line in lines):
        return width + 1
    return 1 if separator == "\t" and "\t" not in "".join(lines) else width


def _detect_tsv_header(
    schema: CorpusSchema, rows: list[list[str]], line_number: int
) -> CorpusSchema | None:
    """Return `schema` with a header, if the first of `rows` names a word and a tag column."""
    header = rows[0]
    word_indices = [index for index, name in enumerate(header) if WORD_COLUMN.fullmatch(name)]
    tag_indices = [index for index, name in enumerate(header) if TAG_COLUMN.fullmatch(name)]
    is_header = bool(word_indices and tag_indices)
    starts_with_ids = len(header) > 2 and [row[0] for row in rows[:3]] == ["1", "2", "3"]
    if starts_with_ids or (is_header and word_indices[0] != 0):
        message = "the word must be in the first column; are two columns swapped?"
        raise make_line_error(schema.path, line_number, message)
    if not is_header:
        return None
    column_number = tag_indices[-1] + 1
    column = schema.column or (str(column_number) if column_number < len(header) else None)
    return schema._replace(column=column, width=len(header), header_line=line_number)
