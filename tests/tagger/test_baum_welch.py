"""Baum-Welch: known figures, monotonic likelihood, and what the default model learns."""

import itertools
import math
import random

import pytest
from conftest import list_correct_flags
from hmm_cases import (
    DIARY,
    make_ice_cream_model,
    make_random_case,
    make_random_corpus,
)

import algorithms_2 as alg
import HMM
from algorithms_2 import Tagger
from gramtag.errors import InputError
from gramtag.tagger import semi_supervised
from gramtag.tagger.baum_welch import Step
from gramtag.tagger.interface import START


def test_the_ice_cream_figures():
    model = make_ice_cream_model()
    hot = [day["H"] for day in Tagger(*model).probabilities(DIARY)[:2]]
    assert hot == pytest.approx([0.871, 0.977], abs=5e-4)
    probabilities = []
    for _ in range(11):
        *model, likelihood = alg.reestimate(*model, [DIARY])
        probabilities.append(math.exp(likelihood))
    expected = [9.1276e-19, 1.1041e-16, 4.5136e-16]
    assert [probabilities[i] for i in (0, 1, 10)] == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 6, 7, 8, 10, 11])
def test_plain_baum_welch_never_lowers_the_likelihood(seed):
    model, _, _ = make_random_case(seed)
    sentences, likelihoods = alg.untag(make_random_corpus(random.Random(seed), sentences=10)), []
    for _ in range(8):
        *model, likelihood = alg.reestimate(*model, sentences)
        likelihoods.append(likelihood)
    assert all(after >= before - 1e-9 for before, after in itertools.pairwise(likelihoods))
    assert likelihoods[-1] > likelihoods[0]


def test_counts_are_pooled_over_sentences():
    first, second = (
        alg.reestimate(*make_ice_cream_model(), s) for s in ([[1, 1], [3]], [[3], [1, 1]])
    )
    assert first[1].probability(3, START, "H") == pytest.approx(
        second[1].probability(3, START, "H")
    )
    assert first[1].counts.keys() == {1, 3}


def test_learning_with_no_tagged_text():
    sentences, reports = [list("abababab"), list("babab")] * 3, []
    model = alg.baum_welch_alg(
        iter(sentences), None, None, [0, 1], iterations=200, report=reports.append
    )
    tags = [tag for _, tag in alg.viterbi_alg(*model, "abab")]
    assert tags in ([0, 1, 0, 1], [1, 0, 1, 0])
    assert 2 < len(reports) < 200
    repeated = alg.baum_welch_alg(sentences, None, None, [0, 1], iterations=200)
    assert repeated[1].counts == model[1].counts


def test_pairs_can_be_symbols():
    start = HMM.from_probabilities({START: {0: 1}, 0: {0: 1}}, {0: {("a", "b"): 0.5, "c": 0.5}})
    _, out_p = alg.baum_welch_alg([[("a", "b")] * 3 + ["c"]], None, start=start)
    assert out_p.probability(("a", "b"), START, 0) == pytest.approx(0.75)


def test_classic_baum_welch_is_smoothed_at_the_end(english):
    model = alg.baum_welch_alg(
        english[20:], english[:20], english[:5], settings=HMM.CLASSIC, iterations=2
    )
    assert all(0 < weight < 1 for table in model for weight in table.lambdas)
    assert len(alg.viterbi_alg(*model, ["never", "seen"])) == 2


def make_synthetic_corpus(rng, sentences):
    """Only context distinguishes nouns from verbs, and half of the contexts are ambiguous."""
    corpus = []
    for _ in range(sentences):
        number = rng.randrange(300)
        word, tag = f"{random.Random(number).getrandbits(32):x}", "NV"[number % 2]
        cue = ("the" if tag == "N" else "to") if rng.random() < 0.5 else "and"
        corpus.append([(cue, cue.upper()), (word, tag)])
    return corpus


def test_default_model_learns_unknown_words_from_untagged_text():
    rng = random.Random(0)
    training, raw, test = (make_synthetic_corpus(rng, n) for n in (200, 3000, 500))
    before = sum(list_correct_flags(HMM.get_hmm_model(training), test))
    assert sum(list_correct_flags(alg.baum_welch_alg(raw, training), test)) > before + 30


@pytest.mark.parametrize("validation_word_count", [100, 20_000])
def test_misleading_untagged_text_does_not_change_the_model(monkeypatch, validation_word_count):
    monkeypatch.setattr(semi_supervised, "VALIDATION_WORD_COUNT", validation_word_count)
    rng, reports = random.Random(0), []
    training, raw, heldout = (make_synthetic_corpus(rng, n) for n in (200, 2000, 200))
    swapped = [[{"the": "to", "to": "the"}.get(word, word) for word in s] for s in alg.untag(raw)]
    model = alg.baum_welch_alg(swapped, training, heldout, report=reports.append)
    assert not model[1].guesser.pseudo_counts
    assert str(reports[-1]).startswith("kept the starting model")
    with pytest.raises(InputError, match="held-out"):
        alg.baum_welch_alg(swapped, None, start=model)


def test_tags_are_dropped_and_prose_is_split(english):
    model = HMM.get_hmm_model(english, None, HMM.CLASSIC)
    words = alg.untag(english[:1])
    assert alg.viterbi_alg(*model, english[0]) == alg.viterbi_alg(*model, words[0])
    assert alg.reestimate(*model, english[:1])[2] == alg.reestimate(*model, words)[2]
    tagger = Tagger.train(english, raw=["The dog barks."], settings=HMM.CLASSIC)
    assert list(tagger.out_p.counts) == ["The", "dog", "barks", "."]


def test_zero_iterations_return_the_starting_model():
    start, reports = make_ice_cream_model(), []
    assert (
        alg.baum_welch_alg([DIARY], None, start=start, iterations=0, report=reports.append) is start
    )
    assert not reports


def test_expected_counts_are_sharpened(english):
    start, words = HMM.get_hmm_model(english), ["The", "zorb", "blip", "."]
    first, second, *_ = Tagger(*start).probabilities(words)[2].items()
    raw = alg.reestimate(*start, [words] * 9)[1].guesser.pseudo_counts["blip"]
    assert first[1] > 1.2 * second[1]
    assert raw[first[0]] / raw[second[0]] == pytest.approx((first[1] / second[1]) ** 1.5, rel=0.03)
    assert sum(raw.values()) == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(("won", "lost", "is_selected"), [(5, 4, False), (9, 0, True)])
def test_early_stopping_rejects_an_insignificant_gain(won, lost, is_selected):
    before = [False] * won + [True] * lost
    steps = [Step("start", None, before), Step("later", 0, [not flag for flag in before])]
    assert (
        semi_supervised.select_best_model([iter(steps)], lambda _: None) == "later"
    ) == is_selected


@pytest.mark.parametrize(("correct_counts", "expected"), [([0, 9, 8, 7], 2), ([0, 9, 0, 9], 1)])
def test_second_iteration_need_only_improve_on_the_starting_model(correct_counts, expected):
    steps = (
        Step(number, 0, [True] * count + [False] * (9 - count))
        for number, count in enumerate(correct_counts)
    )
    assert semi_supervised.select_best_model([steps], None) == expected


def test_early_stopping_ends_at_the_first_iteration_without_gain():
    steps = (Step(n, 0, [True] * min(n, 2) * 9 + [False] * 9 * (2 - n)) for n in range(99))
    reports = []
    assert semi_supervised.select_best_model([steps], reports.append) == 2
    assert [report.model for report in reports] == [0, 1, 2, 2, 2]
