"""Text normalization: case, compatibility forms, diacritics, markup and addresses.

Apart from markup, every step depends on one whitespace token alone, so results can be cached.
"""

import re
import unicodedata
from collections.abc import Container
from unicodedata import is_normalized

from gramtag.formats.unicode import normalize_unicode
from gramtag.identifier.sampling import sample_text
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import (
    IDEOGRAPHS,
    MAX_WORD_LENGTH,
    UNSPACED,
    split_scorable_words,
    split_words,
)

# Ordinary words between < and > do not match, and are retained.
MARKUP = re.compile(
    r"""<(script|style)\b (?:(?!<script|<style).)*? </\1>
      | <!-- (?:(?!<!--).)*? -->
      | <[!?][a-z][^<>]*>
      | </?[a-z][\w:-]* \s(?=[^<>]*=)[^<>]* >
      | </?[a-z][\w:-]* (?: \s+ (?:async|autoplay|checked|controls|defer|disabled|hidden|nowrap
                                  |open|readonly|required|selected) )* \s*/? >""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
HASH_SIGN = re.compile(r"(?<![&/])#")  # but not in an entity or a URL
_DOMAINS = "com|org|net|edu|gov|info|io"
_NAME = rf"[^\W{UNSPACED}\uac00-\ud7a3]+"  # it ends at an unspaced script or a Korean particle
_PATH = r"(?: [!-~] | (?<=[/=_\#-])\w+ )*"  # non-ASCII letters count only as a whole component
MAYBE_ADDRESS = re.compile(rf"[@/#]|\.(?:(?<=ww\.)|{_DOMAINS})", re.IGNORECASE)  # a fast filter
# The look-behinds anchor each match at the start of a run, which keeps the search linear.
# The pattern is compiled on first use, which takes longer than labelling a small file.
ADDRESS = rf"""(?ix) (?: https?:// | ftp:// | mailto: | (?<![a-z])www\. ) {_PATH}      # a URL
    | (?<![a-z\xc0-\u024f0-9_.+'-]) [a-z\xc0-\u024f0-9_.+'-]* @ {_NAME} (?:[.-]{_NAME})*  # @name
    | (?<![a-z0-9_.-]) [a-z0-9-]+ (?:\.[a-z0-9-]+)*                               # a bare domain
      \. (?: (?:{_DOMAINS})(?![a-z\xc0-\u024f]) | [a-z]{{2,6}}/ ) {_PATH}
    | (?<!\w) \#[^\s\#.,;:!?\u3001\u3002]+ (?:\#[a-z0-9_]+)*                      # hashtags"""
EMOTICON = re.compile(r"(?i)(?:[:;=]['^-]?[()\[\]dpo3*|]+|\bxd+|\b\w_\w)(?!\w)")
MAYBE_EMOTICON = re.compile(r"[:;=_]|[xX][dD]")
# As in "sooooo". Testing for a letter last makes the search twice as fast.
ELONGATION = re.compile(r"(.)\1\1+(?<![\W\d_])")
# Stress marks, the dot that case folding leaves from İ, Hebrew points, Arabic vowels and tatweel.
OPTIONAL_MARK = re.compile(
    "[\u0300\u0301\u0307\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]"
)
# Letters that keyboards confuse: Persian yeh and kaf, and Cyrillic vowels with a stress mark.
KEYBOARD_VARIANTS = str.maketrans(
    "\u06cc\u0649\u06a9\u0450\u045d", "\u064a\u064a\u0643\u0435\u0438"
)
# Distinctions that upper case loses: Turkish dotless i, and Greek accents.
CASE_VARIANTS = str.maketrans("ıάέήίόύώ", "iαεηιουω")
# Latin and Cyrillic letters that look the same, which OCR and filter evasion mix within a word.
_LATIN, _CYRILLIC = "aceiopxyABCEHIKMOPTX", "асеіорхуАВСЕНІКМОРТХ"
TO_CYRILLIC, TO_LATIN = str.maketrans(_LATIN, _CYRILLIC), str.maketrans(_CYRILLIC, _LATIN)
MIXED_SCRIPTS = re.compile("[a-zA-Z][\u0400-\u04ff]|[\u0400-\u04ff][a-zA-Z]")
COMMON_PUNCTUATION = '.,!?"()«»“”„'
MAX_CACHED_CHARACTERS = 100_000


class Normalizer:
    """Calling it returns the text that is tokenized. With every setting off, it only strips it.

    >>> Normalizer(Settings())("Tahun \\uff12026, lihat www.example.org #tag").split()
    ['tahun', '0000', ',', 'lihat']
    """

    def __init__(self, settings: Settings, alphabet: Container[str] = ()) -> None:
        """A letter in the model's `alphabet` is never replaced by a variant."""
        self.is_enabled, self._folds_case = settings.normalise, settings.lower_case
        self._character_map = _CharacterMap(settings, alphabet)

    def __call__(self, text: str) -> str:
        """Normalize a whitespace token, or a text that has passed through `strip_markup`."""
        if self.is_enabled:
            text = normalize_unicode(_unescape_entities(text) if "&" in text else text, "NFKC")
            if MAYBE_ADDRESS.search(text):
                text = re.sub(ADDRESS, " ", text)
            if MAYBE_EMOTICON.search(text):
                text = EMOTICON.sub(" ", text)
            if not text.isascii() and MIXED_SCRIPTS.search(text):
                text = re.sub(r"[^\W\d_]+", lambda match: _unify_script(match[0]), text)
        if self._folds_case:
            text = text.casefold()
        if not self._character_map.unchanged.issuperset(text):  # far faster than `translate`
            text = text.translate(self._character_map)
        if self.is_enabled and ELONGATION.search(text):
            text = " ".join(map(_collapse_repeated_letters, text.split()))
        return text.strip()

    def extract_words(self, raw_token: str) -> list[str]:
        """Return the normalized, scorable words of one whitespace token."""
        if self.is_enabled:  # most tokens are just letters, perhaps with a capital and punctuation
            word = raw_token.strip(COMMON_PUNCTUATION)
            word = word.casefold() if self._folds_case else word
            if (
                self._character_map.spaced_letters.issuperset(word)
                and len(word) <= MAX_WORD_LENGTH
                and word[:1].isalpha()
                and "xd" not in word.lower()  # an emoticon
                and not ELONGATION.search(word)
                and (raw_token.isascii() or not MIXED_SCRIPTS.search(raw_token))
                and is_normalized("NFKC", raw_token)
            ):
                return [word]
        return split_scorable_words(self(raw_token))

    def strip_markup(self, text: str) -> str:
        """Return `text` with its markup replaced by spaces, so that offsets are preserved.

        Hashtags are removed later, token by token. If there is nothing else, they lose their #.
        """
        if "<" in text and self.is_enabled:
            text = MARKUP.sub(lambda match: " " * len(match[0]), text)
        if "#" in text and self.is_enabled and not any(map(str.isalpha, self(sample_text(text)))):
            return HASH_SIGN.sub(" ", text)
        return text


class _CharacterMap(dict[int, str]):
    """A table for `str.translate` that is filled on demand."""

    def __init__(self, settings: Settings, alphabet: Container[str]) -> None:
        self._settings, self._alphabet = settings, alphabet
        self.unchanged: set[str] = set()
        self.spaced_letters: set[str] = set()  # unchanged letters and marks of spaced scripts

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        replacement = self._replace_character(character)
        if len(self) < MAX_CACHED_CHARACTERS:
            self[code_point] = replacement
            if replacement == character:
                self.unchanged.add(character)
                if (
                    unicodedata.category(character)[0] in "LM"
                    and len(split_words(character * 2)) == 1
                ):
                    self.spaced_letters.add(character)
        return replacement

    def _replace_character(self, character: str) -> str:
        """Return one character's replacement. Categories, unlike `isalpha`, retain vowel signs."""
        settings, category = self._settings, unicodedata.category(character)
        if character in "\r\n":
            return " "
        if settings.drop_digits and category[0] == "N":
            return ""
        if settings.drop_punctuation and category[0] in "PS":
            return ""
        return self._normalize_character(character, category) if settings.normalise else character

    def _normalize_character(self, character: str, category: str) -> str:
        if category[0] == "N":
            return "0"
        is_ideograph = character >= "\u3040" and re.match(f"[{IDEOGRAPHS}]", character)
        if category[0] in "PS" or is_ideograph:
            return f" {character} "
        if OPTIONAL_MARK.match(character) or (category == "Cf" and character != "\u200b"):
            return ""  # Cf includes soft hyphens, joiners and direction marks
        if category in ("Cc", "Cf", "Cs"):
            return " "
        if character in self._alphabet:
            return character
        if "\uac00" <= character <= "\ud7a3":  # a Hangul syllable is decomposed into its letters
            return unicodedata.normalize("NFD", character)
        character = character.translate(KEYBOARD_VARIANTS)
        return character.translate(CASE_VARIANTS) if self._settings.lower_case else character


def _unify_script(word: str) -> str:
    """Return `word` in one script, if replacing its Latin or Cyrillic homoglyphs achieves that.

    >>> _unify_script("o" + "\\u043d\\u0438") == "они", _unify_script("p\\u0430rk")
    (True, 'park')
    """
    if MIXED_SCRIPTS.search(word):
        for table in TO_CYRILLIC, TO_LATIN:
            if not MIXED_SCRIPTS.search(unified := word.translate(table)):
                return unified
    return word


def _collapse_repeated_letters(word: str) -> str:
    """Return both spellings that an elongated word may represent.

    >>> _collapse_repeated_letters("sooooo"), _collapse_repeated_letters("gooood")
    ('so soo', 'god good')
    """
    if not ELONGATION.search(word):
        return word
    return ELONGATION.sub(r"\1", word) + " " + ELONGATION.sub(r"\1\1", word)


def _unescape_entities(text: str) -> str:
    """Decode HTML entities, but only those that end in `;`: `&copy=1` is part of a URL."""
    import html  # its table takes longer to load than a small file takes to label

    return re.sub(r"&#?\w{1,32};", lambda match: html.unescape(match[0]), text)
