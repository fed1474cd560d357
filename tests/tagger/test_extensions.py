"""The default model's extensions. Each test fails if its extension is disabled."""

import math
import unicodedata

import pytest
from hmm_cases import (
    DEFAULT,
    measure_cross_entropy,
)

import HMM
from algorithms_2 import Tagger
from gramtag.tagger import (
    counts,
    large_tagsets,
    settings,
    states,
    unknown_words,
    word_features,
    word_variants,
)
from gramtag.tagger.interface import START


def test_state_lifts_follow_witten_bell():
    the, a = "D\tthe", "D\ta"
    pairs = {("V\tsee", the): 3, ("V", the): 1, ("V", a): 4, ("V", "N"): 9, ("N", a): 2}
    outputs, cautious = {pair: {"w": n} for pair, n in pairs.items()}, DEFAULT._replace(caution=2)
    lifts = states.StateLifts(outputs, states.States(["the", "a", "see"], cautious), cautious)
    after_tag = {the: (4 + 4 * 0.4) / (8 + 4), a: (4 + 4 * 0.6) / (8 + 4)}
    after_state = {the: (3 + 2 * after_tag[the]) / (3 + 2), a: 2 * after_tag[a] / (3 + 2)}
    for previous, expected in ("V\tnew", after_tag), ("V\tsee", after_state):
        actual = {s: lifts.get_lift(previous, s) * lifts.priors[s] for s in (the, a, "N")}
        assert actual == pytest.approx({**expected, "N": 1})
    assert lifts.get_lift("V\tsee", "D\tA") == pytest.approx(4 / 12 * 2 / 5)


def test_minimal_caution_still_smooths(english):
    tagger = Tagger.train(english[5:], settings=DEFAULT._replace(caution=1e-300))
    assert measure_cross_entropy(tagger.trans_p, english[:5]) < 30
    assert len(tagger.tag("the the . of")) == 4


def test_saved_tag_probabilities_equal_recomputed_ones(tagger):
    tagger.save("model")
    recomputed = {word: tagger.out_p.guesser.predict_tags(word) for word in tagger.out_p.counts}
    assert Tagger.load("model").out_p.guesser.precomputed == recomputed


def test_other_spellings_are_looked_up():
    corpus = [[("``", "OPEN"), ("café", "N"), ("''", "CLOSE"), ("runs", "V")]] * 30
    words = ['"', unicodedata.normalize("NFD", "café"), '"', "runs"]
    assert Tagger.train(corpus).tag(words) == list(
        zip(words, ["OPEN", "N", "CLOSE", "V"], strict=True)
    )


def test_packed_softmax_equals_the_formula(tagger):
    guesser = tagger.out_p.guesser
    for word in "frobbed", "Berlin", "42", "well-known":
        scores = [0.0] * len(guesser.tags)
        for feature in guesser.features.extract(word):
            weights = guesser.weights.get(feature, [])
            for i, weight in zip(weights[::2], weights[1::2], strict=True):
                scores[i] += weight / unknown_words.STEPS_PER_NAT
        odds = {tag: math.exp(z - max(scores)) for tag, z in zip(guesser.tags, scores, strict=True)}
        odds = {
            tag: ratio for tag, ratio in odds.items() if ratio > 1 / unknown_words.MAX_ODDS_RATIO
        }
        assert guesser.compute_odds(word) == pytest.approx(odds)
        probabilities = {tag: ratio / sum(odds.values()) for tag, ratio in odds.items()}
        assert guesser.predict_tags(word) == pytest.approx(probabilities, abs=1e-7)


def test_agreement_generalizes_to_unseen_tag_bigrams():
    bigrams = {"Am1": {"Nm1": 50}, "Af2": {"Nf2": 50}, "Af1": {"Nf1": 50}, "V--": {"Nm2": 50}}
    expected = dict(large_tagsets.AgreementModel(bigrams, 0).estimate_next_tag("Am2").items())
    assert max(expected, key=expected.get) == "Nm2"


