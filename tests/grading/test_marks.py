"""From a course site's download and roster to the marks file that the site imports."""

import csv
import html
import io
import re
from compression import zstd
from pathlib import Path

import pytest
from conftest import EVAL, LM, read_file, run_script, write_file
from grading_fixtures import (
    CORRECT,
    DATA_ARGUMENTS,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    build_zip,
    run_grader,
    run_grader_expecting_error,
    submit,
    write_download,
)

pytestmark = GRADING_MARKERS

CANVAS_ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),HW 1 (12),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,5.00,10.00,(read only)
"Lee, Ána",101,a1,alee,"L1, L2",4.50,,90.00
"O'Neil, Bo",102,a2,bo,L1,,9.00,
"Kim, Cy",103,a3,cy,L1,EX,7.25,
"Roy, Di",104,a4,di,L1,1.00,,20.00
"Ng, Ed",105,a5,ed,L1,,8.00,
"Ito, Fay",106,a6,fay,L1,,EX,
"""
CANVAS_UPLOADS = {
    f"leeana_101_1_{LM}": CORRECT,
    f"oneilbo_LATE_102_2_{LM}": HALF_CORRECT,
    f"kimcy_103_3_{LM}": "import zorblat",
    f"itofay_106_4_{LM}": HALF_CORRECT,
}
MOODLE_ROSTER = """\
\ufeffIdentifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)",Feedback comments
"Participant 11","Ana Lee","Submitted for grading",,"20,00",-,"Nice essay"
"Participant 12","=2+2","Submitted for grading","3,00","20,00",-,
"Participant 13","Cy Kim","Submitted for grading","7,00","20,00",-,"As it was"
"Participant 14","Di Roy","No submission - Assignment is overdue by: 2 days",,"20,00",-,
"Participant 15","Ed Ng","Submitted for grading",,"20,00",-,
"""


def parse_csv(text):
    delimiter = ";" if "Student;" in text else ","
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=delimiter))


def grade_with_roster(uploads, roster, *flags, exit_code=0):
    """Return the grader's output, and the rows of the marks file."""
    flags = "--roster", write_file("roster.csv", roster), "--marks", "marks.csv", *flags
    output = run_grader(*flags, download=write_download(uploads), exit_code=exit_code)
    return output, parse_csv(read_file("marks.csv"))


def import_into_canvas(rows, assignment_id):
    """Return the marks by student id, following Canvas's lib/gradebook_importer.rb."""
    header, *body = rows
    assert len(header) > 3 and "Student" in header[0] and "ID" in header[1]
    assert "Section" in header[4]
    assert {len(row) for row in body} == {len(header)}
    (mark_index,) = (
        index for index, name in enumerate(header) if name.endswith(f"({assignment_id})")
    )
    is_posting_policy = re.compile(r"\s*(Muted|Manual Posting.*)?\s*").fullmatch
    return {
        int(row[1]): row[mark_index].replace(",", ".")
        for row in body
        if "Points Possible" not in row[0] and not all(map(is_posting_policy, row))
    }


@pytest.mark.parametrize("assignment", ["hw 1", "12", "HW 1 (12)"])
def test_canvas_marks(assignment):
    flags = "--assignment", assignment
    output, marks = grade_with_roster(CANVAS_UPLOADS, CANVAS_ROSTER, *flags, exit_code=1)
    expected = ["10.00", "5.00", "7.25", "0.00", "8.00", "EX"]
    assert import_into_canvas(marks, 12) == dict(enumerate(expected, 101))
    original = parse_csv(CANVAS_ROSTER)
    assert [row[:-1] for row in marks] == [row[:5] for row in original]
    assert [row[-1] for row in marks[:3]] == ["HW 1 (12)", "", "10.00"]
    assert "Ito, Fay" in output.summary
    assert output.scores["RoyDi_104"] == ("no-submission", "0")
    assert output.scores["NgEd_105"] == ("no-submission", "")
    assert "marks: 2 filled in, 1 replaced, 3 unchanged" in output.summary


