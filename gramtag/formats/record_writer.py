"""Writing records back with all their fields, and with a model's predictions added."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from gramtag.cache import Cache
from gramtag.errors import make_line_error
from gramtag.formats.delimited import DelimitedRow, escape_formula, format_row
from gramtag.formats.records import (
    ADDED_FIELDS,
    CONFIDENCE,
    LABEL,
    SPANS,
    RecordBatch,
    RecordSchema,
)
from gramtag.formats.writing import format_json, format_json_line

type AddedValues = Sequence[Any]  # one for each added field

_decode_json_value = json.JSONDecoder().raw_decode
_JSON_COLON = re.compile(r"\s*:\s*")


class JsonFieldWriter:
    """A formatter of one file's records as a table or as JSON lines, with JSON values added.

    If the output has the input's format, each record's source text is copied, so that no field
    can change. `replaced_fields`, which a previous run may have added, are omitted.
    """

    def __init__(
        self,
        schema: RecordSchema,
        format: str,
        added_fields: Sequence[str],
        replaced_fields: Collection[str],
    ) -> None:
        self._schema = schema
        self._format = format
        self._added_fields, self._replaced_fields = added_fields, frozenset(replaced_fields)
        input_delimiter = schema.delimiter if format == schema.format else None
        self._delimiter = input_delimiter or ("\t" if format == "tsv" else ",")
        self._column_names = _list_column_names(schema)
        self._retained_indices = [
            index
            for index in range(schema.width or 1)
            if not self._column_names or self._column_names[index] not in replaced_fields
        ]
        self._copies_rows = format == schema.format and len(self._retained_indices) == schema.width

    def format_header(self) -> str:
        """Return the header row, or "" for JSON lines and for a table that has none."""
        if self._format == "jsonl" or not self._column_names:
            return ""
        names = [self._column_names[index] for index in self._retained_indices]
        return format_row([*names, *self._added_fields], self._delimiter) + "\n"

    def format_batch(self, batch: RecordBatch, predictions: Iterable[AddedValues]) -> str:
        """Return the records of `batch`, each extended with its item of `predictions`."""
        if self._schema.format == "jsonl":
            return "".join(map(self._extend_object, batch.sources, predictions, strict=True))
        if self._copies_rows:
            return "".join(map(self._extend_row, batch.sources, predictions, strict=True))
        if self._schema.format == "labels":
            rows = [[escape_formula(text)] for text in batch.texts]
        else:
            rows = [row.cells + [""] * self._schema.width for row in batch.sources]
        build_record = self._build_object if self._format == "jsonl" else self._build_row
        return "".join(map(build_record, rows, predictions, strict=True))

    def _extend_object(self, line: str, values: AddedValues) -> str:
        members = line.lstrip("\ufeff").strip()[1:-1].rstrip()  # the text between the braces
        if '"gramtag_' in members:
            members = ",".join(
                source
                for key, source in _iter_json_members(members)
                if key not in self._replaced_fields
            )
        separator = ", " if members else ""
        return f"{{{members}{separator}{self._format_added_members(values)}}}\n"

    def _format_added_members(self, values: AddedValues) -> str:
        return format_json(dict(zip(self._added_fields, values, strict=True)))[1:-1]

    def _build_object(self, cells: list[str], values: AddedValues) -> str:
        names = self._column_names
        record = {
            names[index] if names else str(index + 1): cells[index]
            for index in self._retained_indices
        }
        if len(record) < len(self._retained_indices):
            message = "two columns have one name, so a row cannot be written as JSON"
            raise make_line_error(self._schema.path, self._schema.start_line, message)
        return format_json_line(record | dict(zip(self._added_fields, values, strict=True)))

    def _extend_row(self, row: DelimitedRow, values: AddedValues) -> str:
        missing_count = self._schema.width - len(row.cells)
        if missing_count < 0:
            return self._build_row(row.cells, values)
        return row.text + self._delimiter * missing_count + self._format_added_cells(values)

    def _build_row(self, cells: list[str], values: AddedValues) -> str:
        retained = [cells[index] for index in self._retained_indices]
        return format_row(retained, self._delimiter) + self._format_added_cells(values)

    def _format_added_cells(self, values: AddedValues) -> str:
        """Return the end of a row: a delimiter before each of `values`, and a line terminator."""
        return self._delimiter + format_row(list(map(format_json, values)), self._delimiter) + "\n"


class RecordWriter(JsonFieldWriter):
    """The identifier's writer, whose values are a label, a confidence, and optionally spans."""

    def __init__(self, schema: RecordSchema, format: str, has_spans: bool) -> None:
        added_fields = ADDED_FIELDS if has_spans else (LABEL, CONFIDENCE)
        super().__init__(schema, format, added_fields, ADDED_FIELDS)
        self._encoded_labels = Cache(partial(_encode_label, format, self._delimiter), limit=10_000)

    def _format_added_members(self, values: AddedValues) -> str:
        added = f'"{LABEL}": {self._encoded_labels[values[0]]}, "{CONFIDENCE}": {values[1]}'
        if len(values) > 2:
            added += f', "{SPANS}": {format_json(values[2])}'
        return added

    def _format_added_cells(self, values: AddedValues) -> str:
        delimiter = self._delimiter
        cells = f"{delimiter}{self._encoded_labels[values[0]]}{delimiter}{values[1]:.4f}"
        if len(values) > 2:
            cells += delimiter + format_row([format_json(values[2])], delimiter)
        return cells + "\n"


def _iter_json_members(members: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the source text of each member of a valid JSON object's body.

    Values are not serialized again, which would turn `1e400` into `Infinity`.

    >>> list(_iter_json_members('"a": [1, 2], "b" :1e400'))
    [('a', '"a": [1, 2]'), ('b', ' "b" :1e400')]
    """
    start = 0
    while start < len(members):
        key, key_end = _decode_json_value(members, members.index('"', start))
        value_start = _JSON_COLON.match(members, key_end)
        assert value_start
        _, value_end = _decode_json_value(members, value_start.end())
        yield key, members[start:value_end]
        start = members.find(",", value_end) + 1 or len(members)


def _list_column_names(schema: RecordSchema) -> list[str]:
    if schema.format == "labels":
        return [schema.text_field_name]
    return [] if schema.format == "jsonl" else list(schema.header)


def _encode_label(format: str, delimiter: str, label: str) -> str:
    if format == "jsonl":
        return format_json(label)
    return format_row([escape_formula(label)], delimiter)
