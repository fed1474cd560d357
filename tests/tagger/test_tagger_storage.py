"""Saved taggers: every released format opens, and each type of model survives saving."""

import json

import pytest
from conftest import (
    RAW,
    SAMPLES,
    TAG,
    read_file,
)
from in_process import run_main

import HMM
from algorithms_2 import Tagger
from gramtag.formats import model_file
from gramtag.tagger import storage, unknown_words

TAGGER_FORMATS = [
    SAMPLES / f"format-{version}" for version in range(2, model_file.VERSIONS["tagger"] + 1)
]


def read_payload(path):
    return model_file.load_model_file(path, "tagger", storage.expand_payload)


def test_format_6_reproduces_its_lemmas_and_features():
    directory = SAMPLES / "format-6"
    flags = "-m", directory / "tagger.model", "-t", RAW, "--jsonl", "--column", "all"
    assert run_main(TAG, *flags).stdout == read_file(directory / "tagger.jsonl")


@pytest.mark.parametrize("directory", TAGGER_FORMATS[storage.CURRENT_FEATURES_SINCE - 2 :])
def test_formats_with_the_current_guesser_reproduce_released_probabilities(directory):
    out = run_main(TAG, "-m", directory / "tagger.model", "-t", RAW, "--jsonl", "--beam", 0).stdout
    assert out.splitlines() == read_file(directory / "tagger-exact.jsonl").splitlines()


@pytest.mark.parametrize("directory", TAGGER_FORMATS)
def test_taggers_of_every_format_open_whole(directory):
    Tagger.load(directory / "tagger.model").save("again")
    old, new = map(read_payload, (directory / "tagger.model", "again"))
    for key in "data", "given", "transitions", "transition_weights", "outputs", "raw":
        assert new[key] == old[key]
    assert new["output_weights"][2] == old["output_weights"][2]
    assert new["settings"].items() >= old["settings"].items()
    out_p = Tagger.load("again").out_p
    assert out_p.guesser == unknown_words.train_guesser(out_p.lexicon, old["raw"])


@pytest.mark.parametrize("directory", TAGGER_FORMATS)
def test_saved_taggers_reproduce_released_tags_of_known_words(directory):
    tagger = Tagger.load(directory / "tagger.model")
    matches = {True: [], False: []}
    for line in map(json.loads, read_file(directory / "tagger.jsonl").splitlines()):
        for (word, tag), released_tag in zip(tagger.tag(line["words"]), line["tags"], strict=True):
            matches[word in tagger.out_p.lexicon].append(tag == released_tag)
    assert sum(matches[True]) > 0.98 * len(matches[True])
    assert sum(matches[False]) > 0.8 * len(matches[False])


def test_saved_tagger_does_not_reveal_word_order():
    Tagger.train([[(word, "X") for word in ["zorblat", "tested", "positive"]]]).save("model")
    assert list(read_payload("model")["outputs"]) == [
        "positive",
        "tested",
        "zorblat",
    ]


def test_textbook_model_is_saved_without_renormalizing():
    rows = {HMM.START: {"N": 0.5}, "N": {"N": 0.25, HMM.END: 0.5}}, {"N": {"fish": 0.5}}
    model = HMM.from_probabilities(*rows)
    HMM.save_model(*model, "model")
    for overrides in {}, {"beam": 2, "beam_ratio": 5.0}:
        trans_p, out_p = HMM.load_model("model", **overrides)
        assert (trans_p, out_p) == model
        assert (trans_p["N"], out_p["N"]) == (rows[0]["N"], rows[1]["N"])


def test_beam_overrides_apply_to_a_classic_model(english):
    trained = Tagger.train(english, settings=HMM.CLASSIC)
    trained.save("model")
    for overrides, state_count in ({}, 10), ({"beam": 3}, 3), ({"beam_ratio": 1.0}, 1):
        for tagger in Tagger.load("model", **overrides), trained.replace_settings(**overrides):
            assert len(tagger.explain(["dog"]).strip().splitlines()) == 2 + state_count
