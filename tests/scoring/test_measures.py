"""The assignment's functions in eval.py, against hand-computed values and in isolation."""

import ast
import json
import math
import random
import subprocess
import sys

import pytest
from conftest import EVAL, extract_assignment, render_corpus, write_file
from in_process import run_main

import eval as scoring

# Computes every figure of --json from lists of tags, with the assignment's functions only.
DRIVER = """
import json
gold, first, second = json.load(sys.stdin)
gold_tags, first_tags, second_tags = (sum(corpus, []) for corpus in (gold, first, second))
confusions = count_confusions(gold_tags, first_tags)
correct, total = count_correct(confusions)
labels = score_labels(confusions, sorted({*gold_tags, *first_tags}))
rows = list(labels.values())
spans = score_spans(count_spans(gold, first))
outcomes = count_paired_outcomes(gold_tags, first_tags, second_tags)
print(json.dumps({
    "correct": correct,
    "total": total,
    "interval": compute_wilson_interval(correct, total),
    "labels": labels,
    "macro": average_measures(rows, [1] * len(rows)),
    "weighted": average_measures(rows, [row["support"] for row in rows]),
    "spans": {**spans.pop("all spans"), "types": spans},
    "p_value": compute_mcnemar_p_value(outcomes[True, False], outcomes[False, True]),
}))
"""


def write_tagged_files():
    """Write random span tags to gold.tsv, first.tsv and second.tsv, and return the tags."""
    rng = random.Random(0)
    tag_set = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    corpora = [[rng.choices(tag_set, k=8) for _ in range(20)] for _ in range(3)]
    for name, corpus in zip(["gold", "first", "second"], corpora, strict=True):
        sentences = [[(f"w{index}", tag) for index, tag in enumerate(tags)] for tags in corpus]
        write_file(f"{name}.tsv", render_corpus(sentences, "tsv"))
    return corpora


JSON_ARGUMENTS = "first.tsv", "gold.tsv", "--format", "tsv", "--against", "second.tsv", "--json"


def test_the_assignment_runs_alone_and_reproduces_the_command():
    corpora = write_tagged_files()
    source = extract_assignment(EVAL)
    assert "gramtag" not in source
    script = write_file("empty/assignment.py", source + DRIVER)
    output = subprocess.check_output(
        [sys.executable, "-I", "-S", script.name],
        input=json.dumps(corpora),
        cwd=script.parent,
        text=True,
    )
    actual = json.loads(output)
    expected = json.loads(run_main(EVAL, *JSON_ARGUMENTS).stdout)
    expected["p_value"] = expected["against"]["p_value"]
    assert actual == {key: expected[key] for key in actual}


def test_the_command_calls_every_function_of_the_assignment(monkeypatch):
    write_tagged_files()
    nodes = ast.parse(extract_assignment(EVAL)).body
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    called_names = set()

    def wrap_function(function):
        def record_call(*arguments):
            called_names.add(function.__name__)
            return function(*arguments)

        return record_call

    for name in names:
        monkeypatch.setattr(scoring, name, wrap_function(getattr(scoring, name)))
    run_main(EVAL, *JSON_ARGUMENTS)
    assert called_names == names


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-A I-A O B-A B-A", "A02 A34 A45"),
        ("I-A I-A B-A I-B", "A02 A23 B34"),
        ("S-A B-A E-A E-A I-A", "A01 A13 A34 A45"),
        ("B I O NN I", "_02 _45"),
        ("B-A I-A L-A B-A L-A U-A U-A", "A03 A35 A56 A67"),
        ("B M E S B E", "_03 _34 _46"),
    ],
)
def test_extract_spans(tags, expected):
    spans = scoring.extract_spans(tags.split())
    assert [f"{span_type}{start}{end}" for span_type, start, end in spans] == expected.split()


def test_bilou_tags_have_span_scores():
    gold = "Ana B-PER\nLi L-PER\nin O\nRome U-LOC\n"
    paths = write_file("out", gold.replace("U-LOC", "O")), write_file("gold", gold)
    expected = "spans: precision 100.00%, recall 50.00%, F1 66.67%"
    assert expected in run_main(EVAL, *paths, "--report").stdout


@pytest.mark.parametrize(
    ("only_first", "only_second", "expected"),
    [(0, 0, 1), (3, 3, 1), (0, 6, 1 / 32), (9, 1, 22 / 1024), (2, 5, 58 / 128)],
)
def test_mcnemar_p_value(only_first, only_second, expected):
    assert scoring.compute_mcnemar_p_value(only_first, only_second) == pytest.approx(expected)


def test_mcnemar_p_value_for_large_counts():
    expected = 2 * sum(math.comb(2100, k) for k in range(1001)) / 2**2100
    assert scoring.compute_mcnemar_p_value(1100, 1000) == pytest.approx(expected)
