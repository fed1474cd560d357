"""Streaming the rows of a CSV or TSV file, and formatting cells for a spreadsheet."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gramtag.formats.long_lines import PLACEHOLDER_START
from gramtag.formats.reading import MAX_LINE_LENGTH

_FORMULA_PREFIX = re.compile(r"\s*[-=+@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+(?:\.\d+)?")


class DelimitedRow(NamedTuple):
    """One row of a table, which may span several lines."""

    line_number: int  # of its first line
    cells: list[str]
    text: str  # its source text, without the final line terminator
    parse_error: str = ""


class DelimitedReader:
    """An iterable over a table's rows, in one list for each chunk of input.

    Spreadsheets quote the cells of a TSV file, but most programs write quotes literally. So in
    TSV, a quoted cell never continues from one line of at least `width` cells into another.
    """

    def __init__(self, chunks: Iterable[str], delimiter: str, width: int = 0) -> None:
        self._chunks = iter(chunks)
        self._delimiter = delimiter
        self._width = width
        self._pending_lines: deque[str] = deque()  # with their terminators
        self._line_number = 1  # of the first pending line
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def __iter__(self) -> Iterator[list[DelimitedRow]]:
        while self._pending_lines or self._buffer_next_chunk():
            end_line_number = self._line_number + len(self._pending_lines)
            rows = []
            while self._line_number < end_line_number:
                rows.append(self._read_row())
            yield rows

    def _buffer_next_chunk(self) -> bool:
        """Append one more chunk to the pending lines. Return False at the end of the input."""
        chunk = next(self._chunks, "")
        self._pending_lines += io.StringIO(chunk, newline="")
        return bool(chunk)

    def _read_row(self) -> DelimitedRow:
        has_quotes = '"' in self._pending_lines[0]
        cells, line_count, parse_error = self._parse_quoted_row() if has_quotes else (None, 1, "")
        text = self._pending_lines.popleft()
        if line_count > 1:
            text += "".join([self._pending_lines.popleft() for _ in range(line_count - 1)])
        text = text.rstrip("\r\n")
        cells = cells or text.split(self._delimiter)
        row = DelimitedRow(self._line_number, cells, text, parse_error)
        self._line_number += line_count
        return row

    def _parse_quoted_row(self) -> tuple[list[str] | None, int, str]:
        """Return the next row's (cells, line count, parse error). Literal quotes give no cells."""
        line = self._pending_lines[0]
        if PLACEHOLDER_START in line:
            return None, 1, "the line is too long"
        reader = csv.reader(
            self._peek_row_lines(),
            delimiter=self._delimiter,
            skipinitialspace=line.partition('"')[0].endswith(f"{self._delimiter} "),
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error as error:
            is_single_tsv_line = self._delimiter == "\t" and reader.line_num < 2
            is_literal = is_single_tsv_line or self._is_complete_tsv_row(line)
            return None, 1, "" if is_literal else f"invalid quoting ({error})"
        if len(cells) < self._width and self._is_complete_tsv_row(line) and reader.line_num == 1:
            return None, 1, ""
        return cells, reader.line_num, ""

    def _peek_row_lines(self) -> Iterator[str]:
        """Yield the lines that the next row may span, without consuming them."""
        lines = self._pending_lines
        yield lines[0]
        index = 1
        while index < len(lines) or self._buffer_next_chunk():
            if PLACEHOLDER_START in lines[index]:
                return
            if self._is_complete_tsv_row(lines[0]) and self._is_complete_tsv_row(lines[index]):
                return
            yield lines[index]
            index += 1

    def _is_complete_tsv_row(self, line: str) -> bool:
        """Return True if `line` has a full row of TSV cells when its quotes are literal."""
        return self._delimiter == "\t" and line.count("\t") + 1 >= self._width


def format_row(cells: Iterable[str], delimiter: str) -> str:
    """Return `cells` as a row with minimal quoting and no line terminator.

    >>> print(format_row(["a", 'the "b, c" word'], ","))
    a,"the ""b, c"" word"
    """
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerow(cells)
    return buffer.getvalue().removesuffix("\r\n")


def escape_formula(cell: str, also_after: str = "") -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula.

    `also_after` is a delimiter at which a spreadsheet may split the cell. Each part is escaped.

    >>> escape_formula("=1+1"), escape_formula("+1+1"), escape_formula("-A1"), escape_formula("-1")
    ("'=1+1", "'+1+1", "'-A1", '-1')
    >>> escape_formula("a;@b", also_after=";")
    "a;'@b"
    """
    if also_after:
        return also_after.join(map(escape_formula, cell.split(also_after)))
    is_formula = _FORMULA_PREFIX.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` added to `cell`, if any."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
