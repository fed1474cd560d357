"""Counting, interpolation and EM, against the plain formulas; and the tables as mappings."""

import ast
import math
import random
from itertools import pairwise, product

import pytest
from conftest import ESTIMATE, TAGGED, TAGGED_TEST, run_script, write_file
from hmm_cases import (
    DEFAULT,
    list_histories,
    make_ice_cream_model,
    make_random_corpus,
    measure_cross_entropy,
)

import algorithms_2 as alg
import HMM
from algorithms_2 import Tagger
from gramtag.errors import InputError
from gramtag.sniffing import read_tagged
from gramtag.tagger import tables
from gramtag.tagger.interface import END, START


def test_classic_tables_are_the_plain_mixtures():
    corpus = [[("a", "X"), ("b", "Y"), ("a", "X")], [("a", "X"), ("a", "Y")]]
    trans_p, out_p = HMM.estimate(corpus, HMM.CLASSIC)
    trans_p = HMM.get_smoothed_transition_probability(trans_p, [0.1, 0.2, 0.3, 0.4])
    out_p = HMM.get_smoothed_output_probability(out_p, [0.2, 0.3, 0.5])
    assert trans_p[START, "X"]["Y"] == pytest.approx(0.1 / 2 + 0.2 * 2 / 5 + 0.3 + 0.4)
    assert trans_p["Y", "Y"]["X"] == pytest.approx((0.1 / 2 + 0.2 * 3 / 5 + 0.3) / 0.6)
    assert out_p.probability("b", "X", "Y") == pytest.approx(0.2 / 3 + 0.3 / 5 + 0.5 / 2)
    assert out_p.probability("new", "X", "Y") == pytest.approx(0.2 / 3)


@pytest.mark.parametrize("settings", [HMM.CLASSIC, DEFAULT])
@pytest.mark.parametrize(
    "tags", ["XYZ", ["".join(t) for t in product("NAV", "mfn", "sp", "1234567")]]
)
def test_every_transition_row_sums_to_one(settings, tags):
    corpus = make_random_corpus(random.Random(0), tags, sentences=5 * len(tags))
    for trans_p, out_p in HMM.estimate(corpus, settings), HMM.get_hmm_model(corpus, None, settings):
        states = [START, *list(dict.fromkeys(state for _, state in out_p))[:12]]
        for history in [*product(states, repeat=2), *list(trans_p)[:50]]:
            assert sum(trans_p[history][tag] for tag in trans_p.tags) == pytest.approx(1)


def test_every_classic_output_row_sums_to_one():
    _, out_p = HMM.get_hmm_model(
        make_random_corpus(random.Random(0), sentences=4), None, HMM.CLASSIC
    )
    for previous, tag in product([START, *"XYZ"], out_p.tags):
        row = [out_p.probability(word, previous, tag) for word in [*out_p.counts, "unknown"]]
        assert sum(row) == pytest.approx(1)


def test_the_uniform_table():
    trans_p = alg.get_trans_unif_prob(["X", "Y", "Z"])
    assert trans_p[START, START]["X"] == trans_p["Z", "Y"]["X"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(8))
def test_em_never_lowers_the_heldout_likelihood(seed):
    rng = random.Random(seed)
    training, heldout = make_random_corpus(rng), make_random_corpus(rng, "XYZW")
    model = HMM.estimate(training, (HMM.CLASSIC, DEFAULT)[seed % 2])
    for p, table_type in zip(model, ["transition", "output"], strict=True):
        bits = []
        for iterations in range(12):
            lambdas = HMM.em_algorithm(p, heldout, table_type, iterations=iterations, epsilon=-1)
            assert sum(lambdas) == pytest.approx(1)
            if isinstance(p, tables.OutputTable):  # `replace_weights` would add a guesser
                smoothed = tables.OutputTable(p.indexes, p.metadata, lambdas)
            else:
                smoothed = p.replace_weights(lambdas)
            bits.append(measure_cross_entropy(smoothed, heldout))
        assert all(after <= before + 1e-12 for before, after in pairwise(bits))
        assert bits[-1] < bits[0]


def test_classic_weights_converge_to_four_decimals(english):
    model = HMM.get_hmm_model(english[10:], english[:10], HMM.CLASSIC)
    for p, table_type in zip(model, ["transition", "output"], strict=True):
        final = HMM.em_algorithm(p, english[:10], table_type, iterations=20_000, epsilon=-1)
        assert p.lambdas == pytest.approx(final, abs=1e-5)