@pytest.mark.parametrize("byte_order_mark", ["", "\ufeff"])
@pytest.mark.parametrize("last_name", ["Muñoz", "Munoz"])
def test_canvas_marks_have_a_byte_order_mark_only_if_the_roster_does(byte_order_mark, last_name):
    roster = f"{byte_order_mark}LastName,FirstName,ID,SIS Login ID,Section,HW (12)\n"
    roster += f"    Points Possible,,,,,4.00\n{last_name},Ana,101,ana,L1,"
    grade_with_roster({f"munozana_101_1_{LM}": CORRECT}, roster + "\n")
    assert read_file("marks.csv") == roster + "4.00\n"


def test_roster_gradebook_and_marks_may_be_zstandard_files():
    roster = "Student,ID,Section,HW (12)\nPoints Possible,,,4\nAna,101,L1,"
    write_file("roster.csv.zst", zstd.compress(roster.encode()))
    submit(101, CORRECT)
    run_grader("--roster", "roster.csv.zst", "--marks", "marks.csv.zst", "-o", "grades.csv.zst")
    assert zstd.decompress(Path("marks.csv.zst").read_bytes()).decode() == roster + "4.00\n"
    assert b"101,ok,4,4," in zstd.decompress(Path("grades.csv.zst").read_bytes())


def build_canvas_roster(marks_by_name):
    return (
        "Student,ID,SIS User ID,SIS Login ID,Section,HW (12)\nPoints Possible,,,,,4.00\n"
        + "".join(
            f'"{name}",{student_id},,,L1,{mark}\n'
            for student_id, (name, mark) in enumerate(marks_by_name.items(), 5)
        )
    )


@pytest.mark.parametrize(
    ("file_name", "program"),
    [(LM, "1 / 0"), (LM, "pass"), ("essay.pdf", ""), (LM, PREAMBLE + "os.mkdir(out)")],
)
def test_run_without_output_never_replaces_a_mark(file_name, program):
    roster = build_canvas_roster({"Ana": "2.50", "Bo": "", "Cy": "0.00", "Di": "3.00"})
    uploads = {f"{owner}_1_{file_name}": program for owner in ("ana_5", "bo_6", "cy_7")}
    uploads[f"di_8_1_{LM}"] = HALF_CORRECT
    output, marks = grade_with_roster(uploads, roster, exit_code=1)
    assert import_into_canvas(marks, 12) == {5: "2.50", 6: "0.00", 7: "0.00", 8: "2.00"}
    (line,) = re.findall("not changed, because a run without output.*", output.summary)
    assert re.findall(r"'(\w+)' \(", line) == ["Ana"]


def test_canvas_roster_may_have_reordered_columns_and_padded_headers():
    roster = "ID, Student, HW (12) ,Section\n, Points Possible,4,\n5, Ana,,L1\n"
    _, marks = grade_with_roster({f"ana_5_1_{LM}": HALF_CORRECT}, roster, "--assignment", "HW")
    assert marks[-1] == ["5", " Ana", "2.00", "L1"]


def test_name_whose_words_overlap_is_not_a_group():
    roster = build_canvas_roster({"Tan, Ana": "", "Ng, Ed": ""})
    output, marks = grade_with_roster({f"tanana_5_9_{LM}": CORRECT}, roster)
    assert output.rows["tanana"]["detail"] == ""
    assert import_into_canvas(marks, 12) == {5: "4.00", 6: "0.00"}


def test_canvas_gpa_scale_is_named_with_its_students():
    roster = build_canvas_roster({"Ana": "B+", "Bo": "EX"})
    uploads = {f"ana_5_1_{LM}": CORRECT, f"bo_6_2_{LM}": CORRECT}
    output, marks = grade_with_roster(uploads, roster, exit_code=1)
    assert marks == parse_csv(roster)
    assert re.search(r"GPA scale.*: 'Ana' \(has 'B\+', ok, 4 / 4\)$", output.summary, re.MULTILINE)
    grade_with_roster(uploads, roster.replace("B+", "N/A"), exit_code=0)


