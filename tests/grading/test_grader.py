"""Grading a batch: every status, the students' data files, usage errors and interruptions."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import (
    CONLLU,
    EVAL,
    GOLD,
    LM,
    ROOT,
    SANDBOX_FLAGS,
    TAG,
    TAGGED,
    TAGGED_TEST,
    TEST,
    TRAIN,
    build_command,
    needs_bwrap,
    read_file,
    read_tree,
    reset_signals,
    wait_until,
    write_file,
)
from grading_fixtures import (
    CORRECT,
    DATA_ARGUMENTS,
    GOLD_TEXT,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    build_copying_program,
    build_endless_program,
    build_zip,
    is_running,
    parse_scores,
    run_grader,
    run_grader_expecting_error,
    submit,
)

pytestmark = GRADING_MARKERS


@pytest.mark.parametrize("flags", [pytest.param([], marks=needs_bwrap), ["--unconfined"]], ids=str)
def test_batch_with_every_type_of_submission(flags):
    gold_path = os.path.abspath("gold")
    delete_inputs = "open(train, 'w'); os.remove(test); os.remove(sys.argv[0])"
    programs = {
        "correct": (CORRECT, "ok", "4"),
        "half": (HALF_CORRECT, "ok", "2"),
        "=cmd": (CORRECT, "ok", "4"),
        "syntax-error": ("def (", "crashed", "0"),
        "out-of-memory": ("data = [bytes(1) * 10**8 for _ in range(100)]", "crashed", "0"),
        "reads-stdin": ("input()", "crashed", "0"),
        "bundles-output": ("pass", "no-output", "0"),
        "empty-output": (PREAMBLE + "open(out, 'w')", "no-output", "0"),
        "short-output": (PREAMBLE + "open(out, 'w').write('a one')", "bad-output", "1"),
        "binary-output": (PREAMBLE + "open(out, 'wb').write(b'\\xff')", "bad-output", "0"),
        "symlink-output": (f"{PREAMBLE}os.symlink({gold_path!r}, out)", "bad-output", "0"),
        "fifo-output": (PREAMBLE + "os.mkfifo(out)", "bad-output", "0"),
        "deletes-inputs": (HALF_CORRECT + delete_inputs, "ok", "2"),
        "formula": ("import sys; sys.exit('=1+1')", "crashed", "0"),
        "bundles-symlink": (build_copying_program("link"), "crashed", "0"),
    }
    if not flags:
        other_script = os.path.abspath(f"class/correct/{LM}")
        programs["reads-gold"] = (build_copying_program(gold_path), "crashed", "0")
        programs["reads-other"] = (f"exec(open({other_script!r}).read())", "crashed", "0")
    for student, (program, _, _) in programs.items():
        submit(student, program)
    for name in "out", "out.txt", "data/out.txt":
        submit("bundles-output", GOLD_TEXT, name)
    submit("notes-only", "", "notes.txt")
    os.symlink(gold_path, "class/bundles-symlink/link")
    nested = {
        f"__MACOSX/{LM}": "invalid",
        "hw/": "",
        f"hw/{LM}": CORRECT,
        f"hw/old/{LM}": HALF_CORRECT,
    }
    write_file("class/nested.zip", build_zip(nested))
    write_file("class/traversal.zip", build_zip({LM: CORRECT, "../../escaped": ""}))
    write_file("class/conflict.zip", build_zip({"a": "", f"a/{LM}": CORRECT}))
    write_file("class/corrupt.zip", "PK not a zip")
    write_file("class/other.rar", "")
    write_file("class/.DS_Store", "")
    expected = {name.replace("=", "'="): values[1:] for name, values in programs.items()}
    expected |= dict.fromkeys(["notes-only", "corrupt"], ("no-script", "0"))
    expected |= dict.fromkeys(["traversal", "conflict", "other.rar"], ("unopened", ""))
    expected["nested"] = ("ok", "4")

    files_before = read_tree()
    output = run_grader("--memory", 200, "--jobs", 3, *flags, exit_code=1)
    header = "submission,status,correct,total,accuracy,seconds,detail,student,id,late\n"
    assert output.gradebook.startswith(header)
    assert list(output.scores.items()) == sorted(expected.items())
    assert ",'=1+1," in output.gradebook
    assert read_tree() == files_before


def test_this_checkout_has_a_perfect_score():
    os.symlink(ROOT, "class/gramtag")
    assert run_grader(data=("-b", TRAIN, "-t", TEST, GOLD)).scores == {"gramtag": ("ok", "20")}


def grade_taggers(corpus, *flags):
    return run_grader("--script", TAG, *flags, data=("-b", corpus, "-t", corpus, corpus))


def test_tagger_gets_the_test_file_without_its_annotation():
    submit("copies-test", PREAMBLE + "open(out, 'w').write(open(test).read())", TAG)
    assert grade_taggers(TAGGED).scores == {"copies-test": ("bad-output", "0")}

    has_annotation = "any(value in open(test).read() for value in ('VB', 'Mood', 'root', 'NOUN'))"
    submit("searches-test", f"{PREAMBLE}sys.exit(str({has_annotation}))", TAG)
    os.symlink(ROOT, "class/gramtag")
    output = grade_taggers(write_file("test.conllu", CONLLU.format(*"ABCD")))
    assert output.scores == {
        "copies-test": ("bad-output", "0"),
        "gramtag": ("ok", "4"),
        "searches-test": ("crashed", "0"),
    }
    assert output.rows["searches-test"]["detail"] == "False"


@pytest.mark.parametrize(
    ("test", "expected"), [("gold.tsv", "a _\nb _\n"), ("words.tsv", "a\nb\n")]
)
def test_tsv_test_file_keeps_only_the_words_and_a_masked_tag_column(test, expected):
    submit("a", PREAMBLE + "print(open(test).read(), end='')", TAG)
    write_file("gold.tsv", "a X B-NP\nb Y I-NP\n")
    write_file("words.tsv", "a\nb\n")
    flags = "--script", TAG, "--column", 2, "--keep", "saved"
    run_grader(*flags, data=("-b", "gold.tsv", "-t", test, "gold.tsv"))
    assert read_file("saved/a/stdout") == expected


@pytest.mark.parametrize("column", ["xpos", "feats"])
def test_graded_column_is_the_default_column_of_the_student_files(column):
    os.symlink(ROOT, "class/gramtag")
    corpus = write_file("gold.conllu", CONLLU.format(*"ABCD"))
    assert grade_taggers(corpus, "--column", column).scores == {"gramtag": ("ok", "4")}


def test_records_become_lines_without_test_labels():
    submit("a", HALF_CORRECT + "assert open(train).read().count('a one') == 2")
    write_file("gold.csv", "label,text\n" + GOLD_TEXT.replace(" ", ","))
    data = "-b", "gold.csv", "-b", "train", "-t", "gold.csv", "gold.csv"
    assert run_grader(data=data).scores == {"a": ("ok", "2")}


def test_heldout_records_are_passed_as_lines():
    submit("a", "import sys; print(sys.argv[1::2], open(sys.argv[4]).read(), end='')")
    write_file("extra.csv", "label,text\na,five\nb,six\n")
    run_grader("--heldout", "extra.csv", "--keep", "saved")
    assert read_file("saved/a/stdout") == "['-b', '--heldout', '-t', '-o'] a five\nb six\n"
    assert "overwrite" in run_grader_expecting_error("--heldout", "extra.csv", "-o", "extra.csv")


def test_heldout_corpus_retains_its_tags():
    submit("a", "import sys; print(open(sys.argv[4]).read(), end='')", TAG)
    grade_taggers(TAGGED, "--heldout", TAGGED_TEST, "--keep", "saved")
    assert read_file("saved/a/stdout") == read_file(TAGGED_TEST)


def test_default_job_count_is_the_usable_core_count():
    program = "import eval; print(eval.parse_evaluate_arguments(['a', 'b']).jobs)"
    one_core = {min(os.sched_getaffinity(0))}
    options = {"cwd": ROOT, "preexec_fn": lambda: os.sched_setaffinity(0, one_core)}
    assert subprocess.check_output([sys.executable, "-c", program], **options) == b"1\n"


def test_failed_runs_are_repeated_after_another_run_fills_the_disk():
    flag_file = os.path.abspath("has-run")
    fail_once = f"if not os.path.exists({flag_file!r}): open({flag_file!r}, 'w'); sys.exit(1)"
    submit("fills-disk", PREAMBLE + "raise OSError(28, os.strerror(28))")
    submit("fails-once", CORRECT + fail_once)
    scores = run_grader("--unconfined", exit_code=1).scores
    assert scores == {"fills-disk": ("grader-error", ""), "fails-once": ("ok", "4")}


def test_grader_failure_leaves_the_score_empty():
    submit("correct", CORRECT)
    os.symlink("missing", "class/unreadable.zip")
    scores = run_grader(exit_code=1).scores
    assert scores == {"correct": ("ok", "4"), "unreadable": ("grader-error", "")}


@pytest.mark.parametrize(
    ("download", "expected"),
    [("class", "contains no build_test_LM.py, directory or archive"), ("gold", "cannot list")],
)
def test_download_without_submissions_is_rejected(download, expected):
    assert expected in run_grader_expecting_error(download=download)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (["-b", "train", "-t", "gold", "gold"], "contains the gold labels"),
        (["-b", "train", "-t", "gold", "test"], "swapped"),
        (["-b", "train", "-t", TEST, "gold"], "has 20 lines"),
        (["-b", "train", "-t", "shuffled", "gold"], "in gold's order: shuffled, line 1"),
        (["-b", TAGGED, "-t", TAGGED_TEST, TAGGED], "diverge at word 2"),
        ([*DATA_ARGUMENTS, "-o", "gold"], "overwrite"),
        ([*DATA_ARGUMENTS, "--python", "no-such-python"], "--python"),
        ([*DATA_ARGUMENTS, "--user", "no-such-user"], "no user"),
    ],
)
def test_invalid_arguments_are_rejected(data, expected):
    submit("a", CORRECT)
    write_file("shuffled", "two\none\nthree\nfour\n")
    assert expected in run_grader_expecting_error("--unconfined", data=data)


@pytest.mark.parametrize("flag", ["-o", "--marks", "--keep", "--gradescope"])
@pytest.mark.parametrize(
    "path", [f"class/ana/{LM}", "class/ana/data/a.csv", "class/new", "linked/a.csv", "train"]
)
def test_output_inside_an_input_is_rejected(flag, path):
    submit("ana", CORRECT)
    submit("ana", "student's data", "data/a.csv")
    write_file("linked/a.csv", "student's data")
    os.symlink(os.path.abspath("linked"), "class/bo")
    write_file("roster.csv", "Identifier,Grade,Maximum Grade\nParticipant 1,,4\n")
    files_before, paths_before = read_tree(), set(Path().rglob("*"))
    roster_flags = ["--roster", "roster.csv"] if flag == "--marks" else []
    assert path in run_grader_expecting_error(flag, path, *roster_flags)
    assert (read_tree(), set(Path().rglob("*"))) == (files_before, paths_before)


def test_keep_is_rejected_if_one_of_its_files_would_overwrite_an_input():
    submit("ana", CORRECT)
    submit("ana", "student's data", "out")
    write_file("saved/ana/out", GOLD_TEXT)
    files_before = read_tree()
    assert "class/ana" in run_grader_expecting_error("--keep", "class", download="class/ana")
    data = "-b", "train", "-t", "test", "saved/ana/out"
    assert "saved/ana/out" in run_grader_expecting_error("--keep", "saved", data=data)
    assert read_tree() == files_before


@pytest.mark.parametrize(("has_gradebook", "signal_name"), [(False, "SIGINT"), (True, "SIGHUP")])
def test_interruption_saves_the_completed_rows(has_gradebook, signal_name):
    os.mkdir("temporary")
    process_id = f"orphan-{os.urandom(8).hex()}"
    submit("a", CORRECT)
    submit("b", build_endless_program(process_id))
    submit("c", CORRECT)
    if has_gradebook:
        write_file("grades.csv", "previous")
    flags = "-o", "grades.csv", "--jobs", 1, *SANDBOX_FLAGS
    with subprocess.Popen(
        build_command(EVAL, "--grade", "class", *DATA_ARGUMENTS, *flags),
        preexec_fn=reset_signals,
        env={**os.environ, "TMPDIR": os.path.abspath("temporary")},
    ) as process:
        wait_until(lambda: is_running(process_id))
        process.send_signal(signal.Signals[signal_name])
    assert process.returncode == 128 + signal.Signals[signal_name]
    assert not os.listdir("temporary")
    scores = parse_scores(read_file("grades.partial.csv" if has_gradebook else "grades.csv"))
    assert scores == {"a": ("ok", "4"), "b": ("grader-error", ""), "c": ("grader-error", "")}
    assert not has_gradebook or read_file("grades.csv") == "previous"
    wait_until(lambda: not is_running(process_id))
