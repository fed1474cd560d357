"""Writing outputs atomically, validating their paths, and formatting JSON.

The path `-` is standard output. The last extension of a path may select a compression.
"""

import errno
import io
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, Self

from gramtag.errors import InputError, get_display_name
from gramtag.formats.paths import (
    FilePath,
    get_compression,
    is_directory,
    is_stream,
    list_input_files,
)

GZIP_LEVEL = 6

# Writing


def write_text(path: FilePath, chunks: Iterable[str]) -> None:
    """Write `chunks` to `path` as UTF-8, atomically if it is a regular file."""
    write_bytes(path, map(_encode_text, chunks))


def write_bytes(path: FilePath, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `path`, atomically if it is a regular file."""
    with _translate_write_errors(path), OutputGroup() as outputs:
        file = outputs.open(path)
        for chunk in chunks:
            file.write_bytes(chunk)


class OutputGroup:
    """A context manager for outputs that are committed together, or not at all.

    A regular file is written to a temporary file in its directory, which replaces it when the
    `with` block ends without an exception. A pipe or a device is written directly.

    >>> with OutputGroup() as outputs:
    ...     outputs.open("-").write("text\\n")
    text
    """

    def __init__(self) -> None:
        self._files: dict[str, OutputFile] = {}  # by real path
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if exception_type is None:
                self._commit()

    def open(self, path: FilePath) -> OutputFile:
        """Return the output for `path`, opening it on the first call."""
        key = os.fspath(path) if is_stream(path) else os.path.realpath(path)
        if key not in self._files:
            with _translate_write_errors(path):
                self._files[key] = OutputFile(path, self._cleanup)
        return self._files[key]

    def _commit(self) -> None:
        for file in self._files.values():
            file.finish()
        renames = [
            (file.path, file.temporary_path, target)
            for target, file in self._files.items()
            if file.temporary_path
        ]
        backups = []
        with ExitStack() as rollback:
            for number, (path, temporary_path, target) in enumerate(renames, 1):
                with _translate_write_errors(path):
                    if not os.path.exists(target):
                        rollback.callback(_remove_if_present, target)
                    elif number < len(renames):  # the last rename needs no undoing
                        backups.append(_make_temporary_path(target))
                        os.replace(target, backups[-1])
                        rollback.callback(os.replace, backups[-1], target)
                    os.replace(temporary_path, target)
            rollback.pop_all()
        for backup in backups:
            _remove_if_present(backup)


class OutputFile:
    """One open output of an OutputGroup, whose `cleanup` stack closes it."""

    def __init__(self, path: FilePath, cleanup: ExitStack) -> None:
        self.path = path
        self.temporary_path: str | None = None
        self._file: IO[bytes] | _TextStreamWriter
        if path == "-":
            self._file = _open_standard_output()
        elif is_stream(path):
            self._file = open(path, "ab")  # noqa: SIM115
        else:  # the real path, so that a symbolic link is written through
            self._file = _open_temporary_file(os.path.realpath(path), cleanup)
            self.temporary_path = self._file.name
        self._compressor = _open_compressor(self._file, get_compression(path))
        self._is_finished = False
        cleanup.callback(self._close)

    def _close(self) -> None:
        if self._compressor:
            _close_quietly(self._compressor)
        if self.path != "-":
            _close_quietly(self._file)

    def write(self, text: str) -> None:
        """Append `text` as UTF-8."""
        self.write_bytes(_encode_text(text))

    def write_bytes(self, data: bytes) -> None:
        """Append `data`. A compressor is not flushed, as that would enlarge its output."""
        with _translate_write_errors(self.path):
            if self._is_finished:
                if self.temporary_path:
                    self._file = open(self.temporary_path, "ab")  # noqa: SIM115
                self._compressor = _open_compressor(self._file, get_compression(self.path))
                self._is_finished = False
            (self._compressor or self._file).write(data)
            self._file.flush()

    def finish(self) -> None:
        """End any compressed stream, and force a temporary file's contents to disk.

        That releases the compressor and the file descriptor. A later write appends a new stream.
        """
        if self._is_finished:
            return
        self._is_finished = True
        with _translate_write_errors(self.path):
            if self._compressor:
                self._compressor.close()
                self._compressor = None
            self._file.flush()
            if self.temporary_path:
                os.fsync(self._file.fileno())
                self._file.close()


class _TextStreamWriter(io.RawIOBase):
    """A binary view of a `sys.stdout` that accepts only text, such as a notebook's."""

    def write(self, data: Any) -> int:
        sys.stdout.write(data.decode("utf-8", "replace"))
        return len(data)


def _open_standard_output() -> IO[bytes] | _TextStreamWriter:
    if sys.stdout is None:
        raise _make_write_error("-", "it is closed")
    if not hasattr(sys.stdout, "buffer"):
        return _TextStreamWriter()
    sys.stdout.flush()
    return sys.stdout.buffer


def _open_compressor(file: Any, compression: str | None) -> io.BufferedIOBase | None:
    match compression:
        case "gzip":
            import gzip

            # With no file name and no timestamp, equal contents give equal files.
            return gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0)
        case "bz2":
            import bz2

            return bz2.BZ2File(file, "wb")
        case "lzma":
            import lzma

            return lzma.LZMAFile(file, "wb")
        case "zstd":
            from compression import zstd

            return zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1})
    return None


def _open_temporary_file(target: str, cleanup: ExitStack) -> IO[bytes]:
    """Create a file beside `target`, with its permissions. `cleanup` closes and removes it."""
    temporary_path = _make_temporary_path(target)
    cleanup.callback(_remove_if_present, temporary_path)
    file = open(temporary_path, "xb")  # noqa: SIM115
    cleanup.callback(_close_quietly, file)
    if os.path.exists(target):
        open(target, "ab").close()  # raises for a write-protected file, which a rename would not
        os.chmod(temporary_path, stat.S_IMODE(os.stat(target).st_mode))
    return file


