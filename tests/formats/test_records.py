"""Labelling records: each is written back with all its fields and its prediction."""

import csv
import gzip
import io
import json
import random

import pytest
from conftest import (
    EVAL,
    GOLD,
    LM,
    TAG,
    TAGGED,
    TEST,
    TRAIN,
    read_file,
    read_pairs,
    write_file,
)
from in_process import get_error, run_main

import build_test_LM as lm
import eval as scoring
from gramtag.formats import reading


def format_table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def read_records(path):
    if str(path).endswith(".jsonl"):
        return [json.loads(line) for line in read_file(path).split("\n") if line]
    delimiter = "\t" if str(path).endswith(".tsv") else ","
    return list(csv.DictReader(io.StringIO(read_file(path), newline=""), delimiter=delimiter))


@pytest.mark.parametrize(
    ("source", "target"),
    [("csv", "csv"), ("tsv", "tsv"), ("jsonl", "jsonl"), ("csv", "jsonl"), ("csv", "tsv")],
)
def test_random_records_round_trip_and_can_be_scored(source, target, model, monkeypatch):
    rng = random.Random(source + target)
    fragments = ["saya suka", "naan netru", *" ,;\"'=é\u2028{}\\", "\n", "\r\n", "\t"]
    for _ in range(40):
        monkeypatch.setattr(reading, "READ_BLOCK_BYTES", rng.choice([64, 1 << 16]))
        cells = ("".join(rng.choices(fragments, k=rng.randint(0, 5))) for _ in range(99))
        records = [
            {"id": str(i), "lang": "tamil", "text": next(cells), "note": next(cells)}
            for i in range(9)
        ]
        if source == "jsonl":
            text = "".join(
                json.dumps(record, ensure_ascii=rng.random() < 0.5) + "\n" for record in records
            )
        else:
            text = format_table(
                [records[0], *map(dict.values, records)], "\t" if source == "tsv" else ","
            )
        lm.test_LM(write_file(f"in.{source}", text), f"out.{target}", model)
        lm.test_LM(f"out.{target}", f"again.{target}", model)
        actual = read_records(f"out.{target}")
        assert actual == read_records(f"again.{target}")
        predictions = [
            (record.pop("gramtag_label"), float(record.pop("gramtag_confidence")))
            for record in actual
        ]
        assert actual == records
        for (label, confidence), record in zip(predictions, records, strict=True):
            assert (label, pytest.approx(confidence, abs=1e-4)) == lm.rank(record["text"], model)[0]
        result = scoring.compare(f"out.{target}", f"in.{source}")
        assert (result.correct, result.total) == (
            [label for label, _ in predictions].count("tamil"),
            9,
        )


def run_identifier(*flags, **options):
    return run_main(LM, "-b", TRAIN, *flags, **options).stdout


def test_compressed_json_lines_with_two_jobs():
    records = [
        {"id": i, "text": text, "lang": label}
        for i, (label, text) in enumerate(read_pairs(GOLD) * 99)
    ]
    write_file(
        "crawl.jsonl.gz",
        gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode()),
    )
    for name in "out.jsonl.gz", "out.jsonl.bz2", "out.xz", "out.jsonl.zst", "out.json.gz":
        run_identifier("-t", "crawl.jsonl.gz", "-o", name, "--jobs", 2)
        assert "1980 / 1980" in run_main(EVAL, name, "crawl.jsonl.gz").stdout
    with gzip.open("out.jsonl.gz") as file:
        assert [json.loads(line)["id"] for line in file] == list(range(1980))


def test_json_on_stdin_is_detected_and_copied_verbatim():
    lines = ['{"text":"naan\\u0020netru","n":1.10}', '{"text": null}', "{}"]
    output = run_identifier("-t", "-", "--spans", stdin="\n".join(lines)).splitlines()
    assert output[0].startswith(lines[0][:-1])
    assert [json.loads(line)["gramtag_label"] for line in output] == ["tamil", "other", "other"]
    assert json.loads(output[0])["gramtag_spans"] == [{"label": "tamil", "start": 0, "end": 10}]
    assert run_identifier("-t", "-", "--format", "labels", stdin=lines[2]) == "other {}\n"
    assert run_identifier("-t", "-", "--format", "jsonl", stdin="") == ""


