"""The reports for students: feedback.txt and Gradescope's results.json."""

import json
import os

import pytest
from conftest import EVAL, read_file, run_script, write_file
from grading_fixtures import (
    CORRECT,
    DATA_ARGUMENTS,
    GOLD_TEXT,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    run_grader,
    submit,
)

pytestmark = GRADING_MARKERS
GRADESCOPE_FLAGS = "--gradescope", "results.json", "--unconfined"


def run_autograder(program, *flags, **options):
    submit("a", program)
    run_grader(*GRADESCOPE_FLAGS, *flags, download="class/a", **options)
    return json.loads(read_file("results.json"))


@pytest.mark.parametrize("example_count", [0, 1, 3])
def test_feedback_has_the_confusions_and_the_requested_examples(example_count):
    submit("a", HALF_CORRECT)
    submit("a", GOLD_TEXT, "correct.txt")  # The note about this file is for the instructor only.
    run_grader("--keep", "saved", "--feedback-examples", example_count)
    examples = ["line 3: expected b, got a: three", "line 4: expected b, got a: four"]
    assert read_file("saved/a/feedback.txt").splitlines() == [
        "status: ok. Your program ran.",
        "score: 2 / 4 (50.0%)",
        "expected b, got a: 2 of 4 items",
        *examples[:example_count],
    ]


# Each statement puts the first word of the test file where the grader reads it.
REVEALING_STATEMENTS = {
    "wrong label": "open(out, 'w').writelines('b ' + line for line in open(test))",
    "label": "open(out, 'w').writelines(word + ' ' + line for line in open(test))",
    "shifted output": "open(out, 'w').write('a x\\n' * 4)",
    "unreadable output": "open(out, 'wb').write(word.encode() + b' \\xff')",
    "exception message": "raise KeyError(word)",
    "exception type": "raise type(word + 'Error', (Exception,), {})",
    "module": "__import__(word)",
    "NLTK data": "raise LookupError('Resource ' + word + ' not found')",
    "Python version": "sys.exit('SyntaxError: Missing parentheses in call to ' + word)",
    "signal": "sys.exit('killed by ' + word)",
    "stdout": "print(word)",
}


@pytest.mark.parametrize("case", REVEALING_STATEMENTS)
def test_no_test_text_reaches_a_student_by_default(case):
    write_file("test", "quokka\nquokkas\nquokka b\nquokkas b\n")
    write_file("gold", "a quokka\na quokkas\nb quokka b\nb quokkas b\n")
    program = f"{PREAMBLE}word = open(test).read().split()[0]\n{REVEALING_STATEMENTS[case]}"
    header = "Identifier,Full name,Grade,Maximum Grade,Feedback comments"
    write_file("roster.csv", f"{header}\nParticipant 1,Ana,,4,\n")
    submit(1, program)
    run_grader("--roster", "roster.csv", "--marks", "marks.csv", "--keep", "saved", exit_code=None)
    run_autograder(program, exit_code=None)
    for path in "marks.csv", "saved/1/feedback.txt", "results.json":
        assert "quokka" not in read_file(path), path
    if case != "unreadable output":
        assert "quokka" in str(run_autograder(program, "--feedback-examples", 1, exit_code=None))


def test_gradescope_results_have_the_score():
    results = run_autograder(HALF_CORRECT)
    assert (results["score"], results["output_format"]) == (2, "text")
    assert results["leaderboard"] == [{"name": "Accuracy", "value": 50.0}]
    expected_keys = {"name", "score", "max_score", "status", "output", "visibility"}
    assert results["tests"][0].keys() == expected_keys


def test_gradescope_results_have_the_exception_type_without_its_message():
    program = f"raise ValueError(open({os.path.abspath('gold')!r}).readline().strip())"
    (test,) = run_autograder(program)["tests"]
    assert (test["status"], test["score"]) == ("failed", 0)
    assert "ValueError" in test["output"]
    assert "a one" not in read_file("results.json")


def test_gradescope_results_name_a_missing_script_or_module():
    assert "no main.py" in run_autograder("", "--script", "main.py")["tests"][0]["output"]
    assert "zorblat" in run_autograder("import zorblat", exit_code=1)["tests"][0]["output"]


def test_gradescope_results_are_written_despite_an_input_error():
    results = run_autograder(CORRECT, data=("-b", "train", "-t", "test", "missing"), exit_code=1)
    assert results["output"] == "status: grader-error"


def test_gradescope_results_are_written_even_if_the_grader_is_killed():
    submit("a", PREAMBLE + "os.kill(os.getppid(), 9)")
    arguments = "--grade", "class/a", *DATA_ARGUMENTS, *GRADESCOPE_FLAGS
    run_script(EVAL, *arguments, status=-9, env={"TMPDIR": os.getcwd()})
    assert json.loads(read_file("results.json"))["output"] == "status: grader-error"
