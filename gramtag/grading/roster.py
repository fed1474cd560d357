"""A course site's CSV list of students. `canvas` and `moodle` implement each site's rules."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import ClassVar, NamedTuple

from gramtag.errors import InputError, make_line_error, quote_excerpt
from gramtag.formats.delimited import DelimitedReader, DelimitedRow
from gramtag.formats.reading import open_input
from gramtag.grading.discovery import Site, Submission
from gramtag.grading.results import Grade

# Column names are case-folded throughout.
NAME_COLUMNS = ("student", "lastname", "firstname", "full name")
ALIAS_COLUMNS = ("sis user id", "sis login id", "email address", "id number")
BYTE_ORDER_MARK = "\ufeff"
NUMBER = re.compile(r"-?\d[\d.,]*")


class RosterTable:
    """The rows of a roster file, including its header."""

    def __init__(self, path: str) -> None:
        self.path = path
        with open_input(path) as file:
            content = file.read()
        try:
            text = content.decode("utf-8")
        except UnicodeDecodeError as error:
            line_number = content.count(b"\n", 0, error.start) + 1
            message = "a roster must be UTF-8 text; export it again, or save it as CSV UTF-8"
            raise make_line_error(path, line_number, message) from None
        self.has_byte_order_mark = text.startswith(BYTE_ORDER_MARK)
        text = text.removeprefix(BYTE_ORDER_MARK)
        self.delimiter = max(",;", key=text.partition("\n")[0].count)
        self.rows = list(chain.from_iterable(DelimitedReader([text], self.delimiter)))
        self.header = self.rows[0].cells if self.rows else []
        self.column_indices = {
            name.strip().casefold(): index for index, name in enumerate(self.header)
        }

    def get_cell(self, row: DelimitedRow, column: str) -> str:
        """Return the stripped cell of `row` in `column`, or "" if there is no such column."""
        index = self.column_indices.get(column)
        return "" if index is None else row.cells[index].strip()


class Student(NamedTuple):
    """One student's row of the roster."""

    id: str
    name: str
    row: DelimitedRow


class Roster(ABC):
    """The students of a course, and their marks for one assignment."""

    site: ClassVar[Site]
    id_column: ClassVar[str]
    id_pattern: ClassVar[re.Pattern[str]]  # Its first group is the id.
    max_mark_name: ClassVar[str]  # What the site calls the highest possible mark.

    def __init__(self, table: RosterTable, assignment_name: str | None, needs_marks: bool) -> None:
        """Validate `table`. With `needs_marks`, it must have a column that can take the marks."""
        self.table = table
        self.students = list(self._iter_students())
        self.student_names: dict[str, str] = {}
        for student in self.students:
            if student.id in self.student_names:
                raise make_line_error(
                    table.path, student.row.line_number, f"duplicate id {student.id}"
                )
            self.student_names[student.id] = student.name
        if not self.students:
            raise InputError(f"{table.path}: the roster lists no students")
        self.mark_index = self._find_mark_column(assignment_name, needs_marks)
        for student in self.students:
            if needs_marks and not self.describe_scale(student):
                self.format_mark(student, 0, 1)  # This validates the maximum before any run.

    def _iter_students(self) -> Iterator[Student]:
        """Yield a student for every row with a name or an id, or raise InputError."""
        table = self.table
        for row in table.rows[1:]:
            if not "".join(row.cells).strip():
                continue
            if row.parse_error or len(row.cells) != len(table.header):
                message = f"expected {len(table.header)} cells, got {len(row.cells)}"
                raise make_line_error(table.path, row.line_number, row.parse_error or message)
            name = " ".join(filter(None, (table.get_cell(row, column) for column in NAME_COLUMNS)))
            id_cell = table.get_cell(row, self.id_column)
            if id_match := self.id_pattern.fullmatch(id_cell):
                yield Student(id_match[1], name, row)
            elif id_cell or name not in ("", self.max_mark_name):
                message = f"expected a {self.site} {self.id_column}, got {quote_excerpt(id_cell)}"
                raise make_line_error(table.path, row.line_number, message)

    @abstractmethod
    def _find_mark_column(self, assignment_name: str | None, is_required: bool) -> int | None:
        """Return the index of the assignment's column, or None if it is ambiguous."""

    @abstractmethod
    def _get_max_mark(self, student: Student) -> str:
        """Return the cell with the highest possible mark."""

    @abstractmethod
    def describe_scale(self, student: Student) -> str:
        """Name the non-numeric scale on which `student` is marked, or return "" for points."""

    @abstractmethod
    def list_upload_columns(self) -> list[int]:
        """Return the indices of the columns that belong in the marks file."""

    def get_mark(self, student: Student) -> str:
        """Return the mark that `student` has in the roster, or ""."""
        return "" if self.mark_index is None else student.row.cells[self.mark_index].strip()

    def format_mark(self, student: Student, correct_count: int, item_count: int) -> str:
        """Scale a score to the assignment's maximum, and use that cell's decimal separator."""
        cell = self._get_max_mark(student)
        if (max_mark := parse_number(cell) or 0) <= 0:
            raise InputError(
                f"{self.table.path}: {self.max_mark_name} must be a number above 0,"
                f" got {quote_excerpt(cell)} for {student.name!r}"
            )
        mark = f"{max_mark * correct_count / item_count:.2f}"
        return mark.replace(".", ",") if re.search(r",\d+$", cell) else mark

    def has_alias(self, student: Student, name: str) -> bool:
        """Return True if `name` is the id, login or e-mail address of `student`."""
        aliases = (self.table.get_cell(student.row, column) for column in ALIAS_COLUMNS)
        return name in (student.id, *aliases)

    def find_owners(self, submission: Submission) -> list[Student]:
        """Return the students who get the mark for `submission`; none if that is ambiguous."""
        if submission.site is None:
            owners = [
                student for student in self.students if self.has_alias(student, submission.owner)
            ]
            return owners if len(owners) == 1 else []
        if submission.site is not self.site or submission.owner == "anon":
            return []
        return [student for student in self.students if student.id == submission.owner_id]

    def has_unlisted_owners(self, submission: Submission, owner: Student) -> bool:
        """Return True if `submission` is a group's, and `owner` is its only known member."""
        return False

    def annotate_grade(self, grade: Grade, owner: Student) -> Grade:
        """Add to `grade` what the roster records about the submission of `owner`."""
        return grade

    def find_absence_excuse(self, student: Student) -> str:
        """Return why a missing submission must not score 0, according to the roster, or ""."""
        mark = self.get_mark(student)
        if mark and parse_number(mark) != 0:
            return f"the roster has the mark {quote_excerpt(mark)}"
        return ""

    def build_feedback_cells(self, student: Student, lines: list[str]) -> dict[int, str]:
        """Return the cells that carry the feedback `lines`, by column index."""
        return {}


def parse_number(cell: str) -> float | None:
    """Parse `cell` as Canvas's importer does: the last period or comma is the decimal separator.

    >>> parse_number("1,000.5"), parse_number("7,50"), parse_number("EX")
    (1000.5, 7.5, None)
    """
    if not NUMBER.fullmatch(cell):
        return None
    *digit_groups, last_group = re.split("[.,]", cell)
    return float(f"{''.join(digit_groups)}.{last_group}" if digit_groups else last_group)
