"""Synthetic languages, so that a test can generate as much text as it needs."""

import random

from gramtag.identifier import row_cache
from gramtag.identifier.tokens import decode_tokens, extract_keys


def generate_vocabulary(seed, letters, size=1500, base=(), mutation_rate=0.1):
    """Return words built from random syllables; or the words of `base`, with a few replaced."""
    rng = random.Random(seed)
    syllables = ["".join(rng.choices(letters, k=rng.randint(2, 3))) for _ in range(60)]
    words = [
        "".join(rng.choices(syllables, k=1 + (rank > 9) + (rank > 99))) for rank in range(size)
    ]
    if not base:
        return words
    return [
        new if rng.random() < mutation_rate else old for old, new in zip(base, words, strict=True)
    ]


def limit_row_caches(monkeypatch, byte_count):
    monkeypatch.setattr(row_cache, "MAX_CACHE_BYTES", byte_count)
    monkeypatch.setattr(row_cache, "CHECK_INTERVAL_BYTES", byte_count // 10)


def tokenize(line, token_type, settings):
    return decode_tokens(extract_keys(line, token_type, settings), token_type)


def generate_sentences(seed, words, count, length=9):
    """Return sentences whose words follow Zipf's law."""
    rng, weights = random.Random(seed), [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(rng.choices(words, weights, k=length)) for _ in range(count)]


def to_pairs(**texts_by_label):
    return [(label, text) for label, texts in texts_by_label.items() for text in texts]


LETTERS = "aeioubdgklmnprst"
FIRST, SECOND, FOREIGN = (generate_vocabulary(seed, LETTERS) for seed in (1, 2, 3))
TWO_LANGUAGES = to_pairs(a=generate_sentences(1, FIRST, 300), b=generate_sentences(2, SECOND, 300))
