"""Properties of eval.py on generated files: it never overstates a score, and its memory is flat."""

import csv
import io
import json
import random
import tracemalloc
from itertools import batched
from operator import eq

import pytest
from conftest import EVAL, write_file
from in_process import get_error, run_main

import eval as scoring
from gramtag.errors import InputError

ROW_COUNT = 260  # more than the 200 lines from which a file's format is detected
COLUMNS_BY_FORMAT = {  # the default column is first
    "conllu": ["upos", "xpos", "feats", "lemma"],
    "columns.tsv": ["chunk", "pos"],
    "csv": ["label", "topic"],
    "tsv": ["label", "topic"],
    "jsonl": ["label", "topic"],
}


def generate_rows(rng, format, count=ROW_COUNT):
    columns = COLUMNS_BY_FORMAT[format]
    return [
        {"text": f"word{index}", **{column: rng.choice("ABC") for column in columns}}
        for index in range(count)
    ]


def write_rows(name, format, rows):
    """Write dicts with a "text" key as a corpus, a table or JSON lines, and return the path."""
    if format == "jsonl":
        text = "".join(json.dumps(row) + "\n" for row in rows)
    elif format in ("csv", "tsv"):
        stream = io.StringIO()
        writer = csv.DictWriter(stream, rows[0], delimiter="," if format == "csv" else "\t")
        writer.writeheader()
        writer.writerows(rows)
        text = stream.getvalue()
    else:
        template = "{text}\t{pos}\t{chunk}\n"
        if format == "conllu":
            template = "{0}\t{text}\t{lemma}\t{upos}\t{xpos}\t{feats}\t_\t_\t_\t_\n"
        text = "".join(
            "".join(template.format(i, **row) for i, row in enumerate(sentence, 1)) + "\n"
            for sentence in batched(rows, 9, strict=False)
        )
    return write_file(f"{name}.{format}", text)


def choose_row_indices(rng):
    return [0, 199, 200, ROW_COUNT - 1, *rng.sample(range(ROW_COUNT), 4)]


def is_corpus_format(format):
    return format in ("conllu", "columns.tsv")


@pytest.mark.parametrize("format", COLUMNS_BY_FORMAT)
def test_a_copied_column_is_never_scored(format):
    rng = random.Random(format)
    default_column, *other_columns = COLUMNS_BY_FORMAT[format]
    for index in choose_row_indices(rng):
        rows = generate_rows(rng, format)
        gold = write_rows("gold", format, rows)
        rows[index][rng.choice(other_columns)] = "D"
        if rng.random() < 0.5 and format != "columns.tsv":  # an empty cell is not a prediction
            rows[rng.randrange(ROW_COUNT)][default_column] = "_" if format == "conllu" else ""
        out = write_rows("out", format, rows)
        calls = [[out, gold], [gold, gold, "--against", out]]
        if is_corpus_format(format):
            calls.append([out, gold, "--aligned"])
        for arguments in calls:
            result = run_main(EVAL, *arguments, status=1)
            assert not result.stdout
            assert "specify --column or --out-column" in result.stderr


def test_a_misaligned_row_does_not_make_a_copied_column_a_prediction():
    rows = generate_rows(random.Random(0), "conllu")
    gold = write_rows("gold", "conllu", rows)
    rows[0]["text"], rows[-1]["xpos"] = "unrelated", "D"
    assert "xpos" in get_error(EVAL, write_rows("out", "conllu", rows), gold)


def test_a_json_field_that_starts_late_is_a_possible_prediction():
    rows = generate_rows(random.Random(0), "jsonl")
    gold = write_rows("gold", "jsonl", rows)
    rows[-1]["guess"] = "D"
    assert "guess" in get_error(EVAL, write_rows("out", "jsonl", rows), gold)