def _make_temporary_path(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".gramtag-{os.urandom(6).hex()}.tmp")


def _remove_if_present(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _close_quietly(file: IO[bytes] | io.IOBase) -> None:
    """Close `file` without masking the error that interrupted the writing."""
    with suppress(OSError):
        file.close()


def _encode_text(text: str) -> bytes:
    """Encode `text`. A lone surrogate, from an undecodable byte, becomes a backslash escape."""
    return text.encode("utf-8", "backslashreplace")


@contextmanager
def _translate_write_errors(path: FilePath) -> Iterator[None]:
    """Raise an OSError as BrokenPipeError if the reader has exited, and otherwise as InputError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno == errno.EINVAL and is_stream(path):  # a closed pipe on Windows
            raise BrokenPipeError from None
        raise _make_write_error(path, error.strerror) from None


def _make_write_error(path: FilePath, reason: str | None) -> InputError:
    return InputError(f"{_get_output_name(path)}: cannot write it: {reason}")


def _get_output_name(path: FilePath) -> str:
    return "standard output" if path == "-" else os.fspath(path)


# Validating paths


def validate_paths(inputs: Iterable[FilePath | None], outputs: Iterable[FilePath | None]) -> None:
    """Raise InputError unless all `inputs` exist and all `outputs` can be written safely.

    An output must not be an input, another output, or anywhere under an input directory.
    None stands for an option that was not given.
    """
    input_paths = [path for path in inputs if path is not None]
    if input_paths.count("-") > 1:
        raise InputError("only one input can come from standard input")
    paths_by_identity = {}
    for path in input_paths:
        if path != "-" and not os.path.exists(path):
            raise InputError(f"{path}: cannot read it: No such file or directory")
        for file_path in list_input_files(path):
            paths_by_identity[_get_file_identity(file_path, sys.stdin)] = file_path
    identities_by_directory = {
        path: set(_iter_tree_identities(path)) for path in input_paths if is_directory(path)
    }
    for path in (path for path in outputs if path is not None):
        name, identity = _get_output_name(path), _get_file_identity(path, sys.stdout)
        if identity is None:  # a pipe or a device
            continue
        if identity in paths_by_identity:
            other = get_display_name(paths_by_identity[identity])
            raise InputError(f"{name}: refusing to overwrite {other}, which this run also uses")
        paths_by_identity[identity] = path
        for directory, tree_identities in identities_by_directory.items():
            if _is_under_directory(path, identity, tree_identities):
                message = f"refusing to write under the input directory {directory}"
                raise InputError(f"{name}: {message}; write it elsewhere")
        if not is_stream(path):
            _validate_writable(path)


def _get_file_identity(path: FilePath, standard_stream: IO[str] | None = None) -> object:
    """Return a key that all names of one file or directory share, or None for a pipe or a device.

    The path `-` is `standard_stream`. The key of a path that does not exist is its real path.
    """
    try:
        if path != "-":
            status = os.stat(path)
        elif standard_stream:
            status = os.fstat(standard_stream.fileno())
        else:
            return None
    except OSError, ValueError, AttributeError:
        return None if path == "-" else os.path.realpath(path)
    is_persistent = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    return (status.st_dev, status.st_ino) if is_persistent else None


def _is_under_directory(path: FilePath, identity: object, tree_identities: set[object]) -> bool:
    """Return True if the output `path`, or the directory that receives it, is in `tree_identities`.

    Files are compared by `identity`, so no link, redirection or spelling can hide the relation.
    """
    identities = {identity}
    if not is_stream(path):
        # The output may itself be a symbolic link, and its nearest directories may not exist yet.
        for parent in os.path.dirname(path) or os.curdir, os.path.dirname(os.path.realpath(path)):
            while parent and not os.path.exists(parent):
                parent = os.path.dirname(parent)
            identities.add(_get_file_identity(parent or os.curdir))
    return not identities.isdisjoint(tree_identities)


def _iter_tree_identities(directory: FilePath) -> Iterator[object]:
    """Yield the identities of `directory` and of everything that a command may read under it.

    That includes the targets of links to files, and of top-level links to directories.
    """
    entries = (os.path.join(directory, name) for name in os.listdir(directory))
    linked_directories = filter(os.path.isdir, filter(os.path.islink, entries))
    for root in directory, *linked_directories:
        for parent, _, names in os.walk(root):
            yield _get_file_identity(parent)
            yield from (_get_file_identity(os.path.join(parent, name)) for name in names)


def _validate_writable(path: FilePath) -> None:
    with _translate_write_errors(path), ExitStack() as cleanup:
        try:
            _open_temporary_file(os.path.realpath(path), cleanup)
        except FileNotFoundError:
            reason = "its directory does not exist, or accepts no new files"
            raise _make_write_error(path, reason) from None


# JSON

_JSON_LINE_BREAK_ESCAPES = ("\x85", r"\u0085"), ("\u2028", r"\u2028"), ("\u2029", r"\u2029")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def format_json(value: Any) -> str:
    """Return `value` as JSON on one line, even for readers that use `str.splitlines`."""
    text = _encode_json(value)
    if not text.isascii():
        for line_break, escape in _JSON_LINE_BREAK_ESCAPES:
            text = text.replace(line_break, escape)
    return text


def format_json_line(record: dict[str, Any]) -> str:
    """Return `record` as one line of JSON, with its terminator."""
    return format_json(record) + "\n"
