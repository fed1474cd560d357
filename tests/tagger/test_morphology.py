"""The second stage: lemma rules, analyses, and their storage."""

import json
import pickle
import random
import zlib

import pytest
from conftest import SAMPLES

import HMM
from gramtag import InputError, Tagger, Token, read_tagged
from gramtag.formats import model_file
from gramtag.tagger import morphology_storage
from gramtag.tagger.lemma_rules import derive_rule

TREEBANK = SAMPLES / "english-train.conllu"
CASES = {"mit": "Dat", "ohne": "Acc"}


def generate_corpus(rng, sentence_count):
    """Return sentences in which only the preposition shows case, and only the noun number."""
    corpus = []
    for _ in range(sentence_count):
        preposition, number = rng.choice(list(CASES)), rng.choice(["Sing", "Plur"])
        stem = "".join(rng.choices("bdfgklmaeiou", k=6)) + "t"
        noun = stem + "en" if number == "Plur" else stem
        feats = f"Case={CASES[preposition]}|Number={number}"
        corpus.append(
            [
                Token(preposition, preposition, "ADP", "APPR", "_"),
                Token("de", "der", "DET", "ART", feats),
                Token(noun, stem, "NOUN", "NN", feats),
            ]
        )
    return corpus


def train_on_words(*pairs, tag="VERB"):
    return Tagger.train([[Token(form, lemma, tag, "_", "_")] for form, lemma in pairs])


def get_lemma(tagger, form):
    return tagger.annotate([form])[0][0].lemma


@pytest.fixture(scope="module")
def annotator():
    return Tagger.train(read_tagged(TREEBANK, column="all"))


def test_rule_of_any_pair_reproduces_its_lemma():
    rng = random.Random(0)
    for _ in range(2000):
        form, lemma = ("".join(rng.choices("abAB İß", k=rng.randint(1, 9))) for _ in range(2))
        assert derive_rule(form, lemma).apply(form) == lemma


def test_context_on_both_sides_decides_the_features_of_unknown_words():
    rng = random.Random(0)
    tagger = Tagger.train(generate_corpus(rng, 200))
    for sentence in generate_corpus(rng, 30):
        assert tagger.annotate([token.form for token in sentence]) == [sentence]


def test_unknown_word_takes_a_prefix_and_suffix_rule():
    tagger = train_on_words(("gesagt", "sagen"), ("gemacht", "machen"))
    assert get_lemma(tagger, "Gefragt") == "fragen"


def test_known_lemma_outweighs_a_more_frequent_rule():
    tagger = train_on_words(
        ("walked", "walk"), ("talked", "talk"), ("liked", "like"), ("bakes", "bake")
    )
    assert [get_lemma(tagger, form) for form in ("baked", "marked")] == ["bake", "mark"]


def test_proper_noun_retains_its_capital_and_a_number_is_its_own_lemma():
    pairs = ("Anna", "Anna"), ("rosas", "rosa"), ("lucas", "luca")
    tagger = train_on_words(*pairs, tag="PROPN")
    assert [get_lemma(tagger, form) for form in ("Rosas", "Tinas")] == ["Rosa", "Tina"]
    assert get_lemma(train_on_words(("sag", "sagen"), ("frag", "fragen")), "3/4") == "3/4"


def test_treebank_without_lemmas_gives_none():
    assert get_lemma(train_on_words(("dogs", "_"), ("cats", "_")), "rats") == "_"


def test_columns_agree_with_each_other_and_with_the_upos_run(annotator):
    corpus, rng = read_tagged(TREEBANK, column="all"), random.Random(0)
    upos_tagger = Tagger.train(read_tagged(TREEBANK))
    observed = {token[2:] for sentence in corpus for token in sentence}
    vocabulary = [token.form for sentence in corpus for token in sentence]
    vocabulary += ["Zorbs", "glimmed", "İ", "_", "10 000", "n\u2019t", "\U0010ffff", "\u200b"]
    for _ in range(100):
        words = rng.choices(vocabulary, k=rng.randint(1, 12))
        (tokens,) = annotator.annotate(words)
        assert [(token.form, token.upos) for token in tokens] == upos_tagger.tag(words)
        assert all(token.lemma and token[2:] in observed for token in tokens)


def test_annotate_returns_the_sentences_of_prose(annotator):
    first, second = annotator.annotate("The dogs sleep. We walked.")
    assert first[1] == Token("dogs", "dog", "NOUN", "NNS", "Number=Plur")
    assert [token.lemma for token in second] == ["we", "walk", "."]
    assert annotator.annotate("") == annotator.annotate([]) == []


def test_morphology_survives_saving_pickling_and_retraining(annotator):
    text = "The sailors painted two boats."
    expected = annotator.annotate(text)
    annotator.save("model")
    HMM.save_model(*HMM.load_model("model"), "again")
    start, heldout = (annotator.trans_p, annotator.out_p), read_tagged(TREEBANK)[:5]
    for tagger in (
        Tagger.load("again"),
        pickle.loads(pickle.dumps(annotator)),
        annotator.replace_settings(beam=0),
        Tagger.train([], heldout, raw=[text], start=start, iterations=1),
    ):
        assert tagger.annotate(text) == expected


def test_only_annotate_decodes_the_morphology(annotator):
    annotator.save("model")
    contents = model_file.load_model_file("model", "tagger", dict)
    model_file.save_model_file("model", "tagger", contents | {"data": b"not zlib"})
    assert Tagger.load("model").tag("The dog") == annotator.tag("The dog")
    with pytest.raises(InputError, match="invalid model"):
        Tagger.load("model").annotate("The dog")


def test_mutated_morphology_works_or_is_rejected(annotator):
    text, rng, outcomes = (
        zlib.decompress(annotator.out_p.metadata.morphology),
        random.Random(0),
        set(),
    )
    words = ["The", "zorbs", "barked", "at", "a", "small", "dog", "."]
    (tags,) = annotator.best_tags([words])
    for _ in range(300):
        parent = payload = json.loads(text)
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.15:
                break
            parent = parent[key]
        parent[key] = rng.choice([None, -1, 0, 0.5, 10**30, "", "x", [], {}, [1]])
        data = zlib.compress(json.dumps(payload).encode())
        try:
            morphology = morphology_storage.decode_morphology(data, annotator.out_p.tags)
            outcomes.add(bool(morphology.annotate(words, tags)))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_saved_lexicon_does_not_reveal_word_order():
    tokens = [Token(form, form + "e", "X", form.upper(), "_") for form in ("zor", "bla", "tes")]
    first, second = (Tagger.train([order]) for order in (tokens, tokens[::-1]))
    for tagger in first, second:
        assert tagger.morphology.parameters.by_tag["X"].entries.forms == ["bla", "zor", "tes"]
    assert first.morphology.parameters.rules == second.morphology.parameters.rules


def test_invalid_calls_name_their_cause(tagger):
    with pytest.raises(InputError, match="--column all"):
        tagger.annotate("The dog")
    with pytest.raises(InputError, match="must be a Token"):
        Tagger.train([[Token("a", "a", "X", "_", "_")], [("b", "X")]])
