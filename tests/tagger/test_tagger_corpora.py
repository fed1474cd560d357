"""The accuracy figures, on real data:  GRAMTAG_DATA=DIRECTORY tox -e corpora

It prints each figure beside its floor or ceiling.
"""

import json
import re
from collections import defaultdict
from importlib import import_module

import pytest
from conftest import (
    DATA,
    EVAL,
    ROOT,
    TAG,
    assert_at_least,
    assert_at_most,
    list_correct_flags,
    read_file,
    run_script,
)

import HMM
from algorithms_2 import Tagger, baum_welch_alg
from gramtag import sniffing

pytestmark = pytest.mark.corpora
POS = DATA / "pos"
TAG_FLOORS = {
    ("npfl068", None): 96.1,
    ("en_ewt", "upos"): 95.3,
    ("en_ewt", "xpos"): 94.7,
    ("id_gsd", "upos"): 93.4,
    ("ta_ttb", "upos"): 84.5,
    ("ta_ttb", "xpos"): 81.0,
    ("cs_cltt", "upos"): 98.3,
    ("cs_cltt", "xpos"): 88.0,
}
PRETRAINED_FLOORS = {  # UPOS, UPOS from prose, FEATS and lemmas
    "en": (95.7, 95.1, 95.4, 97.0),
    "de": (95.5, 95.2, 84.5, 97.3),
    "es": (98.4, 98.0, 97.6, 99.0),
    "fr": (97.6, 96.8, 96.1, 98.4),
    "id": (94.2, 93.5, 95.0, 97.1),
    "nl": (95.1, 94.4, 93.2, 93.0),
    "pt": (97.9, 97.4, 97.5, 98.7),
    "ru": (96.7, 95.8, 87.8, 94.3),
}
UDPIPE_ACCURACY = {  # slightly above what tests/bench/morphology.py measures for it
    "cs_cltt": {"upos": 97.6, "feats": 87.5, "lemma": 96.2},
    "fr_gsd": {"upos": 94.8, "feats": 92.8, "lemma": 96.2},
}


def compute_percentage(outcomes):
    outcomes = list(outcomes)
    return 100 * sum(outcomes) / len(outcomes)


def read_part(name, part, column=None):
    return sniffing.read_tagged(next((POS / name).glob(f"{part}.*")), column=column)


def read_untagged(name):
    return [block.split("\n") for block in read_file(POS / name / "raw.tsv").strip().split("\n\n")]


def test_accuracy_and_search_errors():
    losses = defaultdict(list)
    for (name, column), floor in TAG_FLOORS.items():
        model, test = (
            HMM.get_hmm_model(read_part(name, "train", column)),
            read_part(name, "test", column),
        )
        pruned = list_correct_flags(model, test)
        assert_at_least(floor, compute_percentage(pruned), f"{name} {column}")
        HMM.save_model(*model, "model")
        model = HMM.load_model("model", beam=0)
        losses[len(model[1].tags) >= 100] += map(
            int.__sub__, list_correct_flags(model, test), pruned, strict=True
        )
    assert_at_most(0.05, compute_percentage(losses[False]), "the beam's loss, small tag sets")
    assert_at_most(0.3, compute_percentage(losses[True]), "the beam's loss, large tag sets")


@pytest.mark.parametrize(("name", "floor"), [("en_ewt", 94.3), ("id_gsd", 89.5)])
def test_text_with_uninformative_case(name, floor):
    model, test = HMM.get_hmm_model(read_part(name, "train")), read_part(name, "test")
    for case in str.lower, str.upper, str.capitalize:
        recased = [[(case(word), tag) for word, tag in sentence] for sentence in test]
        assert_at_least(
            floor, compute_percentage(list_correct_flags(model, recased)), f"{name} {case.__name__}"
        )


def score_prose(name, *flags, separator="\n"):
    """Return the aligned F1 on a test file's raw sentences, with `separator` inside a paragraph."""
    gold, text = POS / name / "test.conllu", ""
    for block in filter(None, read_file(gold).split("\n\n")):
        text += ("\n" if "# new" in block else separator) + re.search("# text = (.*)", block)[1]
    run_script(TAG, *flags, "--format", "prose", "-o", "out.conllu", stdin=text)
    return (
        100
        * json.loads(run_script(EVAL, "out.conllu", gold, "--aligned", "--json").stdout)["aligned"][
            "f1"
        ]
    )


def test_pretrained_tagger():
    assert_at_least(
        95.4,
        compute_percentage(list_correct_flags(HMM.load_model(), read_part("en_ewt", "test"))),
        "gold's words",
    )
    assert_at_least(94.8, by_sentence := score_prose("en_ewt"), "a sentence a line")
    assert_at_least(
        round(by_sentence - 0.3, 2), score_prose("en_ewt", separator=" "), "a paragraph a line"
    )
    assert_at_most(1.5, (ROOT / "gramtag/models/tagger-en.model").stat().st_size / 1e6, "MB")


