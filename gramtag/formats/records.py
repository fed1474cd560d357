"""Reading records, each a text and an optional label, from lines, tables and JSON lines.

record_detection.py and columns.py determine a file's schema.
"""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gramtag.errors import SKIP_BAD_HINT, make_line_error, quote_excerpt
from gramtag.formats.delimited import DelimitedReader, DelimitedRow, format_row, unescape_formula
from gramtag.formats.inputs import BAD_BYTE, UNREADABLE, InputRole, SkippedRecordLog
from gramtag.formats.paths import FilePath
from gramtag.formats.reading import MAX_LINE_LENGTH, split_lines
from gramtag.formats.writing import format_json

FORMATS = ("labels", "csv", "tsv", "jsonl")
LABEL, CONFIDENCE, SPANS = ADDED_FIELDS = "gramtag_label", "gramtag_confidence", "gramtag_spans"
UNREAD_FIELD = "gramtag_unread"  # contains a line that is not a JSON object
NULL_CELL = "\\N"  # SQL's NULL in a database export
FASTTEXT_PREFIX = "__label__"
FASTTEXT_LABEL = re.compile(rf"(?<![^\s\ufeff]){FASTTEXT_PREFIX}(\S+)\s?")
FASTTEXT_PREDICTION = re.compile(rf"{FASTTEXT_PREFIX}\S+\s[01](?:\.\d+)?\s*")  # with a probability
COLUMN_FLAGS_HINT = "name or number the columns with --label-column and --text-column"

_decode_json = json.JSONDecoder().decode


class RecordSchema(NamedTuple):
    """How to read one file of records.

    `label` and `text` are a column index in a table, a key in JSON lines, or None if absent.
    In the `labels` format, `label` is 0 if each line starts with one, and `text` is unused.
    """

    path: FilePath
    format: str
    label: Any = None
    text: Any = None
    delimiter: str | None = None  # between cells, or after a line's label; None is any whitespace
    header: Sequence[str] = ()  # a table's column names, or the keys of the first JSON objects
    start_line: int = 1  # of the header, or of the first record if there is none
    width: int = 0  # a table's column count
    language: str = ""  # the label of every record, if the file name gives it
    text_field_name: str = "text"  # names a plain line in table or JSON output
    role: InputRole | None = None


class RecordBatch(NamedTuple):
    """Consecutive records, as parallel sequences. A missing label or text is the empty string."""

    line_numbers: Sequence[int]
    labels: list[str]
    texts: list[str]
    sources: Sequence[Any] = ()  # each record's DelimitedRow or JSON line, for writing it back
    unreadable_lines: Container[int] = ()

    def get_readable_texts(self) -> list[str]:
        """Return the texts, with the empty string for each unreadable record."""
        if not self.unreadable_lines:
            return self.texts
        return [
            "" if line_number in self.unreadable_lines else text
            for line_number, text in zip(self.line_numbers, self.texts, strict=True)
        ]


def read_batches(
    chunks: Iterable[str],
    schema: RecordSchema,
    skip_bad: bool = False,
    report: Callable[[str], None] | None = None,
) -> Iterator[RecordBatch]:
    """Yield a batch of records for each of `chunks`, and finally `report` the skipped records.

    An unreadable record raises InputError, or with `skip_bad` is flagged in its batch.
    """
    parser = _RecordParser(schema, skip_bad)
    for batch in parser.parse_chunks(chunks):
        if schema.language:
            batch = _label_by_filename(batch, schema)
        yield parser.flag_unreadable(batch) if skip_bad else batch
    parser.skipped.report_totals(report)


def _label_by_filename(batch: RecordBatch, schema: RecordSchema) -> RecordBatch:
    """Label each non-blank text `schema.language`. A label column must agree with that."""
    if schema.label is not None:
        for line_number, label in zip(batch.line_numbers, batch.labels, strict=True):
            if label and label.casefold() != schema.language.casefold():
                raise make_line_error(
                    schema.path,
                    line_number,
                    f"the label {quote_excerpt(label)} is not the file's name; specify"
                    " --label-column to use the labels, or only --text-column to use the names",
                )
    return batch._replace(labels=[schema.language if text.strip() else "" for text in batch.texts])


