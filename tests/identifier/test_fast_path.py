"""The fast path, which labels an easy text from a sample of its words."""

import math
import random

import pytest
from synthetic_languages import (
    FIRST,
    FOREIGN,
    SECOND,
    TWO_LANGUAGES,
    generate_sentences,
    limit_row_caches,
    to_pairs,
)

from gramtag import LanguageIdentifier
from gramtag.identifier import row_cache, sampling
from gramtag.identifier.tokens import WORD

train = LanguageIdentifier.train
SPANISH = "Mañana salimos temprano con los niños para visitar a sus abuelos en el pueblo."
ENGLISH = "The committee will publish its findings before the end of the winter."


@pytest.fixture(scope="module")
def synthetic_model():
    return train(TWO_LANGUAGES, fairness=0)


def add_corrections(model, corrections):
    return LanguageIdentifier(model.parameters._replace(corrections={WORD: corrections}))


def test_sums_equal_the_plain_formula(synthetic_model):
    counts = synthetic_model.tables[WORD].counts
    words = [word for word in FIRST if synthetic_model.normalize(word) == word]
    for text in generate_sentences(8, words, 50, 8):
        scores = synthetic_model.fast_path.classify_window(text)
        expected = [
            sum(
                round(math.log(1 + counts.get_count(word, language) / smoothing))
                for word in set(text.split())
            )
            for language, smoothing in synthetic_model.parameters.smoothing[WORD].items()
        ]
        assert list(scores.sums) == [len(set(text.split())), *expected]
        assert scores.label == "a"


def test_sums_include_corrections(synthetic_model):
    corrected = add_corrections(synthetic_model, {FIRST[0]: {"a": -2, "b": 1}})
    before, after = (
        model.fast_path.classify_text(" ".join(FIRST[:8])) for model in (synthetic_model, corrected)
    )
    assert list(after.sums[1:]) == [before.sums[1] - 2, before.sums[2] + 1]


def test_confusable_language_needs_twice_the_margin(synthetic_model):
    corrected = add_corrections(synthetic_model, {FIRST[999]: {"a": 1}})
    texts = generate_sentences(3, [*FIRST[:3], *SECOND[:30], *FIRST[3:60]], 500, 6)
    for model, expected in (synthetic_model, 5), (corrected, 10):
        results = filter(None, map(model.fast_path.classify_text, texts))
        assert min(scores.margin for scores in results if scores.label == "a") == expected


def test_small_sample_needs_a_wider_margin(synthetic_model):
    texts = generate_sentences(3, [*FIRST[:3], *SECOND[:30], *FIRST[3:60]], 1000, 12)
    results = list(filter(None, map(synthetic_model.fast_path.classify_text, texts)))
    for sample_size, expected in (6, 7), (12, 5):
        margins = [scores.margin for scores in results if len(scores.tokens) == sample_size]
        assert min(margins) == expected


def test_half_in_another_language_abstains_and_an_unknown_half_does_not(synthetic_model):
    classify = synthetic_model.fast_path.classify_text
    for other_half, expected in (SECOND[900:1200], None), (FOREIGN[200:], "a"):
        vocabulary = synthetic_model.tables[WORD].counts.rows
        words = [word for word in other_half if (word in vocabulary) == (expected is None)][:4]
        for tokens in FIRST[:4] + words, words + FIRST[:4]:
            scores = classify(" ".join(tokens))
            assert (scores and scores.label) == expected


def test_abstains_on_few_words_and_on_mostly_unknown_words(synthetic_model):
    classify = synthetic_model.fast_path.classify_text
    assert classify(" ".join(FIRST[:3]))
    assert not classify(" ".join(FIRST[:2]))
    assert not classify(" ".join([*FIRST[:3], *FOREIGN[200:217]]))


def test_larger_sample_is_tried_if_the_first_is_not_decisive(synthetic_model):
    words = [word for pair in zip(FOREIGN[200:208], FIRST[:8], strict=True) for word in pair]
    assert len(synthetic_model.fast_path.classify_text(" ".join(words)).tokens) == 16


