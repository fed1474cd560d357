"""Extract one submission into a working directory, within limits, and locate its script."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gramtag.grading import archives
from gramtag.grading.archives import ARCHIVE_SUFFIX, PACKED_SUFFIX, Entry, ExtractionError
from gramtag.grading.file_names import ScriptMatch, match_script

# These limits apply to the total of all nested archives.
MAX_EXTRACTED_BYTES = 200 << 20
MAX_FILE_COUNT = 10_000
MAX_ARCHIVE_DEPTH = 5

MAX_PATH_DEPTH = 50
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 2000
COPY_BLOCK_BYTES = 1 << 14  # `zipfile` may expand this many compressed bytes at once.

SKIPPED_DIRECTORIES = ("__MACOSX", "__pycache__", "venv")  # Hidden directories are skipped too.
# A directory with one of these files is a virtual environment, whatever its name.
ENVIRONMENT_MARKER_FILES = (("pyvenv.cfg",), ("bin", "activate"), ("conda-meta", "history"))
ENVIRONMENT_DIRECTORIES = ("bin", "lib", "lib64", "include", "scripts", "share", "conda-meta")
UNSUPPORTED_ARCHIVE_SUFFIX = re.compile(r"\.(?:zipx|rar|7z|tar\.\w+)$", re.IGNORECASE)
SITE_ENTRY_NAME = re.compile(r"(?:(?:online)?text|link)\.html", re.IGNORECASE)


class WorkingCopy(NamedTuple):
    """An extracted submission."""

    script: Path
    script_origin: str
    skipped_files: list[str]  # The origins of the script's other copies and of unopened archives.
    files: list[Path]


class CorruptArchiveError(ExtractionError):
    """No program could read the archive."""


class UnsupportedArchiveError(ExtractionError):
    """The archive needs a password, or a compression method that Python does not have."""


def extract_submission(
    uploads: Iterable[Iterable[Entry]], directory: Path, script_name: str
) -> WorkingCopy:
    """Extract `uploads` into `directory` in order, and select the last upload's script."""
    extractor = _Extractor(script_name)
    script = None
    try:
        for entries in uploads:
            script = extractor.extract_upload(entries, directory) or script
    except ExtractionError as error:
        raise ExtractionError(str(error), extractor.list_skipped() or [str(error)]) from None
    script = script or _find_script(extractor.origins, script_name, ScriptMatch.PREFIXED)
    if script is None:
        raise extractor.make_missing_script_error()
    script_origin = extractor.origins[script]
    skipped_files = [origin for origin in extractor.list_skipped() if origin != script_origin]
    return WorkingCopy(script, script_origin, skipped_files, list(extractor.origins))


def _find_script(
    paths: Iterable[Path], script_name: str, min_match: ScriptMatch = ScriptMatch.EQUIVALENT
) -> Path | None:
    """Return the shallowest of `paths` that matches `script_name`; on a tie, the best match."""
    ranked = [
        (len(path.parts), -match, path)
        for path in paths
        if (match := match_script(path.parts, script_name)) >= min_match
    ]
    return min(ranked)[-1] if ranked else None


@contextmanager
def _translate_archive_errors() -> Iterator[None]:
    try:
        yield
    except ExtractionError:
        raise
    except RuntimeError as error:
        raise UnsupportedArchiveError(f"the archive is not supported ({error})") from None
    except Exception as error:  # Each compression module has its own exception types.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The grader's environment failed, as with a full disk.
        raise CorruptArchiveError(f"the archive is corrupt ({error})") from None


def _filter_entries(entries: list[Entry]) -> Iterator[Entry]:
    """Yield the `entries` outside skipped directories. Reject a path that escapes the root."""
    environment_roots = {
        entry.path_parts[: -len(marker)]
        for entry in entries
        for marker in ENVIRONMENT_MARKER_FILES
        if entry.path_parts[-len(marker) :] == marker
    }
    for entry in entries:
        if not (parts := entry.path_parts):
            continue
        if parts[0].startswith("/") or ".." in parts:
            raise ExtractionError(f"the entry {'/'.join(parts)!r} points outside its directory")
        if not any(
            name.startswith(".")
            or name in SKIPPED_DIRECTORIES
            or (name.lower() in ENVIRONMENT_DIRECTORIES and parts[:depth] in environment_roots)
            for depth, name in enumerate(parts[:-1][:MAX_PATH_DEPTH])
        ):
            yield entry