class _RecordParser:
    """The parser of one file's records, which tracks those that are unreadable."""

    def __init__(self, schema: RecordSchema, skip_bad: bool) -> None:
        self.skipped = SkippedRecordLog(schema.path)
        self._schema = schema
        self._skip_bad = skip_bad
        self._unreadable_lines: set[int] = set()  # in the current batch

    def parse_chunks(self, chunks: Iterable[str]) -> Iterator[RecordBatch]:
        schema = self._schema
        if schema.format in ("csv", "tsv"):
            reader = DelimitedReader(chunks, schema.delimiter or ",", schema.width)
            yield from map(self._parse_rows, reader)
            return
        parse = self._parse_json_lines if schema.format == "jsonl" else self._parse_plain_lines
        first_line_number = 1
        for lines in map(split_lines, chunks):
            yield parse(range(first_line_number, first_line_number + len(lines)), lines)
            first_line_number += len(lines)

    def flag_unreadable(self, batch: RecordBatch) -> RecordBatch:
        """Return `batch` with its rejected, undecodable and overlong records flagged."""
        unreadable_lines, self._unreadable_lines = self._unreadable_lines, set()
        for index, text in enumerate(batch.texts):
            source = batch.sources[index] if batch.sources else batch.labels[index] + text
            source_text = source.text if isinstance(source, DelimitedRow) else source
            if len(text) > MAX_LINE_LENGTH or BAD_BYTE.search(source_text):
                unreadable_lines.add(batch.line_numbers[index])
        for line_number in sorted(unreadable_lines):
            self.skipped.add(UNREADABLE, line_number)
        return batch._replace(unreadable_lines=unreadable_lines)

    def _reject_record(self, line_number: int, message: str) -> None:
        if not self._skip_bad:
            raise make_line_error(self._schema.path, line_number, message + SKIP_BAD_HINT)
        self._unreadable_lines.add(line_number)

    # Plain lines

    def _parse_plain_lines(self, line_numbers: range, lines: list[str]) -> RecordBatch:
        """Parse `label text` lines, or texts without labels. A blank line is a record too."""
        batch = RecordBatch(line_numbers, [""] * len(lines), lines[:])
        if self._schema.label is not None:
            labels, texts, delimiter = batch.labels, batch.texts, self._schema.delimiter
            for index, line in enumerate(lines):
                # Concatenating files leaves their byte-order marks at the starts of lines.
                line = line.lstrip("\ufeff").strip()
                fields = line.split(delimiter if "\t" in line else None, 1)
                labels[index], texts[index] = map(str.strip, [*fields, "", ""][:2])
        if FASTTEXT_PREFIX in "".join(lines):
            self._extract_fasttext_labels(lines, batch)
        return batch

    def _extract_fasttext_labels(self, lines: list[str], batch: RecordBatch) -> None:
        """Update `batch` in place for each of `lines` that contains a `__label__` token."""
        for index, line in enumerate(lines):
            if not (labels := FASTTEXT_LABEL.findall(line)):
                continue
            if len(labels) > 1 and self._schema.label is not None:
                message = "two labels on one line; a line has one language"
                self._reject_record(batch.line_numbers[index], message)
            batch.labels[index] = labels[0]
            if self._schema.role is InputRole.PREDICTIONS and FASTTEXT_PREDICTION.fullmatch(line):
                batch.texts[index] = ""
            else:
                batch.texts[index] = FASTTEXT_LABEL.sub("", line).lstrip("\ufeff").strip()

    # JSON lines

    def _parse_json_lines(self, line_numbers: range, lines: list[str]) -> RecordBatch:
        schema = self._schema
        rejects_added_label = schema.role is InputRole.PREDICTIONS and schema.label != LABEL
        record_line_numbers, labels, texts, sources = [], [], [], []
        for line_number, line in zip(line_numbers, lines, strict=True):
            if not line or line.isspace():
                continue
            if (record := _try_parse_json_object(line)) is None:
                self._reject_record(line_number, _describe_json_error(line))
                record, line = {}, format_json({UNREAD_FIELD: line})
            if rejects_added_label and LABEL in record:
                message = f"{LABEL} is not in the first lines; specify --out-column"
                raise make_line_error(schema.path, line_number, message)
            text = record.get(schema.text)
            if type(text) is not str:
                text = self._get_field(record, schema.text, line_number)
                is_readable = line_number not in self._unreadable_lines
                if not text and schema.role is InputRole.TEST and is_readable:
                    reason = f"in which the text field {schema.text!r} is missing or null"
                    self.skipped.add(reason, line_number)
            record_line_numbers.append(line_number)
            labels.append(self._get_field(record, schema.label, line_number).strip())
            texts.append(text)
            sources.append(line)
        return RecordBatch(record_line_numbers, labels, texts, sources)

    def _get_field(self, record: dict[str, Any], key: str | None, line_number: int) -> str:
        """Return the value at the dotted path `key` as a string, or "" if it is null or NaN."""
        if key is None:
            return ""
        value = record.get(key)
        if value is None and "." in key:
            value = flatten_fields(record).get(key)
        if isinstance(value, list | dict):
            self._reject_record(line_number, f"{key!r} must be a string, not a list or an object")
        is_nan = value != value
        return "" if value is None or is_nan else str(value)

    # Tables

    def _parse_rows(self, rows: list[DelimitedRow]) -> RecordBatch:
        schema = self._schema
        width, header = schema.width, list(schema.header)
        first_line_number = schema.start_line + 1 if header else schema.start_line
        rows = [
            self._repair_row(row) if len(row.cells) > width or row.parse_error else row
            for row in rows
            if row.line_number >= first_line_number
            and (width == 1 or row.text.strip(" "))  # in one column, a blank line is an empty cell
        ]
        label_cells = _extract_column(rows, schema.label)
        labels_by_cell = {
            cell: "" if cell == NULL_CELL else unescape_formula(cell.strip())
            for cell in set(label_cells)
        }
        # Concatenating files repeats their header. Such a row is a record, but has no label.
        labels = [
            "" if cell and _is_header_row(row.cells, header) else labels_by_cell[cell]
            for row, cell in zip(rows, label_cells, strict=True)
        ]
        texts = _extract_column(rows, schema.text)
        return RecordBatch([row.line_number for row in rows], labels, texts, rows)

    def _repair_row(self, row: DelimitedRow) -> DelimitedRow:
        """Return a row that is too wide or invalidly quoted, with its source in the text column.

        Surplus cells that are blank are harmless, and a single column needs no quoting.
        """
        schema = self._schema
        if row.parse_error:
            self._reject_record(row.line_number, row.parse_error)
        elif schema.width > 1:
            if not any(map(str.strip, row.cells[schema.width :])):
                return row
            message = f"more cells than the first row's {schema.width}; quote the text"
            self._reject_record(row.line_number, message)
        cells = [""] * schema.width
        cells[schema.text or 0] = row.text
        return DelimitedRow(row.line_number, cells, format_row(cells, schema.delimiter or ","))


