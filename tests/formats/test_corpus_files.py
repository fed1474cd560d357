"""Reading and writing the tagger's files: CoNLL-U, columns and word/TAG."""

import gzip
import json
import random

import pytest
from conftest import (
    CONLLU,
    ESTIMATE,
    EVAL,
    RAW,
    TAG,
    TAGGED,
    TAGGED_FORMATS,
    corrupt_bytes,
    read_file,
    render_corpus,
    write_file,
)
from in_process import get_error, run_main

from algorithms_2 import Tagger
from gramtag import sniffing
from gramtag.cli.tagger_output import OutputOptions, tag_file
from gramtag.cli.tagger_source import TextSource
from gramtag.errors import InputError
from gramtag.formats import reading
from gramtag.formats.corpus_writer import format_sentence
from gramtag.formats.inputs import InputOptions

UNUSUAL_WORDS = ["1/2", "/", "<START>", "#", "_", "a", "Ž", "n't", "###x", "த", '"']
UNUSUAL_TAGS = ["CD", "SYM", "VBN|JJ", "#", ".", "PRP$"]
CHUNKS = "-DOCSTART- -X- O\n\nThe DT B-NP\ndog NN I-NP\nbarks VBZ B-VP\n\nDogs NNS B-NP\n\n"


def generate_sentences(rng):
    return [
        [(rng.choice(UNUSUAL_WORDS), rng.choice(UNUSUAL_TAGS)) for _ in range(rng.randint(2, 5))]
        for _ in range(rng.randint(1, 4))
    ]


def rewrite_corpus(path, **options):
    sentences, schema = sniffing.open_tagged(path, InputOptions(**options))
    return "".join(format_sentence(sentence, sentence.tags, schema) for sentence in sentences)


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_random_corpora_round_trip(format, monkeypatch):
    rng = random.Random(format)
    for _ in range(40):
        monkeypatch.setattr(reading, "READ_BLOCK_BYTES", rng.choice([7, 1 << 16]))
        sentences = generate_sentences(rng)
        path = write_file("a", text := render_corpus(sentences, format))
        assert sniffing.read_tagged(path, None, 2) == sentences
        assert rewrite_corpus(path, format=format) == text


def test_random_column_files_round_trip():
    rng = random.Random(0)
    for _ in range(100):
        sentences, separator, width = generate_sentences(rng), rng.choice(" \t"), rng.randint(2, 5)
        column, lines = rng.randint(2, width), []
        for sentence in sentences:
            for word, tag in sentence:
                cells = [word, *rng.choices(UNUSUAL_TAGS, k=width - 2)]
                lines.append(separator.join([*cells[: column - 1], tag, *cells[column - 1 :]]))
            lines.append("")
        path = write_file("a", text := "\n".join(lines) + "\n")
        assert sniffing.read_tagged(path, column=column) == sentences
        assert rewrite_corpus(path, column=str(column)) == text


@pytest.mark.parametrize("count", range(1, 6))
def test_every_batch_of_a_file_is_tagged_in_order(count, tagger, monkeypatch):
    monkeypatch.setattr(reading, "READ_BLOCK_BYTES", 8)  # so that each sentence is a batch
    sentences = [["The", f"dog{i}", "runs"] for i in range(count)]
    write_file("a.tsv", "".join("\n".join(words) + "\n\n" for words in sentences))
    tag_file(tagger, TextSource("a.tsv", InputOptions()), "out", OutputOptions())
    assert read_file("out") == render_corpus(map(tagger.tag, sentences), "tsv")


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_corrupt_corpora_are_read_or_rejected(format, english):
    rng, outcomes = random.Random(format), set()
    for _ in range(150):
        path = write_file(
            f"a.{format}", corrupt_bytes(rng, render_corpus(english[:2], format).encode())
        )
        try:
            outcomes.add(all(word and tag for word, tag in sniffing.read_tagged(path)[0]))
        except InputError as error:
            outcomes.add(str(error)[:2])
    assert outcomes == {True, "a."}


