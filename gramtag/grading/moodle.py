"""The roster in Moodle's grading worksheet."""

import html
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import override

from gramtag.grading.discovery import Site, Submission
from gramtag.grading.file_names import normalize_name
from gramtag.grading.results import Grade
from gramtag.grading.roster import Roster, Student

# A later run replaces the text between these, and retains the instructor's comments around it.
FEEDBACK_START, FEEDBACK_END = "[automatic grading]", "[end of automatic grading]"
FEEDBACK_BLOCK = re.compile(f"{re.escape(FEEDBACK_START)}.*?{re.escape(FEEDBACK_END)}", re.DOTALL)
# A bracket could imitate FEEDBACK_END. A spreadsheet may run a formula after a semicolon.
UNSAFE_TEXT = re.compile(r"(?:\[|(?<=;) *[-=+@])[-=+@ ]*")
# Moodle HTML-escapes a group's name, and then deletes the characters that a file name cannot have.
DELETED_FROM_GROUP_NAME = re.compile(r"""(?:amp|lt|gt|quot|#0?39);|[&<>"`|':\\/]""")
DATE_FORMATS = ("%A, %d %B %Y", "%A, %B %d, %Y")  # In Moodle's English and US English.


class MoodleRoster(Roster):
    """A grading worksheet in English. It covers one assignment, and has a feedback column."""

    site = Site.MOODLE
    id_column = "identifier"
    id_pattern = re.compile(r"[A-Za-z\s]*([0-9]+)")  # Participant 123
    max_mark_name = "Maximum Grade"

    @override
    def _find_mark_column(self, assignment_name: str | None, is_required: bool) -> int:
        return self.table.column_indices["grade"]

    @override
    def _get_max_mark(self, student: Student) -> str:
        return self.table.get_cell(student.row, "maximum grade")

    @override
    def describe_scale(self, student: Student) -> str:
        """A worksheet with a scale lists its values, one per line, in place of the maximum."""
        values = self.table.get_cell(student.row, "scale").splitlines()
        return f"the scale {', '.join(map(str.strip, values))!r}" if values else ""

    @override
    def list_upload_columns(self) -> list[int]:
        return list(range(len(self.table.header)))

    @override
    def find_owners(self, submission: Submission) -> list[Student]:
        """Match a group's submission by name, because its id is the group's and no student's."""
        if submission.site is not Site.MOODLE or "group" not in self.table.column_indices:
            return super().find_owners(submission)
        groups = {
            student.id: self.table.get_cell(student.row, "group") for student in self.students
        }
        download_names = {group: _clean_group_name(group) for group in groups.values()}
        owner = _clean_group_name(submission.owner)
        for normalize in str, normalize_name:  # An exact match takes precedence.
            matches = [
                group
                for group, name in download_names.items()
                if normalize(name) == normalize(owner)
            ]
            if len(matches) == 1:
                return [student for student in self.students if groups[student.id] in matches]
        return [  # Older versions name an upload GROUP-Full name_ID, with the student's id.
            student
            for student in super().find_owners(submission)
            if owner.startswith(download_names[groups[student.id]] + "-")
        ]

    @override
    def annotate_grade(self, grade: Grade, owner: Student) -> Grade:
        """Read the worksheet's status, because Moodle's file names do not include it."""
        status = self.table.get_cell(owner.row, "status")
        notes = list(grade.notes)
        if status.startswith("Draft"):
            notes.append("it is a draft, which the student has not submitted")
        elif status.startswith("Reopened"):
            notes.append("it was reopened, so the student may submit again")
        is_late = bool(re.search(r"\blate\b", status))
        return replace(grade, submission=replace(grade.submission, is_late=is_late), notes=notes)

    @override
    def find_absence_excuse(self, student: Student) -> str:
        """Allow a 0 only if the student has submitted nothing, and can no longer be on time."""
        status = self.table.get_cell(student.row, "status")
        if excuse := super().find_absence_excuse(student):
            return excuse
        if match := re.search("Submitted|Draft|Reopened|Extension", status):
            return f"their status in the roster is {match[0]}"
        # Moodle adds "overdue" after the due date, until the student is graded.
        is_overdue = not status or "overdue" in status or "Graded" in status
        if due_date := _parse_date(self.table.get_cell(student.row, "due date")):
            is_overdue = due_date < date.today() or "overdue" in status
        return "" if is_overdue else "the roster does not show that it is overdue"

    @override
    def build_feedback_cells(self, student: Student, lines: list[str]) -> dict[int, str]:
        index = self.table.column_indices.get("feedback comments")
        if index is None:
            return {}
        block = "<br>".join([FEEDBACK_START, *map(_escape_html, lines), FEEDBACK_END])
        comments = student.row.cells[index]
        if match := FEEDBACK_BLOCK.search(comments):
            return {index: comments[: match.start()] + block + comments[match.end() :]}
        return {index: f"{comments}<br>{block}" if comments.strip() else block}


def _clean_group_name(name: str) -> str:
    """Return the part of a group's `name` that is the same in a worksheet and in a download."""
    return DELETED_FROM_GROUP_NAME.sub("", name.replace("_", " ")).strip()


def _parse_date(cell: str) -> date | None:
    """Return the date in `cell`, ignoring its time, or None if it has another format.

    >>> _parse_date("Friday, 8 January 2027, 11:59 PM"), _parse_date("-")
    (datetime.date(2027, 1, 8), None)
    """
    for date_format in DATE_FORMATS:
        with suppress(ValueError):
            return date.strptime(cell.rpartition(",")[0], date_format)
    return None


def _escape_html(text: str) -> str:
    def encode_entities(match: re.Match[str]) -> str:
        return "".join(f"&#{ord(character)};" for character in match[0])

    return UNSAFE_TEXT.sub(encode_entities, html.escape(text, quote=False))
