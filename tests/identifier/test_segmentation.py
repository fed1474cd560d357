"""Multilingual texts: the main language, and the spans."""

import itertools
import random

import pytest
from synthetic_languages import (
    FIRST,
    SECOND,
    TWO_LANGUAGES,
    generate_sentences,
    generate_vocabulary,
    to_pairs,
)

from gramtag import LanguageIdentifier
from gramtag.identifier import rejection, segmentation

LARGE_VOCABULARY = generate_vocabulary(4, "абвгдежзиклмно", size=30_000)[100:]  # mostly unseen
A_TEXTS, B_TEXTS = generate_sentences(5, FIRST, 42), generate_sentences(6, SECOND, 42)


@pytest.fixture(scope="module")
def three_languages():
    texts = [" ".join(random.Random(seed).sample(LARGE_VOCABULARY, 9)) for seed in range(300)]
    return LanguageIdentifier.train(TWO_LANGUAGES + to_pairs(c=texts))


def list_spans(text, model, **options):
    return [(label, text[start:end]) for label, start, end in model.find_spans(text, **options)]


@pytest.mark.parametrize("seed", range(30))
def test_best_path_equals_brute_force(seed):
    rng = random.Random(seed)
    scores, penalty = [[rng.random() for _ in range(3)] for _ in range(5)], rng.random()

    def compute_objective(path):
        switch_count = sum(first != second for first, second in itertools.pairwise(path))
        return sum(map(list.__getitem__, scores, path, strict=True)) - penalty * switch_count

    expected = max(itertools.product(range(3), repeat=5), key=compute_objective)
    assert segmentation.find_best_path(scores, penalty) == list(expected)


def test_bilingual_text_gets_the_language_with_most_characters(three_languages):
    alternating = []
    for index in range(40):
        first, second = A_TEXTS[index], B_TEXTS[index]
        assert three_languages.identify(f"{first} {second} {A_TEXTS[index + 1]}") == "a"
        triples = (itertools.batched(text.split(), 3, strict=True) for text in (first, second))
        alternating.append(" ".join(" ".join(a + b) for a, b in zip(*triples, strict=True)))
    assert list(three_languages.identify_all(alternating)).count("other") <= 1


@pytest.mark.parametrize("copies", [2, 40])
@pytest.mark.parametrize(("ratio", "expected"), [(1, 0.5), (3, 0.75)])
def test_confidence_of_a_mixed_document_is_its_main_fraction(copies, ratio, expected):
    english = "The committee will publish its findings before the end of the winter, as promised. "
    german = "Der Ausschuss wird seine Ergebnisse vor dem Ende des Winters vorlegen, wie geplant. "
    document = english * copies * ratio + german * copies
    first, second = LanguageIdentifier.get_pretrained().rank(document, limit=2)
    assert {first.label, second.label} == {"en", "de"}
    assert first.confidence == pytest.approx(expected, abs=0.06)


def test_footer_of_frequent_words_does_not_decide_the_label(three_languages):
    pages = [
        " ".join([*random.Random(seed).sample(LARGE_VOCABULARY, 33), footer])
        for seed, footer in enumerate(generate_sentences(8, FIRST[:50], 10, 45), 1)
    ]
    assert set(three_languages.identify_all(pages)) == {"c"}
    misleading = [
        page
        for page in pages
        if three_languages.classify_segment(page, three_languages.languages, True).label != "c"
    ]
    assert "several languages" in three_languages.explain(misleading[0])


def test_mostly_foreign_text_is_other(three_languages):
    foreign = generate_sentences(7, generate_vocabulary(5, "αβγδεζηθικλμ"), 41, 20)
    for index in range(38):
        mostly_foreign = [A_TEXTS[index], *foreign[index : index + 2]]
        assert three_languages.identify(" ".join(mostly_foreign)) == "other"
        mostly_known = [*A_TEXTS[index : index + 3], foreign[index][:50]]
        assert three_languages.identify(" ".join(mostly_known)) == "a"


def test_segment_of_a_long_text_loses_the_short_text_discount(three_languages):
    decision = three_languages.classify_text(A_TEXTS[0])
    segment = segmentation.Segment("abc", [segmentation.LocatedToken(0, 3, "abc")])
    discount = rejection.WEIGHTS.inverse_sqrt_length * (4**-0.5 - 16**-0.5)
    for log_odds, expected in (discount - 0.1, "other"), (discount + 0.1, "a"):
        decisions = [decision._replace(rejection=rejection.RejectionScore(log_odds))] * 4
        assert (
            segmentation.select_main_language(decision, [segment] * 4, decisions).label == expected
        )


def test_spans_find_each_language(three_languages):
    is_correct = [
        list_spans(f"{first} {second}", three_languages) == [("a", first), ("b", second)]
        for first, second in zip(A_TEXTS[:40], B_TEXTS[:40], strict=True)
    ]
    assert sum(is_correct) >= 38
    assert all(list_spans(text, three_languages) == [("a", text)] for text in A_TEXTS)
    text = f"{A_TEXTS[0]} {B_TEXTS[0]}"
    assert list_spans(text, three_languages, only=["a"], reject=False) == [("a", text)]


def test_span_in_an_untrained_language_is_other(model):
    malay, english = "Dia tidak datang ke pejabat kerana hujan lebat", "and we all stayed at home"
    assert list_spans(f"{malay} {english}", model) == [("malaysian", malay), ("other", english)]
    assert list_spans(f"{malay} ខ្ញុំចង់ទិញ {malay}", model)[1] == ("other", "ខ្ញុំចង់ទិញ")
    pretrained = LanguageIdentifier.get_pretrained()
    assert list_spans(f"{malay} {english}", pretrained) == [("ms", malay), ("en", english)]


def test_spans_are_ordered_and_cover_every_word(three_languages):
    rng = random.Random(0)
    vocabulary = [*FIRST[:9], *SECOND[:9], *LARGE_VOCABULARY[:3]]
    vocabulary += ["ﬁ", "İ", "今日", "1", "-", "<b>", "\n", "@x", "é"]
    for _ in range(300):
        tokens = rng.choices(vocabulary, k=rng.randint(0, 14))
        spans, offset = three_languages.find_spans(" ".join(tokens)), 0
        boundaries = [boundary for span in spans for boundary in span[1:]]
        assert boundaries == sorted(boundaries)
        assert all(first.label != second.label for first, second in itertools.pairwise(spans))
        for token in tokens:
            is_covered = any(start <= offset <= end - len(token) for _, start, end in spans)
            assert is_covered or not token.isalpha()
            offset += len(token) + 1
