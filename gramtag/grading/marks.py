"""Match grades to a roster's students, and build the marks file that the course site imports."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from gramtag.errors import InputError, quote_excerpt
from gramtag.formats.delimited import escape_formula, format_row
from gramtag.grading.canvas import CanvasRoster
from gramtag.grading.discovery import Submission
from gramtag.grading.feedback import format_feedback
from gramtag.grading.moodle import MoodleRoster
from gramtag.grading.results import Grade, RunResult, Status
from gramtag.grading.roster import (
    BYTE_ORDER_MARK,
    NAME_COLUMNS,
    Roster,
    RosterTable,
    Student,
    parse_number,
)

STUDENT_EDITABLE_COLUMNS = (*NAME_COLUMNS, "group", "online text")
CANVAS_ESCAPED_TEXT = re.compile(r'="[^"]*"')  # How Canvas exports a name that starts with "=".
EXCUSED_REASON = "the student is excused, or has another mark that is not a number"


class MatchedGrades(NamedTuple):
    """The gradebook's rows, including absent students, and each student's row by id."""

    rows: list[Grade]
    by_student_id: dict[str, Grade]


class MarksFile(NamedTuple):
    """The CSV text to upload, and a summary of its changes for the instructor."""

    text: str
    summary: str
    needs_review: bool  # Whether a score was withheld, and the instructor must enter it.


def read_roster(path: str, assignment_name: str | None, needs_marks: bool) -> Roster:
    """Read the roster at `path`. Its header determines the site."""
    table = RosterTable(path)
    columns = table.column_indices.keys()
    if columns >= {"identifier", "grade"}:
        return MoodleRoster(table, assignment_name, needs_marks)
    if "id" in columns and columns & {"student", "lastname"}:
        return CanvasRoster(table, assignment_name, needs_marks)
    first_line = table.delimiter.join(table.header)
    raise InputError(
        f"{path}: a roster must be Canvas's gradebook export or Moodle's grading worksheet in"
        " English. Its first line must have the columns Student and ID, or Identifier and Grade,"
        f" separated by commas or semicolons; got {quote_excerpt(first_line)}"
    )


def match_grades(roster: Roster, grades: list[Grade], unowned_files: list[str]) -> MatchedGrades:
    """Assign `grades` to the students of `roster`, and add a row for each absent student."""
    owner_lists = [roster.find_owners(grade.submission) for grade in grades]
    submission_counts = Counter(owner.id for owners in owner_lists for owner in owners)
    matched = MatchedGrades([], {})
    # Why an absent student may have submitted after all.
    ambiguity = (
        f"{quote_excerpt(unowned_files[0])} has no owner and may be theirs" if unowned_files else ""
    )
    for grade, owners in zip(grades, owner_lists, strict=True):
        if not owners or any(submission_counts[owner.id] > 1 for owner in owners):
            reason = (
                "the student has another submission" if owners else "its owner is not in the roster"
            )
            grade = _make_unclear_grade(grade, reason)
            ambiguity = ambiguity or "an upload with an unclear owner may be theirs"
        elif roster.has_unlisted_owners(grade.submission, owners[0]):
            note = f"a group's upload, so only {owners[0].name}, whose id it has, gets the mark"
            grade = replace(grade, notes=[*grade.notes, note])
            ambiguity = ambiguity or "a group's upload may be theirs"
        else:
            grade = roster.annotate_grade(grade, owners[0])
        matched.rows.append(grade)
        matched.by_student_id.update((owner.id, grade) for owner in owners)
    for student in roster.students:
        if student.id not in matched.by_student_id:
            excuse = roster.find_absence_excuse(student) or ambiguity
            grade = _make_absent_grade(student, excuse, grades[0].item_count)
            matched.rows.append(grade)
            matched.by_student_id[student.id] = grade
    return matched


def _make_unclear_grade(grade: Grade, reason: str) -> Grade:
    result = grade.result
    score = "" if result.correct_count is None else f", {result.correct_count} / {grade.item_count}"
    detail = f"{reason} (it was {result.status}{score})"
    unclear = RunResult(Status.UNCLEAR, None, detail, elapsed_seconds=result.elapsed_seconds)
    return replace(grade, result=unclear)


def _make_absent_grade(student: Student, excuse: str, item_count: int) -> Grade:
    """Return the row of a student without a submission: 0, or no score if there is an `excuse`."""
    name = re.sub(r"\W+", "", student.name) or "Participant"
    submission = Submission(f"{name}_{student.id}", [], student.name, student.id)
    detail = "nothing of theirs is in the download" + (f", but {excuse}" if excuse else "")
    result = RunResult(Status.NO_SUBMISSION, None if excuse else 0, detail)
    return Grade(submission, result, item_count)


def build_marks_file(
    roster: Roster, grades_by_student_id: dict[str, Grade], example_count: int
) -> MarksFile:
    """Return the assignment's part of `roster`, with the marks and the feedback filled in."""
    assert roster.mark_index is not None
    cells_by_line: dict[int, list[str]] = {}
    change_counts: Counter[str] = Counter()
    withheld_by_reason = defaultdict(list)
    for student in roster.students:
        grade, old_mark = grades_by_student_id[student.id], roster.get_mark(student)
        cells = cells_by_line[student.row.line_number] = _escape_student_text(roster.table, student)
        correct_count = grade.result.correct_count
        if correct_count is None:
            change_counts["unchanged"] += 1
        elif reason := _find_withholding_reason(roster, student, grade):
            change_counts["unchanged"] += 1
            mark = f"has {quote_excerpt(old_mark)}, " if old_mark else ""
            score = f"{grade.result.status}, {correct_count} / {grade.item_count}"
            withheld_by_reason[reason].append(f"{student.name!r} ({mark}{score})")
        else:
            mark = roster.format_mark(student, correct_count, grade.item_count)
            is_replaced = old_mark and parse_number(old_mark) != parse_number(mark)
            change_counts["replaced" if is_replaced else "filled in"] += 1
            feedback = roster.build_feedback_cells(student, format_feedback(grade, example_count))
            for index, cell in {roster.mark_index: mark, **feedback}.items():
                cells[index] = cell
    counts = ", ".join(f"{count} {change}" for change, count in sorted(change_counts.items()))
    summary = [f"marks: {counts}"]
    for reason, students in withheld_by_reason.items():
        summary.append(f"not changed, because {reason}: {', '.join(students)}")
    needs_review = bool(withheld_by_reason.keys() - {EXCUSED_REASON})
    return MarksFile(_format_roster(roster, cells_by_line), "\n".join(summary), needs_review)


