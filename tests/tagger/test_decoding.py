"""Viterbi and forward-backward, against enumeration and figures worked by hand."""

import gc
import math
import pickle
import random
import re
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pytest
from conftest import RAW, ROOT, TAG, TAGGED, TAGGED_TEST, read_file, run_script, write_file
from hmm_cases import (
    DEFAULT,
    DIARY,
    compute_joint_probability,
    list_histories,
    make_ice_cream_model,
    make_random_case,
    make_random_corpus,
)

import algorithms_2 as alg
import HMM
from algorithms_2 import Tagger
from gramtag.errors import InputError
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.sniffing import read_tagged
from gramtag.tagger import decoder
from gramtag.tagger.interface import END, START


def test_exact_viterbi_equals_brute_force():
    for seed in range(600):
        model, tags, sentence = make_random_case(seed)
        previous, actual = zip(*alg.viterbi_alg(*model, sentence, tags), strict=True)
        best = max(
            compute_joint_probability(model, sentence, path)
            for path in product(tags, repeat=len(sentence))
        )
        assert compute_joint_probability(model, sentence, actual) == pytest.approx(
            best, rel=1e-9, abs=0
        ), seed
        assert previous == (START, *actual[:-1])


def test_forward_backward_equals_enumeration():
    for seed in range(200):
        model, tags, sentence = make_random_case(seed)
        paths = {
            p: compute_joint_probability(model, sentence, p)
            for p in product(tags, repeat=len(sentence))
        }
        total, gamma, csi = sum(paths.values()), Counter(), Counter()
        for path, p in paths.items():
            histories = list_histories(model, sentence, path)
            for i in range(len(histories)):
                gamma[i, histories[i]] += p / total
                csi[i, (histories[i - 1], histories[i])] += p / total * (i > 0)

        alpha, factors = alg.compute_alphas(sentence, tags, *model)
        beta = alg.compute_betas(sentence, tags, *model, factors)
        actual = alg.compute_csi_gamma(sentence, model[0], alpha, beta, model[1])
        assert math.prod(factors) == pytest.approx(total, rel=1e-9, abs=0)
        for expected, columns in (csi, actual[0]), (gamma, actual[2]):
            flattened = {
                (i, key): p for i, column in enumerate(columns) for key, p in column.items()
            }
            assert flattened == pytest.approx(+expected, abs=1e-12)
        assert actual[1][-1] == {(sentence[-1], state): p for state, p in actual[2][-1].items()}
        assert alg.compute_betas(sentence, tags, *model, list(factors)) == beta
        assert alg.compute_csi_gamma(sentence, model[0], list(alpha), beta, model[1]) == actual


def test_alpha_and_beta_by_hand():
    alpha, factors = alg.compute_alphas([2, 3, 3], None, *make_ice_cream_model())
    beta = alg.compute_betas([2, 3, 3], None, *make_ice_cream_model(), factors)
    assert alpha[2]["C",] * factors[1] * factors[2] == pytest.approx(0.009)
    assert alpha[2]["H",] * factors[1] * factors[2] == pytest.approx(0.063)
    assert beta[2]["C",] * factors[3] == pytest.approx((0.8 * 0.1 + 0.1 * 0.7) * 0.1)


def test_pruned_posteriors_still_agree(english):
    model = HMM.get_hmm_model(english, None, HMM.CLASSIC._replace(beam=3))
    sentence = ["They", "will", "book", "strange", "things"]
    alpha, beta, _ = alg.run_forward_backward(*model, sentence)
    csi, _, gamma = alg.compute_csi_gamma(sentence, model[0], alpha, beta, model[1])
    assert max(map(len, alpha)) == 3
    for i in range(1, len(gamma)):
        assert sum(gamma[i].values()) == pytest.approx(1)
        for state, p in gamma[i - 1].items():
            assert sum(q for (source, _), q in csi[i].items() if source == state) == pytest.approx(
                p
            )


def test_pruning_retains_ten_states():
    assert set(alg.pruning({i: i / 100 for i in range(25)})) == set(range(15, 25))


def test_tags_restrict_the_search(tagger):
    path = alg.viterbi_alg(tagger.trans_p, tagger.out_p, ["the", "dog"], ["NOUN", "VERB"])
    assert {tag for _, tag in path} <= {"NOUN", "VERB"}


def test_pruning_never_drops_the_only_tag_allowed():
    corpus = [[("so", "ADV"), ("to", "PART")]] * 280 + [[("so", "ADV"), ("to", "ADP")]]
    model = HMM.get_hmm_model(corpus, None, DEFAULT._replace(beam_ratio=2))
    assert alg.viterbi_alg(*model, ["so", "to"], ["ADV", "ADP"])[1] == ("ADV", "ADP")


def test_a_batch_is_tagged_as_its_sentences_are(tagger):
    gold = read_tagged(TAGGED_TEST)
    expected = [[tag for _, tag in sentence] for sentence in gold]
    assert tagger.best_tags([*alg.untag(gold), [], "The dog"]) == [*expected, [], ["DET", "NOUN"]]
    assert tagger.tag([("The", "X"), ("dog", "X")]) == [("The", "DET"), ("dog", "NOUN")]