def test_headerless_table_is_scored_by_its_added_column():
    write_file("gold.csv", "1\tmalaysian\tnaan netru\n2\ttamil\tnaan sonnaar\n")
    flags = "--label-column", 2, "--text-column", 3
    run_identifier("-t", "gold.csv", "-o", "out", *flags)
    assert read_file("out").startswith("1\tmalaysian\tnaan netru\ttamil\t")
    assert "1 / 2" in run_main(EVAL, "out", "gold.csv", *flags).stdout
    assert run_identifier("-t", TEST, *flags) == read_file(GOLD)
    assert "--text-column" in get_error(LM, "-b", TRAIN, "-t", "gold.csv")


def test_trailing_empty_rows_are_not_scored():
    run_identifier("-t", write_file("a.csv", "label,text\ntamil,naan\n,\n,\n"), "-o", "out.csv")
    assert "1 / 1" in run_main(EVAL, "out.csv", "a.csv").stdout


def test_lines_that_resemble_a_header_are_lines():
    lines = "hook, text, sinker\ntext,label\n"
    assert [
        line.split(" ", 1)[1] for line in run_identifier("-t", "-", stdin=lines).splitlines(True)
    ] == lines.splitlines(True)


def test_single_column_table():
    assert (
        run_identifier("-t", write_file("a.csv", "naan netru\nnaan\n"))
        == "tamil naan netru\ntamil naan\n"
    )
    run_identifier(
        "-t", write_file("a.csv", "text\nnaan, netru\n\nnaan\n"), "-o", "out.csv", "--spans"
    )
    actual = [
        (record["text"], record["gramtag_label"], len(json.loads(record["gramtag_spans"])))
        for record in read_records("out.csv")
    ]
    assert actual == [("naan, netru", "tamil", 1), ("", "other", 0), ("naan", "tamil", 1)]


def test_output_extension_selects_the_format():
    write_file("test", "naan netru\n=naan(1)\n")
    write_file("gold", "tamil naan netru\ntamil =naan(1)\n")
    for name in "out.csv", "out.tsv", "out.jsonl":
        run_identifier("-t", "test", "-o", name)
        assert "2 / 2" in run_main(EVAL, name, "gold").stdout
    assert read_file("out.jsonl") == run_identifier("-t", "test", "--jsonl")
    assert read_records("out.csv")[1]["text"] == "'=naan(1)"


@pytest.mark.parametrize(
    "flags",
    [
        ["-t", TEST, "-o", "out.conllu"],
        ["-t", TEST, "-o", "out.csv", "--jsonl"],
        ["-t", "-", "-o", "out.csv", "--explain"],
        ["-t", "a.jsonl", "-o", "out.csv"],
    ],
)
def test_incompatible_output_is_rejected_before_training(flags):
    write_file("a.jsonl", '{"text": "naan"}')
    assert get_error(LM, "-b", write_file("bad", "\n"), *flags).startswith("error: out.")


def test_fasttext_labels_in_a_test_file_are_not_copied():
    assert run_identifier("-t", "-", stdin="__label__en naan netru") == "tamil naan netru\n"


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", "id,text,source\n1,naan,web\n", ["--text-column", "body"]),
        ("a.csv", "line,content\n1,naan\n", []),
        ("a", "1,naan netru\n", ["--text-column", 2]),
    ],
)
def test_ambiguous_text_column_error_names_a_flag(name, content, flags):
    assert " --" in get_error(LM, "-b", TRAIN, "-t", write_file(name, content), *flags)


def test_fields_are_preserved_by_relabelling_and_conversion():
    first_output = run_identifier("-t", "-", stdin='{"text":"naan","n":1e400}')
    assert run_identifier("-t", "-", stdin=first_output) == first_output
    run_identifier(
        "-t", write_file("a.csv", 'id,note,text\n1,  in,"a, ""b"""\n'), "-o", "out.jsonl"
    )
    assert read_records("out.jsonl")[0]["note"] == "  in"
    run_identifier(
        "-t", write_file("a.tsv", 'id\ttext\n1\t"naan\tiravu\nnetru"\n'), "-o", "out.jsonl"
    )
    assert [record["text"] for record in read_records("out.jsonl")] == ["naan\tiravu\nnetru"]


