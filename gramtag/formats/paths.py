"""What a path denotes: a format, a compression, a directory of inputs or a stream."""

import os
from collections.abc import Callable

from gramtag.errors import InputError

type FilePath = str | os.PathLike[str]

COMPRESSIONS_BY_EXTENSION = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
FORMATS_BY_EXTENSION = {
    ".conllu": "conllu",
    ".ptg": "ptg",
    ".tsv": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",  # as in the `.json.gz` shards of web corpora
}
UNSUPPORTED_OUTPUT_EXTENSIONS = {".parquet", ".xlsx", ".xls", ".ods", ".zip", ".7z", ".tar"}
# A directory's files with these prefixes, in lower case, are not data.
IGNORED_NAME_PREFIXES = (".", "_", "readme", "license", "licence", "thumbs.db", "desktop.ini")


def get_extension(path: FilePath) -> str:
    """Return the extension of `path` in lower case, ignoring a compression extension.

    >>> get_extension("crawl.JSONL.gz"), get_extension("out")
    ('.jsonl', '')
    """
    stem, extension = os.path.splitext(os.fspath(path).lower())
    return os.path.splitext(stem)[1] if extension in COMPRESSIONS_BY_EXTENSION else extension


def get_compression(path: FilePath) -> str | None:
    """Return the compression that the last extension of `path` denotes, if any."""
    return COMPRESSIONS_BY_EXTENSION.get(os.path.splitext(path)[1].lower())


def get_format_from_extension(path: FilePath) -> str | None:
    """Return the format that the extension of `path` denotes, if any."""
    return FORMATS_BY_EXTENSION.get(get_extension(path))


def get_output_format(path: FilePath) -> str | None:
    """Return the format that `path` denotes, if any. Raise InputError if it cannot be written."""
    if (extension := get_extension(path)) in UNSUPPORTED_OUTPUT_EXTENSIONS:
        raise InputError(f"{path}: gramtag does not write {extension}; use .jsonl, .tsv or .txt")
    return get_format_from_extension(path)


def get_language_from_filename(path: FilePath) -> str:
    """Return the base name of `path` up to its first dot, which is its label in a directory."""
    return os.path.basename(path).partition(".")[0]


def is_directory(path: FilePath) -> bool:
    """Return True if `path` is a directory. The path `-` is always a standard stream."""
    return path != "-" and os.path.isdir(path)


def is_stream(path: FilePath) -> bool:
    """Return True if `path` is a device, a pipe or an inherited file descriptor."""
    if path == "-" or os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def list_input_files(path: FilePath, report: Callable[[str], None] | None = None) -> list[FilePath]:
    """Return the data files of the directory `path`, sorted by name, or `[path]` for a file.

    Empty files are skipped, and `report` receives a note about each.
    """
    if not is_directory(path):
        return [path]
    try:
        names = sorted(os.listdir(path))
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    file_paths: list[FilePath] = []
    for name in names:
        if name.lower().startswith(IGNORED_NAME_PREFIXES):
            continue
        file_path = os.path.join(path, name)
        if not os.path.isfile(file_path) or os.path.getsize(file_path):
            file_paths.append(file_path)
        elif report:
            report(f"note: {file_path}: skipped, as it is empty")
    if not file_paths:
        raise InputError(f"{path}: cannot read it: the directory has no files with text")
    return file_paths