def test_em_beats_a_grid_of_weights():
    rng = random.Random(1)
    training, heldout = make_random_corpus(rng), make_random_corpus(rng)
    _, out_p = HMM.estimate(training, HMM.CLASSIC)

    def compute_likelihood(lambdas):
        table = HMM.get_smoothed_output_probability(out_p, lambdas)
        return sum(
            math.log(table.probability(word, previous, tag))
            for sentence in heldout
            for previous, (word, tag) in zip(
                [START, *(tag for _, tag in sentence[:-1])], sentence, strict=True
            )
        )

    best = compute_likelihood(
        HMM.em_algorithm(out_p, heldout, "output", iterations=2000, epsilon=0)
    )
    assert all(
        best >= compute_likelihood(grid) - 1e-3 for grid in product([0.01, 0.2, 0.5, 1], repeat=3)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM.estimate([[]]), "no tagged words"),
        (lambda: HMM.estimate([["ab", "cd"]]), "pairs"),
        (lambda: HMM.estimate([[("a", START)]]), "cannot be a tag"),
        (lambda: HMM.estimate([[("a", f"T{i}") for i in range(3001)]]), "limit of 3,000"),
        (lambda: HMM.from_probabilities({"X": {"X": 1}}, {}), "row for <START>"),
        (lambda: HMM.from_probabilities({START: {"X": 2}}, {}), "probabilities"),
        (lambda: HMM.from_probabilities({START: {"X": 1}}, {"X": {"a": 0}}), "any output"),
        (lambda: HMM.from_probabilities({START: {"X": 1}}, {}, 3), "order must be 1 or 2, got 3"),
        (lambda: HMM.get_hmm_model([[("a", "X")]], [[("a", END)]], HMM.CLASSIC), "cannot be a tag"),
        (lambda: Tagger.load(guess=False), "guess cannot change"),
        (lambda: HMM.save_model(*make_ice_cream_model(), "model"), "strings"),
        (
            lambda: HMM.save_model(alg.get_trans_unif_prob("CH"), make_ice_cream_model()[1], "m"),
            "differ",
        ),
        (
            lambda: HMM.save_model(
                alg.get_trans_unif_prob("Y"), HMM.estimate([[("a", "X")]], HMM.CLASSIC)[1], "m"
            ),
            "lacks the tag 'X'",
        ),
        (lambda: Tagger(*make_ice_cream_model()).tag([4]), "probability 0"),
        (lambda: alg.reestimate(*make_ice_cream_model(), [[4]]), "probability 0"),
        (lambda: alg.reestimate(*make_ice_cream_model(), [[]]), "no words"),
        (lambda: alg.baum_welch_alg([[]], None, None, "XY"), "no words"),
        (lambda: alg.baum_welch_alg([["a"]], None), "needs tagged text"),
        (lambda: Tagger(*make_ice_cream_model()).best_tags("ab"), "not one string"),
        (lambda: Tagger(*make_ice_cream_model()).best_tags(None), "sentences must be .* got None"),
        (lambda: Tagger(*make_ice_cream_model()).tag([[1]]), r"must be hashable, got \[1\]"),
        (lambda: Tagger.train([[("a", "X")]]).split(None), "line must be a string, got None"),
        (lambda: Tagger.train([[("a", "X")]]).save(None), "path must be .* got None"),
        (lambda: Tagger.load(5), "path must be .* got 5"),
        (lambda: Tagger.train(5), "a corpus must be .* got 5"),
        (lambda: Tagger.train([5]), "a tagged sentence must be .* got 5"),
        (lambda: Tagger.train([[("a", "X"), "bc"]]), "pairs, got 'bc'"),
        (lambda: Tagger.train([[(None, "X")]]), "each word must be a string, got None"),
        (lambda: Tagger.train([[("a", "X")]], raw=5), "the untagged text must be .* got 5"),
        (lambda: Tagger.train([[("a", "X")]], raw=[None]), "untagged sentence must .* got None"),
        (lambda: Tagger.train([[("a", "X")]], raw=[[1]]), "each word must be a string, got 1"),
        (lambda: Tagger.load(beam=-1), "beam must be"),
        (lambda: Tagger(*make_ice_cream_model()).tag([1] * 200_001), "limit of 200,000"),
    ],
)
def test_invalid_calls_raise_specific_errors(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_assignment_functions_raise_value_errors():
    trans_p, out_p = make_ice_cream_model()
    with pytest.raises(ValueError, match="type must be 'transition' for this table, got 'output'"):
        HMM.em_algorithm(trans_p, [], "output")
    for lambdas in [1], [0, 0, 0], [-1, 1, 1]:
        with pytest.raises(ValueError, match="3 weights"):
            HMM.get_smoothed_output_probability(out_p, lambdas)


def test_classic_rows_are_dicts_and_agree_with_probability():
    corpus = make_random_corpus(random.Random(0), sentences=4)
    trans_p, out_p = HMM.get_hmm_model(corpus, None, HMM.CLASSIC)
    assert {type(row) for row in [*trans_p.values(), *out_p.values()]} == {dict}
    for previous, tag in product([START, *out_p.tags], out_p.tags):
        expected = out_p.interpolate((previous, tag), [*out_p.counts, "unknown"])
        actual = {word: out_p.probability(word, previous, tag) for word in expected}
        assert actual == pytest.approx(expected, rel=1e-12)
    assert out_p.probability("a", START, "MISSING") == 0
    for table in trans_p, out_p:
        with pytest.raises(KeyError, match="of the model's tags"):
            table["MISSING", "X"]


def test_default_rows_are_mappings_that_back_off(tagger):
    row = tagger.out_p[START, "NOUN\tA"]
    assert row["dog"] == tagger.out_p.probability("dog", START, "NOUN") > 0
    assert ("dog" in row, len(row), repr(row)) == (False, len(list(row)), repr(dict(row)))
    assert tagger.trans_p[START, START]["MISSING"] == 0
    assert ((START, START) in tagger.trans_p, "NOUN" in tagger.trans_p) == (True, False)
    assert tagger.trans_p != tagger.trans_p.replace_weights([1, 1, 1, 1, 2])
    with pytest.raises(KeyError, match="pair"):
        tagger.trans_p["NOUN"]


def test_rows_read_as_whole_dicts():
    trans_p, _ = make_ice_cream_model()
    assert dict(trans_p["C"].items()) == {"C": 0.8, "H": 0.1, END: 0.1}
    row = alg.get_trans_unif_prob("XY")[START, START]
    assert (len(row), sum(row.values()), row.get("X"), "Y" in row) == (2, 1, 0.5, True)
    assert repr(row) == "{'X': 0.5, 'Y': 0.5}"
    with pytest.raises(KeyError, match="must be 2 of"):
        alg.get_trans_unif_prob("XY")["X"]


def test_lookups_do_not_change_keys_or_equality():
    corpus = [[("a", "X"), ("b", "Y")]]
    trans_p, out_p = HMM.estimate(corpus, HMM.CLASSIC)
    rows = {(START, START): {"X": 1.0, "Y": 0.0}, (START, "X"): {"X": 0.0, "Y": 1.0}}
    assert trans_p["Y", "Y"] == {"X": 0.5, "Y": 0.5}
    assert (len(trans_p), ("Y", "Y") in trans_p, (START, "X") in trans_p) == (2, False, True)
    assert trans_p == rows == ast.literal_eval(repr(trans_p))
    assert out_p == {(START, "X"): {"a": 1.0}, ("X", "Y"): {"b": 1.0}}
    assert trans_p == HMM.estimate(corpus, HMM.CLASSIC)[0]
    assert trans_p != HMM.get_smoothed_transition_probability(trans_p, [0, 0, 1, 1])
    assert "X" not in trans_p
    assert "X" not in out_p
    assert make_ice_cream_model()[1]["C"] == {1: 0.7, 2: 0.2, 3: 0.1}


def test_a_state_that_the_model_lacks_is_a_key_error(tagger):
    assert tagger.trans_p["DET\tthe", "NOUN\tA"]["VERB"] > 0
    for state in "NN", "NOUN\tzebra", None:
        for table in tagger.trans_p, tagger.out_p:
            with pytest.raises(KeyError, match="no state"):
                table[state, "NOUN"]


def test_a_long_table_prints_its_first_rows(tagger, monkeypatch):
    monkeypatch.setattr(tables, "MAX_PRINTED_ROWS", 2)
    monkeypatch.setattr(HMM, "MAX_PRINTED_ROWS", 2)
    for table in tagger.trans_p, make_ice_cream_model()[0]:
        assert repr(table).endswith(f" ... and {len(table) - 2} more rows}}")


def test_the_printed_figures_are_those_of_the_model_that_tags():
    text = run_script(ESTIMATE, "-b", TAGGED, "--heldout", TAGGED_TEST, "--save", "model").stdout
    trans_p, out_p = model = HMM.load_model("model")
    bits = [
        -math.log2(out_p.probability(word, history[-1], tag))
        for sentence in read_tagged(TAGGED_TEST)
        for (word, tag), history in zip(
            sentence, list_histories(model, *zip(*sentence, strict=True))[:-1], strict=False
        )
    ]
    assert f"output cross-entropy, held out: {sum(bits) / len(bits):.4f} bits" in text
    assert f"output weights, uniform first: 0.0000 {out_p.lambdas[1]:.4f}" in text
    assert f"transition weights, uniform first: {trans_p.lambdas[0]:.4f}" in text
    unseen_output = run_script(
        ESTIMATE, "-b", TAGGED, "--heldout", write_file("unseen_output", "the/VERB dog/NOUN\n")
    ).stdout
    assert "outputs with probability 0, left out below: 50.00%" in unseen_output
