"""The unknown-word model's features: a word's spelling, and related words in the lexicon."""

import re
from collections import defaultdict
from collections.abc import Mapping

from gramtag.cache import Cache
from gramtag.tagger.word_variants import CasingIndex

MIN_STEM_LENGTH = 4  # the letters that two words with the same stem share
MAX_ENDING_LENGTH = 3  # the letters after a stem

_REPEATED_CHARACTER = re.compile(r"(.)\1+")


def _classify_character(code: int) -> str:
    character = chr(code)
    if character.isupper():
        return "X"
    if character.isdigit():
        return "0"
    is_letter = character.isalpha() or 0x300 <= code < 0x2000  # including combining marks
    return "x" if is_letter else character


_CHARACTER_CLASSES = Cache(_classify_character, limit=100_000)
_SHAPES: Cache[str, str] = Cache(
    lambda classes: _REPEATED_CHARACTER.sub(r"\1", classes)[:5], limit=10_000
)


def _get_stem_lengths(word_length: int) -> range:
    return range(max(MIN_STEM_LENGTH, word_length - MAX_ENDING_LENGTH), word_length + 1)


def _group_by_stem(words: list[str]) -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for word in words:
        lower = word.lower()
        for end in _get_stem_lengths(len(lower)):
            by_stem.setdefault(lower[:end], []).append(word)
    return by_stem


class FeatureExtractor:
    """Extracts features. Saved models contain their names, so those must not change.

    >>> FeatureExtractor({"dog": {"NOUN": 1}}).extract("Dog")[-2:]
    ['lower NOUN', 'lower: Xx NOUN']
    """

    def __init__(self, lexicon: Mapping[str, Mapping[str, float]]) -> None:
        self.lexicon, self.casings = lexicon, CasingIndex(lexicon)
        self.best_tag: Cache[str, str] = Cache(
            lambda word: max(lexicon[word], key=lexicon[word].__getitem__), len(lexicon)
        )
        by_prefix: dict[str, list[str]] = defaultdict(list)
        for word in lexicon:
            by_prefix[word.lower()[:MIN_STEM_LENGTH]].append(word)
        self.stems_by_prefix: Cache[str, dict[str, list[str]]] = Cache(
            lambda prefix: _group_by_stem(by_prefix.get(prefix, [])), limit=100_000
        )

    def extract(self, word: str) -> list[str]:
        """Return the shape and affixes of `word`, and the tags of its other casings and endings."""
        lower, best_tag = word.lower(), self.best_tag
        shape = _SHAPES[word.translate(_CHARACTER_CLASSES)]
        length, initial = len(lower), shape[:1]
        features = [
            "bias",
            "shape " + shape,
            f"{initial}.." + lower[-1:],
            f"{initial}..." + lower[-2:],
            *["-" + lower[-size:] for size in range(1, min(length, 6))],
            *["+" + lower[:size] for size in range(1, min(length, 5))],
        ]
        casings = [casing for casing in self.casings.list_casings(word) if casing != word][:3]
        for casing in casings:
            case = "lower" if casing == lower else "upper"
            features += [f"{case} {tag}" for tag in self.lexicon[casing]]
            features.append(f"{case}: {shape[:2]} {best_tag[casing]}")
        if not casings:
            features.append("alone " + shape[:2])
        by_stem = self.stems_by_prefix[lower[:MIN_STEM_LENGTH]]
        for end in reversed(_get_stem_lengths(length)):  # the longest stem that other words have
            if same_stem := by_stem.get(lower[:end]):
                same_stem = [other for other in same_stem[:5] if other.lower() != lower][:3]
                for other in same_stem:
                    features.append(f"swapped {lower[end:]} {other[end:]} {best_tag[other]}")
                    features.append(f"relative {initial} {best_tag[other]}")
                if same_stem:
                    break
        return features
