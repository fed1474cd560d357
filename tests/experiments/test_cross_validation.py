"""--folds: every training item is predicted, in order, by a model that was trained without it."""

import json
from typing import NamedTuple

import pytest
from conftest import (
    EVAL,
    LM,
    TAG,
    TAGGED,
    TRAIN,
    read_file,
    read_pairs,
    render_corpus,
    run_expecting_error,
    run_script,
    write_file,
)
from in_process import get_error, run_main

from gramtag import read_tagged
from gramtag.experiments.cross_validation import assign_folds, predict_out_of_fold


class RecordingEstimator(NamedTuple):
    training_items: frozenset = frozenset()

    def fit(self, items):
        return RecordingEstimator(frozenset(items))

    def predict(self, items):
        return [(item, self.training_items) for item in items]


def test_no_item_is_in_the_training_set_of_its_model():
    items = [index % 7 for index in range(30)]
    fold_indices = assign_folds(((index % 2, item) for index, item in enumerate(items)), 3)
    predictions = predict_out_of_fold(RecordingEstimator(), items, fold_indices)
    assert [item for item, _ in predictions] == items
    assert all(item not in training and len(training) >= 4 for item, training in predictions)


def test_alternating_languages_are_spread_over_the_folds():
    assert set(assign_folds(((index % 2, index) for index in range(8)), 2)[::2]) == {0, 1}


def test_mislabelled_line_and_its_duplicate_are_detected():
    mislabelled = "tamil Saya akan pergi ke pejabat itu dengan kereta api esok\n"
    write_file("train", mislabelled + read_file(TRAIN) + "\n" + mislabelled)
    serial, parallel = (
        run_script(LM, "-b", "train", "--folds", 4, "--jobs", jobs).stdout for jobs in (1, 2)
    )
    assert serial == parallel
    assert not serial.startswith("tamil")
    assert serial.splitlines()[0] == serial.splitlines()[-1]
    run_script(EVAL, write_file("out", serial), "train", "--html", "page.html")
    assert read_file("page.html").count(mislabelled[6:-1]) == 2


@pytest.mark.parametrize("source", ["train.jsonl", "directory"])
def test_any_training_input_can_serve_as_gold(source):
    pairs = sorted(read_pairs(TRAIN))
    records = [json.dumps({"lang": label, "text": text}) + "\n" for label, text in pairs]
    write_file("train.jsonl", "".join(records))
    for language in dict(pairs):
        texts = [f"{text}\n\n" for label, text in pairs if label == language]
        write_file(f"directory/{language}.txt", "".join(texts))
    run_script(LM, "-b", source, "--folds", 5, "-o", "out", "--save", "model")
    result = json.loads(run_script(EVAL, "out", source, "--json").stdout)
    assert result["total"] == len(pairs) > result["correct"] > len(pairs) / 3


def test_tagger_is_cross_validated(english):
    write_file("directory/a.tsv", render_corpus(english[:20], "tsv").rstrip())
    write_file("directory/b.tsv", render_corpus(english[20:], "tsv"))
    for source in TAGGED, "directory":
        run_script(TAG, "-b", source, "--folds", 5, "-o", "out")
        assert list(map(len, read_tagged("out"))) == list(map(len, english))
        assert 0.7 < json.loads(run_script(EVAL, "out", source, "--json").stdout)["accuracy"] < 0.98
    message = run_expecting_error(TAG, "-b", "directory", "-b", TAGGED, "--folds", 2)
    assert "differ in format" in message


def test_one_distinct_item_cannot_be_split():
    train = write_file("train", "en a b\nen A  b\n")
    assert "two different" in run_expecting_error(LM, "-b", train, "--folds", 2)


@pytest.mark.parametrize("flags", [[], ["--vary", "share", 1]])
@pytest.mark.parametrize(
    ("script", "text"),
    [
        (LM, "en one\nen two\nen three\nen THREE\nfr un\nfr deux\n"),
        (TAG, "a/X b/Y\nb/Y a/X\nc/X b/Y\nC/X b/Y\n"),
    ],
    ids=[LM, TAG],
)
def test_error_for_too_many_folds_gives_the_maximum(script, text, flags):
    arguments = script, "--classic", "-b", write_file("train", text), *flags, "--folds"
    for fold_count in 4, 500:
        expected = f"--folds must be at most 3 for this training data, got {fold_count}"
        assert expected in get_error(*arguments, fold_count)
    assert run_main(*arguments, 3).stdout
