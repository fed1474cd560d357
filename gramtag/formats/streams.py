"""Decompression of a file that consists of several compressed streams, or Zstandard frames.

`lzma.open` and `bz2.open` stop silently at padding or corrupt data after the first stream.
"""

import io
from collections.abc import Callable
from typing import IO, Any, Protocol

READ_BYTES = 1 << 16


class Decompressor(Protocol):
    """The interface that the standard library's single-stream decompressors share."""

    @property
    def eof(self) -> bool:
        """True once the end of the stream has been decompressed."""

    @property
    def needs_input(self) -> bool:
        """True if no more output is available without more input."""

    @property
    def unused_data(self) -> bytes:
        """The input after the end of the stream."""

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        """Consume `data`, and return at most `max_length` decompressed bytes."""


class MultiStreamReader(io.RawIOBase):
    """The decompressed bytes of every stream in a file. NUL padding between streams is skipped."""

    def __init__(self, file: IO[bytes], make_decompressor: Callable[[], Decompressor]) -> None:
        self._file = file
        self._make_decompressor = make_decompressor
        self._decompressor = make_decompressor()

    def readable(self) -> bool:
        """Return True, as `io.BufferedReader` requires."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Decompress into `buffer`, and return the byte count, which is 0 only at end of file."""
        decompressed = b""
        while not decompressed:
            compressed = b""
            if self._decompressor.eof:
                if not (compressed := self._read_next_stream_start()):
                    return 0
                self._decompressor = self._make_decompressor()
            elif self._decompressor.needs_input and not (compressed := self._file.read(READ_BYTES)):
                raise EOFError("the compressed data is truncated")
            decompressed = self._decompressor.decompress(compressed, len(buffer))
        buffer[: len(decompressed)] = decompressed
        return len(decompressed)

    def _read_next_stream_start(self) -> bytes:
        """Return the first bytes after the current stream and its padding, or b"" if none."""
        data = self._decompressor.unused_data.lstrip(b"\0")
        while not data and (block := self._file.read(READ_BYTES)):
            data = block.lstrip(b"\0")
        return data
