"""--skip-bad copies a line of any length in bounded memory, and omits it from training."""

import csv
import io
import json
import random
import tracemalloc

import pytest
from conftest import LM, TRAIN, read_file, write_file
from in_process import run_main

import build_test_LM as lm
from gramtag.formats import reading
from gramtag.formats.inputs import InputOptions
from gramtag.sniffing import read_training_pairs

# The header, and the template of a record, by input format.
TEMPLATES = {
    "txt": ("", "%s"),
    "csv": ("id,text\n", "1,%s"),
    "tsv": ("id\ttext\n", "1\t%s"),
    "jsonl": ("", '{"text": "%s"}'),
}


@pytest.fixture
def small_buffers(monkeypatch):
    monkeypatch.setattr(reading, "MAX_BUFFERED_LINE_LENGTH", 2000)
    monkeypatch.setattr(reading, "READ_BLOCK_BYTES", 512)


def read_labelled_texts(path):
    """Return each output record's (label, text), parsed by the standard library."""
    content = read_file(path)
    if path.endswith(".txt"):
        return [tuple(line.split(" ", 1)) for line in content.split("\n")[:-1]]
    if path.endswith(".jsonl"):
        records = list(map(json.loads, content.splitlines()))
    else:
        delimiter = "\t" if path.endswith(".tsv") else ","
        records = list(csv.DictReader(io.StringIO(content, newline=""), delimiter=delimiter))
    return [
        (
            record.get("gramtag_label") or record["label"],
            record.get("gramtag_unread") or record["text"],
        )
        for record in records
    ]


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((format, format) for format in TEMPLATES),
        *[("txt", "csv"), ("txt", "jsonl"), ("csv", "tsv"), ("csv", "jsonl")],
    ],
)
def test_long_lines_are_copied_exactly(source, target, model):
    rng = random.Random(source + target)
    header, template = TEMPLATES[source]
    for _ in range(10):
        long_lines = [
            template % ("a" + "".join(rng.choices('ab ,\t"\\é😀\u2028', k=rng.randint(2001, 9000))))
            for _ in range(3)
        ]
        expected = [*(("other", line) for line in long_lines), *[("tamil", "naan netru")] * 2]
        rng.shuffle(expected)
        lines = [text if label == "other" else template % text for label, text in expected]
        content = header + rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])
        path = write_file(f"in.{source}", content)
        lm.test_LM(path, f"out.{target}", model, skip_bad=True)
        assert read_labelled_texts(f"out.{target}") == expected


@pytest.mark.usefixtures("small_buffers")
def test_quoted_cell_does_not_continue_into_a_long_line(model):
    lines = ['1,"naan', "a" * 1000 + '"' * 3000]
    lm.test_LM(write_file("a.csv", "\n".join(["id,text", *lines])), "b.csv", model, skip_bad=True)
    assert read_labelled_texts("b.csv") == [("other", line) for line in lines]


@pytest.mark.usefixtures("small_buffers")
def test_long_line_passes_through_workers():
    write_file("a.txt", "naan\n" + "ab " * 1000 + "\nnaan\n")
    result = run_main(LM, "-b", TRAIN, "-t", "a.txt", "--skip-bad", "--jobs", 2)
    assert result.stdout == "tamil naan\nother " + "ab " * 1000 + "\ntamil naan\n"
    assert "skipped 1 record that could not be read, at line 2" in result.stderr


@pytest.mark.usefixtures("small_buffers")
def test_memory_does_not_depend_on_the_line_length(model):
    line_length = 3_000_000
    write_file("a.txt", f"ta {'a' * line_length}\nta naan\n")
    write_file("ta.txt", f"{'a' * line_length} 1\nnaan 2\n")
    lm.identify("ta naan", model)
    options = InputOptions(skip_bad=True)
    tracemalloc.start()
    try:
        lm.test_LM("a.txt", "out", model, skip_bad=True)
        pairs = list(read_training_pairs("a.txt", options))
        counts = list(read_training_pairs("ta.txt", options._replace(format="counts")))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < line_length / 2
    assert (pairs, counts) == ([("ta", "naan")], [("ta", {"naan": 2})])
    assert read_file("out").startswith(f"other ta {'a' * line_length}\n")
