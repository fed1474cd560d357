"""The pretrained taggers on the command line: languages, columns and records."""

import csv
import io
import json
import os
import random

import pytest
from conftest import ESTIMATE, EVAL, SAMPLES, TAG, TAGGED, read_file, write_file
from in_process import get_error, run_main

from gramtag import InputError, Tagger
from gramtag.tagger.pretrained import LANGUAGES, get_pretrained_path

TREEBANK = SAMPLES / "english-train.conllu"
MODEL = "-m", SAMPLES / "format-6" / "tagger.model"
GERMAN = "Die Hunde bellten gestern den ganzen Abend lang"
SENTENCES = {  # a sentence, whose second word has this lemma
    "de": ("Die Kinder spielen heute im Garten.", "Kind"),
    "es": ("Los niños juegan hoy en el jardín.", "niño"),
    "fr": ("Les enfants jouent aujourd'hui dans le jardin.", "enfant"),
    "id": ("Mereka membeli buku itu karena harganya tidak terlalu mahal.", "beli"),
    "nl": ("De kinderen spelen vandaag in de tuin.", "kind"),
    "pt": ("As crianças não brincam hoje no jardim.", "criança"),
    "ru": ("Эти книги сегодня лежат на столе.", "книга"),
}


@pytest.fixture(scope="module")
def pretrained():
    return Tagger.load()


def parse_rows(text):
    return [line.split("\t") for line in text.splitlines() if line[:1].isdigit()]


def test_eight_models_fit_their_size_limit():
    assert len(LANGUAGES) == 8
    assert sum(os.path.getsize(get_pretrained_path(name)) for name in LANGUAGES) <= 16_000_000


@pytest.mark.parametrize("language", SENTENCES)
def test_language_is_detected_reported_and_lemmatized(language):
    text, lemma = SENTENCES[language]
    out, note = run_main(TAG, "--column", "all", stdin=text)
    assert parse_rows(out)[1][2] == lemma
    assert f" {language};" in note


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", GERMAN.replace(" ", "\tNOUN\n") + "\tNOUN\n"),
        ("a.conllu", "".join(f"1\t{word}" + "\t_" * 8 + "\n" for word in GERMAN.split())),
        ("a.csv", f"title,text\nthe story of all the dogs that we have ever known,{GERMAN}\n"),
        ("a", json.dumps({"title": "the story of all the dogs that we know", "text": GERMAN})),
    ],
)
def test_detection_reads_only_the_words(name, text, monkeypatch, pretrained):
    paths = []
    monkeypatch.setattr(Tagger, "load", lambda path: paths.append(path) or pretrained)
    run_main(TAG, "-t", write_file(name, text))
    assert paths == [get_pretrained_path("de")]


@pytest.mark.parametrize("text", ["We book a table.", "lol @bob", "OK", "123", "Ana Li", ""])
def test_english_is_the_silent_default(text, monkeypatch, pretrained):
    paths = []
    monkeypatch.setattr(Tagger, "load", lambda path: paths.append(path) or pretrained)
    assert run_main(TAG, stdin=text).stderr == ""
    assert paths == [get_pretrained_path("en")]


def test_language_without_a_tagger_is_rejected_unless_forced():
    text = "Dzisiaj jest bardzo ładna pogoda, więc pójdziemy razem na długi spacer."
    error = get_error(TAG, stdin=text)
    assert "is pl," in error and "-b" in error and "-m" in error
    assert run_main(TAG, "-m", "pt", stdin=text).stdout.startswith("Dzisiaj/")


def test_file_takes_precedence_over_a_language(tagger):
    tagger.save("de")
    assert Tagger.load("de").out_p.counts == tagger.out_p.counts
    assert "using the file ./de" in run_main(TAG, "-m", "de", stdin="dogs").stderr
    assert run_main(TAG, "-m", "./de", stdin="dogs").stderr == ""


def test_text_file_named_for_a_language_is_an_error_with_a_remedy():
    write_file("de", GERMAN)
    with pytest.raises(InputError, match="rename this file to use the pretrained tagger de"):
        Tagger.load("de")


def test_directory_does_not_shadow_a_language():
    os.mkdir("pt")
    result = run_main(TAG, "-m", "pt", stdin="crianças")
    assert (result.stdout, result.stderr) == ("crianças/NOUN\n", "")