FILLERS = [[(f"w{i}", f"{chr(0x100 + i)}__")] for i in range(101)]  # so that the tag set is large


@pytest.mark.parametrize("format_tag", ["{}{}{}".format, "{}x|Gender={}|Number={}".format])
def test_a_noun_agrees_with_an_adjective_that_it_never_followed(format_tag):
    inflections = [(gender, number) for gender in "mf" for number in "12"]
    corpus = [
        [(f"a{g}{n}", format_tag("A", g, n)), ("noun", format_tag("N", g, n))]
        for g, n in inflections[1:]
    ]
    corpus += [[("am1", format_tag("A", "m", "1"))], [("noun", format_tag("N", "m", "1"))]]
    tagger = Tagger.train(FILLERS + corpus * 60)
    row = tagger.trans_p[START, format_tag("A", "m", "1") + "\tam1"]
    assert row[format_tag("N", "m", "1")] > 3 * row[format_tag("N", "f", "2")]


def test_large_tagset_adds_cooccurring_tags_by_suffix():
    corpus = [[(f"{i}ay", "Nom")] * 3 + [(f"{i}ay", "Acc")] for i in range(20)]
    corpus += [[(f"{i}um", "Nom")] * 3 + [(f"{i}um", "Voc")] for i in range(20)]
    guesser = Tagger.train(
        [*FILLERS, *corpus, [("tray", "Nom"), ("drum", "Nom")] * 30]
    ).out_p.guesser
    assert [list(guesser.predict_tags(word))[:2] for word in ("tray", "drum")] == [
        ["Nom", "Acc"],
        ["Nom", "Voc"],
    ]


def test_guesser_predicts_only_the_most_frequent_tags(monkeypatch):
    monkeypatch.setattr(unknown_words, "MAX_PREDICTED_TAGS", 1)
    guesser = unknown_words.train_guesser({"a": {"X": 1}, "b": {"X": 1}, "c": {"Y": 1}})
    assert (guesser.tags, guesser.predict_tags("c")) == (["X"], {"X": 0.5, "Y": 0.5})


def test_the_default_em_stops_before_it_overfits(english):
    fitted = HMM.em_algorithm(HMM.estimate(english[2:])[0], english[:2], "transition")
    assert min(fitted) < 0.01
    trans_p, _ = HMM.get_hmm_model(english[2:], english[:2])
    assert trans_p.lambdas == [0.2] * 5
    large_heldout = english[:2] * (
        2 * settings.WORDS_PER_EM_ITERATION // sum(map(len, english[:2])) + 1
    )
    twice = HMM.em_algorithm(
        HMM.estimate(english[2:])[0], large_heldout, "transition", iterations=2
    )
    assert HMM.get_hmm_model(english[2:], large_heldout)[0].lambdas == twice != trans_p.lambdas


def test_refined_states_condition_the_next_tag():
    corpus = [[("of", "P"), ("x", "N")], [("that", "P"), ("x", "V")]] * 20
    corpus += [[(f"A{i}", "Q"), ("x", "N")] for i in range(20)]
    corpus += [[(f"a{i}", "Q"), ("x", "V")] for i in range(20)]
    tags = Tagger.train(corpus, settings=DEFAULT._replace(normalise=False)).best_tags(
        ["of x", "that x", "A1 x", "a1 x"]
    )
    assert [second for _, second in tags] == ["N", "V", "N", "V"]


@pytest.mark.parametrize("case", [str.lower, str.upper, str.capitalize])
def test_uninformative_case_changes_no_tag(english, tagger, case):
    for sentence in english:
        words = [word for word, _ in sentence]
        assert tagger.best_tags([map(case, words)]) == tagger.best_tags([words])


