"""Unicode normalization in linear time, and removal of invisible characters."""

import re
import unicodedata
from typing import Literal

# The soft hyphen, zero-width spaces and bidirectional controls, which do not affect spelling.
INVISIBLE = "\xad\u200b\u2060\ufeff\u200e\u200f" + "".join(
    map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)])
)
_INVISIBLE_DELETION_TABLE = dict.fromkeys(map(ord, INVISIBLE))
# Canonical ordering is quadratic in the length of a sequence of combining marks. No real letter
# has 64 of them, so a longer sequence is normalized in segments.
_LONG_MARK_SEQUENCE = re.compile(r"([\W\uff9e\uff9f]{64})")


def normalize_unicode(text: str, form: Literal["NFC", "NFKC", "NFKD"] = "NFC") -> str:
    """Return `text` in the normalization form `form`.

    >>> len(normalize_unicode("e\\u0301"))
    1
    """
    if len(text) < 256 or text.isascii():
        return unicodedata.normalize(form, text)
    segments = _LONG_MARK_SEQUENCE.split(text)
    return "".join([unicodedata.normalize(form, segment) for segment in segments])


def strip_invisible(text: str) -> str:
    """Return `text` without the characters in INVISIBLE."""
    return text if text.isascii() else text.translate(_INVISIBLE_DELETION_TABLE)
