"""Invariants of the marks file, over generated rosters and downloads."""

import csv
import io
import random
from typing import NamedTuple

import pytest
from conftest import LM, read_file, read_tree, write_file
from grading_fixtures import (
    CORRECT,
    GRADING_MARKERS,
    HALF_CORRECT,
    assignment_files,  # noqa: F401
    run_grader,
    write_download,
)

pytestmark = GRADING_MARKERS

# Each upload's file name and content, and its score if it produces output.
UPLOADS = {
    "correct": (LM, CORRECT, 4),
    "half": (LM, HALF_CORRECT, 2),
    "crash": (LM, "1 / 0", None),
    "no output": (LM, "pass", None),
    "missing module": (LM, "import zorblat", None),
    "no script": ("essay.pdf", "text", None),
    "unopened": ("hw.rar", "text", None),
}
NAMES = ["Tan, Ana", "Muñoz, José", "O'Neil, Bo", 'Kim, "Cy"', "Ng; Ed", "李, 明", "Student, Test"]
OLD_MARKS = ["", "", "0.00", "2.50", "4.00", "EX"]


class GeneratedStudent(NamedTuple):
    id: int
    name: str
    old_mark: str
    upload: str | None


def generate_students(rng):
    """Return students in random order, at least one of whom has an upload."""
    count = rng.randint(2, len(NAMES))
    uploads = [rng.choice(list(UPLOADS)), *rng.choices([*UPLOADS, None, None], k=count - 1)]
    rng.shuffle(uploads)
    ids, names = rng.sample(range(100, 999), count), rng.sample(NAMES, count)
    return list(
        map(GeneratedStudent, ids, names, rng.choices(OLD_MARKS, k=count), uploads, strict=True)
    )


def generate_canvas_roster(rng, students):
    """Return the rows, and the names of the columns that the marks file must have."""
    student_columns = ["Student", "ID", "SIS Login ID", "Section"]
    assignments = rng.sample(["HW (12)", "Quiz (7)", "HW 2 (120)"], 3)
    header = [*student_columns, "Notes", *assignments, "Current Score"]
    rows = [header, ["    Points Possible", "", "", "", "", "4.00", "4.00", "4.00", "(read only)"]]
    for student in students:
        marks = [
            student.old_mark if name == "HW (12)" else rng.choice(OLD_MARKS) for name in assignments
        ]
        rows.append(
            [student.name, str(student.id), f"u{student.id}", "L1", "a\nnote", *marks, "50.00"]
        )
    return rows, [*student_columns, "HW (12)"]


def generate_moodle_roster(rng, students):
    header = [
        "Identifier",
        "Full name",
        "Status",
        "Grade",
        "Maximum Grade",
        "Last modified (grade)",
    ]
    rows = [header]
    for student in students:
        absences = ["No submission - Assignment is overdue by: 1 day", "No submission", "Reopened"]
        status = "Submitted for grading" if student.upload else rng.choice(absences)
        rows.append(
            [f"Participant {student.id}", student.name, status, student.old_mark, "4.00", "-"]
        )
    return rows, header


SITES = {  # The roster's generator, the template of an upload's path, and the column of the marks.
    "Canvas": (generate_canvas_roster, "{owner}_{id}_9{id}_{file_name}", "HW (12)"),
    "Moodle": (generate_moodle_roster, "{owner}_{id}_assignsubmission_file/{file_name}", "Grade"),
}


def write_roster(rng, rows):
    """Write `rows` in a random CSV dialect, with an empty row anywhere. Return the delimiter."""
    text, delimiter = io.StringIO(), rng.choice(",;")
    writer = csv.writer(text, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"]))
    index = rng.randint(1, len(rows))
    writer.writerows([*rows[:index], rng.choice([[], [""] * len(rows[0])]), *rows[index:]])
    write_file("roster.csv", rng.choice(["", "\ufeff"]) + text.getvalue())
    return delimiter


def write_uploads(rng, students, path_template):
    entries = {"emailed.py": CORRECT} if rng.random() < 0.25 else {}
    for student in students:
        if student.upload:
            file_name, content, _ = UPLOADS[student.upload]
            owner = "".join(filter(str.isalpha, student.name.lower()))
            entries[path_template.format(owner=owner, id=student.id, file_name=file_name)] = content
    return write_download(entries, rng.choice(["zip", "directory"])), "emailed.py" in entries


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("site", SITES)
def test_marks_file_changes_only_the_marks_that_a_run_justifies(site, seed):
    rng = random.Random(f"{site} {seed}")
    generate_roster, path_template, mark_column = SITES[site]
    students = generate_students(rng)
    rows, expected_columns = generate_roster(rng, students)
    delimiter = write_roster(rng, rows)
    download, has_unowned_file = write_uploads(rng, students, path_template)
    inputs_before = read_tree()

    flags = "--roster", "roster.csv", "--assignment", 12, "--marks", "marks.csv", "--keep", "saved"
    output = run_grader(*flags, "--unconfined", download=download, exit_code=None)

    assert inputs_before.items() <= read_tree().items()
    submissions = {path: data for path, data in read_tree().items() if path.startswith("class/")}
    assert submissions.items() <= inputs_before.items()
    text = read_file("marks.csv")
    assert text.startswith("\ufeff") == read_file("roster.csv").startswith("\ufeff")
    reader = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")), delimiter=delimiter)
    assert reader.fieldnames == expected_columns
    new_rows = list(reader)
    new_marks = [row.pop(mark_column) for row in new_rows][-len(students) :]
    for new_row, old_cells in zip(new_rows, rows[1:], strict=True):  # Every row, once and in order.
        assert new_row.items() <= dict(zip(rows[0], old_cells, strict=True)).items()
    gradebook_ids = [int(row["id"]) for row in csv.DictReader(io.StringIO(output.gradebook))]
    assert sorted(gradebook_ids) == sorted(student.id for student in students)

    for student, new_mark in zip(students, new_marks, strict=True):
        score = UPLOADS[student.upload][2] if student.upload else None
        if score is not None and student.old_mark != "EX":
            assert new_mark == f"{score:.2f}"
        elif student.old_mark or (has_unowned_file and not student.upload):
            assert new_mark == student.old_mark
        else:
            assert new_mark in ("", "0.00")
        if score is None and student.old_mark in ("2.50", "4.00"):
            assert output.exit_code == 1