def test_unknown_word_in_a_headline_may_be_proper_or_common():
    names = [[("We", "PRON"), ("asked", "VERB"), (f"{c}ina", "PROPN")] for c in "BDGHKLMN"]
    nouns = [[("We", "PRON"), ("asked", "VERB"), (f"{c}ers", "NOUN")] for c in "bdghklmn"]
    tags = Tagger.train(names + nouns).best_tags(
        ["WE ASKED ZINA", "we asked zina", "We Asked Zers"]
    )
    assert [sentence_tags[-1] for sentence_tags in tags] == ["PROPN", "PROPN", "NOUN"]


def test_case_folding_handles_turkish_i():
    casings = word_variants.CasingIndex({"açık": {"A": 1}, "İzmir": {"P": 1}})
    assert (casings.weight_forms("AÇIK"), casings.weight_forms("izmir")) == (
        {"açık": 1},
        {"İzmir": 1},
    )
    assert not word_variants.is_case_uninformative(["நான்", "Google", "போனேன்"])


def test_features_include_other_casings_and_same_stem_words():
    extract = word_features.FeatureExtractor(
        {"walked": {"VERB": 3}, "Walks": {"PROPN": 1}, "wall": {"NOUN": 1}}
    ).extract
    assert {"upper PROPN", "swapped s ed VERB", "relative x VERB"} <= set(extract("walks"))
    assert not any("NOUN" in feature for feature in extract("walks"))


def test_observed_tag_is_pruned_below_one_in_300():
    guesser = unknown_words.train_guesser(
        {"to": {"PART": 1000, "ADP": 4, "NOUN": 3}, "a": {"X": 1}}
    )
    assert list(guesser.predict_tags("to")) == ["PART", "ADP"]


def test_capitalization_rate_is_that_of_singletons():
    casings = word_variants.CasingIndex({word: {"X": 1} for word in ["Al", "Bo", "Cy", "do"]})
    assert casings.weight_forms("ZORB") == pytest.approx({"Zorb": 3 / 5, "zorb": 2 / 5})


@pytest.mark.parametrize("invisible", ["\u200b", "\ufeff", "\u200e", "\u2060"])
def test_an_invisible_character_changes_no_tag(tagger, invisible):
    for text in "The dog barks.", "Zorbs run", "We don't know. They book it.":
        with_invisible = " ".join(invisible + token + invisible for token in text.split())
        assert tagger.best_tags([with_invisible]) == tagger.best_tags([text])
        assert len(tagger.split.split_sentences(with_invisible)) == len(
            tagger.split.split_sentences(text)
        )
        words = tagger.split(text)
        assert tagger.probabilities([invisible + word for word in words]) == tagger.probabilities(
            words
        )


def test_frequent_ending_conditions_the_next_tag(monkeypatch):
    stems = [first + second for first in "bcdfghjklmn" for second in "aeiouyprstv"]
    corpus = [
        [(stem + ending, "VERB"), ("x" + stem, tag)]
        for stem in stems
        for ending, tag in (("ing", "NOUN"), ("ed", "ADV"))
    ]
    assert Tagger.train(corpus).out_p.states.of["zooming", "VERB"] == "VERB"  # a small vocabulary
    monkeypatch.setattr(counts, "MIN_VOCABULARY_SIZE", 3 * len(stems))
    Tagger.train(corpus).save("model")
    tagger = Tagger.load("model")
    assert tagger.out_p.states.of["zooming", "VERB"] == "VERB\tEng"
    tags = tagger.best_tags([["zooming", "xba"], ["zoomed", "xba"]])
    assert tags == [["VERB", "NOUN"], ["VERB", "ADV"]]


def test_first_word_is_disabled_for_a_small_vocabulary(english, monkeypatch):
    assert not Tagger.train(english).out_p.settings.first_word
    monkeypatch.setattr(counts, "MIN_VOCABULARY_SIZE", 1)
    assert Tagger.train(english).out_p.settings.first_word


def test_large_tagset_has_no_ending_states(monkeypatch):
    monkeypatch.setattr(counts, "MIN_VOCABULARY_SIZE", 1)
    corpus = [[(f"w{number}ing", f"T{number}")] for number in range(120)]
    assert Tagger.train(corpus).out_p.states.of["zooming", "T0"] == "T0"
