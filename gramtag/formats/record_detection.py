"""Detection of the schema of a file of records.

The format is the flag's, or else the extension's, or else that of an unambiguous signature, or else
plain lines. A validation may then reject the file and name a flag, but never tries another format.
"""

import re
from itertools import chain, islice
from typing import Any

from gramtag.errors import InputError, make_file_error, make_line_error, quote_excerpt
from gramtag.formats import records
from gramtag.formats.columns import (
    PREDICTION_COLUMNS,
    make_ambiguous_column_error,
    resolve_columns,
)
from gramtag.formats.delimited import DelimitedReader
from gramtag.formats.inputs import SAMPLE_LINES, InputOptions, InputRole, PeekableInput
from gramtag.formats.labels import LABEL_COLUMNS, TEXT_COLUMNS
from gramtag.formats.paths import get_format_from_extension
from gramtag.formats.records import COLUMN_FLAGS_HINT, RecordSchema

DELIMITERS = "\t,;|"
MAX_TITLE_LINES = 10  # searched for a misplaced header, only to report it
JSON_OBJECT_START = re.compile(r'\s*\{\s*"')
JSON_DOCUMENT_START = re.compile(r'(?:\s*[\[{])+\s*"')


def detect_record_schema(
    source: PeekableInput, options: InputOptions, role: InputRole
) -> RecordSchema:
    """Return the schema with which to read `source` for `role`."""
    format = options.format or get_format_from_extension(source.path)
    if format not in (None, *records.FORMATS):
        raise make_file_error(source.path, f"labelled texts cannot be {format}; see --format")
    if format in (None, "jsonl"):
        _reject_json_document(source)
    if format == "jsonl" or (not format and _has_json_signature(source, options.skip_bad)):
        return _detect_json_schema(source, options, role)
    if format != "labels" and (schema := _detect_table_schema(source, format, options, role)):
        return schema
    is_tab_delimited = (
        role in (InputRole.TRAINING, InputRole.GOLD)
        and format != "labels"
        and _has_tabs_throughout(source, min_line_count=2)
    )
    return RecordSchema(
        source.path,
        "labels",
        label=0 if role.has_labels else None,
        delimiter="\t" if is_tab_delimited else None,
        role=role,
    )


def _has_tabs_throughout(source: PeekableInput, min_line_count: int = 1) -> bool:
    """Return True if the sample has at least `min_line_count` lines, and a tab in every one."""
    line_count = len(list(islice(source.peek_sample(), min_line_count)))
    return line_count == min_line_count and all("\t" in line for line in source.peek_sample())


def _reject_numeric_text_column(
    source: PeekableInput, schema: RecordSchema, options: InputOptions
) -> None:
    """Raise InputError if a column was selected by a name such as `line`, but has no letters."""
    if options.text_column or schema.text is None:
        return
    name = schema.header[schema.text] if schema.width else schema.text
    if name.strip().casefold() == "text":
        return
    lines = (line + "\n" for line in islice(source.peek_lines(), SAMPLE_LINES))
    batches = records.read_batches(lines, schema, skip_bad=True)
    has_text = False
    for text in chain.from_iterable(batch.texts for batch in batches):
        if any(map(str.isalpha, text)):
            return
        has_text |= bool(text)
    if has_text:
        raise make_ambiguous_column_error(schema, "text")


# JSON lines


def _reject_json_document(source: PeekableInput) -> None:
    """Raise InputError if `source` is a JSON array or an indented object, and not JSON lines."""
    lines = map(str.strip, source.peek_sample())
    first_line = start = next(lines, "")
    if first_line.strip("[{ "):
        is_document = first_line.startswith("[") and first_line.endswith((",", "]", "}"))
    else:  # the first line only opens brackets
        is_document = True
        while start and not start.strip("[{ ") and (line := next(lines, "")):
            start += line
    if is_document and JSON_DOCUMENT_START.match(start):
        raise make_file_error(
            source.path,
            "expected JSON lines, with one whole JSON object a line, but this is one JSON document;"
            " convert an array with `jq -c '.[]'`, or specify --format labels for plain lines",
        )