def test_moodle_scale_is_named_with_its_students():
    roster = "Identifier,Full name,Grade,Scale\n"
    roster += 'Participant 1,Ana,,"Fail\n Pass"\nParticipant 2,Bo,Pass,"Fail\n Pass"\n'
    uploads = {f"Ana_1_assignsubmission_file/{LM}": CORRECT}
    uploads[f"Bo_2_assignsubmission_file/{LM}"] = HALF_CORRECT
    output, _ = grade_with_roster(uploads, roster, exit_code=1)
    assert read_file("marks.csv") == roster
    assert "the scale 'Fail, Pass'" in output.summary
    assert "'Ana' (ok, 4 / 4), 'Bo' (has 'Pass', ok, 2 / 4)" in output.summary


def test_canvas_marks_with_semicolons_and_decimal_commas():
    roster = "Student;ID;SIS User ID;SIS Login ID;Section;HW (12)\r\n"
    roster += "    Points Possible;;;;;7,50\r\nLee, Ana;101;;;L1;\r\n"
    _, marks = grade_with_roster({f"leeana_101_1_{LM}": HALF_CORRECT}, roster)
    assert marks[-1] == ["Lee, Ana", "101", "", "", "L1", "3,75"]
    assert import_into_canvas(marks, 12) == {101: "3.75"}


@pytest.mark.parametrize(
    ("uploads", "marked_ids"),
    [
        ({f"team_1_101_1_{LM}": CORRECT}, [101]),
        ({"lab_500_101_9_hw.zip": build_zip({LM: CORRECT})}, [101]),
        ({f"leeana_101_1_{LM}": CORRECT, f"unknown_999_2_{LM}": CORRECT}, [101]),
        ({f"lena_101_1_{LM}": CORRECT}, [101]),
        ({f"alee/{LM}": CORRECT, "di.py": CORRECT}, [101]),
        ({f"alee/{LM}": CORRECT, "di_hw1.py": CORRECT}, [101]),
        ({f"leeana_101_1_{LM}": CORRECT, "emailed.py": CORRECT}, [101]),
        ({f"anon_Xk3pQ_1_{LM}": CORRECT}, []),
        ({f"alee/{LM}": CORRECT, f"101/{LM}": CORRECT, f"bo/{LM}": CORRECT}, [102]),
    ],
)
def test_absent_student_has_no_score_while_an_upload_has_no_clear_owner(uploads, marked_ids):
    _, marks = grade_with_roster(uploads, CANVAS_ROSTER, "--assignment", 12, exit_code=1)
    old_marks = import_into_canvas(parse_csv(CANVAS_ROSTER), 12)
    assert import_into_canvas(marks, 12) == old_marks | dict.fromkeys(marked_ids, "10.00")


def test_alias_of_two_students_marks_neither():
    roster = CANVAS_ROSTER.replace("a4,di", "alee,di")  # Di's SIS User ID is Ana's login.
    uploads = {f"alee/{LM}": CORRECT, f"bo/{LM}": CORRECT}
    output, marks = grade_with_roster(uploads, roster, "--assignment", 12, exit_code=1)
    assert output.scores["alee"] == ("unclear", "")
    assert import_into_canvas(marks, 12) == import_into_canvas(parse_csv(roster), 12) | {
        102: "10.00"
    }


def test_roster_determines_which_number_is_the_user_id():
    uploads = {
        "roydi_104_105_2024_hw.zip": build_zip({LM: HALF_CORRECT}),
        "leeana_101_102_a_hw.zip": build_zip({LM: HALF_CORRECT}),
        "leeana_101_500_hw.zip": build_zip({LM: CORRECT}),
    }
    output, _ = grade_with_roster(uploads, CANVAS_ROSTER, "--assignment", 7, exit_code=1)
    assert output.scores["leeana_101"] == ("ok", "4")
    assert output.scores["roydi_104"] == ("ok", "2")


