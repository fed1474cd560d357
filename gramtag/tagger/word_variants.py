"""Other spellings and casings under which a lexicon may list a word.

In text whose case is uninformative (all lower case, all upper case, or a headline), a word may
represent any of its casings in the lexicon, and an unknown word its lower-case or capitalized
form. The search then selects the casing together with the tag.
"""

import re
from collections.abc import Container, Mapping, Sequence
from functools import cached_property

from gramtag.formats.unicode import INVISIBLE, normalize_unicode, strip_invisible

MAX_MINOR_WORD_LENGTH = 3  # of a word that a headline may leave in lower case
APOSTROPHES = "`\xb4\u02bc\u2019\u2032"  # what keyboards and word processors substitute for '
EQUIVALENT_SPELLINGS = {
    **dict.fromkeys(APOSTROPHES, ("'",)),
    '"': ("``", "''", "\u201c", "\u201d"),
    "\u201c": ("``", '"'),
    "\u201d": ("''", '"'),
    "\u2018": ("`", "'"),
    "\u2014": ("--",),
    "\u2026": ("...",),
    "(": ("-LRB-",),
    ")": ("-RRB-",),
}
_APOSTROPHE_IN_WORD = re.compile(rf"(?<=\w)[{APOSTROPHES}]|[{APOSTROPHES}](?=\w)")


def normalize_apostrophes(word: str) -> str:
    """Return `word` with `'` for each of APOSTROPHES that adjoins a letter or a digit."""
    return word if word.isascii() and "`" not in word else _APOSTROPHE_IN_WORD.sub("'", word)


def normalize_word(word: str) -> str:
    """Return `word` as a lexicon lists it, with composed accents and plain apostrophes."""
    return normalize_apostrophes(normalize_unicode(word))


def normalize_spelling(word: str) -> str:
    """Return `word` normalized, and without invisible characters."""
    return normalize_word(strip_invisible(word) or word)


def measure_common_prefix(first: str, second: str) -> int:
    """Return the length of the longest prefix that `first` and `second` share."""
    length, max_length = 0, min(len(first), len(second))
    while length < max_length and first[length] == second[length]:
        length += 1
    return length


def list_spellings(word: str, lexicon: Container[str]) -> list[str]:
    """Return the spellings to look `word` up by: its own, unless `lexicon` has only equivalents.

    >>> list_spellings('"', {"``", "''"}), list_spellings("n\u2019t", {"n't"})
    (['``', "''"], ["n't"])
    """
    word = normalize_unicode(word)
    if word not in lexicon:
        word = strip_invisible(word) or word
    if word in lexicon:
        return [word]
    equivalents = [other for other in EQUIVALENT_SPELLINGS.get(word, ()) if other in lexicon]
    return equivalents or [normalize_apostrophes(word)]


def is_case_uninformative(words: Sequence[str]) -> bool:
    """Return True if the capitalization of the sentence `words` does not distinguish its words.

    >>> texts = ["i met al", "Dog Bites a Man", "I met Al", "7"]
    >>> [is_case_uninformative(text.split()) for text in texts]
    [True, True, False, False]
    """
    if not "".join(words).islower():
        for word in words:
            if len(word) > MAX_MINOR_WORD_LENGTH and word[0].islower():  # as in most sentences
                return False
    if any(word[:1] in INVISIBLE for word in filter(None, words)):
        return is_case_uninformative([word.lstrip(INVISIBLE) for word in words])
    initials = [word[0] for word in words if word[:1].isalpha()]
    lower_count, upper_count = sum(map(str.islower, initials)), sum(map(str.isupper, initials))
    # In a script without case, such as Tamil, a Latin name's capital is informative.
    has_case = 2 * (lower_count + upper_count) > len(initials)
    return has_case and (not upper_count or upper_count >= 3 * lower_count)


def _fold_case(word: str) -> str:
    """Return a key that all casings of `word` share. Upper-casing merges Turkish's four i's."""
    return word.upper().casefold().replace("i\u0307", "i")


class CasingIndex:
    """The words of a lexicon, indexed by their case-folded form."""

    def __init__(self, lexicon: Mapping[str, Mapping[str, float]]) -> None:
        self._lexicon = lexicon
        self._casings: dict[str, list[str]] = {}
        for word in lexicon:
            self._casings.setdefault(_fold_case(word), []).append(word)

    @cached_property
    def capitalization_rate(self) -> float:
        """The probability that an unknown word is capitalized, estimated from the singletons."""
        initials = [word[:1] for word, tags in self._lexicon.items() if sum(tags.values()) <= 1]
        upper_count, lower_count = sum(map(str.isupper, initials)), sum(map(str.islower, initials))
        return upper_count / (upper_count + lower_count + 1)

    def list_casings(self, word: str) -> list[str]:
        """Return the casings of `word` in the lexicon."""
        return self._casings.get(_fold_case(word), [])

    def weight_forms(self, word: str) -> dict[str, float]:
        """Return the forms that `word` may represent, with weights.

        A form in the lexicon has weight 1, since its probability already includes its count.
        """
        if forms := self.list_casings(word):
            return dict.fromkeys(forms, 1.0)
        lower = word.replace("\u0130", "i").lower()
        return {lower.capitalize(): self.capitalization_rate, lower: 1 - self.capitalization_rate}