def test_edge_case_sentences(tagger):
    assert tagger.tag([]) == tagger.probabilities([]) == []
    assert tagger.tag(["dog"]) == [("dog", "NOUN")]
    assert len({tag for _, tag in tagger.tag(["Zorblat", "flurped", "77", "snorks"])}) > 2
    assert len(tagger.tag(["", START, END, "\t"])) == 4


def test_fifty_thousand_words_do_not_underflow(tagger):
    words = ["They", "book", "a", "zorb", "."] * 10_000
    assert tagger.tag(words)[-10:-5] == tagger.tag(words[:15])[5:10]
    assert -1e6 < tagger.log_probability(words) < -1e4
    assert sum(
        Tagger(*make_ice_cream_model()).probabilities(DIARY * 1600)[25_000].values()
    ) == pytest.approx(1)
    assert len(alg.viterbi_alg(*make_ice_cream_model(), DIARY * 1600)) == 52_800


@pytest.mark.parametrize("settings", [HMM.CLASSIC, DEFAULT])
@pytest.mark.parametrize("corpus", [[[("a", "X")]], [[("a", "X"), ("b", "X")]] * 40])
def test_tiny_corpora_train(settings, corpus):
    for raw in None, [["a", "B"], ["7"]]:
        tagger = Tagger.train(corpus, [[("a", "NEW")]], raw=raw, settings=settings)
        assert tagger.tag(["a", "B", "7"]) == [("a", "X"), ("B", "X"), ("7", "X")]
    assert Tagger.train(corpus, raw=[["b"]], settings=settings).tag(["c"]) == [("c", "X")]


def test_the_sample_is_tagged_correctly(tagger):
    for sentence in read_tagged(TAGGED_TEST):
        assert tagger.tag(word for word, _ in sentence) == sentence