@pytest.mark.parametrize("apostrophe", "`\xb4\u02bc\u2032\u2019")
def test_apostrophe_variants_give_the_same_words_and_tags(apostrophe, pretrained):
    text = "We don't know why it's shut. O'Neil's dog can't've left."
    (expected, actual) = (
        [token for sentence in pretrained.annotate(variant) for token in sentence]
        for variant in (text, text.replace("'", apostrophe))
    )
    assert [
        token._replace(form=token.form.replace("'", apostrophe)) for token in expected
    ] == actual


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Take 20mg at 9am on the 84th day.",
            "20/NUM mg/NOUN at/ADP 9/NUM am/NOUN on/ADP the/DET 84th/",
        ),
        ("Bring 1. a pen, 2. a map and 3. a coat.", "3/NUM ./PUNCT"),
        ("Archive the file", "Archive/VERB"),
        ("lol @bob", "@bob/PROPN"),
    ],
)
def test_english_words(text, expected, pretrained):
    assert expected in " ".join(map("/".join, pretrained.tag(text)))


def test_quoted_question_ends_a_sentence_only_before_a_starter(pretrained):
    assert len(pretrained.annotate('"Who is there?" Nora whispered.')) == 1
    assert len(pretrained.annotate('"Who is there?" The door opened.')) == 2


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("ru", "``Тёмно-рыжий&#39;&#39;,", "`` Тёмно-рыжий &#39;&#39; ,"),
        ("fr", "Vient-il avec des amis des voisins", "Vient -il avec des amis de les voisins"),
        ("id", "pianonya", "piano nya"),
        ("es", "dárselo y explicándole", "dar se lo y explicando le"),
        ("pt", "Disseram-lhe: vendê-lo, guarda-chuva", "Disseram lhe : vender lo , guarda-chuva"),
        ("nl", "Minivan en sedanvan", "Minivan en sedanvan"),  # no clitic follows from `een van`
        ("nl", "zo'n huis", "zo'n huis"),
    ],
)
def test_words_are_split_as_the_treebank_splits_them(language, text, words):
    assert Tagger.load(language).split(text) == words.split()


@pytest.mark.parametrize("column", ["lemma", "upos", "xpos", "feats"])
def test_one_column_is_filled_as_all_columns_fill_it(column):
    index = 2 + ["lemma", "upos", "xpos", "feats"].index(column)
    every, single = (
        parse_rows(
            run_main(TAG, *MODEL, "--column", name, "--format", "conllu", stdin=source).stdout
        )
        for source in ["1\tThe\ta\tb\tc\td\t2\te\tf\tg\n2\tzorbs\ta\tb\tc\td\t0\te\tf\tg\n"]
        for name in ("all", column)
    )
    for full_row, row in zip(every, single, strict=True):
        expected = [*full_row[:2], *"abcd", *full_row[6:]]
        expected[index] = full_row[index]
        assert row == expected
        assert full_row[7:] == list("efg") and not set(full_row[2:6]) & set("abcd")


def test_output_formats_of_the_morphological_columns():
    def tag(text, *flags):
        return run_main(TAG, *MODEL, "--column", *flags, stdin=text).stdout

    assert tag("The dogs", "lemma") == "The/the dogs/dog\n"
    assert tag("The dogs", "xpos") == "The/DT dogs/NNS\n"
    assert tag("dogs", "all").startswith(
        "# sent_id = 1-1\n# text = dogs\n1\tdogs\tdog\tNOUN\tNNS\t"
    )
    assert tag("word\tner\ndogs\tO\n", "all").splitlines() == [
        "word\tner\tlemma\tupos\txpos\tfeats",
        "dogs\tO\tdog\tNOUN\tNNS\tNumber=Plur",
    ]
    record = json.loads(tag("dogs", "all", "--jsonl"))
    values = [record[key] for key in ("lemmas", "tags", "xpos", "feats")]
    assert values == [["dog"], ["NOUN"], ["NNS"], ["Number=Plur"]]
    assert "lemmas" not in tag("dogs", "upos", "--jsonl")