@pytest.fixture
def morphology_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "bench")
    return import_module("morphology")


@pytest.mark.parametrize("language", PRETRAINED_FLOORS)
def test_pretrained_morphology(language, morphology_benchmark):
    figures = morphology_benchmark.score_pretrained(language)
    for (name, figure), floor in zip(figures.items(), PRETRAINED_FLOORS[language], strict=True):
        assert_at_least(floor, figure, f"{language}, {name}")


@pytest.mark.parametrize("name", UDPIPE_ACCURACY)
def test_trained_morphology_beats_udpipe(name, morphology_benchmark):
    train, test = (POS / name / f"{part}.conllu" for part in ("train", "test"))
    run_script(TAG, "-b", train, "-t", test, "--column", "all", "-o", "out.conllu")
    accuracy = morphology_benchmark.score_columns("out.conllu", test)
    for column, floor in UDPIPE_ACCURACY[name].items():
        assert_at_least(floor, accuracy[column], f"{name} {column}")


@pytest.mark.parametrize(
    ("name", "floor"), [("en_ewt", 94.6), ("fr_gsd", 94.3), ("cs_cltt", 95), ("ta_ttb", 71)]
)
def test_prose(name, floor):
    assert_at_least(
        floor, score_prose(name, "-b", POS / name / "train.conllu"), f"{name} from prose"
    )


@pytest.mark.parametrize(("name", "floor"), [("conll2000", 90), ("conll2002-es", 78)])
def test_chunks_and_names(name, floor):
    train, test = (DATA / "spans" / name / f"{part}.txt" for part in ("train", "test"))
    run_script(TAG, "-b", train, "-t", test, "-o", "out")
    spans = json.loads(run_script(EVAL, "out", test, "--json").stdout)["spans"]
    assert_at_least(floor, 100 * spans["f1"], f"{name}, span F1")


def test_features():
    train, test = (POS / "en_ewt" / f"{part}.conllu" for part in ("train", "test"))
    run_script(TAG, "-b", train, "-t", test, "-o", "out", "--column", "feats")
    result = json.loads(run_script(EVAL, "out", test, "--json", "--column", "feats").stdout)
    assert_at_least(94, 100 * result["accuracy"], "en_ewt feats")


def test_classic_beats_the_original():
    train, heldout, test = (
        POS / "npfl068" / f"{part}.ptg" for part in ("train", "heldout", "test")
    )
    run_script(TAG, "-b", train, "--heldout", heldout, "--classic", "-t", test, "-o", "out")
    assert_at_least(81.9, float(run_script(EVAL, "out", test).stdout.split("(")[1][:-3]), "classic")


def test_only_the_tag_column_changes_and_confident_tags_are_correct():
    train, test = (POS / "en_ewt" / f"{part}.conllu" for part in ("train", "test"))
    out = run_script(TAG, "-b", train, "-t", test, "--save", "model").stdout
    output_rows, input_rows = (
        [line.split("\t") for line in text.split("\n")] for text in (out, read_file(test))
    )
    assert [row[:3] + row[4:] for row in output_rows] == [row[:3] + row[4:] for row in input_rows]
    tagger = Tagger.load("model")
    confident = [
        tag == gold_tag
        for sentence in read_part("en_ewt", "test")
        for (_, gold_tag), posterior in zip(
            sentence, tagger.probabilities(word for word, _ in sentence), strict=True
        )
        for tag, p in posterior.items()
        if p > 0.99
    ]
    assert_at_least(98.5, compute_percentage(confident), "tags with a posterior above 0.99")


def measure_baum_welch_gain(name, part, raw):
    training, test = read_part(name, part), read_part(name, "test")
    before = compute_percentage(list_correct_flags(HMM.get_hmm_model(training), test))
    after = compute_percentage(
        list_correct_flags(baum_welch_alg(read_untagged(raw), training), test)
    )
    return after, after - before


def test_baum_welch_helps_a_small_corpus():
    gains = []
    for name, floor in ("npfl068", 92.7), ("en_ewt", 87.7), ("id_gsd", 91.2):
        after, gain = measure_baum_welch_gain(name, "small", name)
        assert_at_least(floor, after, f"{name} small, {gain:+.2f}")
        gains.append(gain)
    assert_at_least(0.7, sum(gains) / 3, "the mean gain")


@pytest.mark.parametrize(
    ("name", "part", "raw"),
    [
        ("en_ewt", "train", "npfl068"),
        ("id_gsd", "train", "id_gsd"),
        ("npfl068", "small", "en_ewt"),
        ("en_ewt", "small", "id_gsd"),
    ],
)
def test_baum_welch_does_no_harm(name, part, raw):
    assert_at_least(
        -0.2, measure_baum_welch_gain(name, part, raw)[1], f"{name} {part} with {raw}'s raw text"
    )
