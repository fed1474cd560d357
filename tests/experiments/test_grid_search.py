"""--vary: every row equals what a separate run and eval.py give."""

import itertools
import statistics
from collections import defaultdict

import pytest
from conftest import (
    GOLD,
    LM,
    RAW,
    TAG,
    TAGGED,
    TAGGED_TEST,
    TEST,
    TRAIN,
    build_treebank,
    read_file,
    read_pairs,
    run_expecting_error,
    run_script,
    write_file,
)

import algorithms_2
import build_test_LM
import eval as evaluation
import HMM
from gramtag.experiments.cross_validation import assign_folds
from gramtag.progress import progress_callback, report_progress, track_progress

MODULES = {LM: build_test_LM, TAG: algorithms_2}
RESULT_COLUMNS = ["accuracy", "sd", "correct", "total", "seconds"]


def run_command(script, *arguments):
    assert MODULES[script].main([*map(str, arguments), "-o", "out"]) == 0


def run_experiment(script, *arguments, row_count):
    run_command(script, *arguments)
    header, *rows = (line.split("\t") for line in read_file("out").splitlines())
    assert (header[-5:], len(rows)) == (RESULT_COLUMNS, row_count)
    return [dict(zip(header, row, strict=True)) for row in rows]


def to_flags(row):
    for name, value in row.items():
        if value == "on":
            yield f"--{name}"
        elif value == "off" and name != "classic":
            yield f"--no-{name}"
        elif value != "off" and name not in RESULT_COLUMNS:
            yield f"--{name}={value}"


def assert_row_matches_run(row, script, arguments, gold, **options):
    run_command(script, *arguments)
    result = evaluation.compare("out", gold, **options)
    assert (int(row["correct"]), int(row["total"])) == (result.correct, result.total), row
    assert float(row["accuracy"]) == pytest.approx(100 * result.correct / result.total, abs=0.01)


@pytest.mark.parametrize(
    ("script", "flags", "grid"),
    [
        (LM, "--classic --folds 3", "token-lengths 1 2,4 | padding on off"),
        (LM, "--classic --folds 2 --jobs 2", "other-threshold 0.3 0.6 auto | lower-case on off"),
        (LM, "--classic --folds 2", "count-once on off | other-threshold 0.3 0.6"),
        (LM, "--folds 2 --no-other", "clear-lead 1 never | count-once on off | classic on off"),
        (LM, "--only malaysian,tamil", "other-margin -20 0 20 | word-weight 0 2"),
        (TAG, "--folds 3", "beam 1 0 | classic on off"),
        (TAG, "--jobs 2", "guess on off | caution 0 10"),
        (TAG, "-u RAW", "iterations 3 0 1 | classic on off"),
        (TAG, "--classic -u RAW --folds 2", "beam 1 3 | iterations 1 2"),
    ],
)
def test_each_row_equals_a_separate_run(script, flags, grid):
    train, test, gold = (TRAIN, TEST, GOLD) if script == LM else (TAGGED, TAGGED_TEST, TAGGED_TEST)
    flags = ["-b", train, *(RAW if flag == "RAW" else flag for flag in flags.split())]
    has_folds, parameters = "--folds" in flags, list(map(str.split, grid.split("|")))
    arguments = [word for parameter in parameters for word in ("--vary", *parameter)]
    arguments += [] if has_folds else ["--gold", gold]
    combinations = list(itertools.product(*(parameter[1:] for parameter in parameters)))
    rows = run_experiment(script, *flags, *arguments, row_count=len(combinations))
    assert [tuple(row.values())[: len(parameters)] for row in rows] == combinations
    assert len({row["correct"] for row in rows}) > 1
    for row in rows:
        separate = [*flags, *to_flags(row), *([] if has_folds else ["-t", test])]
        assert_row_matches_run(row, script, separate, train if has_folds else gold)
        assert bool(row["sd"]) == has_folds


def test_sd_is_the_standard_deviation_of_the_folds():
    flags = LM, "--classic", "-b", TRAIN, "--folds", 4
    (row,) = run_experiment(*flags, "--vary", "token-lengths", 2, row_count=1)
    run_command(*flags, "--token-lengths", 2)
    pairs, scores_by_fold = read_pairs(TRAIN), defaultdict(list)
    for fold, gold, predicted in zip(assign_folds(pairs, 4), pairs, read_pairs("out"), strict=True):
        scores_by_fold[fold].append(100 * (gold == predicted))
    expected = statistics.stdev(map(statistics.mean, scores_by_fold.values()))
    assert row["sd"] == f"{expected:.2f}" != "0.00"