def test_moodle_marks_and_feedback_escape_student_text():
    markup = f"{PREAMBLE}open(out, 'w').write('<script> one\\nx;=1+1 two\\nb three\\nb four')"
    uploads = {
        f"Ana Lee_11_assignsubmission_file_/{LM}": HALF_CORRECT,
        f"=2+2_12_assignsubmission_file_/{LM}": markup,
        "Cy Kim_13_assignsubmission_file_/hw.7z": "",
    }
    flags = "--keep", "saved", "--feedback-examples", 5
    _, marks = grade_with_roster(uploads, MOODLE_ROSTER, *flags, exit_code=1)
    original = parse_csv(MOODLE_ROSTER)
    assert [row[3] for row in marks[1:]] == ["10,00", "10,00", "7,00", "0,00", ""]
    assert [row[:1] + row[4:6] for row in marks] == [row[:1] + row[4:6] for row in original]
    assert marks[1][6].startswith("Nice essay<br>[automatic grading]<br>status: ok")
    assert "line 3: expected b, got a: three" in marks[1][6]
    assert (marks[2][1], marks[3]) == ("'=2+2", original[3])
    assert "got &lt;script&gt;" in marks[2][6]
    assert ";=" not in read_file("marks.csv")
    assert "got <script>" in read_file("saved/=2+2_12_assignsubmission_file_/feedback.txt")
    assert "got x;=1+1" in html.unescape(marks[2][6])

    feedback_end = "[end of automatic grading]"
    commented = read_file("marks.csv").replace(feedback_end, f"{feedback_end} See me.")
    assert grade_with_roster(uploads, commented, *flags, exit_code=1)[1] == parse_csv(commented)


OVERDUE = "No submission - Assignment is overdue by: 2 days"


@pytest.mark.parametrize(
    ("status", "due_date", "expected"),
    [
        (OVERDUE, "", "0.00"),
        (f"{OVERDUE} - Extension granted until: Monday, 4 May 2020, 11:59 PM", "", ""),
        ("Submitted for grading", "Monday, 4 May 2020, 11:59 PM", ""),
        ("Draft (not submitted)", "Monday, 4 May 2020, 11:59 PM", ""),
        ("Reopened", "Monday, 4 May 2020, 11:59 PM", ""),
        ("No submission", "Monday, 4 May 2020, 11:59 PM", "0.00"),
        ("No submission", "Monday, May 4, 2020, 11:59 PM", "0.00"),
        ("No submission", "Friday, 1 January 2100, 11:59 PM", ""),
        ("No submission", "", ""),
    ],
)
def test_absent_moodle_student_scores_zero_only_when_overdue(status, due_date, expected):
    roster = "Identifier,Full name,Status,Grade,Maximum Grade,Due date\n"
    roster += (
        f'Participant 1,Ana,Submitted for grading,,4,\nParticipant 2,Bo,"{status}",,4,"{due_date}"'
    )
    uploads = {f"Ana_1_assignsubmission_file/{LM}": CORRECT}
    _, marks = grade_with_roster(uploads, roster, exit_code=0 if expected else 1)
    assert [row[3] for row in marks[1:]] == ["4.00", expected]


@pytest.mark.parametrize(
    ("status", "late", "detail"),
    [
        ("Submitted for grading - 2 days 3 hours late", "yes", ""),
        ("Submitted for grading - 5 mins late - Graded", "yes", ""),
        ("Submitted for grading", "", ""),
        ("Draft (not submitted)", "", "it is a draft, which the student has not submitted"),
        ("Reopened", "", "it was reopened, so the student may submit again"),
    ],
)
def test_moodle_status_is_in_the_gradebook(status, late, detail):
    roster = f"Identifier,Full name,Status,Grade,Maximum Grade\nParticipant 1,Ana,{status},,4\n"
    output, _ = grade_with_roster({f"Ana_1_assignsubmission_file/{LM}": CORRECT}, roster)
    assert (output.rows["Ana"]["late"], output.rows["Ana"]["detail"]) == (late, detail)


def build_group_roster(groups):
    return "Identifier,Full name,Group,Grade,Maximum grade\n" + "".join(
        f"Participant {number},P{number},{group},,4.00\n" for number, group in enumerate(groups, 1)
    )