def _find_withholding_reason(roster: Roster, student: Student, grade: Grade) -> str:
    """Return why the score of `grade` must not replace the mark of `student`, or ""."""
    if scale := roster.describe_scale(student):
        return f"the assignment is graded on {scale}, so enter these marks manually"
    if not (old_mark := roster.get_mark(student)):
        return ""
    if (old_points := parse_number(old_mark)) is None:
        return EXCUSED_REASON
    if old_points and not grade.result.has_output:
        return "a run without output never replaces a mark, so review these manually"
    return ""


def _format_roster(roster: Roster, cells_by_line: dict[int, list[str]]) -> str:
    """Return the upload columns of `roster` as CSV, with the rows in `cells_by_line` replaced."""
    table, column_indices = roster.table, roster.list_upload_columns()
    # Canvas's importer does not recognize a LastName header after an added byte order mark.
    lines = [BYTE_ORDER_MARK if table.has_byte_order_mark else ""]
    for row in table.rows:
        if "".join(cells := cells_by_line.get(row.line_number, row.cells)).strip():
            cells = [cells[index] for index in column_indices]
            lines += [row.text if cells == row.cells else format_row(cells, table.delimiter), "\n"]
    return "".join(lines)


def _escape_student_text(table: RosterTable, student: Student) -> list[str]:
    """Return the cells of `student`, with any formula that the student typed escaped."""
    cells = student.row.cells.copy()
    for column in STUDENT_EDITABLE_COLUMNS:
        index = table.column_indices.get(column)
        if index is not None and not CANVAS_ESCAPED_TEXT.fullmatch(cells[index]):
            cells[index] = escape_formula(cells[index], ";")
    return cells
