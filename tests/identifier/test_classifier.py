"""LanguageIdentifier's labels and confidences, and the invariants between its methods."""

import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import GOLD, TRAIN, read_pairs
from synthetic_languages import FIRST, generate_sentences, to_pairs

import build_test_LM as lm
from gramtag import InputError, LanguageIdentifier
from gramtag.garbage_collection import pause_garbage_collector

PAIRS, GOLD_PAIRS = read_pairs(TRAIN), read_pairs(GOLD)
GOLD_LABELS, TEXTS = map(list, zip(*GOLD_PAIRS, strict=True))
MALAY, TAMIL, ENGLISH, FRENCH = TEXTS[0], TEXTS[2], TEXTS[3], TEXTS[9]
train = LanguageIdentifier.train


def generate_mixed_texts(seed, count):
    rng = random.Random(seed)
    sources = [*TEXTS, "Het weer is vandaag erg mooi", "سوريا 今日は 12 :) a4", "Привет, как дела?"]
    for _ in range(count):
        words = []
        for source in map(str.split, rng.choices(sources, k=rng.choice([1, 1, 2, 3, 30]))):
            words += source[rng.randrange(len(source)) :][: rng.randint(1, 9)]
        yield " ".join(words)


@pytest.mark.parametrize("copies", [1, 2])
def test_samples_are_labelled_correctly(copies):
    assert list(train(PAIRS * copies).identify_all(TEXTS)) == GOLD_LABELS


@pytest.mark.parametrize(
    "text", ["", "  ", "12345", "2024-01-01", "!!!", "😀😀", "这是中文。", "@saya"]
)
def test_text_without_evidence_is_other(model, text):
    assert model.identify(text) == model.identify(text, reject=False) == "other"
    assert model.predict(text) == ("other", 1.0)


@pytest.mark.parametrize("text", ["ok", "a", "di"])
def test_very_short_text_has_low_confidence(model, text):
    assert model.predict(text).confidence < 0.5


def test_unspaced_scripts_are_distinguished():
    pairs = to_pairs(
        zh=["今天天气很好，我们去公园散步。", "他是我们学校的老师。"],
        ja=["今日はとても天気がいいです。", "わたしは学校へ行きます。"],
        th=["วันนี้อากาศดีมากเราไปเดินเล่นที่สวน", "เขาเป็นครูที่โรงเรียนของเรา"],
    )
    texts = "我们的老师很好。", "わたしは天気がいいです。", "วันนี้เราไปโรงเรียน"
    assert list(train(pairs).identify_all(texts)) == ["zh", "ja", "th"]


def test_single_language_model_rejects_foreign_text():
    model = train(pair for pair in PAIRS if pair[0] == "malaysian")
    for label, text in GOLD_PAIRS:
        if label in ("malaysian", "other"):
            assert model.identify(text) == label
    assert "only language" in model.explain(MALAY)


def test_five_lines_compete_with_thousands():
    large = generate_sentences(3, FIRST, 5050)
    small = [text for label, text in PAIRS if label == "malaysian"]
    model = train(to_pairs(large=large[:5000], small=small[:5]))
    assert set(model.identify_all(large[5000:])) == {"large"}
    assert model.identify("Saya akan makan di pejabat itu pada minggu depan.") == "small"


def test_trained_other_competes_and_absorbs_rejections():
    model = train([*PAIRS, ("Other", "The weather is lovely and we walked along the river.")])
    assert model.identify(ENGLISH, reject=False) == model.identify(FRENCH) == "other"
    assert "trained label" in model.explain(ENGLISH)
    assert [label for label, _ in model.rank(FRENCH)].count("other") == 1


def test_only_restricts_the_candidates(model):
    assert model.identify(MALAY, only=["Indonesian", "tamil"], reject=False) == "indonesian"
    assert model.identify(TAMIL, only=["malaysian"]) == "other"
    assert model.identify(TAMIL, only="malaysian", reject=False) == "malaysian"
    with pytest.raises(InputError, match="no label 'klingon'"):
        model.identify("x", only=["klingon"])


