"""Saved models: every released format opens, and a corrupt file is rejected."""

import json
import random
import re
import zlib

import pytest
from conftest import (
    LM,
    SAMPLES,
    corrupt_bytes,
    write_file,
)
from in_process import get_error

import build_test_LM as lm
from algorithms_2 import Tagger
from gramtag.errors import InputError
from gramtag.formats import model_file

LANGUAGE_DIRECTORIES, TAGGER_DIRECTORIES = (
    [SAMPLES / f"format-{number}" for number in range(2, model_file.VERSIONS[model_type] + 1)]
    for model_type in ("language", "tagger")
)
SAVED_MODELS = [("language", directory) for directory in LANGUAGE_DIRECTORIES] + [
    ("tagger", directory) for directory in TAGGER_DIRECTORIES
]
OPERATIONS = {
    "language": (
        lm.load_LM,
        lambda LM: (lm.explain("saya dia xyz", LM), lm.rank("naan sonnaar", LM)),
    ),
    "tagger": (
        Tagger.load,
        lambda tagger: (tagger.tag("The zorb runs."), tagger.probabilities("A dog")),
    ),
}


@pytest.mark.parametrize("directory", LANGUAGE_DIRECTORIES)
def test_model_as_training_file_is_diagnosed(directory):
    assert "meant for -m" in get_error(LM, "-b", directory / "language.model", "--save", "model")


def test_two_lone_surrogates_stay_two_in_saved_models():
    word = "a" + chr(0xD83D) + chr(0xDE00)
    LM = lm.train([("a", f"{word} {word}"), ("b", "b")], normalise=False)
    lm.save_LM(LM, "model")
    assert lm.load_LM("model").norms["a"].letters.keys() == set(word)
    Tagger.train([[(word, "X"), ("b", "Y")]]).save("model")
    assert Tagger.load("model").out_p.counts.keys() == {word, "b"}


@pytest.mark.parametrize(("model_type", "directory"), SAVED_MODELS)
def test_corrupt_newer_and_wrong_type_models_are_rejected(model_type, directory):
    data, load, rng = (
        (directory / f"{model_type}.model").read_bytes(),
        OPERATIONS[model_type][0],
        random.Random(0),
    )
    (other_type,) = OPERATIONS.keys() - {model_type}
    cases = {
        re.sub(rb" \d ", b" 99 ", data, count=1): "newer",
        f"gramtag {model_type} 99 abcd and more\n".encode(): "newer",
        (LANGUAGE_DIRECTORIES[-1] / f"{other_type}.model").read_bytes(): other_type,
    }
    cases |= {corrupt_bytes(rng, data): "^model: " for _ in range(100)}
    for content, message in cases.items():
        if content.split() != data.split():
            with pytest.raises(InputError, match=message):
                load(write_file("model", content))


@pytest.mark.parametrize(("model_type", "directory"), SAVED_MODELS)
def test_mutated_models_work_or_are_rejected(model_type, directory):
    (load, use), rng, outcomes = OPERATIONS[model_type], random.Random(0), set()
    for _ in range(400):
        parent = contents = model_file.load_model_file(
            directory / f"{model_type}.model", model_type, dict
        )
        data = contents.pop("data")
        version = contents.pop("format")
        data = corrupt_bytes(rng, data) if data and rng.random() < 0.2 else data
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], (dict, list)) and parent[key]) or rng.random() < 0.25:
                break
            parent = parent[key]
        parent[key] = rng.choice([None, -1, 0, 0.5, 10**30, float("nan"), "x", [], {}, [1]])
        text = json.dumps(contents).encode()
        body = data + (zlib.compress(text) if version >= model_file.COMPRESSED_SINCE else text)
        write_file(
            "model",
            f"gramtag {model_type} {version} {zlib.crc32(body):08x} {len(data)}\n".encode() + body,
        )
        try:
            outcomes.add(bool(use(load("model"))))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_validation_message_follows_the_path():
    def build(contents):
        model_file.require(contents["share"] <= 1, f"share is over 1, got {contents['share']}")

    model_file.save_model_file("en.model", "language", {"share": 1.7})
    with pytest.raises(InputError) as error:
        model_file.load_model_file("en.model", "language", build)
    assert str(error.value) == "en.model: invalid model: share is over 1, got 1.7"