def test_only_the_tag_column_of_conllu_changes():
    tagged = CONLLU.format("AUX", "PART", "NUM", "SYM")
    write_file("train", tagged)
    assert (
        run_main(TAG, "-b", "train", "-t", write_file("test", CONLLU.format(*"X_X_"))).stdout
        == tagged
    )
    untagged = write_file("upos-empty", CONLLU.format(*"____"))
    assert sniffing.read_tagged(untagged)[1] == [("_", "SYM")]
    assert run_main(TAG, "-b", untagged, "-t", "train").stdout == tagged
    assert "line 3" in get_error(TAG, "-b", untagged, "--column", "upos", "-t", "train")
    assert len(run_main(TAG, "-b", "train", "-t", "test", "--jsonl").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "the/DT dog/NN\na/DT cat runs/VB\n", "line 2: 'cat' has no tag"),
        ("a.ptg", "###/###\nthe/DT\ndog\n", "line 3: 'dog' has no tag"),
        ("a.ptg", "the/DT dog/NN\n", "line 1: expected one word/TAG"),
        ("a.tsv", "the\tDT\n\ndog\n", "line 3: 'dog' has no tag"),
        ("a.tsv", "the\tD T\n", "one tag"),
        ("a.tsv", "the DT\ndog NN\nNew York NNP\n", "line 3: expected a word and one tag"),
        ("a.tsv", "a\tX\tY\nb\tX\n", "line 2: 'b' has no tag"),
        ("a", "DET\tthe\nNOUN\tdog\nNOUN\tcat\n", "swapped"),
        ("a.csv", "the,DT\n", "cannot be csv"),
        ("a", CONLLU.format(*"ABCD").replace("\t", " "), "line 2: .* split by tabs"),
        ("a.tsv", "\nni\t_\nko\t_\n", "line 2: the words have no tags"),
        ("a.conllu", CONLLU.format("A B", *"BCD"), "line 3: .* contains a space"),
        ("a.conllu", "# nothing\n", "no words"),
    ],
)
def test_invalid_corpora_are_rejected(name, content, message):
    with pytest.raises(InputError, match=message):
        sniffing.read_tagged(write_file(name, content))


def test_saved_model_fills_its_training_column():
    tagged = write_file("a", CONLLU.format(*"ABCD"))
    run_main(TAG, "-b", tagged, "--column", "xpos", "--save", "model")
    assert run_main(TAG, "-m", "model", "-t", tagged).stdout == read_file(tagged)


def test_text_is_not_parsed_as_a_tag():
    def extract_words(text, *flags):
        output = run_main(TAG, "-b", "train", "-t", "-", "--jsonl", *flags, stdin=text).stdout
        return "".join(word for line in output.splitlines() for word in json.loads(line)["words"])

    write_file("train", "a\tX\n")
    assert extract_words("TCP/IP input/output errors") == "TCP/IPinput/outputerrors"
    assert extract_words("yes/no") == "yes/no"
    assert extract_words("###/###\n1/2\ncup\n") == "1/2cup"
    assert extract_words("10 000\ndogs\n", "--format", "tsv") == "10 000dogs"
    assert extract_words("Dogs bark.\nCats sleep.\n", "--format", "text") == "Dogsbark.Catssleep."
    assert extract_words("") == ""
    assert "line 1" in get_error(
        TAG, "-b", "train", "-t", write_file("ids", "s1\tThe dog barks.\n")
    )


def test_output_has_the_input_format():
    for name, text, expected in (
        ("a.tsv", "The\ndog\n\n\nIt\n", "The\tDET\ndog\tNOUN\n\n\nIt\tPRON\n"),
        ("a", "###/###\nThe/ADJ\ndog\n", "###/###\nThe/DET\ndog/NOUN\n"),
        ("a", "The/ADJ dog/X\n\nIt/ADJ is/_\n", "The/DET dog/NOUN\n\nIt/PRON is/AUX\n"),
        ("a", "I want 1/2 apples.\n", "I/PRON want/VERB 1/2/NUM apples/NOUN ./PUNCT\n"),
    ):
        output = run_main(TAG, "-b", TAGGED, "-t", write_file(name, text)).stdout
        assert output == expected
    write_file("slash.tsv", "a\tX/Y\n")
    assert "slash" in get_error(TAG, "-b", "slash.tsv", "-t", RAW)


