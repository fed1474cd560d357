"""A score is 0 only if the submission itself failed, and the gradebook gives the reason."""

import os
import re
import sys

from conftest import LM, read_file, write_file
from grading_fixtures import (
    CORRECT,
    GOLD_TEXT,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    create_environment,
    find_python_2,
    run_grader,
    submit,
)

from gramtag.grading.diagnosis import diagnose_failure

pytestmark = GRADING_MARKERS

PYTHON_2_PROGRAM = f"{CORRECT}print 'done'\n"


def test_missing_package_has_no_score_until_the_suggested_environment_provides_it():
    try_import = "try: import zorblat\nexcept ImportError as error: "
    submit("a", f"import zorblat.util\n{CORRECT}")
    submit("b", f"{try_import}print('Sorry:', error); exit()\n{CORRECT}")
    submit("c", f"{try_import}exit('Please install Zorblat')\n{CORRECT}")
    output = run_grader(exit_code=1)
    assert set(output.scores.values()) == {("needs-package", "")}
    assert {row["accuracy"] for row in output.rows.values()} == {""}
    assert "zorblat" in output.rows["a"]["detail"]
    assert "3 zorblat" in output.summary
    assert "students/bin/pip install zorblat" in output.summary
    write_file(create_environment("students") / "zorblat/util.py", "")
    suggested_flags = re.search(r"--python .*", output.summary)[0].split()
    assert set(run_grader(*suggested_flags).scores.values()) == {("ok", "4")}


def test_python_2_program_has_no_score_without_python_2():
    submit("a", PYTHON_2_PROGRAM)
    submit("b", "import cPickle")
    output = run_grader(exit_code=1)
    assert list(output.scores.values()) == [("grader-error", "")] * 2
    assert all("needs Python 2" in row["detail"] for row in output.rows.values())
    assert "pip install" not in output.summary
    assert f"grade again with --python {sys.executable} --python python2.7" in output.summary


def test_best_result_among_the_interpreters_is_used():
    # Python 2 rounds the quotient down, and so writes only the first line.
    true_division = f"open(out, 'w').write({GOLD_TEXT!r}[: int(2 / 4 * 60) + 6])"
    programs = {
        "py2": (PYTHON_2_PROGRAM, "4"),
        "py2-half": (f"import cPickle\n{HALF_CORRECT}", "2"),
        "py2-crash": ("print 1 / 0", "0"),
        "py3": (CORRECT + "print(f'{1}')", "4"),
        "py3-division": (PREAMBLE + true_division, "4"),
        "py3-half": (f"import pathlib\n{HALF_CORRECT}", "2"),
        "py3-crash": ("import pathlib\n1 / 0", "0"),
        "py3-package": (f"{PREAMBLE}if str is not bytes: import zorblat\n{true_division}", ""),
    }
    for student, (program, _) in programs.items():
        submit(student, program)
    expected = {student: correct for student, (_, correct) in programs.items()}
    python_2, python_3 = find_python_2(), sys.executable
    for first, second in (python_2, python_3), (python_3, python_2):
        output = run_grader("--python", first, "--python", second, exit_code=1)
        assert {student: row["correct"] for student, row in output.rows.items()} == expected
        assert output.rows["py2-half"]["detail"] == f"under {python_2}"
        assert output.rows["py3-division"]["detail"] == f"under {python_3}"
        assert output.rows["py2-crash"]["detail"].startswith("ZeroDivisionError")
        assert "1 zorblat." in output.summary
    summary = run_grader("--python", python_2, download="class/py2").summary
    assert "may need another Python version" in summary


def test_missing_submodule_under_python_2_is_attributed_to_its_package():
    log = '  File "a.py", line 1\n    import {0}.{1}\nImportError: No module named {1}'
    assert diagnose_failure(log.format("urllib", "request"), "", 1, 2)[1:] == ("", "", 3)
    assert diagnose_failure(log.format("zorblat", "model"), "", 1, 2).missing_module == "zorblat"


def test_missing_nltk_data_is_named():
    log = '  File "a.py", line 1\n    f()\nLookupError: \n****\n'
    log += "  Resource \x1b[93mpunkt_tab\x1b[0m not found.\n***"
    assert diagnose_failure(log, "", 1, 3).missing_nltk_data == "punkt_tab"