def test_all_columns_are_trained_saved_and_scored():
    run_main(ESTIMATE, "-b", TREEBANK, "--column", "all", "--save", "model")
    flags = "-t", TREEBANK, "--column", "all"
    expected = run_main(TAG, "-b", TREEBANK, *flags).stdout
    run_main(TAG, "-m", "model", *flags, "-o", "out.conllu", "--jobs", 2)
    assert read_file("out.conllu") == expected
    run_main(TAG, "-b", TREEBANK, "--column", "lemma", "--folds", 2, "-o", "folds.conllu")
    seen, unseen = (
        json.loads(run_main(EVAL, name, TREEBANK, "--column", "lemma", "--json").stdout)["accuracy"]
        for name in ("out.conllu", "folds.conllu")
    )
    assert 0.75 < unseen < 0.99 < seen


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-m", "it"], "the pretrained taggers are de, en,"),
        (["-b", TAGGED, "--column", "all"], "need CoNLL-U"),
        (["-m", SAMPLES / "format-5" / "tagger.model", "--column", "lemma"], "--column all"),
        ([*MODEL, "--column", "all", "-o", "out.ptg"], ".conllu"),
        ([*MODEL, "--column", "lemma", "--explain"], "--explain"),
        ([*MODEL, "--format", "csv", "-o", "out.conllu"], "not as conllu"),
        ([*MODEL, "--format", "csv", "--text-column", "body"], "--text-column"),
    ],
)
def test_impossible_requests_are_rejected(flags, message):
    assert message in get_error(TAG, *flags, stdin="id,text\n1,dogs\n")


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl"])
def test_every_record_comes_back_once_and_in_order(format):
    rng = random.Random(0)
    fragments = ["The dogs.", "text", '"', ",", "\n", "\t", " ", "=1", "é", "We walked"]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(4))) for _ in range(60)]
    records = [{"id": str(i), "body": text, "gramtag_label": "en"} for i, text in enumerate(texts)]
    dialect = "excel-tab" if format == "tsv" else "excel"
    with open(f"in.{format}", "w", newline="", encoding="utf-8") as file:
        if format == "jsonl":
            file.writelines(json.dumps(record) + "\n" for record in records)
        else:
            csv.writer(file, dialect).writerows([records[0], *map(dict.values, records)])
    flags = *MODEL, "--text-column", "body", "--column", "lemma"
    out = run_main(TAG, *flags, "-t", f"in.{format}").stdout
    if format == "jsonl":
        results = list(map(json.loads, out.splitlines()))
    else:
        results = [
            {key: json.loads(cell) if cell[:1] == "[" else cell for key, cell in row.items()}
            for row in csv.DictReader(io.StringIO(out, newline=""), dialect=dialect)
        ]
    tagger = Tagger.load(MODEL[1])
    for record, result in zip(records, results, strict=True):
        tokens = [token for sentence in tagger.annotate(record["body"]) for token in sentence]
        assert result == record | {
            "gramtag_words": [token.form for token in tokens],
            "gramtag_tags": [token.upos for token in tokens],
            "gramtag_lemmas": [token.lemma for token in tokens],
        }
    assert run_main(TAG, *flags, "-t", write_file(f"out.{format}", out)).stdout == out


def test_unreadable_record_is_rejected_or_retained():
    path = write_file("a.jsonl", '{"text": "dogs"}\nnot JSON\n{"text": "cats"}\n')
    assert "--skip-bad" in get_error(TAG, *MODEL, "-t", path)
    out, note = run_main(TAG, *MODEL, "-t", path, "--skip-bad")
    assert [json.loads(line)["gramtag_words"] for line in out.splitlines()] == [
        ["dogs"],
        [],
        ["cats"],
    ]
    assert "skipped 1" in note and "not JSON" in out


@pytest.mark.parametrize(
    "method", ["tag", "annotate", "probabilities", "log_probability", "explain"]
)
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (None, "words must be a string or an iterable of words, got None"),
        (float("nan"), "words must be a string or an iterable of words, got nan"),
        (b"dogs", "words must be a string or an iterable of words, got b'dogs'"),
        (["dogs", None], "each word must be a string, got None"),
    ],
)
def test_words_of_the_wrong_type_raise_input_error(method, words, message, pretrained):
    with pytest.raises(InputError, match=message):
        getattr(pretrained, method)(words)
