"""Reading the identifier's training data from lines, tables, JSON lines and directories."""

import bz2
import gzip
import json
import lzma
import os
import random

import pytest
from conftest import (
    LM,
    TEST,
    TRAIN,
    corrupt_bytes,
    read_file,
    write_file,
)
from in_process import get_error, run_main

import build_test_LM as lm
from gramtag.errors import InputError
from gramtag.formats.delimited import DelimitedReader
from gramtag.formats.inputs import InputOptions
from gramtag.sniffing import read_training_pairs

PAIRS = [("ms", 'saya, "suka" nasi'), ("ms", "dia makan"), ("ta", "naan"), ("ta", "avar sonnaar")]
PLAIN = "".join(f"{label} {text}\n" for label, text in PAIRS)
JSONL = "".join(json.dumps({"id": 1, "text": text, "lang": label}) + "\n" for label, text in PAIRS)
CSV = 'ms,"saya, ""suka"" nasi"\nms,dia makan\nta,naan\nta,avar sonnaar\n'


def load_pairs(path, **options):
    return list(read_training_pairs(path, InputOptions(**options)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a", PLAIN.replace("ms ", "ms\t").replace("ta ", "ta    ")),
        ("a.tsv", PLAIN.replace("ms ", "ms\t").replace("ta ", "ta\t")),
        ("a", "".join(f"__label__{line}\n\n" for line in PLAIN.splitlines())),
        ("a", PLAIN.replace("ta ", "\ufeffta ", 1)),
        ("a.csv", "label,text\n" + CSV),
        ("a", "label,text\n" + CSV),
        ("a.tsv", "label,text\n" + CSV),
        ("a.csv", "label,text\n" + CSV.replace("ta,", "\ufefflabel,text\nms,\nta,", 1)),
        ("a", "".join(f"{text} __label__{label}\n" for label, text in PAIRS)),
        ("a.jsonl", JSONL),
        ("a", JSONL.replace("\n", "\n\n")),
        ("a.txt.gz", gzip.compress(PLAIN.encode())),
        ("a.csv.bz2", bz2.compress(f"label,text\n{CSV}".encode())),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())),
        (
            "a.CSV",
            '\n\n"Language";"Sentence"\n' + CSV.replace("s,", "s;").replace("ta,", "ta;") + ";\n",
        ),
        ("a.tsv", "text\tid\tlang\n" + "".join(f"{text}\t7\t{label}\n" for label, text in PAIRS)),
        ("a.tsv", "label\ttext\n" + CSV.replace("ms,", "ms\t").replace("ta,", "ta\t")),
    ],
    ids=lambda value: "" if len(value) > 12 else None,
)
def test_training_formats(name, content):
    assert load_pairs(write_file(name, content)) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "Training data\n" + PLAIN, "line 1: 'Training' .* title"),
        ("a", PLAIN * 9 + "wrapped text\n", "line 37: 'wrapped' .* wrapped line"),
        ("a", "# Training data\n# for us\n" + PLAIN, "line 1: a title"),
        ("a", ("label text\n" + PLAIN) * 2, "line 1: a title, header"),
        ("a", "".join(f"{i} {line}" for i, line in enumerate(PLAIN.splitlines(True))), "no labels"),
        ("a", "x" * 200 + " y\n", "meant for -m"),
        ("a", read_file(TEST), "no labels"),
        ("a", "saya suka\tms\ndia makan\tms\n", "--label-column"),
        ("a.csv", "text,label,lang\nsaya,1,ms\n", "--label-column"),
        ("a.jsonl", '{"body": "saya", "lang": "ms"}\n', "--text-column"),
        ("a.jsonl", '{"text": ["saya"], "lang": "ms"}\n', "must be a string"),
        ("a.json", '[{"text": "saya", "lang": "ms"}]', "one whole JSON object a line"),
        ("a.conllu", PLAIN, "cannot be conllu"),
        ("a.gz", PLAIN, "cannot read"),
        ("a.xz", lzma.compress(PLAIN.encode())[:-9], "cannot read"),
        ("a", gzip.compress(PLAIN.encode()), "compressed"),
        ("a", "\n\n", "no training lines"),
        ("a", "__label__a __label__b text\n", "two labels"),
        ("a", "Old Norse\tein\nOld Norse\ttveir\n", "one word"),
        ("a", "m\0s\0 \0a\n", "--encoding"),
        ("a.csv", CSV, "header"),
        ("a.csv", "My data\n\nlabel,text\n" + CSV, "line 1: .* at line 3; remove the title"),
        ("a.csv", "label,text\nms,saya, dia\n", "line 2: more cells"),
        ("a.csv", 'label,text\nms,"saya\n', "quoting"),
        ("a.csv", "label,text\n,saya\n", "no training lines"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:20],
)
def test_invalid_training_files_are_rejected(name, content, message):
    with pytest.raises(InputError, match=message):
        load_pairs(write_file(name, content))


@pytest.mark.parametrize(
    "pairs",
    [[], {"en": "a"}, [(0, "a")], [("two words", "a")], [("a", " ")], [("a", "b" * 1_000_001)]],
)
def test_invalid_training_pairs_are_rejected(pairs):
    with pytest.raises(InputError):
        lm.train(pairs)


@pytest.mark.parametrize("format", ["csv", "txt", "jsonl"])
def test_corrupt_files_are_read_or_rejected(format):
    rng, outcomes = random.Random(format), set()
    text = {"csv": "label,text\n" + CSV, "txt": PLAIN, "jsonl": JSONL}[format]
    for _ in range(150):
        path = write_file(f"a.{format}", corrupt_bytes(rng, text.encode()))
        try:
            outcomes.add(all(label and text for label, text in load_pairs(path)))
        except InputError as error:
            outcomes.add(str(error)[:2])
    assert outcomes == {True, "a."}