def test_zero_becomes_empty_if_a_skipped_file_may_contain_the_solution():
    other_files = {"a": "hw.rar", "b": "cut.zip", "c": f"real/{LM}", "d": "essay.pdf"}
    for student, file_name in other_files.items():
        submit(student, "1 / 0")
        submit(student, CORRECT, file_name)
    submit("e", CORRECT, f"{LM}.txt")
    output = run_grader(exit_code=1)
    assert [row["correct"] for row in output.rows.values()] == ["", "", "", "0", ""]
    assert all(f"{student}/{other_files[student]}" in output.summary for student in "abc")


def test_remaining_interpreters_are_skipped_after_a_perfect_score():
    submit("a", f"{CORRECT}open({os.path.abspath('runs')!r}, 'a').write('x')")
    run_grader("--unconfined", *["--python", sys.executable] * 2)
    assert read_file("runs") == "x"


def test_package_is_not_missing_if_another_interpreter_has_it():
    submit("a", "import zorblat\n1 / 0")
    write_file(create_environment("students") / "zorblat.py", "")
    output = run_grader("--python", sys.executable, "--python", "students/bin/python")
    assert output.scores == {"a": ("crashed", "0")}


def test_submitted_copy_of_gold_is_reported():
    submit("a", HALF_CORRECT)
    submit("a", "\ufeff" + GOLD_TEXT.replace("\n", "\r\n"), "data/correct.txt")
    submit("b", HALF_CORRECT)
    submit("b", GOLD_TEXT.replace("b ", "a "), "predictions.txt")
    details = [row["detail"] for row in run_grader().rows.values()]
    assert details == ["contains a copy of gold: data/correct.txt", ""]


def test_output_in_another_format_is_bad_output():
    expressions = (
        "'a: ' + line",
        "line.strip() + ' a\\n'",
        "'A ' + line",
        "'a,' + line",
        "'other ' + line",
    )
    for index, expression in enumerate(expressions):
        submit(index, f"{PREAMBLE}open(out, 'w').writelines({expression} for line in open(test))")
    submit("majority", PREAMBLE + "open(out, 'w').write('a: one\\na: two\\nb: three\\na four')")
    submit("wrong", PREAMBLE + "open(out, 'w').write('b one\\nb two\\na three\\nother four')")
    scores = run_grader().scores
    assert scores.pop("wrong") == ("ok", "0")
    assert {status for status, _ in scores.values()} == {"bad-output"}


def test_detail_has_the_error_and_keep_saves_the_logs():
    submit("atexit", "import atexit, sys\natexit.register(print, 'bye', file=sys.stderr)\n1 / 0")
    submit("stdout", "print('Error: no such file'); print('bye')")
    submit("signal", "import os; os.kill(os.getpid(), 11)")
    submit("short", PREAMBLE + "print('x' * 999999); open(out, 'w').write('a one')")
    submit("symlink", f"{PREAMBLE}os.symlink({os.path.abspath('gold')!r}, out)")
    submit("misnamed", "", "main.py")
    write_file("saved/symlink/out", "from a previous run")
    rows = run_grader("--keep", "saved").rows
    assert rows["atexit"]["detail"].startswith("ZeroDivisionError")
    assert rows["stdout"]["detail"].endswith("Error: no such file")
    assert rows["signal"]["detail"] == "killed by SIGSEGV"
    assert "main.py" in read_file("saved/misnamed/stderr")
    assert "line 3" in read_file("saved/atexit/stderr")
    assert 1000 < len(read_file("saved/short/stdout")) < 100_000
    assert read_file("saved/short/out") == "a one"
    assert sorted(os.listdir("saved/symlink")) == ["feedback.txt", "stderr", "stdout"]


def test_missing_hmm_module_is_a_crash_and_not_a_package_to_install():
    submit("ana", f"import HMM\n{CORRECT}")
    output = run_grader()
    assert output.scores == {"ana": ("crashed", "0")}
    assert output.rows["ana"]["detail"] == "HMM.py is not beside the script"
    assert "pip install" not in output.summary
