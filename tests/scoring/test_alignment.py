"""Aligning predictions with gold by position, and the messages about files that diverge."""

import json

import pytest
from conftest import CONLLU, EVAL, TAGGED_FORMATS, TEST, render_corpus, write_file
from in_process import get_error, run_main

import eval as scoring
from gramtag.errors import InputError

LINES = "a one\na two\na three\nb four\n"
SENTENCES = [[("The", "DT"), ("dog", "NN")], [("It", "PRP"), ("runs", "VB")]]


def compare_texts(out, gold, **options):
    """Return (correct, total, number of mismatch messages) for two files' contents."""
    result = scoring.compare(write_file("out", out), write_file("gold", gold), **options)
    return result.correct, result.total, len(result.mismatches)


@pytest.mark.parametrize(
    ("out", "gold", "expected"),
    [
        (LINES, LINES, (4, 4, 0)),
        (LINES.replace("\n", " \r\n") + "other \n\n", "\ufeff" + LINES + "\n\n", (4, 4, 0)),
        (LINES, LINES + "other \n", (4, 4, 0)),
        ("a\na\nb\nb\n", LINES, (3, 4, 0)),
        ("a\na\na\nb\nother\n", LINES + "other\n", (4, 4, 0)),
        ("a x\nother \n", "a\nother\n", (2, 2, 0)),
        ("a\tSaya suka\nb\tdia itu\n", "__label__a saya suka\n__label__a dia itu\n", (1, 2, 0)),
        ("e\u0301 x\n", "é x\n", (1, 1, 0)),
        ("a and one\nother \nb two\n", "a and one\n\nb two\n", (2, 2, 0)),
        ("a one\n\na three\nb four\n", LINES, (3, 4, 0)),
        ("a\nx\nx\n", "a note\nb\nc\n", (1, 3, 0)),
        ("a\na\na\nb\nother\n", LINES + "\n", (4, 4, 0)),
        ("sr/Latn a b c\n", "sr/Latn a b c\n", (1, 1, 0)),
        ("he/pps runs/nn fast/nn\n", "he/pps runs/vbz fast/rb\n", (1, 3, 0)),
        ("a one\n", LINES, (1, 4, 1)),
        ("\n", LINES, (0, 4, 1)),
        (LINES + "a five\n", LINES, (4, 4, 1)),
        ("a\na\na\nb\nb\n", LINES, (4, 4, 1)),
        ("a ONE\na t wo\na thr\nb fr\n", LINES, (4, 4, 0)),
        ("a uno\na dos\na three\nb cuatro\n", LINES, (1, 4, 1)),
        ("a: one\na: two\na: three\nb: four\n", LINES, (0, 4, 1)),
        ("the cat sat fr\nthe dog en\n", "the cat sat en\nthe dog en\n", (1, 2, 1)),
        ("text,label\na cat,fr\na dog,en\n", "text,label\na cat,en\na dog,fr\n", (0, 2, 0)),
        ('{"label": "a", "text": "one"}\n', "label,text\na,one\n", (1, 1, 0)),
        ("label\ttext\tgramtag_label\na\tx\tb\nb\ty\tb\n", "a x\nb y\n", (1, 2, 0)),
        ('{"body": "x", "lang": "a"}\n', '{"body": "y", "lang": "a"}\n', (0, 1, 1)),
        ('{"id": 2, "lang": "a"}\n', '{"id": 1, "text": "y", "lang": "a"}\n', (0, 1, 1)),
        ("label,text,prediction\na,x,b\nb,y,a\n", "label,text\na,x\nb,y\n", (0, 2, 0)),
        ("a two\na three\nb four\na one\n", LINES, (0, 4, 1)),
    ],
)
def test_label_files(out, gold, expected):
    assert compare_texts(out, gold) == expected


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_tagged_files_without_extensions(format):
    def score_sentences(sentences):
        return compare_texts(render_corpus(sentences, format), render_corpus(SENTENCES, format))

    all_wrong = [[(word, "X") for word, _ in sentence] for sentence in SENTENCES]
    assert score_sentences(SENTENCES) == (4, 4, 0)
    assert score_sentences(all_wrong) == (0, 4, 1)
    assert score_sentences([SENTENCES[0] + SENTENCES[1]]) == (4, 4, 0)
    assert score_sentences(SENTENCES[:1]) == (2, 4, 1)
    assert score_sentences(SENTENCES * 2) == (4, 4, 1)
    assert score_sentences([[("A", "DT"), ("dog", "NN")], SENTENCES[1]]) == (3, 4, 1)


@pytest.mark.parametrize(
    "gold",
    [
        "The\tDT\ndog\tNN\n",
        "The DT\ndog NN\n",
        "The DT\n\ndog NN\n",
        "The the DT\ndog dog NN\n",
        "The\tDT\tB\n\ndog\tNN\tI\n",
        "The DT B\ndog NN I\n",
        "The_DT dog_NN\nA_DT cat_NN runs_VB\n",
        "1 NN a b\n2 NN c\n3 NN d\n",
        '{"label": "NN"}\n',
        "a cat\tNN\na dog\tNN\n",
    ],
)
@pytest.mark.parametrize("format", [None, "labels"])
def test_errors_in_a_later_column_never_score_100_percent(gold, format):
    try:
        correct, total, _ = compare_texts(gold.replace("NN", "VB"), gold, format=format)
    except InputError as error:
        correct, total = 0, str(error).count("column")
    assert correct < total