def test_low_resource_bias_narrows_a_larger_languages_margin():
    text, small = " ".join(FIRST[:8]), [" ".join(FIRST[:5] + SECOND[20:60])]
    pairs = to_pairs(large=generate_sentences(1, FIRST, 400), small=small)
    unbiased, biased = (
        train(pairs, fairness=value).fast_path.classify_text(text) for value in (0, 1)
    )
    assert unbiased.label == biased.label == "large"
    assert biased.margin < unbiased.margin - 5


def test_labels_do_not_depend_on_the_cache_or_the_order(monkeypatch):
    texts = [
        text for words in (FIRST, SECOND, FOREIGN) for text in generate_sentences(9, words, 50)
    ]
    texts += ["ab" * 200 + " " + texts[0], ",".join(generate_sentences(9, FIRST, 3000, 1))]
    texts += generate_sentences(9, SECOND, 2, 5000)
    expected = dict(zip(texts, map(train(TWO_LANGUAGES).predict, texts), strict=True))
    limit_row_caches(monkeypatch, 5000)
    random.Random(0).shuffle(texts)
    model, exact = train(TWO_LANGUAGES), train(TWO_LANGUAGES, clear_lead=None)
    for text in texts:
        assert model.predict(text) == expected[text]
        assert exact.identify(text) == expected[text].label
    assert len(model.fast_path._get_row.__self__) < 50


def test_models_share_one_cache_limit(monkeypatch):
    limit_row_caches(monkeypatch, 20_000)
    models = [train(TWO_LANGUAGES) for _ in range(6)]
    for text in generate_sentences(9, FIRST, 100):
        for model in models:
            assert model.classify_text(text, reject=False).label == "a"
    key_count = sum(len(rows) for model in models for rows in model.packed_rows.values())
    assert 0 < key_count < 4 * 20_000 / row_cache.ENTRY_BYTES


def test_easy_text_runs_no_other_code(monkeypatch):
    model = LanguageIdentifier.load()
    monkeypatch.setattr(model, "classify_text", None)
    for text in SPANISH, f"{SPANISH} " * 50:
        assert model.identify(text) == model.predict(text).label == "es"
    assert model.identify("他们对这个问题还没有达成共识，我们明天再开会讨论") == "zh"


def test_function_words_of_a_minority_language_do_not_decide():
    text = (
        "Please let me know if you have any questions about this. Мы завтра поедем с детьми к"
        " бабушке, потому что погода там гораздо лучше, чем здесь. Правительство вчера приняло"
        " решение о новых ограничениях для ресторанов."
    )
    assert LanguageIdentifier.get_pretrained().identify(text) == "ru"


def test_windows_must_agree():
    classify = LanguageIdentifier.get_pretrained().fast_path.classify_text
    assert classify(f"{SPANISH} " * 20).label == "es"
    assert classify(f"{SPANISH} " * 20 + f"{ENGLISH} " * 2) is None


def test_trained_model_needs_the_pretrained_models_confirmation():
    portuguese = "Nós vamos sair de casa para que a escola se abra, como se sabe, por este lado."
    model = train([("es", f"{SPANISH} de casa para que a se como por este lado")])
    assert model.fast_path.classify_text(portuguese).label == "es"
    assert model.identify(portuguese) == "other"
    assert model.identify(SPANISH) == "es"


@pytest.mark.parametrize("unit", [f"{SPANISH} ", f"{SPANISH} {ENGLISH} qwzx vbnm ", "zq", "今日は"])
def test_scored_length_is_bounded(monkeypatch, unit):
    model, lengths = LanguageIdentifier.load(), []
    normalize = type(model.normalize).__call__
    monkeypatch.setattr(
        type(model.normalize),
        "__call__",
        lambda self, text: lengths.append(len(text)) or normalize(self, text),
    )
    model.predict(unit * (200_000 // len(unit)))
    assert sum(lengths) < 10 * sampling.MAX_SAMPLE_LENGTH
