"""Invariants over generated inputs: no record or word is lost, and a pipe is read as a file is."""

import csv
import io
import json
import random
import re
import sys
from functools import partial

import pytest
from conftest import (
    read_file,
    render_corpus,
    write_file,
)

import build_test_LM as lm
from algorithms_2 import Tagger
from gramtag.cli.tagger_output import OutputOptions, tag_file
from gramtag.cli.tagger_source import TextSource
from gramtag.errors import InputError
from gramtag.formats.inputs import SAMPLE_LINES, InputOptions

WORDS = ["Press", "X", "to", "exit", "dog", "NN", ".", ",", "FBI", "a/b", "1", "text", "label", "_"]
PENN = [[("The", "DT"), ("dog", "NN"), ("barks", "VBZ"), (".", ".")], [("x", "X"), (",", ",")]]


def generate_prose(rng):
    """Return lines that resemble columns: of one width, ending in tags, with commas and tabs."""
    width, end = rng.choice([None, 1, 2, 4]), rng.choice(["", "", " .", " X"])
    separators = rng.choice([" ", " ", " ,", ",", " \t"])
    return "".join(
        "".join(
            word + rng.choice(separators)
            for word in rng.choices(WORDS, k=width or rng.randint(1, 5))
        )[:-1]
        + f"{end}\n"
        for _ in range(rng.choice([1, 2, 3, 12]))
    )


def get_outcome(command):
    try:
        command()
    except InputError as error:
        return "rejected", str(error).replace("standard input", "in")
    return "written", read_file("out")


def is_subsequence(text, output):
    rest = iter(output)
    return all(character in rest for character in "".join(text.split()))


@pytest.fixture(scope="module")
def commands(model):
    penn = Tagger.train(PENN)
    return [
        lambda path, **options: lm.test_LM(path, "out", model, **options),
        lambda path, **options: tag_file(
            penn, TextSource(path, InputOptions(**options)), "out", OutputOptions()
        ),
    ]


def test_format_detection_never_loses_a_word(commands):
    rng, statuses = random.Random(0), []
    for _ in range(300):
        text = generate_prose(rng)
        write_file("in", text)
        for command in commands:
            status, output = get_outcome(lambda command=command: command("in"))
            statuses.append(status)
            first_line = text.splitlines()[0]
            is_tagged = "\t" in first_line and first_line.split()[-1] in "NN.,_X"
            assert is_tagged or (
                is_subsequence(text, output) if status == "written" else " --" in output
            ), (text, output)
    assert statuses.count("written") > 0.9 * len(statuses)


class Pipe:
    """Standard input that gives a few bytes at a time."""

    def __init__(self, data, rng):
        self.buffer, self._data, self._rng = self, io.BytesIO(data), rng

    def read1(self, _):
        return self._data.read(self._rng.choice([1, 3, 10, 40]))


def select_irregular_index(rng, row_count):
    """Return an index in the detection sample or, as often, after it."""
    return rng.choice([0, 1, 2, rng.randrange(SAMPLE_LINES), row_count - rng.randint(1, 9)])


ROW_COUNT = SAMPLE_LINES + 20
IRREGULAR_CELLS = ["text", "label", "class", "body", "", '"', "a,b", "a\tb", "a\nb", "{", "[", "#"]


