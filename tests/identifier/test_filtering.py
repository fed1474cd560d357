"""--filter, --min-confidence, and one output file for each label."""

import csv
import io
import json
import os
import random
from pathlib import Path

import pytest
from conftest import GOLD, LM, read_file, read_pairs, run_script, write_file

import build_test_LM as lm
from gramtag.formats import partitioning
from gramtag.formats.reading import read_chunks


def render_records(texts, format):
    if format == "txt":
        return "".join(f"{text}\n" for text in texts)
    if format == "jsonl":
        return "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts))
    buffer = io.StringIO()
    csv.writer(buffer).writerows([("id", "text"), *enumerate(texts)])
    return buffer.getvalue()


def run_identifier(*arguments):
    return lm.main(["-m", "model", *map(str, arguments)])


@pytest.fixture
def texts(model):
    model.save("model")
    rng, words = random.Random(0), [text.split() for _, text in read_pairs(GOLD)]
    return [" ".join(rng.choice(words)[: rng.randint(1, 6)]) for _ in range(300)]


@pytest.mark.parametrize("format", ["txt", "csv", "jsonl"])
def test_filter_and_partitions_are_subsets_of_the_full_output(
    model, texts, format, capsys, monkeypatch
):
    monkeypatch.setattr(partitioning, "MAX_BUFFERED_CHARACTERS", 2000)
    monkeypatch.setattr("gramtag.formats.reading.READ_BLOCK_BYTES", 500)
    test = write_file(f"test.{format}", render_records(texts, format))
    assert run_identifier(test, "-o", f"all.{format}") == 0
    lines = read_file(f"all.{format}").splitlines(keepends=True)
    header = lines.pop(0) if format == "csv" else ""
    records = list(zip(map(model.predict, texts), lines, strict=True))

    flags = "--filter", "Tamil,other", "--min-confidence", 0.9
    assert run_identifier(test, *flags, "-o", f"kept.{format}") == 0
    in_filter = [record for record in records if record[0].label in ("tamil", "other")]
    expected = [line for (_, confidence), line in in_filter if round(confidence, 4) >= 0.9]
    assert 0 < len(expected) < len(in_filter)
    assert read_file(f"kept.{format}") == header + "".join(expected)
    assert capsys.readouterr().err.startswith(f"kept {len(expected)} of 300 records: ")

    assert run_identifier(test, "-o", f"new/{{label}}/part.{format}.zst") == 0
    assert sorted(os.listdir("new")) == ["indonesian", "malaysian", "other", "tamil"]
    for label in os.listdir("new"):
        expected = [line for prediction, line in records if prediction.label == label]
        assert "".join(read_chunks(f"new/{label}/part.{format}.zst")) == header + "".join(expected)


def test_worker_processes_write_the_same_files(texts):
    write_file("test", render_records(texts * 20, "txt"))
    for jobs in 1, 2:
        flags = "--min-confidence", 0.6, "--jobs", jobs, "-o", f"{jobs}/{{label}}.txt"
        assert "of 6,000 records" in run_script(LM, "-m", "model", "test", *flags).stderr
    serial, parallel = ({p.name: p.read_bytes() for p in Path(name).iterdir()} for name in "12")
    assert serial == parallel and len(serial) == 4


def test_failure_commits_no_partition(texts):
    write_file("test.jsonl", render_records(texts * 20, "jsonl") + "{broken\n")
    write_file("existing/tamil.jsonl", "earlier")
    for directory in "existing", "new/deep":
        assert run_identifier("test.jsonl", "-o", f"{directory}/{{label}}.jsonl") == 1
    assert os.listdir("existing") == ["tamil.jsonl"] and not os.path.exists("new")
    assert read_file("existing/tamil.jsonl") == "earlier"


@pytest.mark.parametrize("template", ["{label}.txt", "inputs/sub/{label}.txt"])
def test_partition_never_overwrites_an_input(texts, template, capsys):
    content = render_records(texts, "txt")
    source = write_file("inputs/tamil.txt" if "/" in template else "tamil.txt", content)
    before = set(Path().rglob("*"))
    assert run_identifier(source.parts[0], "-o", template) == 1
    assert "refusing to" in capsys.readouterr().err
    assert (set(Path().rglob("*")), read_file(source)) == (before, content)


def test_label_cannot_leave_the_output_directory():
    labels = ["..", "../up", "/root", "a\\b", "-", "%2E%2E", "x.gz", "ελληνικά"]
    texts = [letter * 6 for letter in "abcdefgh"]
    model = lm.train(list(zip(labels, texts, strict=True)), lm.CLASSIC)
    write_file("test", render_records(texts, "txt"))
    lm.test_LM("test", "out/{label}", model)
    assert sorted(os.listdir()) == ["out", "test"]
    outputs = sorted(map(read_file, Path("out").iterdir()))
    assert outputs == sorted(f"{label} {text}\n" for label, text in zip(labels, texts, strict=True))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("test -t test", "TEST is given twice"),
        ("test --filter klingon", "filter: the model has no label 'klingon'"),
        ("test --filter tamil --only malaysian", "filter, after only: the model has no label"),
        ("test --min-confidence 90", "from 0 to 1"),
        ("--describe --filter tamil", "need a TEST file"),
    ],
)
def test_invalid_filter_is_an_error(texts, flags, message):
    write_file("test", texts[0])
    exit_code = 1 if "no label" in message else 2
    assert message in run_script(LM, "-m", "model", *flags.split(), status=exit_code).stderr