def test_saved_pickled_and_threaded_taggers_agree(english, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_CACHED_WORDS", 5)  # so that caches are emptied while in use
    monkeypatch.setattr(decoder, "MAX_CACHED_CELLS", 100)
    monkeypatch.setattr(HMM, "MAX_CACHED_PROBABILITIES", 100)
    start, sentences = HMM.get_hmm_model(english), read_file(RAW).splitlines()
    improved = Tagger(*alg.reestimate(*start, map(Tagger(*start).split, sentences))[:2])
    for tagger in improved, Tagger.train(english, settings=HMM.CLASSIC):
        expected = list(map(tagger.probabilities, sentences))
        tagger.save("model")
        for copy in Tagger.load("model"), pickle.loads(pickle.dumps(tagger)):
            with ThreadPoolExecutor(4) as pool:
                assert list(pool.map(copy.probabilities, sentences)) == expected
            cache = copy.out_p.decoder.candidates if tagger is improved else copy.trans_p.rows
            assert 0 < len(cache) <= (8 if tagger is improved else 12)
            assert (copy.trans_p, copy.out_p) == (tagger.trans_p, tagger.out_p)


@pytest.mark.parametrize("tags", ["XYZ", ["".join(t) for t in product("NAV", "mfnx", "123456789")]])
def test_a_used_model_is_freed_without_the_collector(tags):
    corpus = make_random_corpus(random.Random(0), tags, sentences=8 * len(tags))
    gc.collect()
    with pause_garbage_collector():
        tagger = Tagger.train(corpus, raw=[["a", "new"]])
        tagger.tag("A new Dd"), tagger.probabilities("a new dd"), tagger.out_p[START, tags[0]]["a"]
        reference = weakref.ref(tagger.out_p.decoder)
        assert reference()
        del tagger
        assert (reference(), gc.collect()) == (None, 0)


def test_the_command_ends_without_freeing_its_caches():
    script = write_file(
        "watched.py",
        "import os, algorithms_2\n"
        "from gramtag.tagger.decoder import Decoder\n"
        "Decoder.__del__ = lambda self, write=os.write: write(2, b'freed')\n"
        "algorithms_2.main([])\n",
    )
    process = run_script(Path(script).resolve(), stdin="Go.\n", env={"PYTHONPATH": str(ROOT)})
    assert (process.stdout, process.stderr) == ("Go/VERB ./PUNCT\n", "")


def test_one_output_table_serves_two_transition_tables():
    trans_p, out_p = make_ice_cream_model()
    always_cold, _ = HMM.from_probabilities({START: {"C": 1}, "C": {"C": 1}}, {"C": {3: 1}})
    for table, tag in (trans_p, "H"), (always_cold, "C"), (trans_p, "H"):
        assert alg.viterbi_alg(table, out_p, [3]) == [(START, tag)]


def test_uniform_transitions_combine_with_default_outputs(tagger):
    trans_p = alg.get_trans_unif_prob(tagger.out_p.tags)
    assert alg.viterbi_alg(trans_p, tagger.out_p, ["the", "dog"]) == [
        (START, "DET"),
        ("DET", "NOUN"),
    ]
    second = HMM.get_smoothed_transition_probability(tagger.trans_p, [1, 0, 0, 0, 0])
    for table in tagger.trans_p, second, tagger.trans_p:
        alg.viterbi_alg(table, tagger.out_p, ["the"])
        assert tagger.out_p.decoder.trans_p is table


def test_improbable_state_can_recover_or_raises_on_underflow():
    model = HMM.from_probabilities(
        {START: {"A": 1}, "A": {"A": 0.5, "B": 0.5}, "B": {"B": 1}},
        {"A": {"x": 0.9, "y": 0.1}, "B": {"x": 0.1, "y": 0.9}},
    )
    assert {tag for _, tag in alg.viterbi_alg(*model, "y" * 400 + "x" * 1000)} == {"A"}
    underflowing = list("y" * 1000 + "x" * 400)
    assert Tagger(*model).probabilities(underflowing)[-1]["B"] == 1
    for prefix_length in 255, 400:
        with pytest.raises(InputError, match="too long for this model"):
            Tagger(*model).probabilities(list("y" * prefix_length + "x" * 1000))


def test_zero_probability_sentence_raises():
    model = HMM.estimate([[("a", "X"), ("b", "Y")]])
    with pytest.raises(alg.ZeroProbabilityError):
        alg.viterbi_alg(*model, ["b", "a", "b"])


def test_the_assignments_calls_are_exact_whatever_the_beam(english):
    model = HMM.get_hmm_model(english, None, HMM.CLASSIC)
    words, tags = ["They", "book", "zorbs"], list(model[1].tags)
    alpha, factors = alg.compute_alphas(words, tags, *model)
    beta = alg.compute_betas(words, tags, *model, factors[:])
    total = sum(compute_joint_probability(model, words, path) for path in product(tags, repeat=3))
    assert math.prod(factors) == pytest.approx(total, rel=1e-9, abs=0)
    assert (type(alpha), type(factors), type(beta[1])) == (list, list, dict)
    assert [sum(a[s] * b[s] for s in a) for a, b in zip(alpha, beta, strict=True)] == pytest.approx(
        [1] * 4
    )


@pytest.mark.parametrize("tags", ["XYZ", ["".join(t) for t in product("NAV", "mfnx", "123456789")]])
def test_arcs_equal_the_products_of_the_tables(tags):
    corpus = make_random_corpus(random.Random(0), tags, sentences=8 * len(tags))
    for settings in (
        HMM.CLASSIC,
        HMM.CLASSIC._replace(beam_ratio=2),
        DEFAULT,
        DEFAULT._replace(guess=False),
    ):
        trans_p, out_p = HMM.get_hmm_model(corpus, None, settings)
        model = alg.make_trellis(out_p, trans_p, ["Dd", "word"])
        sources = [*list(trans_p)[:8], (tags[0], tags[1]), (tags[1], tags[1])]
        for word in "a", "Dd", "new":
            actual = list(model.iter_arcs(sources, word))
            assert {source for source, _, _ in actual} == set(sources)
            for source, target, p in actual:
                tag = model.get_tag(target)
                expected = trans_p[source][tag] * out_p.probability(word, source[1], tag)
                assert p == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_beam_and_its_ratio_each_drop_states(english):
    def measure_widest_column(**overrides):
        model, sizes = HMM.get_hmm_model(english, None, HMM.CLASSIC._replace(**overrides)), []
        alg.viterbi_alg(
            *model, ["the", "dog", "barks"], watch=lambda delta, _: sizes.append(len(delta))
        )
        return max(sizes)

    assert (
        measure_widest_column(beam=0),
        measure_widest_column(),
        measure_widest_column(beam_ratio=1),
    ) == (14 * 14, 10, 1)


def test_explain_shows_the_numbers_of_a_hand_calculation():
    rows = [line.split() for line in Tagger(*make_ice_cream_model()).explain([2, 3]).splitlines()]
    assert rows[:4] == [
        ["state", "transition", "output", "viterbi", "from"],
        ["2"],
        ["C", "0.5", "0.2", "0.1", START],
        ["*", "H", "0.5", "0.2", "0.1", START],
    ]
    assert rows[5:7] == [["*", "H", "0.8", "0.7", "0.056", "H"], ["C", "0.8", "0.1", "0.008", "C"]]
    assert rows[8] == ["*", END, "0.1", "0.0056", "H"]
    assert re.search(
        r"\de-\d{3} ", Tagger(*make_ice_cream_model()).explain(DIARY * 20).splitlines()[-2]
    )


@pytest.mark.parametrize("flags", [[], ["--classic"]])
def test_the_command_explains_as_the_call_does(flags):
    text = run_script(TAG, "-b", TAGGED, "-t", RAW, "--explain", "--save", "model", *flags).stdout
    tagger, lines = Tagger.load("model"), read_file(RAW).splitlines()
    assert text == "".join(map(tagger.explain, lines))
    starred = re.findall(r"^  \*  \S+ ([A-Z]+)", text, re.M)
    assert starred == [tag for tags in tagger.best_tags(lines) for tag in tags]
