"""The pretrained identifier, and the package's top-level API."""

import os
import pickle
import subprocess
import sys

import pytest
from conftest import GOLD, ROOT, TRAIN, read_file, read_pairs, write_file
from languages import MAJOR

import gramtag
from gramtag import InputError, LanguageIdentifier
from gramtag.formats import model_file
from gramtag.identifier import prediction
from gramtag.identifier.validation import select_languages

FRENCH, GERMAN = "Nous partons demain matin avec les enfants.", "Wir fahren morgen früh nach Hause."


@pytest.fixture
def pretrained():
    return LanguageIdentifier.get_pretrained()


def test_import_loads_no_model_and_no_script():
    write_file("eval.py", "raise SystemExit('a local eval.py was imported')")
    program = """import gramtag, sys
assert [name for name in sys.modules if name.startswith(("gramtag.", "HMM", "algo"))] == []
assert gramtag.predict("Bonjour tout le monde").label == "fr"
assert not {"algorithms_2", "build_test_LM", "argparse"} & sys.modules.keys()
assert all(getattr(gramtag, name) for name in gramtag.__all__) and "Tagger" in dir(gramtag)
assert gramtag.Tagger is sys.modules["algorithms_2"].Tagger and not hasattr(gramtag, "missing")
"""
    subprocess.run([sys.executable, "-c", program], env={"PYTHONPATH": str(ROOT)}, check=True)


def test_file_size_and_documented_languages(pretrained):
    assert os.path.getsize(model_file.resolve_model_path(None, "language")) <= 13_000_000
    assert len({label.partition("-")[0] for label in pretrained.languages}) >= 300
    page = " ".join(read_file(ROOT / "docs" / "languages.md").split())
    high_resource, low_resource = page.split("## Low-resource languages")
    for label, statistics in pretrained.norms.items():
        section = high_resource if statistics.is_high_resource else low_resource
        assert f"`{label}` {statistics.name}" in section


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("thanks :D", "en"),
        ("probably :((", "en"),
        ("sooooo gooood", "en"),
        ("<Datei nicht gefunden>", "de"),
        ("Deca su celo leto provela na reci", "sr-Latn"),
        ("他們對這個問題還沒有達成共識", "zh-Hant"),
        ("他们对这个问题还没有达成共识", "zh"),
        ("วันนี้อากาศดีมาก", "th"),
        ("Zitra rano pujdeme s detmi do skoly a pak domu", "cs"),
        ("Yarin sabah cocuklarla okula gidecegiz", "tr"),
        ("yes", "en"),
        ("Hi!", "en"),
        ("lol", "en"),
        ("no problem", "en"),
        ("Way to go!", "en"),
        ("Va bene.", "it"),
        ("tudo bem?", "pt"),
        ("Hello, my name is Trần Thị Hương", "en"),
        ("حڪومت نئين اسپتال ٺاهڻ جو اعلان ڪيو آهي", "sd"),
        ("佢哋聽日唔得閒，我哋下個禮拜先去啦", "yue"),
        ("你好", "zh"),
        ("kya kar rahe ho yaar", "hi-Latn"),
        ("spasibo bolshoe za pomosh, vse rabotaet", "ru-Latn"),
        ("Пocлe oбeдa oни cмoтpeли cтapoe кинo", "ru"),
        ("12/05/2023", "other"),
        ("+1 (555) 123-4567", "other"),
        ("$5.00", "other"),
        ("9e107d9d372bb6826bd81d3542a419d6", "other"),
    ],
)
def test_informal_text_is_labelled_correctly(text, label):
    assert gramtag.identify(text) == label


@pytest.mark.parametrize(
    "text",
    ["à¸ªà¸§à¸±à¸ªà¸”à¸µ", "w e  a r e  c l o s e d", "12 x 340 mm | 19.99 EUR", "7f3a-abec-91b2"],
)
def test_noise_gets_no_confident_language(text):
    label, confidence = gramtag.predict(text)
    assert label == "other" or confidence < 0.9


@pytest.mark.parametrize("text", ["Job ID: J12746KM", "IMG_20230512_143022.jpg"])
def test_identifiers_get_no_rare_language(text):
    label, confidence = gramtag.predict(text)
    assert label in MAJOR or label == "other" or confidence <= 0.5