def test_lines_with_commas_are_lines():
    output = run_main(LM, stdin="Call,text,or email us today\nThank you very much\n").stdout
    assert output == "en Call,text,or email us today\nen Thank you very much\n"
    assert "--format csv" in get_error(LM, stdin="id,text\n1,Thank you\n")


def test_numeric_text_column_is_rejected():
    write_file("a.csv", "id,line,body\n1,17,Thank you\n2,18,Good morning\n")
    assert "--text-column" in get_error(LM, "-t", "a.csv")
    assert ",en," in run_main(LM, "-t", "a.csv", "--text-column", "body").stdout


def test_missing_and_nested_fields():
    lines = '{"translation": {"en": "Thank you"}}\n{"id": 2}\n'
    result = run_main(LM, "--text-column", "translation.en", stdin=lines)
    assert [json.loads(line)["gramtag_label"] for line in result.stdout.splitlines()] == [
        "en",
        "other",
    ]
    assert result.stderr == (
        "note: standard input: skipped 1 record in which the text field 'translation.en' is"
        " missing or null, at line 2\n"
    )


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.tar.zst", "a.zip"])
def test_unsupported_output_extension_is_rejected(name):
    assert "does not write" in get_error(LM, "-o", name, stdin="hello")
    assert "does not write" in get_error(TAG, "-b", TAGGED, "-o", name, stdin="hello")


def test_a_nul_and_a_formula_stay_text_in_a_table(model):
    lm.test_LM(write_file("in", "naan\0, netru\n+1+1\n-A1\n"), "a.csv", model)
    lm.test_LM("a.csv", "b.jsonl", model)
    texts = [json.loads(line)["text"] for line in read_file("b.jsonl").splitlines()]
    assert texts == ["naan\0, netru", "'+1+1", "'-A1"]
    lm.test_LM(write_file("in", "saya\n"), "a.csv", lm.train([("=1+1", "saya")]))
    assert "saya,'=1+1," in read_file("a.csv")
    assert scoring.compare("a.csv", write_file("gold", "=1+1 saya\n"), format="labels").correct == 1


VALID_TEXT, LONG_TEXT = "Thank you very much", "ab " * 400_000
CRAWLS = {
    "a.jsonl": ('{"text": "%s"}', '{"text": "cut'),
    "a.csv": ("1,%s", "1,too,wide"),
    "a.txt": ("%s", None),
}


@pytest.mark.parametrize("name", CRAWLS)
def test_skip_bad_preserves_the_record_count(name):
    template, invalid_line = CRAWLS[name]
    lines = [
        template % VALID_TEXT,
        template % f"{VALID_TEXT} \udcff",
        invalid_line,
        template % LONG_TEXT,
        template % VALID_TEXT,
    ]
    lines = (["id,text"] if name == "a.csv" else []) + list(filter(None, lines))
    write_file(name, "".join(line + "\n" for line in lines).encode("utf-8", "surrogateescape"))
    write_file("out", "earlier")
    assert "--skip-bad" in get_error(LM, "-t", name, "-o", "out")
    assert read_file("out") == "earlier"
    result = run_main(LM, "-t", name, "-o", "out", "--skip-bad", "--jobs", 2)
    output_lines = read_file("out").splitlines()[name == "a.csv" :]
    assert ["other" in line for line in output_lines] == [
        False,
        *[True] * (2 + bool(invalid_line)),
        False,
    ]
    expected = f"skipped {2 + bool(invalid_line)} records that could not be read, at lines"
    assert expected in result.stderr
    assert not invalid_line or invalid_line[-3:] in read_file("out")


def test_invalid_first_line():
    write_file("a.tsv", "# export\n1\tThank you\n")
    assert "line 1: this is not a row" in get_error(LM, "-t", "a.tsv", "--text-column", 2)
    output = run_main(LM, "--skip-bad", stdin='cut"}\n{"text": "Thank you"}\n').stdout
    assert [json.loads(line)["gramtag_label"] for line in output.splitlines()] == ["other", "en"]
    assert "--skip-bad" not in get_error(EVAL, write_file("out", b"\xff"), "a.tsv")


