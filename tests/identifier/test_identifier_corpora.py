"""The identifier's accuracy on real data:  GRAMTAG_DATA=DIRECTORY tox -e corpora

It prints each figure beside its bound.
"""

import random
from collections import Counter, defaultdict
from functools import lru_cache
from statistics import mean
from typing import NamedTuple

import pytest
from conftest import (
    DATA,
    EVAL,
    LM,
    ROOT,
    assert_at_least,
    assert_at_most,
    read_file,
    read_pairs,
    run_script,
    write_file,
)
from languages import MAJOR, read_web_shares

import build_test_LM as lm
from gramtag import LanguageIdentifier

pytestmark = pytest.mark.corpora
LID = DATA / "lid"
COURSE_TRAIN, COURSE_TEST, COURSE_GOLD = (
    LID / "cs3245" / f"input.{part}.txt" for part in ("train", "test", "correct")
)


class Outcome(NamedTuple):
    gold: str
    label: str
    confidence: float


def compute_percentage(flags):
    return 100 * mean(flags)


@lru_cache(maxsize=2)
def train_model(name):
    return lm.build_LM(LID / name / "train.txt")


def predict_file(model, path, reject=True):
    return [Outcome(gold, *model.predict(text, reject=reject)) for gold, text in read_pairs(path)]


def predict_corpus(name, gold="gold", reject=True):
    return predict_file(train_model(name), LID / name / f"{gold}.txt", reject)


def predict_news(part="", model=None, reject=True):
    """Return the outcomes on news120, without subtags."""
    model = model or LanguageIdentifier.get_pretrained()
    return [
        Outcome(gold.split("-")[0], label.split("-")[0], confidence)
        for gold, label, confidence in predict_file(model, LID / f"news120/gold{part}.txt", reject)
    ]


def compute_accuracy(outcomes):
    return compute_percentage(outcome.gold == outcome.label for outcome in outcomes)


def compute_false_rejection_rate(outcomes):
    return compute_percentage(label == "other" for gold, label, _ in outcomes if gold != "other")


def group_by_gold(outcomes):
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.gold].append(outcome)
    return groups


def list_web_weights(outcomes):
    shares, sizes = read_web_shares(DATA), Counter(outcome.gold for outcome in outcomes)
    return [shares.get(outcome.gold, 0) / sizes[outcome.gold] for outcome in outcomes]


def compute_calibration_error(outcomes, weights=None):
    weights, gaps = weights or [1] * len(outcomes), Counter()
    for (gold, label, confidence), weight in zip(outcomes, weights, strict=True):
        gaps[min(9, int(10 * confidence))] += weight * (confidence - (gold == label))
    return sum(map(abs, gaps.values())) / sum(weights)


# The assignment


@pytest.mark.parametrize("flags", [[], ["--classic"]])
def test_course_test_is_labelled_correctly(flags):
    run_script(LM, "-b", COURSE_TRAIN, "-t", COURSE_TEST, "-o", "out", *flags)
    assert run_script(EVAL, "out", COURSE_GOLD).stdout == "accuracy: 20 / 20 (100.0%)\n"


def test_classic_gives_the_original_programs_labels():
    news = LID / "cs3245-news"
    run_script(LM, "-b", news / "train.txt", "-t", news / "test.txt", "--classic", "-o", "out")
    labels = [label for label, _ in read_pairs("out")]
    assert labels == read_file(news / "classic-labels.txt").split()


def test_documented_threshold_range_is_correct():
    grid = "--vary", "other-threshold", *(step / 100 for step in range(30, 90))
    table = run_script(LM, "--classic", "-b", COURSE_TRAIN, "--gold", COURSE_GOLD, *grid).stdout
    thresholds = [row[0] for row in map(str.split, table.splitlines()) if row[1] == "100.00"]
    assert f"from {thresholds[0]} to {thresholds[-1]}" in read_file(ROOT / "docs" / "course.md")


def test_cross_validation_detects_wrong_labels():
    pairs, rng = read_pairs(COURSE_TRAIN), random.Random(0)
    labels, corrupted = sorted(dict(pairs)), rng.sample(range(len(pairs)), 20)
    for index in corrupted:
        label, text = pairs[index]
        pairs[index] = rng.choice([other for other in labels if other != label]), text
    write_file("train", "".join(f"{label} {text}\n" for label, text in pairs))
    run_script(LM, "-b", "train", "--folds", 5, "-o", "out")
    predicted = read_pairs("out")
    detected = sum(predicted[index][0] != pairs[index][0] for index in corrupted)
    assert_at_least(18, detected, "of 20 corrupted labels")


