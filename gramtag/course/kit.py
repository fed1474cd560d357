"""An assignment kit on disk: the names of its files, its manifest, and reading and writing it."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from gramtag.errors import InputError, make_file_error
from gramtag.formats.reading import read_chunks
from gramtag.formats.writing import OutputGroup

MANIFEST_PATH = "staff/kit.json"


@dataclass(frozen=True)
class Manifest:
    """What the grader needs to know about a kit. The paths are relative to its directory."""

    seed: int
    script_name: str
    data_format: str
    training_path: str
    heldout_path: str | None
    test_path: str
    gold_path: str
    variant_paths: dict[str, str]  # the output of each faulty variant, by its description
    stub_messages: list[str]  # of the starter code's exceptions

    def format_json(self) -> str:
        """Return the contents of the manifest's file."""
        return json.dumps(asdict(self), indent=2) + "\n"


def read_manifest(directory: str) -> Manifest:
    """Return the manifest of the kit in `directory`."""
    path = os.path.join(directory, MANIFEST_PATH)
    if not os.path.isfile(path):
        message = f"expected a directory from --make-assignment, which has {MANIFEST_PATH}"
        raise make_file_error(directory, message)
    text = "".join(read_chunks(path, "utf-8"))
    try:
        return Manifest(**json.loads(text))
    except (ValueError, TypeError) as error:
        raise make_file_error(path, f"invalid manifest: {error}") from None


def require_empty_directory(directory: str) -> None:
    """Raise InputError unless `directory` is empty or does not exist."""
    try:
        is_empty = not os.path.lexists(directory) or not os.listdir(directory)
    except OSError as error:
        raise InputError(f"{directory}: cannot write a kit in it: {error.strerror}") from None
    if not is_empty:
        raise InputError(f"{directory}: refusing to overwrite a directory that is not empty")


def write_kit(directory: str, files: Mapping[str, str]) -> None:
    """Write `files`, which maps relative paths to contents, to the empty or new `directory`."""
    require_empty_directory(directory)
    with OutputGroup() as outputs:
        for relative_path, text in files.items():
            path = Path(directory, relative_path)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{path.parent}: cannot write it: {error.strerror}") from None
            outputs.open(path).write(text)
