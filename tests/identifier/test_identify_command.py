"""The flags of build_test_LM.py."""

import json
import os

import pytest
from conftest import (
    GOLD,
    LM,
    TEST,
    TRAIN,
    read_file,
    read_pairs,
    run_expecting_error,
    run_script,
    write_file,
)
from synthetic_languages import FIRST, SECOND, generate_sentences, to_pairs

import build_test_LM as lm
from gramtag.formats import documents
from gramtag.formats.inputs import InputOptions
from gramtag.identifier.tokens import WORD

FRENCH, GERMAN = "Nous partons demain matin avec les enfants.", "Wir fahren morgen früh nach Hause."


def run_identifier(*arguments):
    assert lm.main([*map(str, arguments), "-o", "out"]) == 0
    return read_file("out")


@pytest.mark.parametrize("flags", [[], ["-m", "default"], ["--jobs", "2"]])
def test_pretrained_model_reads_standard_input(flags):
    assert run_script(LM, *flags, stdin=FRENCH).stdout == f"fr {FRENCH}\n"


def test_classic_needs_a_training_file():
    assert "-b" in run_script(LM, "--classic", status=2).stderr.splitlines()[0]


def test_file_named_default_takes_precedence(model):
    model.save("default")
    assert run_identifier("-m", "default", "-t", TEST) == read_file(GOLD)
    assert run_identifier("-t", write_file("test", FRENCH)).startswith("fr ")


def test_flags_override_the_settings():
    flags = "--token-lengths 3,2 --no-padding --drop-digits --smoothing 0.5 --clear-lead never"
    assert lm.main(["-b", str(TRAIN), "--save", "model", *flags.split()]) == 0
    assert lm.load_LM("model").settings == lm.default_settings()._replace(
        token_lengths=(2, 3), padding=False, drop_digits=True, smoothing=0.5, clear_lead=None
    )


@pytest.mark.parametrize(
    "flags", [[], ["--classic"], ["--no-other"], ["--only", "tamil,malaysian"]]
)
def test_every_output_style_gives_the_same_labels(flags):
    lines, json_lines, explanations = (
        run_identifier("-b", TRAIN, "-t", TEST, *flags, *style).splitlines()
        for style in ([], ["--jsonl"], ["--explain"])
    )
    records = list(map(json.loads, json_lines))
    assert list(records[0]) == ["label", "confidence", "alternatives", "text"]
    assert [f"{record['label']} {record['text']}" for record in records] == lines
    assert [line for line in explanations if not line.startswith(" ")] == lines
    assert len(explanations) > 4 * len(lines)


def test_spans_are_added_to_the_json_object(model):
    text = "Naan netru iravu veetukku vanthen. <b>Kamu bisa naik bus ke kantor besok</b>"
    record = json.loads(run_identifier("-b", TRAIN, "-t", write_file("test", text), "--spans"))
    assert list(record) == ["label", "confidence", "alternatives", "text", "spans"]
    assert [tuple(span.values()) for span in record["spans"]] == lm.spans(text, model)
    assert [span["label"] for span in record["spans"]] == ["tamil", "indonesian"]
    assert text[record["spans"][1]["start"] :].startswith("Kamu")


def test_training_files_and_saved_models_are_combined():
    lines = read_file(TRAIN).splitlines(keepends=True)
    write_file("first", "".join(lines[:80]))
    write_file("second", "".join(lines[80:]))
    assert run_identifier("-b", "first", "-b", "second", "-t", TEST) == read_file(GOLD)
    run_identifier("-b", "first", "--save", "model", "--describe")
    assert run_identifier("-m", "model", "-b", "second", "-t", TEST) == read_file(GOLD)
    run_identifier("-b", TRAIN, "--only", "tamil", "--save", "model", "--describe")
    assert lm.load_LM("model").languages == ["tamil"]


def test_describe_lists_the_settings_and_the_labels(model):
    settings, table = run_identifier("-b", TRAIN, "--describe").split("\n\n")
    assert {"token-lengths: 1,4", "padding: on", "smoothing: auto"} <= set(settings.split("\n"))
    rows = [line.split("\t") for line in table.splitlines()]
    tamil_text = " ".join(text for label, text in read_pairs(TRAIN) if label == "tamil")
    vocabulary = set(filter(str.isalpha, model.normalize(tamil_text).split()))
    assert rows[0] == ["label", "name", "words", "text"]
    assert rows[3] == ["tamil", "", str(len(vocabulary)), "little"]
    assert "\nfr\tFrench\t18000\tplenty\n" in run_identifier("--describe", "--only", "fr")


def test_word_lists_train_the_same_model_as_their_texts():
    texts = {"a": generate_sentences(1, FIRST, 50), "b": generate_sentences(2, SECOND, 50)}
    for label, scale in ("a", 1), ("b", 1 / 1024):
        words = " ".join(texts[label]).split()
        lines = "".join(f"{word}\t{words.count(word) * scale}\n" for word in set(words))
        write_file(f"lists/{label}.txt", f"Form\tFrequency\n\n# a comment\n{lines}")
    assert lm.main(["-b", "lists", "--format", "counts", "--save", "model"]) == 0
    model, expected = lm.load_LM("model"), lm.train(to_pairs(**texts), pair_weight=0)
    assert set(model) == set(expected)
    assert all(model[token] == pytest.approx(row) for token, row in expected.items())
    assert model.identify(texts["b"][0]) == "b"
    assert (WORD, FIRST[0]) in lm.build_LM("lists/a.txt", format="counts")


@pytest.mark.parametrize("line", ["  12 first", "the 1,000", "the\t100\t7", "1\tthe\t100", "a -1"])
def test_malformed_word_list_line_is_rejected_or_skipped(line, capsys):
    write_file("en.txt", f"{line}\ncat 4\n")
    arguments = ["-b", "en.txt", "--format", "counts", "--save", "model"]
    assert lm.main(arguments) == 1
    assert "line 1: expected a word" in capsys.readouterr().err
    assert lm.main([*arguments, "--skip-bad"]) == 0
    assert "skipped 1" in capsys.readouterr().err
    assert lm.load_LM("model").norms["en"].vocabulary_size == 1


def test_by_file_labels_each_document():
    write_file("texts/a.txt", f"{FRENCH}\n\n{FRENCH}\n")
    write_file("texts/empty", "")
    write_file("texts/sub/README", f"{FRENCH} " * 3000 + f"{GERMAN} " * 60_000)  # one line of 2 MB
    write_file("texts/.git/HEAD", "ref")
    paths = [os.path.normpath(f"texts/{name}") for name in ("a.txt", "empty", "sub/README")]
    expected = f"fr {paths[0]}\nother {paths[1]}\nde {paths[2]}\n"
    for jobs in 1, 2:
        assert run_script(LM, "-t", "texts", "--by-file", "--jobs", jobs).stdout == expected
    record = json.loads(run_identifier("-t", paths[0], "--by-file", "--jsonl"))
    assert (record["label"], record["path"]) == ("fr", paths[0])
    assert len(documents.read_document(paths[2], InputOptions())) < 1_000_000
    write_file("texts/a.txt", b"caf\xe9 au lait")
    assert "--skip-bad" in run_expecting_error(LM, "-t", "texts", "--by-file", "-o", "out")
    result = run_script(LM, "-t", "texts", "--by-file", "--skip-bad")
    assert result.stdout == "other" + expected[2:]
    assert f"skipped {paths[0]}" in result.stderr