# The pretrained model


@pytest.mark.parametrize(
    ("part", "min_major", "min_all", "min_web_weighted"),
    [("", 99, 93.3, 99.5), ("-pairs", 87.5, 79.5, 95), ("-words", 80.6, 68, 90.5)],
)
def test_pretrained_accuracy(part, min_major, min_all, min_web_weighted):
    outcomes, with_rejection = predict_news(part, reject=False), predict_news(part)
    major = [outcome for outcome in outcomes if outcome.gold in MAJOR]
    assert_at_least(min_major, compute_accuracy(major), f"news120{part}, major languages")
    assert_at_least(min_all, compute_accuracy(outcomes), "all languages")
    weights = list_web_weights(outcomes)
    pairs = zip(outcomes, weights, strict=True)
    correct_weight = sum(weight for outcome, weight in pairs if outcome.gold == outcome.label)
    assert_at_least(min_web_weighted, 100 * correct_weight / sum(weights), "web-weighted")
    assert_at_most(0.05, compute_calibration_error(outcomes, weights), "its calibration error")
    loss = compute_accuracy(outcomes) - compute_accuracy(with_rejection)
    assert_at_most(0.5, loss, "the cost of rejection")


def test_pretrained_accuracy_on_short_and_romanized_text():
    model = LanguageIdentifier.get_pretrained()
    short_english = predict_file(model, LID / "short-english/gold.txt", reject=False)
    assert_at_least(84, compute_accuracy(short_english), "short-english")
    hinglish = group_by_gold(predict_file(model, LID / "hinglish/gold.txt", reject=False))
    assert_at_least(80, compute_accuracy(hinglish["hi-Latn"]), "hinglish: Hindi")
    assert_at_least(98, compute_accuracy(hinglish["en"]), "hinglish: English")
    assert_at_least(95, compute_accuracy(group_by_gold(predict_news())["sd"]), "Sindhi")


def test_documents_are_not_rejected_more_or_trusted_less_than_their_lines():
    model = LanguageIdentifier.get_pretrained()
    lines = group_by_gold(predict_file(model, LID / "news120/gold.txt"))
    documents = defaultdict(list)
    for gold, text in read_pairs(LID / "news120/gold-documents.txt"):
        is_mixed = len({span.label for span in model.find_spans(text)}) > 1
        documents[gold].append((Outcome(gold, *model.predict(text)), is_mixed))
    for gold, results in documents.items():
        rejection_rate = compute_false_rejection_rate(outcome for outcome, _ in results)
        assert rejection_rate <= compute_false_rejection_rate(lines[gold]), gold
        confidences = [outcome.confidence for outcome, is_mixed in results if not is_mixed] or [1]
        assert mean(confidences) >= mean(line.confidence for line in lines[gold]) - 1e-4, gold


def test_language_added_to_the_pretrained_model():
    training, test = (
        [pair for pair in read_pairs(LID / "cs3245-cv/fold0" / name) if pair[0] == "tamil"]
        for name in ("train.txt", "gold.txt")
    )
    model = lm.train(training, start=LanguageIdentifier.get_pretrained())
    recall = compute_percentage(model.identify(text) == "tamil" for _, text in test)
    assert_at_least(95, recall, "added Tamil")
    loss = compute_accuracy(predict_news()) - compute_accuracy(predict_news(model=model))
    assert_at_most(0.1, loss, "its cost on news120")


# Trained models


def test_course_folds():
    folds = (predict_corpus(f"cs3245-cv/fold{index}", reject=False) for index in range(5))
    assert_at_least(96.3, mean(map(compute_accuracy, folds)), "cs3245-cv")


def test_unequal_training_sizes():
    assert_at_least(93.6, compute_accuracy(predict_corpus("skewed", reject=False)), "skewed")
    assert_at_most(1.5, compute_false_rejection_rate(predict_corpus("skewed")), "false rejections")