def test_share_takes_the_first_lines_of_each_language():
    grid = "--vary", "share", 0.3, 0.5, "--vary", "share:Tamil", 0.2, 1
    lines_by_label = defaultdict(list)
    for label, text in read_pairs(TRAIN):
        lines_by_label[label].append(f"{label} {text}\n")
    for row in run_experiment(LM, "--classic", "-b", TRAIN, "--gold", GOLD, *grid, row_count=4):
        subset = []
        for label, lines in lines_by_label.items():
            share = float(row["share:Tamil" if label == "tamil" else "share"])
            subset += lines[: max(1, int(share * len(lines) + 0.5))]
        train = write_file("train", "".join(subset))
        assert_row_matches_run(row, LM, ["--classic", "-b", train, "-t", TEST], GOLD)


def test_share_takes_the_first_tagged_sentences():
    grid = "--vary", "share", 0.1, 0.3
    for row in run_experiment(TAG, "-b", TAGGED, "--gold", TAGGED_TEST, *grid, row_count=2):
        lines = read_file(TAGGED).splitlines(keepends=True)[: round(50 * float(row["share"]))]
        arguments = ["-b", write_file("train", "".join(lines)), "-t", TAGGED_TEST]
        assert_row_matches_run(row, TAG, arguments, TAGGED_TEST)


def test_heldout_file_is_used():
    heldout = write_file("heldout", "zorb/PUNCT blick/PUNCT The/VERB dog/DET\n")
    flags, grid = ["--classic", "-b", TAGGED], ["--gold", TAGGED_TEST, "--vary", "beam", 10]
    (default_row,) = run_experiment(TAG, *flags, *grid, row_count=1)
    (row,) = run_experiment(TAG, *flags, *grid, "--heldout", heldout, row_count=1)
    assert row["correct"] != default_row["correct"]
    assert_row_matches_run(row, TAG, [*flags, "--heldout", heldout, "-t", TAGGED_TEST], TAGGED_TEST)


def test_column_varies_and_untagged_words_are_not_scored():
    text = build_treebank("a/X b/Y c/_", "b/Y a/Y", "a/X c/X").replace("\tX\t_", "\tX\tx")
    train = write_file("train.conllu", text.replace("\tY\t_", "\tY\tx"))
    flags = ["-b", train, "--folds", 3]
    for row in run_experiment(TAG, *flags, "--vary", "column", "upos", "xpos", row_count=2):
        column = row["column"]
        assert_row_matches_run(row, TAG, [*flags, "--column", column], train, column=column)
        assert (row["total"], row["correct"] == "6") == ("6", column == "xpos")


def test_saved_model_can_vary_its_inference_settings():
    run_script(LM, "--classic", "-b", TRAIN, "--save", "model")
    grid = "--vary", "other-threshold", 0.1, 0.5
    for row in run_experiment(LM, "-m", "model", "--gold", GOLD, *grid, row_count=2):
        assert_row_matches_run(row, LM, ["-m", "model", "-t", TEST, *to_flags(row)], GOLD)
    for row in run_experiment(TAG, "--gold", TAGGED_TEST, "--vary", "beam", 1, 6, row_count=2):
        assert_row_matches_run(row, TAG, ["-t", TAGGED_TEST, *to_flags(row)], TAGGED_TEST)


def record_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda *args, **kwargs: calls.append(name) or function(*args, **kwargs)
    )
    return calls


def test_inference_parameters_share_one_training_run(monkeypatch):
    calls = record_calls(monkeypatch, build_test_LM, "build_model")
    grid = "--vary", "other-threshold", 0.1, 0.2, 0.3, "--vary", "padding", "on", "off"
    run_command(LM, "--classic", "-b", TRAIN, "--folds", 2, *grid)
    assert len(calls) == 4
    flags = TAG, "--classic", "-b", TAGGED, "--gold", TAGGED_TEST, "--vary"
    calls = record_calls(monkeypatch, algorithms_2, "reestimate")
    run_command(*flags, "iterations", 1, 2, 3, "-u", RAW)
    assert len(calls) == 3
    calls = record_calls(monkeypatch, HMM, "em_algorithm")
    run_command(*flags, "beam", 1, 2, 3)
    assert len(calls) == 2  # once for each table


