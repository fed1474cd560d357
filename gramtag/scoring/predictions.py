"""Finding the column that contains the predictions, so that no score is higher than the true one.

A system's output often repeats its input's columns, gold labels included. If it is ambiguous which
column was predicted, the error asks for --out-column.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from gramtag.errors import InputError, get_display_name
from gramtag.formats import columns, corpus, records
from gramtag.formats.corpus import CorpusSchema
from gramtag.formats.corpus_detection import detect_corpus_schema
from gramtag.formats.delimited import DelimitedRow
from gramtag.formats.inputs import SAMPLE_LINES, InputOptions, InputRole, PeekableInput
from gramtag.formats.labels import LABEL_COLUMNS, TEXT_COLUMNS, validate_gold_labels
from gramtag.formats.paths import FilePath, get_format_from_extension
from gramtag.formats.record_detection import detect_record_schema
from gramtag.formats.records import COLUMN_FLAGS_HINT, RecordBatch, RecordSchema

NON_PREDICTION_FIELDS = {
    *TEXT_COLUMNS,
    *records.ADDED_FIELDS[1:],
    *("confidence", "alternatives", "spans", "path"),
}
CONLLU_ANNOTATION_COLUMNS = {**corpus.CONLLU_TAG_COLUMNS, "lemma": 2}
PROBABILITY = re.compile(r"[01](?:[.,]\d+)?")

type Column = str | int  # a name, or a number from 1 if there is no header
type Cells = Mapping[Column, str]


class CopiedColumnCheck:
    """Detects that the scored column is a copy of gold's, and another column holds the predictions.

    That is the case if the scored column equals gold's in every row where both have a label, while
    another column that is not entirely empty differs from gold's in at least one row.
    """

    def __init__(
        self,
        path: FilePath,
        scored_column: Column,
        parse_predicted_row: Callable[[Any], Cells],
        parse_gold_row: Callable[[Any], Cells],
    ) -> None:
        self._path, self._scored_column = path, scored_column
        self._parse_predicted_row, self._parse_gold_row = parse_predicted_row, parse_gold_row
        self._has_equal_label = self._has_different_label = False
        self._changed_columns: dict[Column, None] = {}  # an ordered set
        self._filled_columns: set[Column] = set()

    def update(self, items: Iterable[tuple[str, str, Any, Any]]) -> None:
        """Examine aligned items, each as (predicted label, gold label, predicted row, gold row)."""
        if self._has_different_label:
            return
        for label, gold_label, row, gold_row in items:
            if label and gold_label:
                if label != gold_label:
                    self._has_different_label = True
                    return
                self._has_equal_label = True
            gold_cells = self._parse_gold_row(gold_row)
            for column, cell in self._parse_predicted_row(row).items():
                if cell != gold_cells.get(column, ""):
                    self._changed_columns[column] = None
                if cell not in ("", "_"):
                    self._filled_columns.add(column)

    def validate(self) -> None:
        """Raise InputError if the scored column is a copy. Call this after the last `update`."""
        if self._has_different_label or not self._has_equal_label:
            return
        for column in self._changed_columns:
            if column in self._filled_columns and column != self._scored_column:
                raise InputError(
                    f"{get_display_name(self._path)}: its column {self._scored_column!r} equals"
                    f" gold's, but its column {column!r} does not; specify --column or --out-column"
                )


def _make_ambiguous_column_error(path: FilePath, reason: str) -> InputError:
    return InputError(
        f"{get_display_name(path)}: {reason}; specify the column to score with --out-column"
    )


# Labelled records


def detect_predicted_record_schema(
    source: PeekableInput, gold: RecordSchema, options: InputOptions, out_column: str
) -> tuple[RecordSchema, CopiedColumnCheck | None]:
    """Return the schema of a file of predicted labels, and the check that its rows need, if any."""
    format = None
    if not get_format_from_extension(source.path):  # without a header, it has gold's format
        has_gold_cells = (
            gold.width
            and not gold.header
            and all(f"{gold.delimiter}" in line for line in source.peek_sample())
        )
        format = gold.format if has_gold_cells or options.format == "labels" else None
    options = options._replace(format=format, label_column=out_column or options.label_column)
    role = InputRole.GOLD if out_column else InputRole.PREDICTIONS
    try:
        schema = detect_record_schema(source, options, role)
    except InputError as error:  # the option that selects this file's labels is --out-column
        raise InputError(str(error).replace("with --label-column", "with --out-column")) from None
    if schema.format == "labels" and out_column:
        name = get_display_name(source.path)
        raise InputError(f"{name}: --out-column needs a table or JSON lines")
    if schema.format == "labels" or out_column:
        return schema, None
    if not schema.header and schema.width > (gold.width or 2):
        return _select_appended_label(source, schema, gold.width or 1), None
    return schema, _make_record_check(schema, gold)


def _make_record_check(schema: RecordSchema, gold: RecordSchema) -> CopiedColumnCheck | None:
    """Return a check if gold has the label column too. Raise if the header itself is ambiguous."""
    label_column, gold_columns = _get_column(schema, schema.label), _list_columns(gold)
    if label_column in columns.PREDICTION_COLUMNS and label_column not in gold_columns:
        return None
    excluded = {label_column, *NON_PREDICTION_FIELDS}
    candidates = [column for column in _list_columns(schema) if column not in excluded]
    if schema.text is None or gold.text is None:  # the first shared field substitutes for the text
        excluded.update([column for column in candidates if column in gold_columns][:1])
    else:
        excluded.add(_get_column(schema, schema.text))
    # An unnamed column, as from a trailing delimiter, is left to the check of the rows.
    expected_columns = {*gold_columns, ""} if label_column in gold_columns else set(gold_columns)
    for column in candidates:
        if schema.header and column not in excluded and column not in expected_columns:
            reason = f"it has both {label_column!r} and {column!r}"
            raise _make_ambiguous_column_error(schema.path, reason)
    if label_column not in gold_columns:
        return None

    def parse_candidates(row: Any) -> Cells:
        cells = _parse_record_cells(schema, row)
        return {column: cell for column, cell in cells.items() if column not in excluded}

    parse_gold_row = partial(_parse_record_cells, gold)
    return CopiedColumnCheck(schema.path, label_column, parse_candidates, parse_gold_row)


def _list_columns(schema: RecordSchema) -> list[Column]:
    """Return the case-folded column names, or the column numbers if there is no header."""
    names: list[Column] = [name.strip().casefold() for name in schema.header]
    return names or list(range(1, schema.width + 1))


def _get_column(schema: RecordSchema, key: Any) -> Column:
    """Return the column that a JSON key or a cell index identifies."""
    return str(key).casefold() if schema.format == "jsonl" else _list_columns(schema)[int(key)]


def _parse_record_cells(schema: RecordSchema, row: DelimitedRow | str | None) -> Cells:
    """Return the cells of a table row, or the fields of a line of JSON, as text."""
    if isinstance(row, DelimitedRow):
        return dict(zip(_list_columns(schema), row.cells, strict=False))
    fields = records.flatten_fields(records.parse_json_object(row or "{}", schema.path, 0))
    return {name.casefold(): str(value) for name, value in fields.items()}


def _peek_batches(
    source: PeekableInput, schema: RecordSchema, skip_bad: bool
) -> Iterator[RecordBatch]:
    """Yield the records in the first SAMPLE_LINES lines of `source`."""
    text = "".join(line + "\n" for line in islice(source.peek_lines(), SAMPLE_LINES))
    return records.read_batches([text], schema, skip_bad)


def _select_appended_label(
    source: PeekableInput, schema: RecordSchema, gold_width: int
) -> RecordSchema:
    """Return the schema of a headerless table to which gramtag appended a label and confidence."""
    rows = (row for batch in _peek_batches(source, schema, skip_bad=True) for row in batch.sources)
    confidences = (_parse_record_cells(schema, row).get(gold_width + 2, "") for row in rows)
    if schema.width - gold_width in (2, 3) and all(map(PROBABILITY.fullmatch, confidences)):
        return schema._replace(label=gold_width)
    raise _make_ambiguous_column_error(source.path, "it has more columns than gold")


def validate_leading_labels(
    gold: PeekableInput, schema: RecordSchema, sources: list[PeekableInput], options: InputOptions
) -> None:
    """Raise InputError if the first word of each gold line is not a label.

    Any copy of the texts would score 100% against such a file. `sources` are the predictions.
    """
    if not options.format:
        for batch in _peek_batches(gold, schema, skip_bad=False):
            validate_gold_labels(batch, schema)
    gold_rows = [line.split() for line in gold.peek_sample()]
    if len({row[-1] for row in gold_rows}) >= len({row[0] for row in gold_rows}):
        return  # the last words vary too much to be labels
    for source in sources:
        pairs = list(zip(map(str.split, source.peek_sample()), gold_rows, strict=False))
        if pairs and all(row == gold_row[:-1] and len(row) > 1 for row, gold_row in pairs):
            raise InputError(
                f"{get_display_name(source.path)}: its lines are those of"
                f" {get_display_name(gold.path)} without their last words. If those are labels,"
                f" {COLUMN_FLAGS_HINT}"
            )


def use_shared_field_as_text(schemas: list[RecordSchema]) -> list[RecordSchema]:
    """If a file has no text column, align records by a field that all files have, such as an id."""
    if all(schema.text is not None for schema in schemas):
        return schemas
    excluded = {*LABEL_COLUMNS, *columns.PREDICTION_COLUMNS, *records.ADDED_FIELDS, "confidence"}
    for name in schemas[0].header:
        if name.casefold() not in excluded and all(name in schema.header for schema in schemas):
            keyed_schemas = [
                schema._replace(
                    text=name if schema.format == "jsonl" else schema.header.index(name)
                )
                for schema in schemas
            ]
            if all(schema.text != schema.label for schema in keyed_schemas):
                return keyed_schemas
    return schemas


# Tagged words


def detect_predicted_corpus_schema(
    source: PeekableInput, gold: CorpusSchema, options: InputOptions, out_column: str
) -> tuple[CorpusSchema, CopiedColumnCheck | None]:
    """Return the schema of a file of predicted tags, and the check that its rows need, if any.

    The file has gold's format, unless its extension names another or it is the tagger's JSON.
    """
    extension_format = get_format_from_extension(source.path)
    if extension_format == "jsonl" or next(source.peek_sample(), "").startswith('{"words": '):
        return CorpusSchema(source.path, "jsonl"), None
    if out_column and not corpus.is_tag_column(out_column):
        constraint = "upos, xpos, feats or a number from 2 for tagged words"
        raise InputError(f"--out-column must be {constraint}, not {out_column!r}")
    format = extension_format if extension_format in corpus.FORMATS else gold.format
    column = out_column or (gold.column if gold.format == "conllu" else options.column)
    schema = detect_corpus_schema(source, options._replace(format=format, column=column))
    if out_column:
        if out_column not in _get_annotation_indices(schema):
            raise _make_ambiguous_column_error(source.path, f"it has no tag column {out_column}")
        return schema, None
    if schema.width > max(2, gold.width):
        raise _make_ambiguous_column_error(source.path, "it has more columns than gold")
    if format != gold.format:
        return schema, None
    if schema.tag_column_index == schema.width:  # it lacks gold's column, so its tags are last
        schema = schema._replace(column=None)
    is_comparable = schema.width == gold.width and format in ("conllu", "tsv")
    return schema, _make_corpus_check(
        schema, gold
    ) if is_comparable and not options.column else None


def _make_corpus_check(schema: CorpusSchema, gold: CorpusSchema) -> CopiedColumnCheck:
    indices = _get_annotation_indices(schema)

    def parse_row(row_schema: CorpusSchema, line: str) -> Cells:
        cells = row_schema.split_cells(line)
        return {column: "".join(cells[index : index + 1]) for column, index in indices.items()}

    scored_column = schema.column or str(schema.tag_column_index + 1)
    return CopiedColumnCheck(
        schema.path, scored_column, partial(parse_row, schema), partial(parse_row, gold)
    )


def _get_annotation_indices(schema: CorpusSchema) -> dict[str, int]:
    """Return the index of each column that a system could have predicted, by name or number."""
    if schema.format == "conllu":
        return CONLLU_ANNOTATION_COLUMNS
    return {str(index + 1): index for index in range(1, schema.width)}
