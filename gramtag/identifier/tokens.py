"""Tokenization into words and n-grams, and the string keys under which tokens are stored."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from gramtag.identifier.settings import Settings

type Token = tuple[str, ...]
type TokenType = int | str  # an n-gram's length, WORD or PAIR

START, END = "<START>", "<END>"  # the padding symbols of a line
WORD, PAIR = "<WORD>", "<PAIR>"  # the first element of a word's token, and of a word bigram's

IDEOGRAPHS = "\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # and kana
# Those, and Thai, Lao, Myanmar, Khmer, the Tai scripts, Balinese, Yi, Javanese and narrow kana.
UNSPACED = (
    IDEOGRAPHS + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f"
    "\ua000-\ua4cf\ua980-\ua9ff\uaa60-\uaadf\uff66-\uff9f"
)
WORD_DIVIDERS = "\u0f0b\u1361\u16eb\u200b"  # Tibetan, Ethiopic, runic and zero-width
MAX_WORD_LENGTH = 40  # a longer run is split, so that no stored token contains a whole text
MEAN_WORD_LENGTH = 7  # approximately, including the following space
SENTENCE_WORD_COUNT = 25  # typically

_MAYBE_UNSPACED = re.compile("[^\x00-\u0dff]")  # far faster than _WORD, also to compile
_WORD = (
    rf"[{UNSPACED}](?:(?!\w)[{UNSPACED}])*|[^\s{WORD_DIVIDERS}{UNSPACED}]{{1,{MAX_WORD_LENGTH}}}"
)
_LETTER, _DIGIT = re.compile(r"[^\W\d_]"), re.compile(r"\d")
_KEY_BY_PADDING = {START: "\r", END: "\n"}  # a normalized line contains neither character
_PADDING_BY_KEY = {key: symbol for symbol, key in _KEY_BY_PADDING.items()}


def split_words(line: str) -> list[str]:
    """Return a normalized line's words. In an unspaced script, each letter with its marks is one.

    >>> split_words("two words"), split_words("ดีมาก")
    (['two', 'words'], ['ดี', 'ม', 'า', 'ก'])
    """
    words = line.split()
    is_short = len(line) <= MAX_WORD_LENGTH or max(map(len, words), default=0) <= MAX_WORD_LENGTH
    if is_short and (line.isascii() or not _MAYBE_UNSPACED.search(line)):
        return words
    return re.findall(_WORD, line)


def is_scorable(word: str) -> bool:
    """Return True if `word` is evidence for a language: it contains a letter and no digit."""
    return word.isalpha() or bool(_LETTER.search(word) and not _DIGIT.search(word))


def split_scorable_words(line: str) -> list[str]:
    """Return the words of a normalized line that satisfy `is_scorable`."""
    return list(filter(is_scorable, split_words(line)))


def is_single_letter(word: str) -> bool:
    """Return True if `word` is one letter of an alphabet, which any kind of text may contain.

    >>> is_single_letter("w"), is_single_letter("中")
    (True, False)
    """
    return len(word) == 1 and (word < "\u0e00" or not re.match(f"[{UNSPACED}]", word))


def count_characters(words: Collection[str]) -> int:
    """Return the total length of `words`, plus one for each word boundary."""
    return sum(map(len, words)) + len(words)


def count_capped[Item](items: Iterable[Item], word_count: int) -> dict[Item, int]:
    """Return the frequency of each of `items`, capped at one for each sentence's worth of words.

    Repetition within a sentence is then no evidence, and a long text resembles its sentences.

    >>> count_capped("aaab", word_count=4), count_capped("aaab", word_count=30)
    ({'a': 1, 'b': 1}, {'a': 2, 'b': 1})
    """
    cap = word_count // SENTENCE_WORD_COUNT + 1
    if cap == 1:
        return dict.fromkeys(items, 1)
    return {item: min(cap, count) for item, count in Counter(items).items()}


def get_token_weights(settings: Settings) -> dict[TokenType, float]:
    """Return the token types that a model counts, each with its weight in a score."""
    weights: dict[TokenType, float] = {PAIR: settings.pair_weight} if settings.pair_weight else {}
    if settings.word_weight or settings.other_threshold is None:  # rejection needs word counts
        weights[WORD] = settings.word_weight
    return weights | dict.fromkeys(settings.token_lengths, 1.0)


def get_ngram_types(settings: Settings) -> tuple[TokenType, ...]:
    """Return the n-gram lengths in ascending order, or WORD if the model has no n-grams."""
    return settings.token_lengths or (WORD,)


def extract_keys(line: str, token_type: TokenType, settings: Settings) -> Iterable[str]:
    """Return the key of each of a normalized line's tokens of one type: see `encode_token`.

    >>> extract_keys("a b", 2, Settings()), list(extract_keys("a b c", PAIR, Settings()))
    ([' a', 'a ', ' b', 'b '], ['a b', 'b c'])
    """
    if token_type == WORD:
        return split_words(line)
    if isinstance(token_type, str):
        return map(" ".join, pairwise(split_words(line)))
    padding = token_type - 1 if settings.padding else 0
    if settings.within_words:  # with n - 1 spaces between words, no n-gram spans two of them
        line = " " * padding + (" " * (token_type - 1)).join(line.split()) + " " * padding
    else:
        line = _KEY_BY_PADDING[START] * padding + line + _KEY_BY_PADDING[END] * padding
    if token_type == 1:
        return line
    return [line[end - token_type : end] for end in range(token_type, len(line) + 1)]


def get_token_type(token: Token) -> TokenType:
    """Return WORD, PAIR or the length of an n-gram."""
    return token[0] if token and token[0] in (WORD, PAIR) else len(token)


def encode_token(token: Token, token_type: TokenType) -> str:
    r"""Return a token's key: one string, which takes a fraction of a tuple's memory.

    >>> encode_token((START, "a"), 2), encode_token((PAIR, "of", "the"), PAIR)
    ('\ra', 'of the')
    """
    if isinstance(token_type, str):
        return " ".join(token[1:])
    key = "".join(token)
    return (
        key
        if len(key) == token_type
        else "".join(map(_KEY_BY_PADDING.get, token, token, strict=True))
    )


def decode_tokens(keys: Iterable[str], token_type: TokenType) -> Iterator[Token]:
    """Yield the token of each of `keys`."""
    if isinstance(token_type, str):
        return ((token_type, *key.split(" ")) for key in keys)
    return (tuple(map(_PADDING_BY_KEY.get, key, key, strict=True)) for key in keys)