@pytest.mark.parametrize(
    ("script", "flags", "message"),
    [
        (LM, "--folds 2 --vary colour 1", "the names are classic, clear-lead,"),
        (LM, "--folds 2 --vary iterations 1", "there is no 'iterations'"),
        (LM, "--folds 2 --vary padding yes", "expected on or off, got 'yes'"),
        (LM, "--folds 2 --vary token-lengths 1 11", "from 1 to 10"),
        (LM, "--folds 2 --vary smoothing 1 x", "'x'"),
        (LM, "--folds 2 --vary smoothing 1 1.0", "--vary smoothing: duplicate value '1.0'"),
        (LM, "--folds 2 --vary smoothing", "expected at least one value"),
        (LM, "--folds 2 --vary share 0 1", "must be above 0 and at most 1, got 0"),
        (LM, "--folds 2 --vary share 1 --vary share 1", "given twice"),
        (LM, "--folds 2 --no-padding --vary padding on", "given twice"),
        (LM, "--folds 2 --vary share:klingon 1", "no training line has the label 'klingon'"),
        (LM, "--folds 2 --classic --vary token-lengths 1 none", "word weight must be above 0"),
        (LM, "--folds 2 --vary share 1 -o out.csv", "tab-separated"),
        (LM, "--folds 2 --vary share 1 -o out.png", "tab-separated"),
        (LM, "--folds 2 --vary share:Tamil 1 --vary share:tamil 1", "given twice"),
        (LM, "--folds 2 --vary share 1 --save model", "only its table"),
        (LM, "--vary share 1", "either --folds K or --gold FILE"),
        (LM, "--gold labels", "--gold needs --vary"),
        (LM, "--gold labels --vary share 1", "needs texts"),
        (LM, "--gold labels --vary share 1 -o labels", "refusing to overwrite"),
        (LM, "--gold labels --vary share 1 --train-format counts", "not word lists"),
        (LM, "--gold labels -m default --vary padding on", "model has its own"),
        (TAG, "--folds 2 --vary iterations 1", "needs -u"),
        (TAG, "--folds 2 --vary share:x 1", "there is no"),
        (TAG, "--gold labels --vary share 1", "has no tag"),
    ],
)
def test_invalid_experiment_fails_before_training(script, flags, message, monkeypatch, capsys):
    write_file("labels", "tamil\nmalaysian\ntamil\n")
    monkeypatch.setattr(build_test_LM, "train", None)
    monkeypatch.setattr(HMM, "em_algorithm", None)
    arguments = ["-b", str(TRAIN if script == LM else TAGGED), *flags.split()]
    try:
        exit_code = MODULES[script].main(arguments)
    except SystemExit as error:
        exit_code = error.code
    assert exit_code
    assert message in capsys.readouterr().err


def test_invalid_combination_is_skipped(capsys):
    grid = "--vary", "token-lengths", 4, "none", "--vary", "word-weight", 0, 1
    run_experiment(LM, "--classic", "-b", TRAIN, "--gold", GOLD, *grid, row_count=3)
    assert "left out token-lengths none, word-weight 0" in capsys.readouterr().err


@pytest.mark.parametrize(("gold", "message"), [(TEST, "no prediction is correct"), ("x", "x: ")])
def test_unusable_gold_is_an_error(gold, message):
    flags = "--classic", "-b", TRAIN, "--gold", gold, "--vary", "padding", "on", "off"
    assert message in run_expecting_error(LM, *flags)


@pytest.mark.parametrize(("script", "train"), [(LM, TRAIN), (TAG, TAGGED)])
def test_no_row_depends_on_the_hash_seed(script, train):
    flags = "-b", train, "--folds", 2, "--vary", "classic", "on", "off", "--vary", "share", 0.5, 1
    tables = []
    for seed in "12":
        lines = run_script(script, *flags, env={"PYTHONHASHSEED": seed}).stdout.splitlines()
        tables.append([line.rpartition("\t")[0] for line in lines])  # without the seconds
    assert tables[0] == tables[1] and len(tables[0]) == 5


def test_progress_counts_the_training_runs():
    reports = []
    token = progress_callback.set(lambda *report: reports.append(report))
    assert (
        list(track_progress("all", map(report_progress, "ab", [7, 8], [9, 9], strict=True), 2))
        == [None] * 2
    )
    progress_callback.reset(token)
    assert reports == [("all", 0, 2)] * 2 + [("all", 1, 2)] * 2
