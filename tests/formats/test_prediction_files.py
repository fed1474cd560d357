"""Reading a file of predictions: no format or column choice inflates a score."""

import csv
import io
import json
import random

import pytest
from conftest import (
    CONLLU,
    EVAL,
    read_file,
    write_file,
)
from in_process import get_error, run_main

import eval as scoring
from gramtag.errors import InputError
from gramtag.formats.inputs import InputOptions


def write_table(name, rows, has_header=True):
    if name.endswith("jsonl"):
        return write_file(name, "".join(json.dumps(row) + "\n" for row in rows))
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if name.endswith("tsv") else ",")
    if has_header:
        writer.writerow(rows[0])
    writer.writerows(row.values() for row in rows)
    return write_file(name, text.getvalue())


def test_a_score_is_never_higher_than_the_truth():
    rng, scored = random.Random(2), 0
    names = "gramtag_label", "prediction", "predicted_language", "guess", "lang", "spare"
    for _ in range(400):
        gold = [{"text": f"line {i}", "language": rng.choice("ab"), "spare": ""} for i in range(8)]
        predictions, name = ["c", *rng.choices("ab", k=7)], rng.choice(names)
        output = [
            {**row, name: prediction} for row, prediction in zip(gold, predictions, strict=True)
        ]
        correct_count = sum(
            row["language"] == prediction for row, prediction in zip(gold, predictions, strict=True)
        )
        format = rng.choice(["csv", "tsv", "jsonl"])
        has_header = format == "jsonl" or rng.random() < 0.7
        paths = (
            write_table(f"out.{format}", output, has_header),
            write_table(f"gold.{format}", gold, has_header),
        )
        flags = {} if has_header else {"text_column": 1, "label_column": 2}
        try:
            assert scoring.compare(*paths, **flags).correct == correct_count
            scored += 1
        except InputError as error:
            assert "-column" in str(error)
        column = name if has_header else list(output[0]).index(name) + 1
        assert scoring.compare(*paths, **flags, out_column=column).correct == correct_count
    assert scored > 50


def test_headerless_output_is_scored_with_integer_confidences():
    write_file("gold.tsv", "en\tone\nms\ttwo\n")
    write_file("out.tsv", "en\tone\tms\t1\nms\ttwo\tms\t1\n")
    assert scoring.compare("out.tsv", "gold.tsv", label_column=1, text_column=2).correct == 1
    assert scoring.compare("out.tsv", "gold.tsv").correct < 2


def test_conlleval_layout_and_empty_gold_column():
    write_file("both", "Ana NNP B-PER B-PER\nLi NNP I-PER O\n")
    assert "1 / 2" in run_main(EVAL, "both", "both", "--column", 3, "--out-column", 4).stdout
    write_file("gold", "Ana NNP B-PER\nLi NNP I-PER\n")
    assert "--out-column" in get_error(EVAL, "both", "gold", "--column", 3)
    output = write_file("out.conllu", CONLLU.format(*"ABCD"))
    bare = (
        read_file(output)
        .replace("VB", "_")
        .replace("RB", "_")
        .replace("CD", "_")
        .replace("SYM", "_")
    )
    assert "xpos" in get_error(EVAL, output, write_file("gold.conllu", bare))


UNLABELLED_PREFIX = '{"text": "x", "lang": "a"}\n' * 250


@pytest.mark.parametrize(
    ("name", "output", "gold", "column"),
    [
        ("a.tsv", "dog\tVERB\tNOUN\n", "dog/NOUN\n", None),
        ("a.tsv", "dog\tVERB\tNOUN\n", "dog/NOUN\n", "upos"),
        ("a.ptg", "dog/NOUN\n", "dog/NOUN\n", 3),
        ("a.conllu", CONLLU.format(*"ABCD"), CONLLU.format(*"ABCD"), 5),
        ("a.csv", "text,language,Language\nx,a,b\n", "text,language\nx,a\n", None),
        ("a.csv", "text,language,language\nx,a,b\n", "text,language\nx,a\n", "language"),
        (
            "a.csv",
            "text,lang,gramtag_label,pred\nx,a,a,b\n",
            "text,lang,gramtag_label\nx,a,a\n",
            None,
        ),
        (
            "a.jsonl",
            UNLABELLED_PREFIX + '{"text": "x", "lang": "a", "gramtag_label": "b"}\n',
            UNLABELLED_PREFIX * 2,
            None,
        ),
    ],
    ids=lambda value: "",
)
def test_ambiguous_prediction_column_is_rejected(name, output, gold, column):
    with pytest.raises(InputError, match="--out-column"):
        scoring.compare(write_file(name, output), write_file("gold", gold), out_column=column)


def test_a_blank_line_does_not_make_labels_into_words():
    write_file("gold", "en dog\n\nms anjing\nid kucing\n")
    assert not scoring.compare("gold", "gold").is_tagged


def test_fasttext_predictions_are_scored():
    write_file("out", "__label__en 0.98\n__label__en 1.00001\n")
    write_file("gold", "en a b\nms c\n")
    assert run_main(EVAL, "out", "gold").stdout == "accuracy: 1 / 2 (50.0%)\n"


def test_blank_lines_are_read_in_bounded_batches():
    from gramtag.scoring.alignment import Alignment

    write_file("gold", "en a\n" + "\n" * 400_000 + "en b\n")
    sizes = [len(run.labels) for run in Alignment("gold", [], InputOptions()).gold.batches]
    assert sum(sizes) == 400_002
    assert max(sizes) < 150_000