def test_an_unnamed_column_is_ignored_unless_the_labels_are_a_copy():
    gold = write_file("gold.csv", "text,label\none,a\ntwo,b\n")
    out = write_file("out.csv", "text,label,\none,a,\ntwo,a,\n")
    assert "1 / 2" in run_main(EVAL, out, gold).stdout
    out = write_file("out.csv", "text,label,\none,a,a\ntwo,b,a\n")
    for gold_path in gold, write_file("gold.txt", "a one\nb two\n"):
        assert "--out-column" in get_error(EVAL, out, gold_path)


def test_removed_features_are_predictions_but_a_masked_column_is_not():
    rows = generate_rows(random.Random(0), "conllu")
    gold = write_rows("gold", "conllu", rows)
    rows[-1]["feats"] = "_"
    assert "feats" in get_error(EVAL, write_rows("out", "conllu", rows), gold)
    masked = write_rows("out", "conllu", [row | {"feats": "_"} for row in rows])
    assert "(100.0%)" in run_main(EVAL, masked, gold).stdout


@pytest.mark.parametrize("format", COLUMNS_BY_FORMAT)
def test_a_single_error_at_any_position_is_counted(format):
    rng = random.Random(format)
    default_column, other_column, *_ = COLUMNS_BY_FORMAT[format]
    for index in choose_row_indices(rng):
        rows = generate_rows(rng, format)
        gold = write_rows("gold", format, rows)
        rows[index][default_column] = "D"
        rows[rng.randrange(ROW_COUNT)][other_column] = "D"
        out = write_rows("out", format, rows)
        result = scoring.compare(out, gold)
        assert (result.correct, result.total, result.mismatches) == (ROW_COUNT - 1, ROW_COUNT, [])
        if is_corpus_format(format):
            assert scoring.compare_aligned(out, gold)[0].recall == (ROW_COUNT - 1) / ROW_COUNT


@pytest.mark.parametrize("format", COLUMNS_BY_FORMAT)
@pytest.mark.parametrize("edit", ["delete", "duplicate", "swap", "truncate", "replace text"])
def test_a_misaligned_file_is_reported_and_never_scores_above_the_true_count(format, edit):
    rng = random.Random(format + edit)
    column = COLUMNS_BY_FORMAT[format][0]
    for index in choose_row_indices(rng):
        gold_rows = generate_rows(rng, format)
        # Equal-length texts are never subsequences of each other.
        gold_rows = [row | {"text": f"word{i:03}"} for i, row in enumerate(gold_rows)]
        rows = [row | {column: rng.choice([row[column], "A"])} for row in gold_rows]
        match edit:
            case "delete":
                del rows[index]
            case "duplicate":
                rows.insert(index, rows[index])
            case "swap":
                rows[index], rows[index - 1] = rows[index - 1], rows[index]
            case "truncate":
                del rows[max(1, index) :]
            case "replace text":
                rows[index]["text"] = "unrelated"
        paths = write_rows("out", format, rows), write_rows("gold", format, gold_rows)
        result = scoring.compare(*paths)
        expected_correct = sum(map(eq, rows, gold_rows, strict=False))
        assert (result.correct, result.total) == (expected_correct, ROW_COUNT)
        assert result.mismatches
        if is_corpus_format(format):
            with pytest.raises(InputError, match="texts must be the same"):
                scoring.compare_aligned(*paths)


def measure_peak_bytes(format, row_count, options):
    rng = random.Random(0)
    gold = write_rows("gold", format, generate_rows(rng, format, row_count))
    out = write_rows("out", format, generate_rows(rng, format, row_count))
    tracemalloc.start()
    try:
        run_main(EVAL, out, gold, *options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("format", "options"),
    [("conllu", ["--aligned"]), ("conllu", ["--html", "page.html"]), ("jsonl", ["--report"])],
)
def test_memory_is_flat_at_ten_times_the_size(monkeypatch, format, options):
    monkeypatch.setattr("gramtag.formats.reading.READ_BLOCK_BYTES", 4096)
    measure_peak_bytes(format, 10, options)  # so that imports are not measured
    small_peak = measure_peak_bytes(format, 500, options)
    assert measure_peak_bytes(format, 5000, options) < 1.5 * small_peak
