"""List the regular files in an untrusted directory, zip archive or tar archive."""

import bz2
import copy
import gzip
import io
import lzma
import math
import os
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

ARCHIVE_SUFFIX = re.compile(
    r"\.(?:zip|tar|tar\.(?:gz|bz2|xz|zst)|tgz|tbz2?|txz|tzst)$", re.IGNORECASE
)
# An archive or a compressed file. Any that ARCHIVE_SUFFIX does not match cannot be opened.
PACKED_SUFFIX = re.compile(
    r"\.(?:zipx|rar|7z|tar\.\w+|gz|bz2|xz|zst|lz4?|lzma|z|dmg|iso)$", re.IGNORECASE
)
OPENERS_BY_SIGNATURE: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # A skippable frame, which pzstd writes first.
}
# These are streamed: in early 3.14 releases, `zipfile` may expand kilobytes into gigabytes at once.
OPENERS_BY_ZIP_METHOD: dict[int, Callable[..., Any]] = {
    zipfile.ZIP_BZIP2: bz2.open,
    zipfile.ZIP_ZSTANDARD: zstd.open,
}
# These exceed the limits on extraction, because a listing includes the entries that extraction
# skips, such as a bundled virtual environment.
MAX_LISTED_ENTRIES = 60_000
MAX_LISTED_BYTES = 800 << 20
MAX_ZIP_INDEX_BYTES = 16 << 20
MAX_TAR_HEADER_BYTES = 1 << 16


class ExtractionError(Exception):
    """A submission has no script to run. `skipped_files` names the files that may contain one."""

    def __init__(self, message: str, skipped_files: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.skipped_files = skipped_files


class Entry(NamedTuple):
    """A regular file in a submission."""

    path_parts: tuple[str, ...]  # Untrusted: the path may be absolute or contain "..".
    open: Callable[[], IO[bytes]]
    origin: str  # The file's path in the download, for messages.


def iter_directory_entries(directory: Path, gold_paths: list[str]) -> Iterator[Entry]:
    """Yield the files under `directory`, except links, `gold_paths` and hidden directories."""

    def raise_error(error: OSError) -> None:
        raise error

    for parent, subdirectories, file_names in os.walk(directory, onerror=raise_error):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        for path in (Path(parent, name) for name in file_names):
            if stat.S_ISREG(path.lstat().st_mode) and not any(map(path.samefile, gold_paths)):
                parts = path.relative_to(directory).parts
                yield Entry(parts, partial(io.FileIO, path), "/".join([directory.name, *parts]))


def list_archive_entries(file: IO[bytes]) -> list[Entry]:
    """Return the files of a zip or tar archive. Its signature determines the format."""
    prefix = file.read(6)
    file.seek(0)
    for signature, open_compressed in OPENERS_BY_SIGNATURE.items():
        if prefix.startswith(signature):
            return _list_tar_entries(open_compressed(file))
    if prefix.startswith((b"Rar!", b"7z\xbc\xaf")):
        raise NotImplementedError("its content is in the .rar or .7z format")
    if not prefix.startswith(b"PK"):
        return _list_tar_entries(file)
    reader: Any = _BoundedReader(file, MAX_ZIP_INDEX_BYTES)
    return list_zip_entries(zipfile.ZipFile(reader))


def list_zip_entries(archive: zipfile.ZipFile) -> list[Entry]:
    """Return the members of `archive` that are neither directories nor links."""
    return [
        Entry(_split_path(info.filename), partial(_open_zip_member, archive, info), info.filename)
        for info in archive.infolist()
        if not info.filename.endswith(("/", "\\")) and not stat.S_ISLNK(info.external_attr >> 16)
    ]


def _open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Any:
    if info.compress_type not in OPENERS_BY_ZIP_METHOD:
        return archive.open(info)
    stored: Any = copy.copy(info)
    stored.compress_type, stored.CRC = zipfile.ZIP_STORED, None
    stored.file_size = info.compress_size
    return OPENERS_BY_ZIP_METHOD[info.compress_type](archive.open(stored))


def _list_tar_entries(file: IO[bytes]) -> list[Entry]:
    max_header_total = MAX_LISTED_ENTRIES * 3 * tarfile.BLOCKSIZE
    reader: Any = _BoundedReader(file, MAX_TAR_HEADER_BYTES, max_header_total)
    archive: Any = tarfile.TarFile(fileobj=reader)
    entries = []
    for index, member in enumerate(archive):
        end_offset = member.offset_data + member.size
        if index > MAX_LISTED_ENTRIES or end_offset > MAX_LISTED_BYTES or member.size < 0:
            raise ExtractionError(
                f"the archive is over the limit of {MAX_LISTED_ENTRIES:,} entries"
                f" or {MAX_LISTED_BYTES >> 20} MB"
            )
        if member.isreg():
            open_member = partial(archive.extractfile, member)
            entries.append(Entry(_split_path(member.name), open_member, member.name))
    reader.remaining_bytes = MAX_LISTED_BYTES
    return entries


def _split_path(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


class _BoundedReader:
    """A file that limits read sizes, because `zipfile` and `tarfile` load headers into memory."""

    def __init__(
        self, file: IO[bytes], max_read_bytes: int, max_total_bytes: float = math.inf
    ) -> None:
        self.file, self.max_read_bytes, self.remaining_bytes = file, max_read_bytes, max_total_bytes
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        """Return at most `size` bytes, or raise ExtractionError if that exceeds a limit."""
        data = self.file.read(self.max_read_bytes if size < 0 else min(size, self.max_read_bytes))
        self.remaining_bytes -= len(data)
        if size > self.max_read_bytes or self.remaining_bytes < 0:
            raise ExtractionError("the archive's headers are over the size limit")
        return data