@pytest.mark.parametrize(
    ("name", "gold", "min_accuracy", "max_calibration_error"),
    [
        ("cs3245-english", "gold", 97.8, None),
        ("cs3245-news", "gold", 79.8, None),
        ("dsl2015-open", "gold", 90.6, None),
        ("few12", "gold", 98.7, None),
        ("rare20", "gold", 92.9, None),
        ("udhr20", "gold", 98.5, 0.08),
        ("udhr20", "gold-documents", 99.7, 0.08),
        ("open20", "gold", 98.7, 0.03),
    ],
)
def test_open_sets(name, gold, min_accuracy, max_calibration_error):
    outcomes = predict_corpus(name, gold)
    assert_at_least(min_accuracy, compute_accuracy(outcomes), f"{name} {gold}")
    assert_at_most(1.5, compute_false_rejection_rate(outcomes), "false rejections")
    if max_calibration_error:
        assert_at_most(max_calibration_error, compute_calibration_error(outcomes), "calibration")


def test_informal_text_is_accepted():
    lines = read_file(DATA / "pos/en_ewt/test.conllu").split("\n")
    texts = [line[9:] for line in lines if line.startswith("# text = ") and line.count(" ") > 6]
    for name, bound in ("udhr20", 6), ("open20", 4):
        is_rejected = (label == "other" for label in train_model(name).identify_all(texts))
        assert_at_most(bound, compute_percentage(is_rejected), f"web English, {name}")


def test_foreign_spans():
    """Insert three to eight words of an untrained language into open20's test sentences."""
    rng, pairs = random.Random(0), read_pairs(LID / "open20" / "gold.txt")
    sentences = [(label, text.split()) for label, text in pairs if text.count(" ") > 8]
    foreign = [words for label, words in sentences if label == "other"]
    is_correct = defaultdict(list)  # by whether the word is foreign
    for label, words in rng.sample([pair for pair in sentences if pair[0] != "other"], 1000):
        index, inserted = rng.randint(0, len(words)), rng.choice(foreign)[: rng.randint(3, 8)]
        labels = [label] * index + ["other"] * len(inserted) + [label] * (len(words) - index)
        words, offset = words[:index] + inserted + words[index:], 0
        spans = train_model("open20").find_spans(" ".join(words))
        for word, gold in zip(words, labels, strict=True):
            if word.isalpha():
                covering = [span.label for span in spans if span.start <= offset < span.end]
                is_correct[gold == "other"].append(covering == [gold])
            offset += len(word) + 1
    assert_at_least(85, compute_percentage(is_correct[True]), "foreign words")
    assert_at_least(97, compute_percentage(is_correct[False]), "the surrounding words")


@pytest.mark.parametrize(("name", "min_accuracy"), [("sagt", 95.6), ("spliced20", 98.1)])
def test_spans_within_a_line(name, min_accuracy):
    is_correct, is_unsplit = [], []
    for block in filter(str.strip, read_file(LID / name / "gold.tsv").split("\n\n")):
        rows = [line.split("\t") for line in block.strip("\n").split("\n")]
        spans, offset = train_model("open20").find_spans(" ".join(word for word, _ in rows)), 0
        for word, gold in rows:
            labels = [label for label, start, end in spans if start - len(word) < offset < end]
            if gold != "_":
                is_correct.append(labels[:1] == [gold])
            offset += len(word) + 1
        if len({gold for _, gold in rows} - {"_"}) == 1:
            is_unsplit.append(len(spans) == 1)
    assert_at_least(min_accuracy, compute_percentage(is_correct), name)
    assert_at_least(97, compute_percentage(is_unsplit), "monolingual lines with one span")


@pytest.mark.parametrize("name", ["open20", "dsl2015"])
def test_adding_half_the_lines_scores_as_training_on_all(name):
    pairs = read_pairs(LID / name / "train.txt")
    extended = lm.train(pairs[1::2], start=lm.train(pairs[::2]))
    accuracy = compute_accuracy(predict_file(extended, LID / name / "gold.txt"))
    assert_at_most(0.2, compute_accuracy(predict_corpus(name)) - accuracy, f"{name} in two halves")


