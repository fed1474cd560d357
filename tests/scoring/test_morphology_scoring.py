"""--column lemma and --column all."""

import json

import pytest
from conftest import EVAL, read_file, write_file
from in_process import get_error, run_main

import eval as scoring

# FORM LEMMA UPOS XPOS FEATS. Each predicted word after the first differs from gold in one way.
GOLD_WORDS = """\
a a X x Case=Nom
b b X x Case=Nom
c _ X x Case=Nom
d d X x Case=Nom
e e X _ Case=Nom
f f X x Case=Nom
g g X x Case=Nom|Style=Rare
h h X x Case=Nom|Number=Sing"""
PREDICTED_WORDS = """\
a a X x Case=Nom
b B X x Case=Nom
c c X x Case=Nom
d d Y x Case=Nom
e e X x Case=Nom
f f X x Case=Acc
g g X x Case=Nom
h h X x Number=Sing|Case=Nom"""
EXPECTED_COUNTS = {"lemma": 7, "upos": 7, "xpos": 7, "feats": 5, "ufeats": 7, "alltags": 5}


def write_conllu(path, words):
    rows = [
        "\t".join([str(number), *word.split(), *"____"]) + "\n"
        for number, word in enumerate(words.splitlines(), 1)
    ]
    return write_file(path, "".join(rows) + "\n")


@pytest.fixture
def paths():
    return write_conllu("out", PREDICTED_WORDS), write_conllu("gold", GOLD_WORDS)


def test_lemma_reports(paths):
    command = EVAL, *paths, "--column", "lemma"
    assert run_main(*command).stdout == "accuracy: 7 / 8 (87.5%)\n"
    report = run_main(*command, "--report", "-b", write_conllu("train", "b b X x _")).stdout
    assert "known words: 0 / 1 (0.0%)\nunknown words: 7 / 7" in report
    assert "1  b -> B\n" in report
    assert "precision" not in report
    payload = json.loads(run_main(*command, "--json", "--against", "gold").stdout)
    assert payload["confusions"] == [{"gold": "b", "predicted": "B", "count": 1}]
    assert (payload["labels"], payload["against"]["other_correct"]) == ({}, 8)
    assert "a <mark>b</mark> c" in run_main(*command, "--html", "-").stdout
    assert run_main(*command, "--aligned").stdout.startswith("aligned F1: 87.50%")


def test_all_columns_reports(paths):
    command = EVAL, *paths, "--column", "all"
    lines = [f"{name}: {count} / 8 ({count / 0.08}%)" for name, count in EXPECTED_COUNTS.items()]
    assert run_main(*command).stdout.splitlines() == ["accuracy: 2 / 8 (25.0%)", *lines]
    assert "1  f X x Case=Nom -> f X x Case=Acc\n" in run_main(*command, "--report").stdout
    columns = json.loads(run_main(*command, "--json").stdout)["columns"]
    assert {name: score["correct"] for name, score in columns.items()} == EXPECTED_COUNTS
    assert "Number=Sing|Case=Nom</span>" in run_main(*command, "--html", "-").stdout


def test_all_columns_with_different_tokenization():
    out = write_conllu("out", PREDICTED_WORDS + "\nij i X x _")
    gold = write_conllu("gold", GOLD_WORDS + "\ni i X x _\nj j X x _")
    command = EVAL, out, gold, "--column", "all", "--aligned"
    scores = json.loads(run_main(*command, "--json").stdout)
    expected_counts = {"aligned": 2, **EXPECTED_COUNTS, "words": 8}
    for name, count in expected_counts.items():
        assert (scores[name]["precision"], scores[name]["recall"]) == (count / 9, count / 10)
    names = [line.split()[0] for line in run_main(*command).stdout.splitlines()]
    assert names == ["aligned", *EXPECTED_COUNTS]


def test_a_missing_word_is_wrong_in_every_column_even_if_gold_has_no_lemma():
    out = write_conllu("out", "a a X x _\nz z X x _")
    gold = write_conllu("gold", "a _ X x _\nb _ X x _\nc _ X x _")
    assert scoring.compare(out, gold, column="lemma").correct == 1
    assert set(scoring.compare(out, gold, column="all").correct_by_metric.values()) == {1}


@pytest.mark.parametrize("column", ["lemma", "all"])
def test_lemmas_are_exempt_from_the_label_limit(monkeypatch, paths, column):
    monkeypatch.setattr("gramtag.scoring.alignment.MAX_LABELS", 3)
    assert scoring.compare(*paths, column=column).total == 8


@pytest.mark.parametrize("options", [[], ["--aligned"]])
def test_lemmas_may_contain_spaces_and_words_may_have_no_upos(options):
    gold = write_file("gold", read_file(write_conllu("gold", "a b _ _ _")).replace("b", "10 000"))
    assert "100.0" in run_main(EVAL, gold, gold, "--column", "lemma", *options).stdout


@pytest.mark.parametrize("options", [[], ["--aligned"]])
def test_other_formats_are_rejected(options):
    conllu, other = write_conllu("a.conllu", "a a X x _"), write_file("a.ptg", "a/X\n")
    for paths in (conllu, other), (other, conllu):
        message = get_error(EVAL, *paths, "--column", "lemma", *options)
        assert "a.ptg: --column lemma needs CoNLL-U" in message
    table = write_file("a.csv", "text,label\na,b\n")
    assert "a.csv" in get_error(EVAL, table, table, "--column", "all", *options)
