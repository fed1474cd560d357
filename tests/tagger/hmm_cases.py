"""Small models, and the plain formula of their probabilities."""

import random
from functools import cache
from itertools import product

import HMM
from gramtag.cli.train_tagger import compute_cross_entropy
from gramtag.tagger.interface import END, START

WORDS = ["a", "b", "c", "Dd", "ee", "1"]
DEFAULT = HMM.default_settings()
DIARY = [int(day) for day in "233232322313311121113121112332322"]


def make_random_corpus(rng, tags="XYZ", sentences=25):
    return [
        [
            (rng.choice(WORDS[: rng.randint(1, 6)]), rng.choice(tags))
            for _ in range(rng.randint(1, 5))
        ]
        for _ in range(sentences)
    ]


@cache  # training is slow, and several tests use each case
def make_random_case(seed):
    """Return a model of one of four types, its tags and a sentence."""
    rng = random.Random(seed)
    tags, sentence = list("XYZ"), rng.choices(WORDS, k=rng.randint(1, 4))
    if seed % 4 < 2:
        settings = (HMM.CLASSIC, DEFAULT)[seed % 4]._replace(beam=0, normalise=False)
        sentence[rng.randrange(len(sentence))] = rng.choice(["new", "a"])
        return (
            HMM.get_hmm_model(make_random_corpus(rng), make_random_corpus(rng), settings),
            tags,
            sentence,
        )

    def make_row(outcomes):
        weights = [rng.random() for _ in outcomes]
        return {
            outcome: weight / sum(weights)
            for outcome, weight in zip(outcomes, weights, strict=True)
        }

    order, outcomes = seed % 4 - 1, tags + [END] * rng.randint(0, 1)
    keys = [START, *tags] if order == 1 else product([START, *tags], repeat=2)
    transitions = {key: make_row(outcomes) for key in keys}
    return (
        HMM.from_probabilities(transitions, {tag: make_row(WORDS) for tag in tags}, order),
        tags,
        sentence,
    )


def list_histories(model, sentence, tags):
    trans_p, out_p = model
    path = [*[START] * trans_p.order, *tags]
    if hasattr(out_p, "states"):
        path[2:] = [out_p.states.of[pair] for pair in zip(sentence, tags, strict=True)]
    return [tuple(path[i : i + trans_p.order]) for i in range(len(sentence) + 1)]


def compute_joint_probability(model, sentence, tags):
    """Return P(words, tags), by the formula."""
    (trans_p, out_p), path = model, list_histories(model, sentence, tags)
    p = trans_p[path[-1]][END] if trans_p.has_end else 1
    for history, word, tag in zip(path[:-1], sentence, tags, strict=True):
        p *= trans_p[history][tag] * out_p.probability(word, history[-1], tag)
    return p


def measure_cross_entropy(p, heldout):
    return compute_cross_entropy(p, heldout)[0]


def make_ice_cream_model():
    return HMM.from_probabilities(
        {
            START: {"C": 0.5, "H": 0.5},
            "C": {"C": 0.8, "H": 0.1, END: 0.1},
            "H": {"C": 0.1, "H": 0.8, END: 0.1},
        },
        {"C": {1: 0.7, 2: 0.2, 3: 0.1}, "H": {1: 0.1, 2: 0.2, 3: 0.7}},
    )