class _Extractor:
    """Writes one submission's files. It counts the bytes written, since headers may be false."""

    def __init__(self, script_name: str) -> None:
        self.script_name = script_name
        self.origins: dict[Path, str] = {}  # For each file written.
        self._file_count = self._byte_count = 0
        self._last_archive_error = ""
        self._corrupt_origins: set[str] = set()
        self._is_skipped: dict[str, bool] = {}  # By the origin of each script and archive.

    def list_skipped(self) -> list[str]:
        """Return the origins of every copy of the script and of the unopened archives."""
        return [origin for origin, is_skipped in self._is_skipped.items() if is_skipped]

    def make_missing_script_error(self) -> ExtractionError:
        """Describe the extracted files, and list those that may contain the script."""
        message = f"no {self.script_name} in it"
        if paths := sorted(self.origins, key=lambda path: (path.suffix != ".py", path)):
            message += ", only " + ", ".join(path.name for path in paths[:5])
        opaque_files = [
            origin for path, origin in self.origins.items() if self._can_hide_script(path.name)
        ]
        candidates = dict.fromkeys(self.list_skipped() + opaque_files)
        skipped_files = [origin for origin in candidates if origin not in self._corrupt_origins]
        return ExtractionError(self._last_archive_error or message, skipped_files)

    def _can_hide_script(self, name: str) -> bool:
        """Return True for an unopened file, a text entry or link, or a similar name."""
        return bool(
            (PACKED_SUFFIX.search(name) and not ARCHIVE_SUFFIX.search(name))
            or SITE_ENTRY_NAME.fullmatch(name)
            or Path(self.script_name).stem.casefold() in name.casefold()
        )

    def extract_upload(self, entries: Iterable[Entry], directory: Path) -> Path | None:
        """Write `entries`, and open nested archives until the script is found. Return its path."""
        with _translate_archive_errors():
            paths = new_paths = self._write_entries(list(entries), directory)
        for _ in range(MAX_ARCHIVE_DEPTH):
            if _find_script(paths, self.script_name):
                break
            nested = [path for path in new_paths if ARCHIVE_SUFFIX.search(path.name)]
            new_paths = [path for archive in nested for path in self._extract_archive(archive)]
            paths = paths + new_paths
        return _find_script(paths, self.script_name)

    def _extract_archive(self, archive: Path) -> list[Path]:
        """Extract `archive` into its directory. An unreadable one is recorded and skipped."""
        origin = self.origins[archive]
        try:
            with archive.open("rb") as file, _translate_archive_errors():
                entries = [
                    entry._replace(origin=f"{origin}/{entry.origin}")
                    for entry in archives.list_archive_entries(file)
                ]
                if any(entry.path_parts[:1] == (archive.name,) for entry in entries):
                    archive.unlink()  # A member needs the name. The open file remains readable.
                paths = self._write_entries(entries, archive.parent)
        except (CorruptArchiveError, UnsupportedArchiveError) as error:
            self._last_archive_error = f"{archive.name}: {error}"
            if isinstance(error, CorruptArchiveError):
                self._corrupt_origins.add(origin)
            return []
        self._is_skipped[origin] = False
        return paths

    def _write_entries(self, entries: list[Entry], directory: Path) -> list[Path]:
        for parts, _, origin in entries:
            if parts and "__MACOSX" not in parts and self._is_script_or_archive(parts):
                self._is_skipped[origin] = True
        retained = list(_filter_entries(entries))
        self._file_count += len(retained)
        subdirectories = {
            entry.path_parts[:depth]
            for entry in retained
            for depth in range(min(MAX_PATH_DEPTH + 1, len(entry.path_parts)))
        }
        if max(self._file_count, len(subdirectories)) > MAX_FILE_COUNT:
            raise ExtractionError(f"over the limit of {MAX_FILE_COUNT:,} files")
        return [self._write_entry(entry, directory) for entry in retained]

    def _is_script_or_archive(self, parts: tuple[str, ...]) -> bool:
        return bool(
            match_script(parts, self.script_name)
            or ARCHIVE_SUFFIX.search(parts[-1])
            or UNSUPPORTED_ARCHIVE_SUFFIX.search(parts[-1])
        )

    def _write_entry(self, entry: Entry, directory: Path) -> Path:
        path, name = directory.joinpath(*entry.path_parts), "/".join(entry.path_parts)
        if (
            len(entry.path_parts) > MAX_PATH_DEPTH
            or max(len(os.fsencode(part)) for part in entry.path_parts) > MAX_NAME_BYTES
            or len(os.fsencode(path)) > MAX_PATH_BYTES
        ):
            raise ExtractionError(f"the path that starts with {name[:40]!r} is too long")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            target = path.open("wb")
        except FileExistsError, IsADirectoryError, NotADirectoryError:
            raise ExtractionError(f"{name!r} is both a file and a directory") from None
        with target, entry.open() as source:
            while block := source.read(COPY_BLOCK_BYTES):
                self._byte_count += len(block)
                if self._byte_count > MAX_EXTRACTED_BYTES:
                    raise ExtractionError(
                        f"over the limit of {MAX_EXTRACTED_BYTES >> 20} MB when extracted"
                    )
                target.write(block)
        self.origins[path] = entry.origin
        return path