def label_table(content, *flags):
    """Return the rows that labelling the CSV `content` writes, without the two added cells."""
    output = run_identifier("-t", write_file("a.csv", content), *flags)
    return [row[:-2] for row in csv.reader(io.StringIO(output))]


def test_row_that_repeats_the_header_is_a_record():
    rows = label_table("text\nbonjour\ntext\nmorgen\n")
    assert rows == [["text"], ["bonjour"], ["text"], ["morgen"]]
    write_file("train.csv", "code,body\nms,saya\n\ufeffcode,body\nta,naan\n")
    flags = "--label-column", "code", "--text-column", "body", "--save", "model"
    assert (
        "skipped 1 record with no label, at line 3"
        in run_main(LM, "-b", "train.csv", *flags).stderr
    )


def test_later_row_does_not_become_the_header():
    content = "id,body,kind,topic\n1,Bonjour,photo,food\n2,Guten Tag,text,class\n"
    assert "--text-column" in get_error(LM, "-t", write_file("a.csv", content))
    expected = [line.split(",") for line in content.splitlines()]
    assert label_table(content, "--text-column", "body") == expected


@pytest.mark.parametrize("row", ["1,text,Bonjour", "a,label,Bonjour", "text,class,Bonjour"])
def test_numbered_text_column_needs_no_header(row):
    output = run_identifier("-t", write_file("a.csv", row), "--text-column", 3)
    assert "gramtag_label" not in output
    assert output.split(",")[:-2] == row.split(",")


def test_numbered_column_with_a_conventional_name_is_under_a_header():
    output = run_identifier("-t", write_file("a.csv", "id,text\n1,naan\n"), "--text-column", 2)
    assert output.startswith("id,text,gramtag_label,")


def test_test_table_needs_only_a_text_column():
    message = get_error(LM, "-t", write_file("a.csv", "id,title,review\n1,Hi,Thank you\n"))
    assert "--text-column" in message
    assert "label" not in message


@pytest.mark.parametrize("title", ["My data\n", "My data,,\n\n", "sep=,\n"])
def test_title_above_the_header_is_diagnosed(title):
    message = get_error(LM, "-t", write_file("a.csv", f"{title}id,text\n1,Thank you\n"))
    assert "the header must be the first row" in message


@pytest.mark.parametrize("name", ["a", "a.json", "a.jsonl"])
@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("value", [[{"text": "naan"}] * 2, ["naan", "saya"], [["naan"]]])
def test_json_array_is_rejected(name, indent, value):
    write_file(name, json.dumps(value, indent=indent))
    for flags in [], ["--skip-bad"]:
        assert "expected JSON lines" in get_error(LM, "-b", TRAIN, "-t", name, *flags)


@pytest.mark.parametrize("text", ["[\nnaan\n", '["Yes"] he said\n', "[1] naan netru,\n", "{\n"])
def test_lines_that_start_with_a_bracket_are_lines(text):
    output = run_identifier("-t", "-", stdin=text)
    assert "".join(line.split(" ", 1)[1] for line in output.splitlines(True)) == text


def test_relabelling_preserves_the_source_of_every_other_field():
    rng = random.Random(0)
    values = ["1e400", "1.10", "-0", '"\\u00e9,\\""', '{"gramtag_label": [1,  2]}', "1" * 30]
    lines, expected = [], []
    for _ in range(100):
        members = ['"text":"naan"', *(f' "k{i}" : {rng.choice(values)}' for i in range(3))]
        members.append(f' "gramtag_note":{rng.choice(values)}')
        expected.append("{" + ",".join(members) + ', "gramtag_label": "tamil"')
        for field in rng.sample(["label", "confidence", "spans"], rng.randint(1, 3)):
            members.insert(rng.randint(0, len(members)), f'"gramtag_{field}": ["old"]')
        lines.append("{" + ",".join(members) + "}")
    output = run_identifier("-t", "-", stdin="\n".join(lines)).splitlines()
    assert [line.partition(', "gramtag_confidence"')[0] for line in output] == expected