def _has_json_signature(source: PeekableInput, skip_bad: bool) -> bool:
    """Return True if a JSON object starts the first line, or with `skip_bad` the second."""
    return any(map(JSON_OBJECT_START.match, islice(source.peek_sample(), 2 if skip_bad else 1)))


def _detect_json_schema(
    source: PeekableInput, options: InputOptions, role: InputRole
) -> RecordSchema:
    """Return the schema of JSON lines, from the union of the keys of the first objects."""
    fields: dict[str, Any] = {}
    schema = RecordSchema(source.path, "jsonl")
    column_error = None
    for line_number, line in source.peek_numbered_sample():
        try:
            record = records.parse_json_object(line, source.path, line_number)
            fields |= records.flatten_fields(record)
        except InputError:
            if not options.skip_bad:
                raise
        try:
            schema = resolve_columns(schema._replace(header=list(fields)), options, role)
            column_error = None
        except InputError as error:
            column_error = error
        if not column_error and role is InputRole.TEST:  # do not block on a pipe's next line
            break
    if column_error:
        raise column_error
    _reject_numeric_text_column(source, schema, options)
    return schema


# Tables


def _detect_table_schema(
    source: PeekableInput, format: str | None, options: InputOptions, role: InputRole
) -> RecordSchema | None:
    """Return the schema of a table, or None if `source` is plain lines.

    Only the first row can be the header, so no later row can displace the rows above it.
    """
    line_number, line = next(source.peek_numbered_sample(), (1, ""))
    for delimiter in _rank_delimiters(line, format):
        cells = _parse_cells(line, delimiter)
        if _is_header(cells, format, options, role):
            schema = RecordSchema(
                source.path,
                format or ("tsv" if delimiter == "\t" else "csv"),
                delimiter=delimiter,
                header=cells,
                start_line=line_number,
                width=len(cells),
            )
            schema = resolve_columns(schema, options, role)
            _reject_numeric_text_column(source, schema, options)
            return schema
    if format and not _has_numbered_columns(options):
        _reject_title(source, format, options, role)
    if format or (_has_numbered_columns(options) and _has_tabs_throughout(source)):
        return _detect_headerless_table(source, format, options, role)
    _reject_undeclared_table(source, options)
    return None


def _is_header(
    cells: list[str], format: str | None, options: InputOptions, role: InputRole
) -> bool:
    """Return True if `cells` name a flag's column, or both the text and the label column.

    In a file whose `format` is known, one conventional name suffices.
    """
    names = [(cell.strip() if format else cell).casefold() for cell in cells]
    flag_names = {flag for flag in _list_column_flags(options) if not flag.isdecimal()}
    if not flag_names.isdisjoint(names) and (format or len(names) > 1):
        return True
    label_names = LABEL_COLUMNS + PREDICTION_COLUMNS
    has_text = _has_column_name(names, TEXT_COLUMNS, options.text_column)
    has_label = _has_column_name(names, label_names, options.label_column)
    has_both = _has_column_name(names, TEXT_COLUMNS) and _has_column_name(names, label_names)
    if role is InputRole.PREDICTIONS and has_both:
        return True  # the flags number gold's columns, which predictions need not share
    if not format:
        return has_text and has_label
    return has_text or (has_label and role.has_labels)


def _has_column_name(
    names: list[str], conventional_names: tuple[str, ...], flag: str | int | None = None
) -> bool:
    """Return True if a column has a conventional name: the one that `flag` numbers, if any."""
    if str(flag).isdecimal():
        names = names[int(str(flag)) - 1 : int(str(flag))]
    return any(name in conventional_names for name in names)


