"""Choosing the parts of a text that are scored, so that labelling time is bounded."""

import re

WINDOW_LENGTH = 100  # characters
MAX_SAMPLE_LENGTH = 1200  # characters that the full path scores
MIN_LOWERCASE_WORDS = 3  # that a text needs for its names to be ignored

_NON_SPACE = re.compile(r"\S")


def split_windows(text: str, count: int) -> list[str]:
    """Return `count` windows of whole words: at the two ends of `text`, and evenly between.

    >>> [window[:5] for window in split_windows("a " * 100 + "b " * 100 + "c " * 100, 3)]
    ['a a a', 'b b b', 'c c c']
    """
    windows, last_start = [], max(0, len(text) - WINDOW_LENGTH)
    for index in range(count):
        start = last_start * index // (count - 1)
        window = text[start : start + WINDOW_LENGTH]
        if window.isspace() and (match := _NON_SPACE.search(text, start)):
            window = text[match.start() : match.start() + WINDOW_LENGTH]
        # The outer tokens are probably fragments. In an unspaced script they are most of the text.
        inner = window.partition(" ")[2].rpartition(" ")[0]
        windows.append(inner if 2 * len(inner) > WINDOW_LENGTH else window)
    return windows


def sample_text(text: str) -> str:
    """Return `text`, or windows of it if it is longer than MAX_SAMPLE_LENGTH."""
    if len(text) <= MAX_SAMPLE_LENGTH:
        return text
    return " ".join(split_windows(text, MAX_SAMPLE_LENGTH // WINDOW_LENGTH))


def remove_names(text: str) -> str:
    """Return `text` without its capitalized tokens, if it has enough others.

    Names belong to no language in particular, and their rare letters would outweigh real words.

    >>> remove_names("Hello, my name is Trần Thị Hương"), remove_names("Guten Tag")
    ('my name is', 'Guten Tag')
    """
    tokens = text.split()
    retained = [token for token in tokens if not token[0].isupper()]
    if len(retained) == len(tokens) or 2 * len(retained) < len(tokens) - 1:
        return text
    lowercase_count = sum([token[0].islower() for token in retained])
    return " ".join(retained) if lowercase_count >= MIN_LOWERCASE_WORDS else text