def _is_header_row(cells: list[str], header: list[str]) -> bool:
    """Return True if `cells` equal `header`, ignoring a concatenated file's byte-order mark."""
    return cells[1:] == header[1:] and [cells[0].lstrip("\ufeff")] == header[:1]


def _extract_column(rows: list[DelimitedRow], index: int | None) -> list[str]:
    """Return each row's cell at `index`, or "" where there is none."""
    if index is None:
        return [""] * len(rows)
    return [row.cells[index] if index < len(row.cells) else "" for row in rows]


def parse_json_object(line: str, path: FilePath, line_number: int) -> dict[str, Any]:
    """Return the JSON object in `line`, or raise InputError for `path` and `line_number`."""
    record = _try_parse_json_object(line)
    if record is None:
        raise make_line_error(path, line_number, _describe_json_error(line) + SKIP_BAD_HINT)
    return record


def _try_parse_json_object(line: str) -> dict[str, Any] | None:
    try:
        value = _decode_json(line.lstrip("\ufeff"))
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _describe_json_error(line: str) -> str:
    return f"expected JSON lines, with one whole JSON object a line, got {quote_excerpt(line)}"


def flatten_fields(record: dict[str, Any], max_depth: int = 4) -> dict[str, Any]:
    """Return the fields of `record`, and those of its nested objects under their dotted paths.

    >>> flatten_fields({"id": 1, "translation": {"en": "yes"}})["translation.en"]
    'yes'
    """
    nested_fields = {
        f"{key}.{nested_key}": nested_value
        for key, value in record.items()
        if max_depth and isinstance(value, dict)
        for nested_key, nested_value in flatten_fields(value, max_depth - 1).items()
    }
    return nested_fields | record
