"""Saved identifiers: every released format opens, and a file does not reveal its training text."""

import json
import math
import zlib

import pytest
from conftest import GOLD, SAMPLES, TRAIN, read_file, read_pairs

import build_test_LM as lm
from gramtag import InputError, LanguageIdentifier
from gramtag.formats import model_file
from gramtag.identifier.tokens import PAIR, WORD, get_token_type

PAIRS = read_pairs(TRAIN)
FORMAT_DIRECTORIES = [SAMPLES / f"format-{version}" for version in (2, 3, 4)]
load = LanguageIdentifier.load


@pytest.mark.parametrize("directory", FORMAT_DIRECTORIES)
def test_every_released_format_opens_whole(directory):
    model = load(directory / "language.model")
    released = map(json.loads, read_file(directory / "language.jsonl").splitlines())
    for record, (gold_label, text) in zip(released, read_pairs(GOLD), strict=True):
        assert model.identify(text) in (record["label"], gold_label)

    def is_trained(label, text):
        return all(label in model.get((WORD, word), ()) for word in model.normalize(text).split())

    retrained = lm.train((pair for pair in PAIRS if is_trained(*pair)), model.settings)
    for token_type in model.weights.keys() - {PAIR}:
        expected = retrained.tables[token_type].counts.to_dicts()
        assert model.tables[token_type].counts.to_dicts() == expected
    for language, statistics in model.norms.items():
        assert statistics[:3] == retrained.norms[language][:3]
        assert statistics.profile
    model.save("converted")
    assert load("converted") == model
    assert load("converted").norms == model.norms


@pytest.mark.parametrize("directory", FORMAT_DIRECTORIES[:2])
def test_migration_preserves_the_probabilities(directory):
    model = load(directory / "language.model")
    for saved in model_file.load_model_file(directory / "language.model", "language", dict)[
        "kinds"
    ]:
        rows = [row for token, row in model.items() if get_token_type(token) == saved["kind"]]
        cells = sorted({cell for row in rows for cell in row.items()})
        assert cells == [(label, pytest.approx(value)) for label, value in sorted(saved["cells"])]
        unseen = model.tables[saved["kind"]].unseen_log_probabilities
        assert list(unseen.values()) == pytest.approx(saved["floors"])


def test_migration_splits_unspaced_sentences():
    model = load(SAMPLES / "format-3" / "unspaced.model")
    words = [token for token in model if token[0] == WORD]
    assert max(len(word) for _, word in words) < 10
    assert model.identify("วันนี้เราไปโรงเรียน") == "th"
    assert sum(math.exp(model[token]["th"]) for token in words) == pytest.approx(1)


def test_invalid_value_is_named_in_the_error(model):
    statistics = model.norms | {"tamil": model.norms["tamil"]._replace(word_coverage=1.7)}
    LanguageIdentifier(model.parameters._replace(statistics=statistics)).save("a.model")
    with pytest.raises(
        InputError, match=r"a\.model: invalid model: known_share of 'tamil' .* 1\.7"
    ):
        load("a.model")


def test_model_with_no_tokens_can_be_saved():
    lm.save_LM(lm.train([("en", "cat"), ("ms", "itu")], lm.CLASSIC, padding=False), "model")
    assert lm.identify("cat", load("model")) == "other"


@pytest.mark.parametrize("size", [200, 300, 70_000])
def test_any_alphabet_size_can_be_saved(size):
    text = "".join(map(chr, range(0x20000, 0x20000 + size))) + " \ud800"
    model = lm.train([("a", text), ("b", "b")], lm.CLASSIC, token_lengths=(2,), word_weight=1)
    model.save("model")
    assert load("model") == model


def test_saving_a_subset_leaves_no_token_of_the_other_labels(model):
    model.save("subset", only=["tamil", "malaysian"])
    subset, expected = load("subset"), lm.train(pair for pair in PAIRS if pair[0] != "indonesian")
    assert subset.languages == ["malaysian", "tamil"]
    assert {token[0] for token in set(subset) ^ set(expected)} <= {PAIR}
    for _, text in read_pairs(GOLD):
        assert subset.identify(text) == model.identify(text, only=subset.languages)


def read_decompressed_text(path):
    payload = model_file.load_model_file(path, "language", dict)
    data, texts = payload.pop("data"), [json.dumps(payload, ensure_ascii=False)]
    while data:
        decompressor = zlib.decompressobj()
        texts.append(decompressor.decompress(data).decode(errors="replace"))
        data = decompressor.unused_data
    return " ".join(texts)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalise": False},
        {"token_lengths": (10,)},
        {"settings": lm.CLASSIC},
        {"settings": lm.CLASSIC, "word_weight": 1, "pair_weight": 1},
    ],
)
@pytest.mark.parametrize(
    "sentence",
    [
        "patient zorblat quennell tested positive",
        "他们对这个问题还没有达成共识",
        "วันนี้อากาศดีมากเราไปเดินเล่นที่สวน",
        "ང་ཚོས་དེ་རིང་ཁྲོམ་ལ་ཕྱིན་པ་ཡིན",
        "patient-zorblat-quennell-tested-positive-last-week",
    ],
)
def test_saved_model_contains_no_training_sentence(sentence, options):
    lm.save_LM(lm.train([*PAIRS[:5], ("x", sentence), ("x", sentence)], **options), "model")
    assert sentence[0] in read_decompressed_text("model")
    assert sentence not in read_decompressed_text("model")