@pytest.mark.parametrize(
    ("name", "gold", "min_accuracy", "max_rejection_rate"),
    [
        ("dsl2015", "gold", 90.98, None),
        ("wide75", "gold", 98.03, 1.5),
        ("wide75", "gold-pairs", 89.16, 3),
        ("wide75", "gold-words", 79.04, 3),
    ],
)
def test_closed_sets(name, gold, min_accuracy, max_rejection_rate):
    closed, default = predict_corpus(name, gold, reject=False), predict_corpus(name, gold)
    assert_at_least(min_accuracy, compute_accuracy(closed), f"{name} {gold}")
    assert_at_most(0.03, max(map(compute_calibration_error, (closed, default))), "calibration")
    if max_rejection_rate:
        assert_at_most(max_rejection_rate, compute_false_rejection_rate(default), "rejections")
    if max_rejection_rate and gold == "gold":
        rates = map(compute_false_rejection_rate, group_by_gold(default).values())
        assert_at_most(5, max(rates), "rejections in the worst language")


@pytest.mark.parametrize(("name", "max_rate"), [("pretrained", 0), ("wide75", 0.25)])
def test_noise(name, max_rate):
    model = LanguageIdentifier.get_pretrained() if name == "pretrained" else train_model(name)
    predictions = defaultdict(list)  # by whether the text has letters
    for _, text in read_pairs(LID / "noise" / "lines.txt"):
        predictions[any(map(str.isalpha, text))].append(model.predict(text))
    assert {prediction.label for prediction in predictions[False]} == {"other"}
    is_confident = [label != "other" and value >= 0.9 for label, value in predictions[True]]
    assert_at_most(max_rate, compute_percentage(is_confident), f"confident on noise, {name}")


def test_restyled_text():
    def measure_style(style):
        path = LID / "restyled" / f"gold-{style}.txt"
        return compute_accuracy(predict_file(train_model("wide75"), path))

    baseline = measure_style("plain")
    for style in "forms", "html", "hashtags", "capitals":
        assert_at_least(round(baseline - 0.5, 2), measure_style(style), style)
    assert_at_least(98.4, measure_style("footer"), "footer")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("ｗｅ ａｒｅ ｇｏｉｎｇ ｈｏｍｅ", "en"),
        ("ﺫﻫﺐ ﺍﻟﻮﻟﺪ ﺇﻟﻰ ﺍﻟﻤﺪﺭﺳﺔ", "ar"),
        ("ｺｰﾋｰ ﾒﾆｭｰ", "ja"),
        ("KAPIYI AÇIK BIRAKMAYINIZ", "tr"),
        ("İSTANBUL İÇİN BİR BİLET İSTİYORUM", "tr"),
        ("اين كتاب خيلي خوب است و يكي از دوستانم آن را خريد", "fa"),
        ("ذَهَبَ الْوَلَدُ إِلَى الْمَدْرَسَةِ", "ar"),
        ("הַיֶּלֶד הָלַךְ לְבֵית הַסֵּפֶר", "he"),
        ("Сего́дня о́чень хоро́шая пого́да", "ru"),
        ('<div class="main"><a href="/news" title="">Сегодня хорошая погода</a></div>', "ru"),
        ("Das Wetter ist sch&ouml;n", "de"),
        ("오늘 정말 즐거웠어요 #happyweekend #bestfriendsforever #coffeetime", "ko"),
        ("#오늘 #정말 #즐거웠어요", "ko"),
        ("@taro今日はとても良い天気ですね", "ja"),
        ("https://example.org/a、今日はとても良い天気ですね", "ja"),
        ("ខ្ញុំចង់ទិញទូរស័ព្ទថ្មីមួយ iPhone", "other"),
        ("<Datei nicht gefunden>", "de"),
        ("Zitra rano pujdeme s detmi do skoly a pak domu", "cs"),
        ("Yarin sabah cocuklarla okula gidecegiz", "tr"),
        ("that was sooooo gooood", "en"),
        ("12/05/2023", "other"),
    ],
)
def test_informal_text_is_labelled_correctly(text, label):
    assert train_model("wide75").identify(text) == label


def test_saved_identifier_gives_the_same_rankings():
    texts, model = read_file(LID / "wide75/test.txt").split("\n")[::15], train_model("wide75")
    model.save("model")
    assert list(map(lm.load_LM("model").rank, texts)) == list(map(model.rank, texts))
    train_model.cache_clear()
