"""The checks and the romanization with which tools/ builds the pretrained identifier."""

from collections import Counter

import pytest
from conftest import TRAIN, read_pairs
from romanization import romanize_hindi, romanize_russian
from sources import Source
from word_lists import validate_sources


def create_source(label, half):
    texts = [text for gold, text in read_pairs(TRAIN) if gold == label][half::2]
    return Source("samples", f"{label}{half}", label, Counter(" ".join(texts).lower().split()))


def test_source_in_another_language_fails_the_build():
    malay, tamil = (
        [create_source(name, half) for half in (0, 1)] for name in ("malaysian", "tamil")
    )
    validate_sources({"ms": malay, "ta": tamil})
    with pytest.raises(ValueError, match=r"samples/tamil0: similarity .* other sources of 'ms'"):
        validate_sources({"ms": [*malay, tamil[0]], "ta": tamil})


@pytest.mark.parametrize(
    ("romanize", "word", "spelling"),
    [
        (romanize_russian, "спасибо", "spasibo"),
        (romanize_russian, "большое", "bolshoe"),
        (romanize_hindi, "करना", "karna"),
        (romanize_hindi, "नमस्ते", "namaste"),
    ],
)
def test_usual_spelling_is_generated(romanize, word, spelling):
    assert spelling in [candidate for _, candidate in romanize(word)]
