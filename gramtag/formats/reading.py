"""Reading a file as a stream: decompression, decoding and line splitting.

The path `-` is standard input. A *chunk* is a string of whole lines with their terminators, and a
*block* of lines is the list that `split_lines` makes of a chunk.
"""

import codecs
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gramtag.errors import (
    SKIP_BAD_HINT,
    InputError,
    get_display_name,
    make_file_error,
    make_line_error,
)
from gramtag.formats.long_lines import LongLineStore
from gramtag.formats.paths import FilePath, get_compression
from gramtag.formats.streams import Decompressor, MultiStreamReader
from gramtag.progress import report_progress

MAX_LINE_LENGTH = 1_000_000  # characters
# With --skip-bad, a longer line than that is still parsed, as its text field may be short enough.
MAX_BUFFERED_LINE_LENGTH = 4 * MAX_LINE_LENGTH
LONG_LINE_PREFIX_LENGTH = 1000  # characters that remain in memory, for detection and messages
READ_BLOCK_BYTES = 1 << 16
# The error message for a file that cannot be decoded and starts with one of these signatures.
MESSAGES_BY_SIGNATURE = {
    (b"gramtag language ", b"gramtag tagger "): "this is a model, meant for -m",
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): (
        "this is compressed; end its name in .gz, .bz2, .xz or .zst"
    ),
    (b"PK\x03\x04",): "this is a zip archive or a spreadsheet; extract it, or save it as CSV",
}


@contextmanager
def open_input(path: FilePath) -> Iterator[Any]:
    """Open `path` as a decompressed binary file. Read errors are raised as InputError."""
    read_errors: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error)
    try:
        if path == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            yield getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
            return
        with open(path, "rb") as file:
            match get_compression(path):
                case None:
                    yield file
                case "gzip":
                    import gzip

                    with gzip.GzipFile(fileobj=file) as decompressed:
                        yield decompressed
                case compression:
                    make_decompressor, data_error = _import_decompressor(compression)
                    read_errors += (data_error,)
                    yield io.BufferedReader(MultiStreamReader(file, make_decompressor))
    except read_errors as error:
        reason = getattr(error, "strerror", None) or error
        raise make_file_error(path, f"cannot read it: {reason}") from None


def _import_decompressor(compression: str) -> tuple[Callable[[], Decompressor], type[Exception]]:
    """Return the decompressor factory for `compression`, and its exception for corrupt data."""
    if compression == "bz2":
        import bz2

        return bz2.BZ2Decompressor, OSError
    if compression == "lzma":
        import lzma

        return lzma.LZMADecompressor, lzma.LZMAError
    from compression import zstd

    # Large dumps are compressed with `zstd --long=31`, which the default limit would reject.
    window_log = zstd.DecompressionParameter.window_log_max
    options: dict[int, int] = {window_log: window_log.bounds()[1]}
    return lambda: zstd.ZstdDecompressor(options=options), zstd.ZstdError


def read_decoded_blocks(path: FilePath, encoding: str, skip_bad: bool = False) -> Iterator[str]:
    """Yield the text of `path` as it arrives, never splitting a CRLF pair.

    With `skip_bad`, an undecodable byte becomes a lone surrogate instead of an InputError.
    """
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    byte_decoder = codecs.getincrementaldecoder(codec)("surrogateescape" if skip_bad else "strict")
    decoder = io.IncrementalNewlineDecoder(byte_decoder, translate=False)
    line_count = byte_count = 0
    with open_input(path) as file:
        file_size = 0 if path == "-" or get_compression(path) else os.fstat(file.fileno()).st_size
        while True:
            data = file.read1(READ_BLOCK_BYTES)
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                if not byte_count:
                    _reject_binary_signature(path, data)
                raise _make_decoding_error(path, encoding, line_count, error) from None
            yield text
            if not data:
                return
            line_count += _count_lines(text)
            byte_count += len(data)
            report_progress(f"reading {get_display_name(path)}", byte_count, file_size)


def _reject_binary_signature(path: FilePath, first_bytes: bytes) -> None:
    for signatures, message in MESSAGES_BY_SIGNATURE.items():
        if first_bytes.startswith(signatures):
            raise make_file_error(path, message) from None


def _make_decoding_error(
    path: FilePath, encoding: str, preceding_line_count: int, error: UnicodeError
) -> InputError:
    line_in_block = 1
    if isinstance(error, UnicodeDecodeError):
        line_in_block = len((error.object[: error.start] + b"?").splitlines())
    message = f"this is not {encoding} text; name its encoding with --encoding{SKIP_BAD_HINT}"
    return make_line_error(path, preceding_line_count + line_in_block, message)


def read_chunks(
    path: FilePath,
    encoding: str = "utf-8",
    skip_bad: bool = False,
    long_lines: LongLineStore | None = None,
) -> Iterator[str]:
    """Yield the text of `path` in chunks, without waiting for a pipe to fill a buffer.

    With `skip_bad`, undecodable bytes and overlong lines are left for the parser to detect, and
    a line of over MAX_BUFFERED_LINE_LENGTH characters is moved to `long_lines`, if given.
    """
    line_count, partial_line = 0, ""
    texts = read_decoded_blocks(path, encoding, skip_bad)
    for text in texts:
        # Only the first line of `text` can be longer than READ_BLOCK_BYTES.
        line_length = len(partial_line) + _find_line_end(text)
        if line_length > MAX_LINE_LENGTH and not skip_bad:
            message = f"over the limit of {MAX_LINE_LENGTH:,} characters{SKIP_BAD_HINT}"
            raise make_line_error(path, line_count + 1, message)
        if line_length > MAX_BUFFERED_LINE_LENGTH and long_lines:
            partial_line, text = "", _store_long_line(partial_line + text, texts, long_lines)
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if end:
            yield partial_line + text[:end]
            partial_line = ""
        partial_line += text[end:]
        line_count += _count_lines(text)
    if partial_line:
        yield partial_line + "\n"
    elif not line_count and path != "-":  # an empty pipe is valid input for a filter
        raise make_file_error(path, "the file is empty")


def _store_long_line(text: str, next_texts: Iterator[str], long_lines: LongLineStore) -> str:
    """Move the line that starts `text` and continues in `next_texts` to `long_lines`.

    Return the line's prefix and placeholder, and then the rest of the last block read.
    """
    prefix, text = text[:LONG_LINE_PREFIX_LENGTH], text[LONG_LINE_PREFIX_LENGTH:]
    while (end := _find_line_end(text)) == len(text):
        long_lines.append(text)
        text = next(next_texts, "\n")
    long_lines.append(text[:end])
    return prefix + long_lines.finish_line() + text[end:]


def _find_line_end(text: str) -> int:
    """Return the index of the first line terminator in `text`, or its length if it has none."""
    return len(text.partition("\n")[0].partition("\r")[0])


def read_blocks(path: FilePath, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield the lines of `path` in blocks, as they arrive."""
    return map(split_lines, read_chunks(path, encoding))


def split_lines(chunk: str) -> list[str]:
    """Return the lines of `chunk` without their terminators, which are LF, CR and CRLF only."""
    return _normalize_line_breaks(chunk).split("\n")[:-1]


def collapse_line_breaks(text: str) -> str:
    """Return `text` with each line terminator replaced by a space."""
    return _normalize_line_breaks(text).replace("\n", " ")


def _count_lines(text: str) -> int:
    return _normalize_line_breaks(text).count("\n")


def _normalize_line_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
