"""Holding very long lines on disk, so that --skip-bad copies them in bounded memory.

The reader replaces all but the start of such a line with a placeholder, and the parsers treat the
line as an unreadable record. The placeholder passes through the workers and the record writer like
any text, and is expanded just before the output is written.
"""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Self

from gramtag.errors import InputError
from gramtag.formats.writing import format_json

PLACEHOLDER_START = "\ud800"  # a lone high surrogate, which decoding a file does not produce
READ_BYTES = 1 << 16

# A placeholder contains a quote. The way in which a writer escaped it selects the text's escaping.
_ESCAPES_BY_QUOTE: dict[str, Callable[[str], str]] = {
    '"': lambda text: text,
    '""': lambda text: text.replace('"', '""'),
    '\\"': lambda text: format_json(text)[1:-1],
}


class LongLineStore:
    """A context manager for a temporary file that holds the ends of very long lines."""

    def __init__(self) -> None:
        # The random part keeps a JSON string from imitating a placeholder.
        self._prefix = PLACEHOLDER_START + os.urandom(8).hex()
        self._cleanup = ExitStack()
        self._line_start = self._size = 0  # byte offsets

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def _file(self) -> IO[bytes]:
        import tempfile

        return self._cleanup.enter_context(tempfile.TemporaryFile())

    def append(self, text: str) -> None:
        """Store `text` as the continuation of the current line."""
        try:
            self._file.seek(self._size)
            self._size += self._file.write(text.encode("utf-8", "surrogatepass"))
            self._file.flush()
        except OSError as error:
            message = f"cannot write a long line to a temporary file: {error.strerror}"
            raise InputError(message) from None

    def finish_line(self) -> str:
        """Return the placeholder for the text appended since the previous call."""
        start, self._line_start = self._line_start, self._size
        return f'{self._prefix}"{start}-{self._size}.'

    def expand_placeholders(self, chunks: Iterable[str]) -> Iterator[str]:
        """Yield the output `chunks`, with the stored text in place of each placeholder."""
        for chunk in chunks:
            position = 0
            if self._size:
                for match in re.finditer(rf'{self._prefix}(\\"|""?)(\d+)-(\d+)\.', chunk):
                    yield chunk[position : match.start()]
                    texts = self._read_range(int(match[2]), int(match[3]))
                    yield from map(_ESCAPES_BY_QUOTE[match[1]], texts)
                    position = match.end()
            yield chunk[position:]

    def _read_range(self, start: int, end: int) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")
        for offset in range(start, end, READ_BYTES):
            self._file.seek(offset)
            yield decoder.decode(self._file.read(min(READ_BYTES, end - offset)))
