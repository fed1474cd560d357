"""Reading each file of a directory tree as one text, for --by-file."""

import os
from collections.abc import Iterator

from gramtag.errors import SKIP_BAD_HINT, InputError, make_file_error
from gramtag.formats.inputs import InputOptions
from gramtag.formats.paths import FilePath, is_directory
from gramtag.formats.reading import MAX_LINE_LENGTH, READ_BLOCK_BYTES, read_decoded_blocks


def iter_document_paths(path: FilePath) -> Iterator[str]:
    """Yield the non-hidden files under the directory `path`, recursively, or `path` for a file."""
    if not is_directory(path):
        yield os.fspath(path)
        return
    for directory, subdirectories, names in os.walk(path, onerror=_raise_read_error):
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        paths = (os.path.join(directory, name) for name in sorted(filter(_is_visible, names)))
        yield from filter(os.path.isfile, paths)


def _is_visible(name: str) -> bool:
    return not name.startswith(".")


def _raise_read_error(error: OSError) -> None:
    raise make_file_error(error.filename, f"cannot read it: {error.strerror}")


def read_document(path: FilePath, options: InputOptions) -> str:
    """Return the text of `path`. With `options.skip_bad`, an unreadable file gives ""."""
    try:
        return _read_text_sample(path, options.encoding)
    except InputError as error:
        if not options.skip_bad:
            raise
        if options.report:
            options.report(f"note: skipped {error}".replace(SKIP_BAD_HINT, ""))
        return ""


def _read_text_sample(path: FilePath, encoding: str) -> str:
    """Return the text of `path`, or evenly spaced blocks of it if it exceeds MAX_LINE_LENGTH."""
    blocks: list[str] = []
    stride = 1
    for index, block in enumerate(read_decoded_blocks(path, encoding)):
        if index % stride == 0:
            blocks.append(block)
        if sum(map(len, blocks)) > MAX_LINE_LENGTH - READ_BLOCK_BYTES:
            blocks, stride = blocks[::2], 2 * stride
    return "".join(blocks)
