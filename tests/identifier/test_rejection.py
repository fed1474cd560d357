"""Open-set rejection: the rule for `other`."""

import math
import random

import pytest
from conftest import GOLD, TRAIN, read_pairs
from synthetic_languages import (
    FOREIGN,
    LETTERS,
    TWO_LANGUAGES,
    generate_sentences,
    generate_vocabulary,
    to_pairs,
    tokenize,
)

from gramtag import InputError, LanguageIdentifier
from gramtag.identifier import rejection
from gramtag.identifier.tokens import WORD

PAIRS, GOLD_PAIRS = read_pairs(TRAIN), read_pairs(GOLD)
ENGLISH = "The committee will publish its findings before the end of the winter"
DUTCH = [
    "Het weer is vandaag erg mooi en we gaan naar het park.",
    "Zij heeft gisteren een nieuw boek in de winkel gekocht.",
    "Wij wonen al tien jaar in een klein dorp bij de rivier.",
    "De kinderen spelen in de tuin met hun vrienden van school.",
]
AFRIKAANS = "Ons regering wil volgende jaar nie meer belasting van die mense hef nie."
train = LanguageIdentifier.train


@pytest.fixture(scope="module")
def synthetic_model():
    return train(TWO_LANGUAGES)


def count_rejected(model, texts):
    return list(model.identify_all(texts)).count("other")


def test_english_is_rejected_by_the_sample_model(model):
    assert count_rejected(model, [ENGLISH, "The Quick Brown Fox Jumps over the Lazy Dog"]) == 2
    assert "reads as English, and the training text for" in model.explain(ENGLISH)


def test_profile_distinguishes_a_related_language_from_a_new_topic():
    model = train(to_pairs(dutch=DUTCH))
    assert model.norms["dutch"].profile["nl"] == 1
    assert model.identify(AFRIKAANS) == "other"
    assert model.identify("Onze regering wil volgend jaar minder belasting heffen.") == "dutch"


def test_adding_lines_retains_the_earlier_profile():
    model = train([("mixed", ENGLISH)], start=train(to_pairs(mixed=DUTCH)))
    profile = model.norms["mixed"].profile
    assert min(profile["nl"], profile["en"]) > 0.9


def test_profile_of_resemblances_does_not_accept_the_real_language(model):
    tamil_model = train(pair for pair in PAIRS if pair[0] == "tamil")
    for label, text in GOLD_PAIRS:
        expected = "tamil" if label == "tamil" else "other"
        assert tamil_model.identify(text) == model.identify(text, only=["tamil"]) == expected
    assert "for tamil as something like " in tamil_model.explain(GOLD_PAIRS[0][1])


def test_second_script_of_a_trained_language_is_accepted():
    model = train([("zh", "他们对这个问题还没有达成共识。我们今天去学校学习中文。")])
    assert model.identify("他們對這個問題還沒有達成共識") == "zh"


def test_log_odds_equal_the_plain_formula(model):
    text = "kamu qwzx kamu xylophone terbelenggu vbnm w"
    decision = model.classify_text(text)
    best = decision.scores.best_language
    agreement = sum(
        probability
        * mass
        * max(model.norms[label].profile.get(key, 0) for key in (language, language.strip("~")))
        ** 1.5
        for label, probability in decision.scores.compute_posterior().items()
        for language, mass in decision.rejection.posterior.items()
    )
    words = set(text.split())
    known_words = [word for word in words if best in model.get((WORD, word), ())]
    word_coverage = len(" ".join(known_words) + " ") / len(" ".join(words) + " ")
    ngrams, scorable = (set(tokenize(line, 4, model.settings)) for line in (text, text[:-2]))
    known_ngrams = [ngram for ngram in scorable if best in model.get(ngram, ())]
    oov_rate = model.tables[4].counts.oov_rates[best]
    features = [
        math.log(agreement + 0.001),
        math.sqrt(word_coverage / model.norms[best].word_coverage),
        len(known_ngrams) / len(ngrams) / (1 - oov_rate),
        oov_rate,
        1 / math.sqrt(len(text) + 1),
        1,
    ]
    assert list(decision.rejection.features) == pytest.approx(features)
    expected = model.settings.other_margin + math.sumprod(rejection.WEIGHTS, features)
    assert decision.rejection.log_odds == pytest.approx(expected)


@pytest.mark.parametrize("length", [9, 100, 600])
def test_rejection_works_for_languages_that_the_pretrained_model_lacks(synthetic_model, length):
    rng, new_topic = random.Random(0), generate_vocabulary(1, LETTERS, size=4000)
    new_topic[10:] = rng.sample(new_topic[10:], len(new_topic) - 10)  # only function words remain
    labels = synthetic_model.identify_all(generate_sentences(5, new_topic, 30, length))
    assert list(labels).count("a") >= 28
    assert count_rejected(synthetic_model, generate_sentences(6, FOREIGN, 30, length)) >= 26


def test_short_text_is_rejected_less_often(synthetic_model, monkeypatch):
    words = [word for word in FOREIGN[10:100] if len(word) < 6]
    rejected_count = count_rejected(synthetic_model, words)
    monkeypatch.setattr(rejection, "WEIGHTS", rejection.WEIGHTS._replace(inverse_sqrt_length=0))
    assert rejected_count < count_rejected(synthetic_model, words) - len(words) / 4


def test_short_text_that_the_pretrained_model_recognizes_is_rejected(monkeypatch):
    malay_model = train(pair for pair in PAIRS if pair[0] == "malaysian")
    assert malay_model.identify("the dog sleeps") == "other"
    pretrained = LanguageIdentifier.get_pretrained()
    assert pretrained.identify("je ne sais pas", only=["en"]) == "other"
    assert pretrained.identify("wo bist du", only=["en"]) == "other"
    monkeypatch.setattr(rejection, "MAX_FOREIGN_AGREEMENT", 0)
    assert pretrained.identify("wo bist du", only=["en"]) == "en"


def test_recognition_needs_several_words():
    assert LanguageIdentifier.get_pretrained().identify("maison", only=["en"]) == "en"


def test_single_letters_and_repeats_do_not_raise_the_likelihood_ratio(model):
    repeated = model.classify_text("yang " * 15 + "qwzx vbnm plkj xcvb wrtp sdfg hjkl")
    assert repeated.likelihood_ratio < rejection.MIN_RELATED_RATIO
    assert LanguageIdentifier.get_pretrained().classify_text("a y e o à i").likelihood_ratio == 0


def test_threshold_rule_never_loads_the_pretrained_model(monkeypatch):
    monkeypatch.delattr(LanguageIdentifier, "get_pretrained")
    model = train(PAIRS, other_threshold=0.2)
    assert model.identify(ENGLISH) == "other"
    assert model.find_spans(ENGLISH) == [("other", 0, len(ENGLISH))]
    assert "are unseen" in model.explain(ENGLISH)


def test_saved_threshold_can_change_but_not_to_auto():
    train(PAIRS, other_threshold=0.2).save("model")
    assert LanguageIdentifier.load("model").identify(ENGLISH) == "other"
    assert LanguageIdentifier.load("model", other_threshold=1).identify(ENGLISH) != "other"
    with pytest.raises(InputError, match="other_threshold cannot change between a number and auto"):
        LanguageIdentifier.load("model", other_threshold=None)