def test_moodle_group_is_matched_by_name_and_not_by_id():
    roster = build_group_roster(["A_b", "A_b", "Default group", "Ab", "C", "C"])
    uploads = {
        f"A b_4_assignsubmission_file/{LM}": CORRECT,
        f"C-P5_5_assignsubmission_file/{LM}": HALF_CORRECT,
        f"C-P6_6_assignsubmission_file/{LM}": HALF_CORRECT,
        f"Default group_assignsubmission_file/{LM}": HALF_CORRECT,
    }
    _, marks = grade_with_roster(uploads, roster)
    assert [float(row[3]) for row in marks[1:]] == [4, 4, 2, 0, 2, 2]


@pytest.mark.parametrize(
    ("group", "download_name"),
    [
        ("Ana & Bo", "Ana amp; Bo"),
        ("Ana &amp; Bo", "Ana amp; Bo"),
        ("Ana & Bo", "Ana  Bo"),
        ("A > B", "A gt; B"),
    ],
)
def test_moodle_group_name_may_be_html_escaped(group, download_name):
    uploads = {f"{download_name}_7_assignsubmission_file/{LM}": CORRECT}
    _, marks = grade_with_roster(uploads, build_group_roster([group, group, "Cy"]))
    assert [row[3] for row in marks[1:]] == ["4.00", "4.00", "0.00"]


def test_download_name_of_two_moodle_groups_marks_neither():
    uploads = {f"AB_7_assignsubmission_file/{LM}": CORRECT}
    _, marks = grade_with_roster(uploads, build_group_roster(["A/B", "A:B"]), exit_code=1)
    assert [row[3] for row in marks[1:]] == ["", ""]


@pytest.mark.parametrize(
    ("roster", "flags", "expected"),
    [
        (CANVAS_ROSTER, [], "must name one of its assignments: 'Quiz (7)', 'HW 1 (12)'"),
        (CANVAS_ROSTER, ["--assignment", "HW"], "must name one"),
        (CANVAS_ROSTER.replace("10.00", "0.00"), ["--assignment", 12], "must be a number above 0"),
        (CANVAS_ROSTER.replace("102", "101"), [], "line 5: duplicate id 101"),
        (CANVAS_ROSTER.replace("102", "102.0"), [], "line 5: expected a Canvas id, got '102.0'"),
        (CANVAS_ROSTER.replace("102", ""), [], "line 5: expected a Canvas id, got ''"),
        (CANVAS_ROSTER.encode("cp1252"), [], "line 4: a roster must be UTF-8"),
        (CANVAS_ROSTER + "Li,107\n", [], "line 10: expected 8 cells"),
        (MOODLE_ROSTER.replace("Maximum Grade", "Other"), [], "Maximum Grade must be a number"),
        ("name,mark\n", [], "a roster must be Canvas's gradebook export"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_roster_is_rejected_before_any_run(roster, flags, expected):
    flags = "--roster", write_file("roster.csv", roster), "--marks", "marks.csv", *flags
    assert expected in run_grader_expecting_error(*flags)


def test_marks_option_needs_a_roster_and_never_overwrites_it():
    flags = "--roster", write_file("roster.csv", MOODLE_ROSTER), "--marks", "roster.csv"
    assert "overwrite" in run_grader_expecting_error(*flags)
    process = run_script(EVAL, "--grade", "class", *DATA_ARGUMENTS, *flags[2:], status=2)
    assert "needs --roster" in process.stderr


@pytest.mark.parametrize("flag", ["-o", "--marks"])
def test_spreadsheet_extension_is_rejected(flag):
    submit("ana", CORRECT)
    roster = write_file("roster.csv", CANVAS_ROSTER)
    error = run_grader_expecting_error("--roster", roster, "--assignment", 12, flag, "a.XLSX")
    assert "a.XLSX: --grade writes CSV, not .xlsx" in error
    assert not Path("a.XLSX").exists()


def test_download_of_another_assignment_writes_no_marks():
    for student in "ana", "bo":
        submit(student, CORRECT, "algorithms_2.py")
    flags = "--roster", write_file("roster.csv", CANVAS_ROSTER), "--assignment", 12
    error = run_grader_expecting_error(*flags, "--marks", "marks.csv")
    assert f"class: none of the 2 submissions has {LM}" in error
    assert not Path("marks.csv").exists()
