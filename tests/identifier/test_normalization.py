"""The same words get the same prediction, however they were typed or marked up."""

import random
import unicodedata

import pytest

from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import split_scorable_words

normalize = Normalizer(Settings())


def extract_words(text):
    return normalize(normalize.strip_markup(text)).split()


@pytest.mark.parametrize(
    "transform",
    [
        str.upper,
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text + " https://example.org/the/english/page?x=1",
        lambda text: text + " www.example.org someone@example.org @the_name example.org/a/b",
        lambda text: text + " josé.o'brien@example.com mailto:a@b.my example.com:80/a youtube.com",
        lambda text: text.replace("a", "a\xad", 1),
        lambda text: "".join(char if char == " " else chr(ord(char) + 0xFEE0) for char in text),
        lambda text: f'<div class="main story"><a href="/news" title="">{text}</a></div>',
        lambda text: f"<script>var the = 'and of';</script>{text}<!-- the end -->",
        lambda text: text.replace("a", "&#97;"),
        lambda text: text + " #happyweekend #bestfriendsforever",
        lambda text: "#" + text.replace(" ", " #"),
    ],
)
def test_surface_variation_does_not_change_the_ranking(model, transform):
    for text in "saya suka makan nasi", "naan netru iravu sonnaar", "the weather was lovely today":
        assert model.rank(transform(text)) == model.rank(text)


@pytest.mark.parametrize(
    ("variant", "standard"),
    [
        ("ﺫﻫﺐ ﺍﻟﻮﻟﺪ", "ذهب الولد"),
        ("ｺｰﾋｰ", "コーヒー"),
        ("KAPIYI AÇIK", "kapıyı açık"),
        ("İSTANBUL İÇİN", "istanbul için"),
        ("ΚΑΛΗΜΕΡΑ ΣΑΣ", "καλημέρα σας"),
        ("كتاب خيلي", "کتاب خیلی"),
        ("ذَهَبَ الْوَلَدُ", "ذهب الولد"),
        ("הַיֶּלֶד", "הילד"),
        ("Сего́дня", "сегодня"),
        ("sch&ouml;n", "schön"),
        ("oн\u0438 p\u0430rk", "они park"),
        (unicodedata.normalize("NFD", "déjà élevé"), "déjà élevé"),
        ("@taro今日は", "今日は"),
        ("https://example.org/a、今日は", "、今日は"),
    ],
)
def test_variant_spellings_normalize_to_the_standard_one(variant, standard):
    assert extract_words(variant) == extract_words(standard)


def test_text_that_resembles_markup_is_retained():
    assert extract_words("if a < b and c > d") == ["if", "a", "<", "b", "and", "c", ">", "d"]
    assert "weather" in extract_words("if a<b and the weather is fine, c>d")
    assert extract_words("C# R&D") == ["c", "#", "r", "&", "d"]


def test_normalizing_a_line_equals_normalizing_its_tokens():
    rng = random.Random(0)
    fragments = [*"aBé1.,@#/:&;今İ\u0301", " ", " ", "www.", "http://", ".com", "&amp;", "ｗ"]
    for _ in range(3000):
        line = "".join(rng.choices(fragments, k=rng.randint(0, 9)))
        assert normalize(line).split() == " ".join(map(normalize, line.split())).split()


@pytest.mark.parametrize("overrides", [{}, {"lower_case": False}, {"drop_punctuation": True}])
def test_shortcut_for_plain_words_equals_the_full_normalization(overrides):
    rng, normalizer = random.Random(0), Normalizer(Settings(**overrides))
    fragments = [*'aBéßİxXdDoо.,!("»:_1今ดीक\u0301ﬁ', "www", "com", "ooo"]
    for _ in range(20_000):
        token = "".join(rng.choices(fragments, k=rng.randint(1, 5)))
        assert normalizer.extract_words(token) == split_scorable_words(normalizer(token)), token


def test_long_run_of_combining_marks_is_normalized_in_chunks(monkeypatch, model):
    lengths, original = [], unicodedata.normalize

    def record_length(form, text):
        lengths.append(len(text))
        return original(form, text)

    monkeypatch.setattr(unicodedata, "normalize", record_length)
    model.identify("a" + "\u0301\u0316" * 50_000)
    assert 0 < max(lengths) < 300


def test_one_known_word_does_not_make_an_untrained_script_known(model):
    assert model.identify("ខ្ញុំចង់ទិញទូរស័ព្ទថ្មីមួយ makan") == "other"
