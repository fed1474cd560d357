"""Writing one output file for each label, from a path that contains `{label}`."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress

from gramtag.errors import InputError
from gramtag.formats.paths import FilePath
from gramtag.formats.writing import OutputFile, OutputGroup, validate_paths

LABEL_PLACEHOLDER = "{label}"
MAX_BUFFERED_CHARACTERS = 1 << 23  # for all labels together


def is_path_template(path: FilePath | None) -> bool:
    """Return True if `path` contains the placeholder."""
    return path is not None and LABEL_PLACEHOLDER in os.fspath(path)


def expand_path_template(template: FilePath, label: str) -> str:
    """Return the path for `label`, which is percent-encoded so that it names no other directory.

    >>> [expand_path_template("out/{label}.txt", label) for label in ["zh-Hant", "../a", "-"]]
    ['out/zh-Hant.txt', 'out/%2E%2E%2Fa.txt', 'out/%2D.txt']
    """
    escaped = re.sub(r"^-|(?a:[^\w\x80-\U0010ffff-])", lambda match: f"%{ord(match[0]):02X}", label)
    return os.fspath(template).replace(LABEL_PLACEHOLDER, escaped)


def write_partitions(
    template: FilePath,
    header: str,
    chunks: Iterable[tuple[str, str]],
    inputs: Sequence[FilePath | None],
) -> None:
    """Append each (label, text) of `chunks` to its label's file. Commit all the files or none.

    Missing directories are created, and no file may be one of `inputs`. Text is buffered and one
    file is open at a time, so memory and file descriptors do not grow with the number of labels.
    """
    files: dict[str, OutputFile] = {}
    buffers: dict[str, list[str]] = {}
    lengths: dict[str, int] = {}
    with ExitStack() as rollback:
        with OutputGroup() as outputs:

            def flush_buffer(label: str) -> int:
                if label not in files:
                    path = expand_path_template(template, label)
                    _create_directories(os.path.dirname(path), rollback)
                    validate_paths(inputs, [path])
                    files[label] = outputs.open(path)
                    files[label].write(header)
                files[label].write("".join(buffers.pop(label)))
                files[label].finish()
                return lengths.pop(label)

            total_length = 0
            for label, text in chunks:
                buffers.setdefault(label, []).append(text)
                lengths[label] = lengths.get(label, 0) + len(text)
                total_length += len(text)
                if not files:  # an unusable template fails at once
                    total_length -= flush_buffer(label)
                while total_length > MAX_BUFFERED_CHARACTERS:
                    total_length -= flush_buffer(max(lengths, key=lengths.__getitem__))
            for label in list(buffers):
                flush_buffer(label)
        rollback.pop_all()


def _create_directories(directory: str, rollback: ExitStack) -> None:
    """Create `directory` and its missing parents. `rollback` removes them again."""
    if not directory or os.path.exists(directory):
        return
    _create_directories(os.path.dirname(directory), rollback)
    try:
        os.makedirs(directory, exist_ok=True)
    except OSError as error:
        raise InputError(f"{directory}: cannot create the directory: {error.strerror}") from None
    rollback.callback(_remove_empty_directory, directory)


def _remove_empty_directory(directory: str) -> None:
    with suppress(OSError):
        os.rmdir(directory)
