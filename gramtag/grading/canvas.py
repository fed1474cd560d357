"""The roster in Canvas's gradebook export."""

import re
from typing import override

from gramtag.errors import InputError
from gramtag.grading.discovery import Site, Submission
from gramtag.grading.file_names import matches_student
from gramtag.grading.roster import Roster, Student, parse_number

ASSIGNMENT_HEADER = re.compile(r"(?P<title>.*) \((?P<id>\d+)\)")
STUDENT_COLUMNS = (
    *("student", "lastname", "firstname", "id", "sis user id", "sis login id"),
    *("integration id", "root account", "section"),
)
NON_GRADES = ("", "EX", "N/A")  # Ungraded, excused, and not assigned to the student.


class CanvasRoster(Roster):
    """A gradebook export. It has a column for each assignment, and a row of their maximums."""

    site = Site.CANVAS
    id_column = "id"
    id_pattern = re.compile(r"([1-9][0-9]*)")
    max_mark_name = "Points Possible"

    @override
    def _find_mark_column(self, assignment_name: str | None, is_required: bool) -> int | None:
        """Match `assignment_name` with each assignment's title, id or whole header."""
        matches = {
            index: match
            for index, header in enumerate(self.table.header)
            if (match := ASSIGNMENT_HEADER.fullmatch(header.strip()))
        }
        search_key = (assignment_name or "").strip().casefold()
        indices = [
            index
            for index, match in matches.items()
            if search_key in ("", match[0].casefold(), match["title"].casefold(), match["id"])
        ]
        if len(indices) == 1:
            return indices[0]
        if is_required or assignment_name:
            headers = ", ".join(repr(match[0]) for match in matches.values()) or "none"
            raise InputError(
                f"{self.table.path}: --assignment must name one of its assignments: {headers}"
            )
        return None

    @override
    def _get_max_mark(self, student: Student) -> str:
        for row in self.table.rows[1:]:
            if self.mark_index is not None and self.max_mark_name in map(str.strip, row.cells):
                return row.cells[self.mark_index].strip()
        return ""

    @override
    def describe_scale(self, student: Student) -> str:
        """Canvas exports points for every grading type but the GPA scale, which has letters."""
        mark = self.get_mark(student)
        is_letter = mark.upper() not in NON_GRADES and parse_number(mark) is None
        return "a GPA scale of letter grades" if is_letter else ""

    @override
    def list_upload_columns(self) -> list[int]:
        """Omit every other assignment and note: importing their old cells would revert them."""
        return [
            index
            for index, header in enumerate(self.table.header)
            if index == self.mark_index or header.strip().casefold() in STUDENT_COLUMNS
        ]

    @override
    def has_unlisted_owners(self, submission: Submission, owner: Student) -> bool:
        """Canvas names a group's upload with the group's name and one member's id."""
        return submission.site is Site.CANVAS and not matches_student(submission.owner, owner.name)