def test_header_and_cell_quotes_are_not_words():
    write_file("a.tsv", 'word\ttag\n""""\tPUNCT\n"a,b"\tX\n\t\nword\tNOUN\n')
    assert sniffing.read_tagged("a.tsv") == [[('"', "PUNCT"), ("a,b", "X")], [("word", "NOUN")]]
    assert run_main(TAG, "-b", "a.tsv", "-t", "a.tsv").stdout == read_file("a.tsv")


def test_one_column_is_tagged_and_the_others_are_copied():
    write_file("chunks", CHUNKS)
    assert run_main(TAG, "-b", "chunks", "-t", "chunks", "--save", "model").stdout == CHUNKS
    without_chunks = "".join(line.rpartition(" ")[0] + "\n" for line in CHUNKS.splitlines()[2:])
    assert (
        run_main(TAG, "-m", "model", "-t", write_file("test.tsv", without_chunks)).stdout
        == CHUNKS[18:]
    )
    blank = write_file("blank", CHUNKS.replace(" NN ", " _ "))
    assert run_main(TAG, "-b", "chunks", "-t", blank, "--column", 2).stdout == CHUNKS
    assert "--column 3 to replace" in get_error(TAG, "-b", TAGGED, "-t", "chunks")
    assert "The DT DET\n" in run_main(TAG, "-b", TAGGED, "-t", "chunks", "--column", 3).stdout


def test_features_are_learned_filled_and_scored():
    gold = write_file("gold.conllu", CONLLU.format(*"ABCD"))
    test = write_file("test.conllu", read_file(gold).replace("Mood=Imp", "_"))
    assert run_main(TAG, "-b", gold, "-t", test, "--column", "feats").stdout == read_file(gold)
    assert "3 / 4" in run_main(EVAL, test, gold, "--column", "feats").stdout


def test_an_untagged_conllu_word_is_not_learned():
    assert sniffing.read_tagged(write_file("a", CONLLU.format(*"A_C_"))) == [
        [("Do", "A"), ("10 000", "C")]
    ]


def test_files_and_directories_are_concatenated(english):
    write_file("corpus/a.conllu", render_corpus(english[:10], "conllu"))
    write_file("corpus/b.tsv.gz", gzip.compress(render_corpus(english[10:20], "tsv").encode()))
    write_file("corpus/README.md", "Some notes.")
    write_file("c.ptg", render_corpus(english[20:], "ptg"))
    run_main(ESTIMATE, "-b", "corpus", "-b", "c.ptg", "--save", "model")
    assert Tagger.load("model").out_p.counts == Tagger.train(english).out_p.counts


def test_format_flag_applies_to_the_test_file():
    for format in "tsv", "prose":
        output = run_main(TAG, "-b", TAGGED, "-t", "-", "--format", format, stdin="dog").stdout
        assert output.replace("\t", "/") == "dog/NOUN\n"


@pytest.mark.parametrize("flags", [["-o", "out.csv"], ["-o", "out.conllu", "--jsonl"]])
def test_incompatible_output_is_rejected_before_training(flags):
    assert "cannot be written" in get_error(
        TAG, "-b", write_file("bad", "no tags"), "-t", RAW, *flags
    )


def test_column_is_replaced_only_if_it_contains_tags():
    def tag_text(text, name="test"):
        return run_main(TAG, "-b", TAGGED, "-t", write_file(name, text)).stdout

    assert "FBI/" in tag_text("Call the FBI\nVisit the USA\n")
    assert tag_text("dog\tchien\t\n", "a.tsv") == "dog\tchien\tNOUN\n"
    assert tag_text("word\tgloss\tpos\ndog\tchien\t\n") == "word\tgloss\tpos\ndog\tchien\tNOUN\n"
    for text in "Anna:\tHello.\nBob:\tGoodbye.\n", "Call FBI\nVisit USA\n" * 5:
        assert "--format" in get_error(TAG, "-b", TAGGED, "-t", write_file("test", text))