def _reject_title(
    source: PeekableInput, format: str, options: InputOptions, role: InputRole
) -> None:
    """Raise InputError if the first row has one cell, and a header of several cells follows it."""
    rows = (
        (number, _parse_cells(line, _rank_delimiters(line, format)[0]))
        for number, line in islice(source.peek_numbered_sample(), MAX_TITLE_LINES)
    )
    first_line_number, first_row = next(rows, (1, []))
    if any(first_row[1:]):
        return
    for line_number, cells in rows:
        is_prose = any(cell.startswith(" ") for cell in cells)
        if len(cells) > 1 and _is_header(cells, None if is_prose else format, options, role):
            message = (
                f"the header must be the first row, but it seems to be at line {line_number};"
                " remove the title above it, or specify --format labels for plain lines"
            )
            raise make_line_error(source.path, first_line_number, message)


def _detect_headerless_table(
    source: PeekableInput, format: str | None, options: InputOptions, role: InputRole
) -> RecordSchema | None:
    """Return the schema of a table whose columns the flags number, or None for plain lines."""
    line_number, line = next(source.peek_numbered_sample(), (1, ""))
    delimiter = _rank_delimiters(line, format)[0]
    is_numbered = _has_numbered_columns(options)
    if delimiter not in line:
        if is_numbered and any("\t" in other_line for other_line in source.peek_sample()):
            message = "this is not a row of the table; remove it, or see --format"
            raise make_line_error(source.path, line_number, message)
        return None
    if format != "csv" and delimiter != "\t":
        return None
    if is_numbered:
        lines = (line + "\n" for line in islice(source.peek_lines(), line_number - 1, None))
        width = len(next(iter(DelimitedReader(lines, delimiter)))[0].cells)
        schema = RecordSchema(
            source.path, format or "tsv", delimiter=delimiter, start_line=line_number, width=width
        )
        return resolve_columns(schema, options, role)
    if format == "tsv" and role.has_labels and not _list_column_flags(options):
        return None  # `label<TAB>text` lines
    if role.has_labels:
        message = f"no header names the columns 'label' and 'text'; {COLUMN_FLAGS_HINT}"
    else:
        message = "no header names the column 'text'; name or number it with --text-column"
    message += (
        f", or specify --format if it is not {format}. The first row is {quote_excerpt(line)}"
    )
    raise make_line_error(source.path, line_number, message)


def _reject_undeclared_table(source: PeekableInput, options: InputOptions) -> None:
    """Raise InputError if plain lines start with a header, or have the cells that flags number."""
    first_line = next(source.peek_sample(), "")
    is_row_of_names = re.fullmatch(r'(?:[\w"]*[\t,;|])+[\w"]+', first_line)
    is_header = is_row_of_names and "text" in re.split(r"\W", first_line)
    have_cells = (re.match(r"[^\s,;|]*[,;|]\S", line) for line in source.peek_sample())
    if is_header or (first_line and _has_numbered_columns(options) and all(have_cells)):
        message = "this may be a table; specify --format csv or --format labels"
        raise make_file_error(source.path, message)


def _list_column_flags(options: InputOptions) -> list[str]:
    return [str(flag).casefold() for flag in (options.label_column, options.text_column) if flag]


def _has_numbered_columns(options: InputOptions) -> bool:
    """Return True if the column flags are given and are all numbers, which need no header."""
    flags = _list_column_flags(options)
    return bool(flags) and all(map(str.isdecimal, flags))


def _rank_delimiters(line: str, format: str | None) -> list[str]:
    """Return the delimiters in `line`, tab first and then by frequency, or else the format's."""
    delimiters = [delimiter for delimiter in DELIMITERS if delimiter in line]
    delimiters.sort(key=lambda delimiter: (delimiter != "\t", -line.count(delimiter)))
    return delimiters or ["\t" if format == "tsv" else ","]


def _parse_cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, or [] if its quoting is invalid."""
    row = next(iter(DelimitedReader([line + "\n"], delimiter)))[0]
    return [] if row.parse_error else row.cells