def generate_table(rng):
    """Return a header, which may be None, rows with one irregular row, and labelling options."""
    width = rng.randint(1, 4)
    text_index = rng.randrange(width)
    rows = [[f"{row} {column}" for column in range(width)] for row in range(ROW_COUNT)]
    header = [f"column{index}" for index in range(width)]
    header[text_index] = rng.choice(["text", "body"])
    irregular_row = rng.choice([header, rng.choices(IRREGULAR_CELLS, k=width)])
    rows[max(1, select_irregular_index(rng, ROW_COUNT))] = irregular_row
    if width > 1 and rng.random() < 0.3:
        return None, rows, {"text_column": text_index + 1}
    return header, rows, rng.choice([{}, {"text_column": header[text_index]}])


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl"])
def test_every_row_is_written_once_and_in_order_or_the_command_fails(format, model):
    rng, written_count = random.Random(format), 0
    delimiter = "\t" if format == "tsv" else ","
    for _ in range(60):
        header, rows, options = generate_table(rng)
        if format == "jsonl":
            keys = header or ["text", "b", "c", "d"][: len(rows[0])]
            text = "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in rows)
        else:
            rows = [header, *rows] if header else rows
            buffer = io.StringIO()
            csv.writer(buffer, delimiter=delimiter).writerows(rows)
            text = buffer.getvalue()
        path = write_file(f"in.{format}", text)
        status, output = get_outcome(partial(lm.test_LM, path, "out", model, **options))
        assert read_file(path) == text
        if status == "rejected":
            assert " --" in output
            continue
        if format == "jsonl":
            actual = [list(json.loads(line).values())[:-2] for line in output.splitlines()]
        elif header == ["body"] and not options:  # no header and no delimiter: plain lines
            actual = [line.partition(" ")[2] for line in output.splitlines()]
            rows = text.splitlines()
        else:
            actual = [row[:-2] for row in csv.reader(io.StringIO(output), delimiter=delimiter)]
        assert actual == rows
        written_count += 1
    assert written_count > 35


@pytest.mark.parametrize("format", ["tsv", "ptg", "text"])
def test_every_word_is_written_once_and_in_order_or_the_command_fails(format, commands):
    rng, written_count = random.Random(format), 0
    if format == "tsv":
        suffixes, irregular_texts = ["", "\t_", "\tNN", " NN"], ["New York", "dog\tB-ANIMAL", "a/b"]
    else:
        suffixes, irregular_texts = ["", "/_", "/NN"], ["at km/h", "I/O error", "see a.b/ c/d"]
    for _ in range(60):
        suffix, irregular_text = rng.choice(suffixes), rng.choice(irregular_texts)
        sentences = [[f"w{number}{suffix}", f"dog{suffix}"] for number in range(ROW_COUNT)]
        index = select_irregular_index(rng, ROW_COUNT)
        sentences[index] = [irregular_text] if format == "tsv" else irregular_text.split()
        separator, terminator = (" ", "\n") if format == "text" else ("\n", "\n\n")
        text = "".join(separator.join(tokens) + terminator for tokens in sentences)
        status, output = get_outcome(partial(commands[1], write_file("in", text), format=format))
        assert read_file("in") == text
        if status == "rejected":
            assert " --" in output
            continue
        expected = [token.removesuffix(suffix) for tokens in sentences for token in tokens]
        tokens = filter(None, output.splitlines() if format == "tsv" else output.split())
        assert [re.sub(r"[\t /][^\t /]+$", "", token) for token in tokens] == expected
        written_count += 1
    assert written_count > 15


def test_a_pipe_reads_as_the_same_bytes_in_a_file(commands, monkeypatch):
    rng = random.Random(1)
    records = '{"id": 1}\n{"text": "saya suka"}\n', "label,text\na,naan\n", "a\tb\n" * 5 + "c\n"
    for _ in range(300):
        corpus = render_corpus(
            PENN * rng.randint(1, 3), rng.choice(["conllu", "ptg", "tsv", "text"])
        )
        parts = [
            generate_prose(rng),
            corpus,
            corpus.replace("\t", " "),
            rng.choice(records),
            "\n" * 30,
        ]
        data = "".join(rng.choices(parts, k=rng.randint(1, 2))).encode()
        write_file("in", data)
        for command in commands:
            monkeypatch.setattr(sys, "stdin", Pipe(data, rng))
            assert get_outcome(lambda command=command: command("-")) == get_outcome(
                lambda command=command: command("in")
            )


@pytest.mark.parametrize("text", ["Press X to exit", "The dog barks .", "The dog barks .\n" * 12])
def test_prose_that_ends_in_a_tag_is_prose(text, commands):
    commands[1](write_file("in", text))
    assert [token.rpartition("/")[0] for token in read_file("out").split()] == text.split()


def test_ten_lines_that_end_in_tags_are_columns(commands):
    text = render_corpus(PENN * 2, "tsv").replace("\t", " ")
    commands[1](write_file("in", text))
    assert read_file("out") == text
    with pytest.raises(InputError, match="--format tsv or --format prose"):
        commands[1](write_file("in", "dog\n" * 10))