def test_common_winner_gets_a_higher_confidence(pretrained, monkeypatch):
    confidence = pretrained.predict("no problem").confidence
    monkeypatch.setattr(prediction, "PRIOR_SHARPENING", 0)
    assert pretrained.predict("no problem").confidence < confidence - 0.05


@pytest.mark.parametrize(
    "sentence",
    [
        "ကျွန်တော်တို့ မနက်ဖြန် မိသားစုနဲ့အတူ ခရီးသွားကြမယ်။",
        "พรุ่งนี้เราจะเดินทางไปต่างจังหวัดกับครอบครัว",
        "سبەی لەگەڵ خێزانەکەم دەچین بۆ گەشتێکی دوور",
    ],
)
def test_length_does_not_lower_the_confidence(sentence):
    label, confidence = gramtag.predict(" ".join([sentence] * 4))
    assert label != "other"
    for copies in 10, 100:
        result = gramtag.predict(" ".join([sentence] * copies))
        assert result.label == label
        assert result.confidence >= confidence - 0.001


@pytest.mark.parametrize(
    ("alias", "labels"),
    [("no", ["nb", "nn"]), ("fil", ["tl"]), ("iw", ["he"]), ("zh-Hans", ["zh"])],
)
def test_only_accepts_aliases(pretrained, alias, labels):
    assert select_languages(pretrained.languages, [alias]) == labels


def test_emoticon_does_not_change_the_ranking(pretrained):
    assert pretrained.rank("thanks :D") == pretrained.rank("thanks") == pretrained.rank("thanks xD")


def test_priors_favour_major_languages_that_have_the_letters(pretrained):
    statistics = {label: entry._replace(prior=0.0) for label, entry in pretrained.norms.items()}
    uniform = LanguageIdentifier(pretrained.parameters._replace(statistics=statistics))
    words = ["hello", "the end", "radio", "no", "table"]
    with_priors, without_priors = (
        list(model.identify_all(words)) for model in (pretrained, uniform)
    )
    assert with_priors.count("en") > without_priors.count("en")
    assert gramtag.identify("ᐊ", reject=False) == "iu"


def test_only_selects_both_scripts_and_still_rejects(pretrained):
    assert select_languages(pretrained.languages, ["SR"]) == ["sr", "sr-Latn"]
    assert select_languages(pretrained.languages, ["sr-latn"]) == ["sr-Latn"]
    assert list(pretrained.identify_all([FRENCH, GERMAN], only=["fr", "es"])) == ["fr", "other"]
    with pytest.raises(InputError, match="no label 'xx'; --describe lists the labels"):
        gramtag.identify(FRENCH, only=["xx"])


def test_pickle_stays_compressed(pretrained):
    data = pickle.dumps(pretrained)
    assert len(data) < 14_000_000
    assert pickle.loads(data).rank(FRENCH) == pretrained.rank(FRENCH)


def test_only_the_needed_blocks_are_decompressed(monkeypatch):
    calls, original = [], model_file.decompress
    monkeypatch.setattr(model_file, "decompress", lambda data: calls.append(1) or original(data))
    model = LanguageIdentifier.load()
    assert model.identify("Bonjour tout le monde") == "fr"
    assert len(model) > 1_000_000
    assert len(calls) < 10


def test_language_is_added_to_a_subset_of_the_pretrained_ones(pretrained):
    pretrained.save("subset", only=["fr", "id", "ta"])
    tamil_pairs = [pair for pair in read_pairs(TRAIN) if pair[0] == "tamil"]
    model = LanguageIdentifier.train(tamil_pairs, start=LanguageIdentifier.load("subset"))
    assert model.languages == ["fr", "id", "ta", "tamil"]
    bias = pytest.approx(pretrained.norms["fr"].character_bias)
    assert model.norms["fr"] == pretrained.norms["fr"]._replace(character_bias=bias)
    assert list(model.identify_all([FRENCH, GERMAN])) == ["fr", "other"]
    tamil_texts = [text for label, text in read_pairs(GOLD) if label == "tamil"]
    assert set(model.identify_all(tamil_texts)) == {"tamil"}