def test_public_dataset_layouts():
    for label, text in PAIRS:
        for directory, name, line in ("flores", "dev", text), ("leipzig", "txt", f"7\t{text}"):
            write_file(
                path := f"{directory}/{label}.{name}",
                (read_file(path) if os.path.exists(path) else "") + line + "\n",
            )
    write_file("flores/README", "Notes on the data")
    assert load_pairs("flores") == load_pairs("leipzig", text_column=2) == PAIRS
    write_file(
        "sentences.csv", "".join(f"{i}\t{label}\t{text}\n" for i, (label, text) in enumerate(PAIRS))
    )
    assert load_pairs("sentences.csv", label_column=2, text_column=3) == PAIRS
    write_file("dsl.txt", "".join(f"{text}\t{label}\n" for label, text in PAIRS))
    assert load_pairs("dsl.txt", text_column=1, label_column=2) == PAIRS
    write_file("named.csv", "Code,Body\n" + CSV)
    assert lm.build_LM("named.csv", label_column="code", text_column="Body") == lm.train(PAIRS)
    write_file("same/dev.ms", "saya\n")
    write_file("same/dev.ta", "naan\n")
    assert "name each file" in get_error(LM, "-b", "same", "--save", "model")


def test_unescaped_quotes_in_tsv_are_literal():
    texts = ['"Hi," he said.', '"It opens', "here", 'and closes"', '"a', '"b']
    write_file("a.tsv", "".join(f"{i}\ten\t{text}\n" for i, text in enumerate(texts)))
    assert load_pairs("a.tsv", label_column=2, text_column=3) == [("en", text) for text in texts]


def test_a_language_may_have_one_line_and_a_record_no_text():
    write_file("train.csv", f"label,text\n{CSV}en,the cat\nms,\nta, \n")
    assert "skipped 2" in run_main(LM, "-b", "train.csv", "--save", "model").stderr
    assert load_pairs(write_file("train", "en the cat\n" + PLAIN))[0] == ("en", "the cat")


def test_directory_of_shards_retains_labels_and_fields():
    for name, line in zip("abcd", JSONL.splitlines(True), strict=True):
        write_file(f"shards/part-{name}.jsonl", line)
    write_file("shards/_SUCCESS", "")
    assert "--label-column" in get_error(LM, "-b", "shards", "--save", "model")
    assert load_pairs("shards", label_column="lang") == PAIRS
    assert [
        json.loads(line)["id"]
        for line in run_main(LM, "-b", TRAIN, "-t", "shards").stdout.splitlines()
    ] == [1] * 4
    write_file("shards/z.txt", "naan\n")
    assert "its format" in get_error(LM, "-b", TRAIN, "-t", "shards", "-o", "out")


def test_tsv_quote_does_not_span_complete_rows():
    texts = ['"It opens', "here", 'and closes"']
    write_file("a.tsv", "label\ttext\n" + "".join(f"en\t{text}\n" for text in texts))
    assert list(read_training_pairs("a.tsv", InputOptions())) == [("en", text) for text in texts]


def test_open_quotes_are_read_in_linear_time(monkeypatch):
    peeked_lines, peek_row_lines = [], DelimitedReader._peek_row_lines

    def record_peeked_lines(reader):
        for line in peek_row_lines(reader):
            peeked_lines.append(line)
            yield line

    monkeypatch.setattr(DelimitedReader, "_peek_row_lines", record_peeked_lines)
    (rows,) = DelimitedReader(['a"\t"b\n' * 1000], "\t", 2)
    assert [row.cells for row in rows] == [['a"', '"b']] * 1000
    assert len(peeked_lines) <= 2000


def test_rows_with_no_language_and_empty_files_are_skipped_and_counted():
    write_file("sentences.csv", "1\teng\tthe cat\n2\t\\N\tzzz\n3\t\tyyy\n4\tmsa\tsaya\n")
    result = run_main(
        LM, "-b", "sentences.csv", "--label-column", 2, "--text-column", 3, "--save", "m"
    )
    assert "skipped 2 records with no label, at lines 2, 3" in result.stderr
    assert lm.load_LM("m").languages == ["eng", "msa"]
    write_file("texts/en.txt", "the cat\n")
    write_file("texts/ms.txt", "saya\n")
    write_file("texts/xx.txt", "")
    assert "xx.txt: skipped, as it is empty" in run_main(LM, "-b", "texts", "--save", "m").stderr
    assert "input directory texts" in get_error(LM, "-b", "texts", "-t", "m", "-o", "texts/out.txt")


def test_skip_bad_omits_undecodable_training_lines():
    write_file("train", read_file(TRAIN).encode() + b"tamil zorblat \xff\n")
    assert "skipped 1" in run_main(LM, "-b", "train", "--skip-bad", "--save", "model").stderr
    assert lm.load_LM("model") == lm.build_LM(TRAIN) == lm.build_LM("train", skip_bad=True)


def test_each_file_has_its_own_format_flag():
    write_file("train", "ms,saya suka\nta,naan netru\n")
    flags = "-b", "train", "--label-column", 1, "--text-column", 2
    assert "--format csv" in get_error(LM, *flags, "--format", "labels", stdin="naan")
    assert run_main(LM, *flags, "--train-format", "csv", stdin="naan").stdout == "ta naan\n"
    run_main(LM, *flags, "--format", "csv", "--save", "model")