def test_labels_in_the_last_column_need_the_column_options():
    out = write_file("out.txt", "the cat\tfr\nle chat\tfr\n")
    gold = write_file("gold.txt", "the cat\ten\nle chat\tfr\n")
    assert "--label-column" in get_error(EVAL, out, gold)
    assert "1 / 2" in run_main(EVAL, out, gold, "--text-column", 1, "--label-column", 2).stdout


def test_unlabelled_lines_are_not_scored_by_their_first_words():
    assert "no labels" in get_error(EVAL, TEST, TEST)
    with pytest.raises(InputError, match="without their last words"):
        compare_texts("the cat\na black dog\n", "the cat en\na black dog en\n", format="labels")
    assert compare_texts("the\ndog\nbarks\n", "the DT\ndog NN\nbarks VBZ\n") == (0, 3, 1)


@pytest.mark.parametrize(
    "gold", ["en hello\nms saya\n", "en NASA\nms DBP\nen BBC\n", "en OK\n", "zh 好NBA\nja 私\n"]
)
def test_bare_labels_are_scored_against_single_word_texts(gold):
    out = "".join(line.split()[0] + "\n" for line in gold.splitlines())
    assert "(100.0%)" in run_main(EVAL, write_file("out", out), write_file("gold", gold)).stdout


def test_conllu_scores_only_words_and_only_the_selected_column():
    out, gold = CONLLU.format(*"AB_X"), CONLLU.format(*"ABCD")
    assert compare_texts(out, gold) == (2, 4, 0)
    assert compare_texts(out, gold, column="xpos") == (4, 4, 0)
    assert compare_texts(gold, out) == (2, 3, 0)  # gold's untagged word is not scored
    with pytest.raises(InputError, match="nothing to score"):
        compare_texts(out, "\n")


def test_default_output_is_one_line_with_diagnostics_on_stderr():
    write_file("gold", LINES)
    result = run_main(EVAL, write_file("out", "A one\na two\na three\n"), "gold", status=1)
    assert result.stdout == "accuracy: 2 / 4 (50.0%)\n"
    assert "only in case" in result.stderr
    assert "out has 3 lines, and gold has 4" in result.stderr
    assert run_main(EVAL, "-", "gold", stdin=LINES).stdout == "accuracy: 4 / 4 (100.0%)\n"


@pytest.mark.parametrize("label", ["a.", "ａ"])
def test_a_variant_spelling_of_a_label_is_wrong_with_a_note(label):
    out = write_file("out", LINES.replace("a", label, 1))
    result = run_main(EVAL, out, write_file("gold", LINES))
    assert "3 / 4" in result.stdout
    assert "only in case" in result.stderr


def test_predictions_and_gold_may_differ_in_encoding():
    write_file("out", "###/###\nkůň/N\n")
    write_file("gold", "###/###\nkůň/N\n", "iso-8859-2")
    arguments = "out", "gold", "--encoding", "iso-8859-2"
    assert "--out-encoding" in get_error(EVAL, *arguments)
    assert "1 / 1" in run_main(EVAL, *arguments, "--out-encoding", "utf-8").stdout


def test_the_label_limit_names_the_file():
    write_file("tags", "".join(f"w{i}\tT{i}\nx{i}\tT{i}\n\n" for i in range(10_001)))
    message = get_error(EVAL, "tags", "tags")
    assert "tags: over the limit of 10,000 different labels" in message


@pytest.mark.parametrize(
    ("extension", "out", "gold"),
    [
        (
            "csv",
            "id,text,label\n1,one,a\n2,two,b\n3,three,b\n",
            "id,text,label\n1,one,a\n2,two\n3,three\n",
        ),
        (
            "csv",
            "id,text,label\n1,one,a\n2,two,b\n3,three,b\n",
            "id,text,label\n1,one,\n2,two,b\n3,three,\n,,\n",
        ),
        (
            "jsonl",
            '{"label": "a"}\n' * 3,
            '{"label": "a"}\n{"label": null}\n\n{"id": 3}\n',
        ),
        (
            "conllu",
            CONLLU.format(*"ABCD").split("\n\n")[0],
            CONLLU.format(*"A___").split("\n\n")[0],
        ),
    ],
)
def test_unlabelled_gold_items_are_counted(extension, out, gold):
    paths = write_file(f"out.{extension}", out), write_file(f"gold.{extension}", gold)
    result = run_main(EVAL, *paths)
    assert result.stdout == "accuracy: 1 / 1 (100.0%)\n"
    assert result.stderr == "note: gold has no label for 2 of its 3 items, which are not scored\n"
    assert json.loads(run_main(EVAL, *paths, "--json").stdout)["unlabelled"] == 2
    for options in ["--report"], ["--html", "-"]:
        assert "unlabelled in gold, and not scored: 2" in run_main(EVAL, *paths, *options).stdout


def test_blank_lines_are_not_counted_as_unlabelled_items():
    gold = write_file("gold", "a and one\n\nb two\n\n")
    assert run_main(EVAL, gold, gold).stderr == ""