@pytest.mark.parametrize("header", ["word\tpos\tgloss", "Form\tPart of speech\tNotes"])
def test_header_selects_the_tag_column(header):
    assert sniffing.read_tagged(write_file("a.tsv", f"{header}\nni\tPRON\tI\n")) == [
        [("ni", "PRON")]
    ]


@pytest.mark.parametrize("text", ["tag\tword\nV\tka\n", "1\tni\tA\n2\tka\tB\n3\ttu\tA\n"])
def test_the_word_must_come_first(text):
    assert "first column" in get_error(ESTIMATE, "-b", write_file("a.tsv", text))


def test_json_output_can_be_scored():
    output = run_main(TAG, "-b", TAGGED, "-t", TAGGED, "--jsonl").stdout
    slashed = run_main(TAG, "-b", TAGGED, "-t", TAGGED).stdout
    assert (
        run_main(EVAL, "-", TAGGED, stdin=output).stdout
        == run_main(EVAL, "-", TAGGED, stdin=slashed).stdout
    )
    assert "'tags'" in get_error(EVAL, write_file("out.jsonl", '{"words": ["a"]}'), TAGGED)


@pytest.mark.parametrize("make_last_cell", [str.lower, lambda word: str(len(word))])
def test_lemmas_and_numbers_are_not_learned_as_tags(make_last_cell, english):
    text = "".join(
        "".join(f"{word}\t{tag}\t{make_last_cell(word)}\n" for word, tag in pairs) + "\n"
        for pairs in english[:3]
    )
    assert "--column" in get_error(TAG, "-b", write_file("a.tsv", text), "--save", "model")
    assert sniffing.read_tagged("a.tsv", column=2) == english[:3]


def test_conllu_plus_is_rejected():
    text = "# global.columns = ID FORM UPOS\n1\tThe\tDET\n2\tdog\tNOUN\n"
    assert "CoNLL-U Plus" in get_error(TAG, "-b", TAGGED, stdin=text)


def test_untagged_file_in_a_corpus_directory():
    write_file("brown/ca01", read_file(TAGGED) + "an untagged line\n")
    write_file("brown/CONTENTS", "BROWN CORPUS\n\nA Standard Corpus of English\n")
    assert "CONTENTS" in get_error(TAG, "-b", "brown", "--save", "model")
    write_file("brown/ca01", read_file(TAGGED) * 5 + "an untagged line\n")
    result = run_main(TAG, "-b", "brown", "--save", "model", "--skip-bad")
    assert "CONTENTS: skipped" in result.stderr
    assert "skipped 1 sentence that could not be read, at line 251" in result.stderr
    assert (
        Tagger.load("model").out_p.tags.keys()
        == Tagger.train(sniffing.read_tagged(TAGGED)).out_p.tags.keys()
    )


def tag_content(name, content, *flags):
    return run_main(TAG, "-b", TAGGED, "-t", write_file(name, content), *flags).stdout


@pytest.mark.parametrize("row_count", [0, 300])
@pytest.mark.parametrize("filler", ["The\t_\n", "The\tDET\n", "The\n"])
@pytest.mark.parametrize("flags", [[], ["--format", "tsv"]])
def test_another_annotation_is_not_overwritten_at_any_line(filler, row_count, flags):
    content = filler * (row_count + 1) + "dog\tB-ANIMAL\n" + filler
    message = get_error(TAG, "-b", TAGGED, "-t", write_file("a.tsv", content), *flags)
    assert f"line {row_count + 2}: 'B-ANIMAL' is not one of the model's tags" in message
    assert "dog\tNOUN\n" in tag_content("a.tsv", content, "--column", 2)


def test_header_does_not_allow_overwriting_another_annotation():
    write_file("a.tsv", "word\tner\nAna\tB-PER\n")
    assert "'B-PER'" in get_error(TAG, "-b", TAGGED, "-t", "a.tsv")
    assert tag_content("a.tsv", "word\tner\ndog\tO\n", "--column", 3).endswith("dog\tO\tNOUN\n")