@pytest.mark.parametrize("only", [iter(["tamil"]), 5, [1], [["tamil"]]])
def test_only_must_be_a_collection_of_labels(model, only):
    with pytest.raises(InputError, match="only must be a label or a collection of labels, got"):
        model.predict(TAMIL, only=only)


@pytest.mark.parametrize("limit", [0, -1, 1.5])
def test_limit_must_be_positive(model, limit):
    with pytest.raises(InputError, match=f"limit must be .* at least 1, got {limit}"):
        model.rank(TAMIL, limit=limit)


def test_single_candidate_has_all_the_probability(model):
    assert model.rank("di", only="tamil", reject=False) == [("tamil", pytest.approx(1))]


@pytest.mark.parametrize("options", [{}, {"reject": False}, {"only": ["tamil", "malaysian"]}, None])
def test_every_method_agrees_on_the_label(model, options):
    if options is None:
        model, options = LanguageIdentifier.get_pretrained(), {}
    for text in [*generate_mixed_texts(0, 150), "ok", ""]:
        label, ranking = model.identify(text, **options), model.rank(text, **options)
        assert ranking[0].label == label == model.explain(text, **options).split()[0]
        assert model.predict(text, **options) == (label, pytest.approx(ranking[0][1], abs=1e-4))
        confidences = [confidence for _, confidence in ranking]
        assert confidences == sorted(confidences, reverse=True)
        assert sum(confidences) == pytest.approx(1)
        span_labels = [span.label for span in model.find_spans(text, **options)]
        assert label in span_labels or not any(map(str.isalpha, text))


def test_higher_margin_never_rejects_more(model):
    texts, rejected = list(generate_mixed_texts(1, 200)), []
    for margin in -8, -2, 0, 0.8, 3, 8, 30:
        labels = model.replace_settings(other_margin=margin).identify_all(texts)
        rejected.append({index for index, label in enumerate(labels) if label == "other"})
    assert all(map(set.issuperset, rejected, rejected[1:], strict=False))
    assert rejected[-1] < rejected[3] < rejected[0]
    assert model.replace_settings(other_margin=500).identify(FRENCH) != "other"


def test_explanation_names_the_deciding_word(model):
    assert 'for malaysian: "kerana"' in model.explain("dia tidak kerana")


def test_saved_and_pickled_models_are_equal_to_the_original():
    model = train(
        to_pairs(a=generate_sentences(1, FIRST, 600), b=generate_sentences(2, FIRST, 600))
    )
    assert any(model.parameters.corrections.values())
    model.save("model.gz")
    texts = generate_sentences(3, FIRST, 50)
    for copy in LanguageIdentifier.load("model.gz"), pickle.loads(pickle.dumps(model)):
        assert copy == model
        assert list(map(copy.rank, texts)) == list(map(model.rank, texts))


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(train(PAIRS).rank, TEXTS * 10)) == list(map(model.rank, TEXTS * 10))


@pytest.mark.parametrize("value", [None, float("nan"), 7, b"saya"])
def test_non_string_text_is_named_in_the_error(model, value):
    for function in lm.identify, lm.rank, lm.spans, lm.explain:
        with pytest.raises(InputError, match=f"text must be a string, got {value!r}"):
            function(value, model)


@pytest.mark.parametrize("value", [["en", "de"], "en", {}, "languages.model"])
def test_labels_passed_as_the_model_raise_a_type_error(value):
    for function in lm.identify, lm.identify_all, lm.rank, lm.spans, lm.explain:
        with pytest.raises(TypeError, match=r"LM must be a model .* pass only="):
            function("hello", value)


def test_model_is_freed_without_the_cycle_collector():
    with pause_garbage_collector():
        model = train(PAIRS)
        model.find_spans(f"{MALAY} {TAMIL}", only=["tamil", "malaysian"])
        references = list(map(weakref.ref, (model, model.packer, *model.tables.values())))
        del model
        assert all(reference() is None for reference in references)
