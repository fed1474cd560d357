"""The default model's table, scores and training, against the plain formulas."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping

import pytest
from conftest import TRAIN, read_pairs
from synthetic_languages import (
    FIRST,
    LETTERS,
    SECOND,
    TWO_LANGUAGES,
    generate_sentences,
    generate_vocabulary,
    limit_row_caches,
    to_pairs,
    tokenize,
)

from gramtag import InputError, LanguageIdentifier
from gramtag.identifier import corpus, corrections
from gramtag.identifier.count_table import CountTable
from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.settings import NO_EXTENSIONS, Settings
from gramtag.identifier.tokens import PAIR, START, WORD, encode_token, get_token_type

PAIRS = read_pairs(TRAIN)
BASIC = Settings((4,), lower_case=False, smoothing=1.0, other_threshold=0.42, **NO_EXTENSIONS)
train = LanguageIdentifier.train


@pytest.fixture(scope="module")
def close_languages():
    """A model of two languages that are close and large enough for corrections, and test lines."""
    first = generate_sentences(1, FIRST, 700)
    second = generate_sentences(2, generate_vocabulary(2, LETTERS, base=FIRST), 700)
    return train(to_pairs(a=first[:600], b=second[:600])), first[600:] + second[600:]


def compute_accuracy(model, texts, label):
    return list(model.identify_all(texts, reject=False)).count(label) / len(texts)


@pytest.mark.parametrize("settings", [BASIC, Settings()])
def test_each_distribution_sums_to_one(settings):
    model, totals = train(PAIRS, settings), defaultdict(float)
    for token, row in model.items():
        for language in model.languages:
            totals[get_token_type(token), language] += math.exp(row[language])
    assert list(totals.values()) == pytest.approx([1] * len(model.weights) * 3)


def test_model_is_a_read_only_mapping(model):
    assert isinstance(model, Mapping) and not isinstance(model, dict)
    assert len(model) == len(set(model)) == len(model.copy())
    assert model == model.copy() != {}
    for absent in ("q",) * 4, (WORD, "xyzzy"), "saya", (), 7:
        assert absent not in model
        assert model.get(absent) is None
    row = model[WORD, "kerana"]
    assert list(row) == ["malaysian"]
    assert row.get("tamil") == row["tamil"] < row["malaysian"]
    assert row.get("klingon") is None
    with pytest.raises(TypeError):
        model[WORD, "kerana"] = {}


def compute_plain_score(text, model, language):
    bias = model.norms[language].character_bias
    total = bias * sum(len(word) + 1 for word in set(text.split()))
    for token_type, table in model.tables.items():
        for token in filter(model.__contains__, set(tokenize(text, token_type, model.settings))):
            correction = table.corrections.get(encode_token(token, token_type), {}).get(language, 0)
            total += table.weight * (model[token][language] + correction)
    return total


@pytest.mark.parametrize(("clear_lead", "tolerance"), [(None, 1e-3), (25, 1.5)])
def test_packed_scores_equal_the_sum_over_the_table(
    close_languages, monkeypatch, clear_lead, tolerance
):
    limit_row_caches(monkeypatch, 10_000)  # so that rows are evicted
    model, texts = close_languages
    model = model.replace_settings(clear_lead=clear_lead)
    assert model.tables[WORD].corrections
    for text in [*texts, " ".join(texts)]:  # the last exceeds a 16-bit lane
        scores = model.score_line(text, model.languages)
        actual = (scores.sums[0] - scores.sums[1]) / scores.steps_per_nat
        expected = compute_plain_score(text, model, "a") - compute_plain_score(text, model, "b")
        assert actual == pytest.approx(expected, abs=tolerance * len(text) / len(texts[0]))
    assert max(scores.sums) > 1 << 16


@pytest.mark.parametrize(
    ("overrides", "present", "absent"),
    [
        ({"token_lengths": (2,)}, ("A", "b"), ("A", "b", "1", ",")),
        ({"padding": False}, ("A", "b", "1", ","), (START, START, START, "A")),
        ({"lower_case": True}, ("a", "b", "1", ","), ("A", "b", "1", ",")),
        ({"drop_digits": True}, ("A", "b", ",", " "), ("A", "b", "1", ",")),
        ({"drop_punctuation": True}, ("1", " ", "த", "ி"), ("A", "b", "1", ",")),
        ({"within_words": True}, (" ", " ", " ", "A"), (START, START, START, "A")),
        ({"normalise": True}, ("A", "b", "0", " "), ("A", "b", "1", ",")),
        ({"word_weight": 1}, (WORD, "Ab1,"), ()),
        ({"pair_weight": 1}, (PAIR, "Ab1,", "தி"), ()),
    ],
)
def test_settings_change_the_tokens(overrides, present, absent):
    model = train([("x", "Ab1, தி")] * 2, BASIC, **overrides)
    assert present in model
    assert absent not in model


@pytest.mark.parametrize(
    "overrides", [{"token_lengths": (0,)}, {"smoothing": 0}, {"word_weight": None}]
)
def test_invalid_settings_are_rejected(overrides):
    with pytest.raises(InputError, match=f"{min(overrides)} must be"):
        train(PAIRS, **overrides)


def test_word_level_model_has_no_ngrams():
    model = train(PAIRS, BASIC, token_lengths=(), word_weight=1, pair_weight=1)
    assert {token[0] for token in model} == {WORD, PAIR}
    assert list(model.identify_all(["Awak boleh", "Awakk bolehh"])) == ["malaysian", "other"]
    with pytest.raises(InputError, match="word weight must be above 0"):
        train(PAIRS, BASIC, token_lengths=())


def test_unseen_token_has_the_same_probability_in_every_language():
    for table in train(TWO_LANGUAGES[:330]).tables.values():
        unseen = table.unseen_log_probabilities
        assert unseen["a"] == pytest.approx(unseen["b"])


def test_punctuation_breaks_a_near_tie_and_nothing_else():
    texts = generate_sentences(1, FIRST, 200)
    quoted = [f"« {text} » 12 %" for text in texts]
    model = train(to_pairs(a=texts, a2=quoted, b=generate_sentences(2, SECOND, 200)))
    assert model.identify(f"« {FIRST[0]} {FIRST[30]} »") == "a2"
    assert model.identify(f"« {SECOND[30]} » 12 % « »") == "b"
    assert model.identify("« 12 % »") == model.identify("a1 b2", reject=False) == "other"


def test_corrections_favour_the_language_that_uses_a_word_more():
    def generate_texts(seed, marker):
        texts = generate_sentences(seed, FIRST, 600)
        return texts[::2] + [f"{text} {marker}" for text in texts[1::2]]

    pairs = to_pairs(a=generate_texts(1, "zuzu"), b=generate_texts(2, "xixi"))
    fitted = train(pairs).tables[WORD].corrections
    assert fitted["zuzu"]["a"] > 0 > fitted["zuzu"]["b"]
    assert fitted["xixi"]["b"] > 0 > fitted["xixi"]["a"]
    assert not train(pairs, corrections=False).tables[WORD].corrections


def test_hard_examples_are_scored_as_if_left_out_of_training():
    pairs = to_pairs(a=generate_sentences(1, FIRST, 150), b=generate_sentences(2, FIRST, 150))
    pairs.append(("a", line := f"{FIRST[0]} qwerty zxcvb {FIRST[1]} {FIRST[2]}"))
    settings = Settings(smoothing=0.1, fairness=0, pair_weight=0, clear_lead=None)
    example = corrections._score_leave_one_out(line, 1, "a", train(pairs, settings))
    retrained = train(pairs[:-1], settings)
    expected = compute_plain_score(line, retrained, "a") - compute_plain_score(line, retrained, "b")
    assert example.scores["a"] - example.scores["b"] == pytest.approx(expected, abs=2)


def test_low_resource_language_is_not_absorbed_by_a_large_relative():
    rng = random.Random(0)
    large = ["".join(rng.choices(LETTERS, k=rng.randint(3, 8))) for _ in range(5000)]
    small = [word[:-1] + "z" if rng.random() < 0.2 else word for word in large]
    pairs = to_pairs(
        large=generate_sentences(1, large, 450), small=generate_sentences(2, small, 15)
    )

    def compute_worst_accuracy(model):
        return min(
            compute_accuracy(model, generate_sentences(3, large, 200), "large"),
            compute_accuracy(model, generate_sentences(4, small, 200), "small"),
        )

    baseline = compute_worst_accuracy(train(pairs, fairness=0))
    assert compute_worst_accuracy(train(pairs)) > baseline + 0.05


def test_character_bias_applies_only_to_known_letters():
    model = train([*TWO_LANGUAGES, ("zgh", "ⴰⵣⵓⵍ, ⴼⵍⵍⴰⵡⵏ")])
    assert model.norms["zgh"].character_bias > 1
    for text in "baba, qqq?", "qqqa, qqqe, qqqi":
        assert model.identify(text, reject=False) in ("a", "b")
    assert model.score_line("baba kuku", model.languages).sums[model.languages.index("zgh")] == 0


def test_character_bias_shrinks_with_the_token_weights():
    model = train(TWO_LANGUAGES[:305], token_lengths=(), word_weight=0.04)
    assert compute_accuracy(model, generate_sentences(3, FIRST, 20), "a") == 1


def test_sampling_lines_does_not_change_word_and_ngram_counts(monkeypatch):
    unsampled = train(TWO_LANGUAGES * 2)
    monkeypatch.setattr(corpus, "MAX_SAMPLE_CHARACTERS", 4000)
    monkeypatch.setattr(corpus, "MAX_PENDING_TOKENS", 100)
    sampled = train(TWO_LANGUAGES * 2)
    sample = corpus.TrainingCorpus(TWO_LANGUAGES, Settings(), Normalizer(Settings())).lines
    assert 0 < sum(len(line) for lines in sample.values() for line in lines) <= 4000
    for token_type in WORD, 1, 4:
        expected = unsampled.tables[token_type].counts.to_dicts()
        assert sampled.tables[token_type].counts.to_dicts() == expected
    words = Counter(" ".join(text for label, text in TWO_LANGUAGES * 2 if label == "a").split())
    assert sampled.tables[WORD].counts.get_count(FIRST[0], "a") == words[FIRST[0]]


@pytest.mark.parametrize("settings", [BASIC, Settings(pair_weight=0)])
def test_adding_lines_equals_training_on_all(settings):
    train(PAIRS[:60:2], settings).save("model")
    remaining = [(label.upper(), text) for label, text in PAIRS[1:60:2]] + PAIRS[60:]
    extended = train(remaining, start=LanguageIdentifier.load("model"))
    expected = train(PAIRS, settings)
    assert extended.languages == expected.languages
    assert extended == expected
    for language, statistics in expected.norms.items():
        assert extended.norms[language].letters["a"] == statistics.letters["a"]
        assert extended.norms[language].character_bias == pytest.approx(statistics.character_bias)
    with pytest.raises(InputError, match="padding cannot change"):
        train(remaining, start=expected, padding=False)


def test_counts_are_rounded_if_there_would_be_too_many_cells():
    counts = {f"w{index}": 1000 + index for index in range(2000)}
    table = CountTable.from_counts([("x", counts)], language_count=1000)
    assert len(table.cells) < 30
    for key, count in counts.items():
        assert table.get_count(key, "x") == pytest.approx(count, rel=0.05)