def test_unseen_tag_is_replaced_only_in_a_column_of_the_models_tags():
    assert tag_content("a.tsv", "The\tDET\ndog\tINTJ\nbarks\tVERB\n").split()[3] == "NOUN"
    for content in "The\t_\ndog\tINTJ\nbarks\t_\n", "The\tDET\nthe FBI\nbarks\tVERB\n":
        assert "line 2" in get_error(TAG, "-b", TAGGED, "-t", write_file("a.tsv", content))


def test_word_with_a_space_in_a_single_column():
    output = tag_content("a", "New York\nParis\n", "--format", "tsv")
    assert [line.split("\t")[0] for line in output.splitlines()] == ["New York", "Paris"]
    write_file("a", "New York\nLos Angeles\n")
    assert "'York'" in get_error(TAG, "-b", TAGGED, "-t", "a", "--format", "tsv")


@pytest.mark.parametrize(("format", "separator"), [("ptg", "\n"), ("text", " ")])
@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        ("km/h", "km/h"),
        ("at 90 km/h", "at 90 km/h"),
        ("see http://a.b/ and A/DET", "see http://a.b/ and A/DET"),
        ("at/ADP 90/_ km/h today", "at 90 km/h today"),
        ("dog/NOUN hey/INTJ", "dog hey"),
        ("The/DT dog/NN barks/VBZ", "The dog barks"),
    ],
)
def test_suffix_after_a_slash_is_removed_only_if_it_is_a_tag(format, separator, tokens, words):
    output = tag_content("a", separator.join(tokens.split()), "--format", format)
    assert [token.rpartition("/")[0] for token in output.split()] == words.split()


TAGS_BY_COLUMN = {"upos": ("DET", "NOUN"), "xpos": ("DT", "NN"), "feats": ("_", "Number=Sing")}
FILLED_CONLLU = "1\tThe\tthe\tX\tFW\tA=B\t2\tdet\t_\t_\n2\tdog\tdog\tX\tFW\tA=B\t0\troot\t_\t_\n\n"


def read_tag_columns(path):
    rows = [line.split("\t") for line in read_file(path).splitlines() if line[:1].isdigit()]
    return {name: (rows[0][i], rows[1][i]) for i, name in enumerate(TAGS_BY_COLUMN, 3)}


@pytest.mark.parametrize("column", TAGS_BY_COLUMN)
def test_tags_go_only_to_the_conllu_column_of_their_type(column):
    write_file(
        "train.tsv",
        "The\t{0}\ndog\t{1}\n\nA\t{0}\ncat\t{1}\n\n".format(*TAGS_BY_COLUMN[column]) * 2,
    )
    filled = read_tag_columns(write_file("test.conllu", FILLED_CONLLU))
    empty = dict.fromkeys(TAGS_BY_COLUMN, ("_", "_"))
    run_main(TAG, "-b", "train.tsv", "--save", "model")
    for flags, other_columns in (
        (["-m", "model", "-t", "test.conllu"], filled),
        (["-m", "model", "-t", write_file("prose", "The dog"), "--column", column], empty),
        (["-b", "train.tsv", "--folds", 2], empty),
    ):
        run_main(TAG, *flags, "-o", "out.conllu")
        assert read_tag_columns("out.conllu") == other_columns | {column: TAGS_BY_COLUMN[column]}
    for other_column in TAGS_BY_COLUMN.keys() - {column}:
        for source in ["-m", "model"], ["-b", "train.tsv"]:
            flags = *source, "-t", "prose", "--column", other_column, "-o", "z.conllu"
            assert f"belong in the {column.upper()} column" in get_error(TAG, *flags)


def test_pretrained_tagger_writes_features_and_not_tags_to_feats():
    run_main(TAG, "--column", "feats", "-o", "z.conllu", stdin="The dog")
    assert "2\tdog\t_\t_\t_\tNumber=Sing\t" in read_file("z.conllu")


def test_learned_column_number_does_not_allow_overwriting_another_annotation():
    run_main(TAG, "-b", write_file("chunks", CHUNKS), "--save", "model")
    flags = "-m", "model", "-t", write_file("a.tsv", "dog\tNN\tchien\n")
    assert "'chien'" in get_error(TAG, *flags)
    assert "chien" not in run_main(TAG, *flags, "--column", 3).stdout
