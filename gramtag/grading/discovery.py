"""Group the files of a download into one submission for each student or group."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from gramtag.errors import InputError
from gramtag.grading import archives, file_names
from gramtag.grading.archives import ARCHIVE_SUFFIX, PACKED_SUFFIX, Entry
from gramtag.grading.file_names import (
    DUPLICATE_SUFFIX,
    MOODLE_NAME,
    CanvasName,
    ScriptMatch,
    match_script,
)

SYSTEM_FILE_PREFIXES = (".", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
MAX_SEARCHED_ARCHIVES = 10  # Per directory, when testing whether it contains the script.

type EntryLister = Callable[[], Iterable[Entry]]


class Site(StrEnum):
    """A learning management system."""

    CANVAS = "Canvas"
    MOODLE = "Moodle"


@dataclass(frozen=True)
class Submission:
    """The files of one student or group."""

    name: str
    uploads: list[EntryLister]  # In chronological order; a single one if the order is unknown.
    owner: str  # The student's or group's name, as the download spells it.
    owner_id: str = ""
    is_late: bool = False
    site: Site | None = None  # The site whose format the file names have.


class Download(NamedTuple):
    """The submissions, and the names of the files that belong to none of them."""

    submissions: list[Submission]
    unowned_files: list[str]


class Node(NamedTuple):
    """A file or a directory, on disk or in the downloaded zip."""

    name: str
    list_entries: EntryLister  # Recursive. A file lists itself.
    list_children: Callable[[], list[Node]] | None = None  # None for a file.

    @property
    def is_directory(self) -> bool:
        """Whether the node has children."""
        return self.list_children is not None

    @property
    def is_container(self) -> bool:
        """Whether the node is a directory or an archive."""
        return self.is_directory or bool(ARCHIVE_SUFFIX.search(self.name))


@contextmanager
def open_download(
    path: str, script_name: str, gold_paths: list[str], student_names: Mapping[str, str]
) -> Iterator[Download]:
    """Find the submissions in the directory or zip at `path`, sorted by name.

    No submission includes a file in `gold_paths`. `student_names` maps the roster's ids to names.
    """
    with ExitStack() as stack:
        try:
            if is_zip := zipfile.is_zipfile(path):
                archive = stack.enter_context(zipfile.ZipFile(path))
                root = _build_zip_node(Path(path).stem, _list_zip_with_directories(archive))
            elif not (root := _build_disk_node(Path(path).resolve(), gold_paths)).is_directory:
                raise zipfile.BadZipFile("pass the directory that contains this file")
            submissions, unowned_files = _Grouper(script_name, student_names, is_zip).search(root)
        except (OSError, zipfile.BadZipFile) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{path}: cannot list it as a directory or a zip: {reason}") from None
        if not submissions:
            raise InputError(f"{path}: it contains no {script_name}, directory or archive to grade")
        yield Download(sorted(submissions, key=attrgetter("name")), sorted(unowned_files))


def build_single_submission(path: str, gold_paths: list[str]) -> Submission:
    """Return the file or directory at `path` as one submission."""
    node = _build_disk_node(Path(path).resolve(), gold_paths)
    return Submission(node.name, [node.list_entries], node.name)


def _build_disk_node(path: Path, gold_paths: list[str]) -> Node:
    if path.is_dir():
        return Node(
            path.name,
            partial(archives.iter_directory_entries, path, gold_paths),
            lambda: [_build_disk_node(child, gold_paths) for child in path.iterdir()],
        )
    is_gold = path.exists() and any(map(path.samefile, gold_paths))
    entries = [] if is_gold else [Entry((path.name,), partial(io.FileIO, path), path.name)]
    return Node(path.name, entries.copy)


def _list_zip_with_directories(archive: zipfile.ZipFile) -> list[Entry]:
    """Add a hidden placeholder to each directory, so that an empty one is a submission too."""
    directories = [name.split("/")[:-1] for name in archive.namelist() if name.endswith("/")]
    placeholders = [Entry((*parts, ".", "."), io.BytesIO, "") for parts in directories]
    return [  # Some programs write absolute paths. A submission's name must be relative.
        entry._replace(path_parts=tuple(part for part in entry.path_parts if part.strip("/")))
        for entry in archives.list_zip_entries(archive) + placeholders
    ]


def _build_zip_node(name: str, entries: list[Entry]) -> Node:
    """Return a directory of the zip. Extraction is deferred, so its limits apply per student."""

    def list_children() -> list[Node]:
        entries_by_child = defaultdict(list)
        for entry in entries:
            if parts := entry.path_parts:
                child_entry = entry._replace(path_parts=parts[1:] or parts)
                entries_by_child[parts[0], len(parts) > 1].append(child_entry)
        return [
            _build_zip_node(child, members) if is_directory else Node(child, members.copy)
            for (child, is_directory), members in entries_by_child.items()
        ]

    return Node(name, entries.copy, list_children)


def _list_user_children(node: Node) -> list[Node]:
    """Return the children of `node` in order of name, without those that systems create."""
    children = node.list_children() if node.list_children else []
    return sorted(
        (child for child in children if not child.name.startswith(SYSTEM_FILE_PREFIXES)),
        key=attrgetter("name"),
    )


@dataclass(frozen=True)
class _Grouper:
    """Decides which nodes of one download form a submission."""

    script_name: str
    student_names: Mapping[str, str]
    is_zip: bool

    def search(self, directory: Node) -> Download:
        """Group a directory, which may be a class, one submission, or the parent of a class."""
        children = _list_user_children(directory)
        loose_files = [
            node
            for node in children
            if not (node.is_container or file_names.is_site_name(node.name))
        ]
        candidates = [node for node in children if node not in loose_files]
        if any(map(self._is_script, loose_files)):
            return self._split_top_level_submission(directory, candidates)
        if len(candidates) == 1 and self._is_class_directory(candidates[0]):
            inner, outer = self.search(candidates[0]), self._group_by_owner(loose_files)
            return Download(
                inner.submissions + outer.submissions, inner.unowned_files + outer.unowned_files
            )
        return self._group_by_owner(children)

    def _split_top_level_submission(self, directory: Node, candidates: list[Node]) -> Download:
        """Group a directory that has the script at its top level, and perhaps other submissions."""
        other_names = {node.name for node in candidates if self._contains_script(node)}
        if not other_names:
            return Download(
                [Submission(directory.name, [directory.list_entries], directory.name)], []
            )
        entries = [
            entry for entry in directory.list_entries() if entry.path_parts[0] not in other_names
        ]
        top_level = Submission(f"{directory.name} (top level)", [entries.copy], directory.name)
        submissions, unowned_files = self._group_by_owner(candidates)
        return Download([*submissions, top_level], unowned_files)

    def _is_script(self, node: Node) -> bool:
        return match_script([node.name], self.script_name) >= ScriptMatch.EQUIVALENT

    def _contains_script(self, node: Node) -> bool:
        """Return True if `node` contains a copy of the script, at most one archive deep."""
        entries: list[Entry] = []
        with suppress(OSError):
            entries += node.list_entries()
        nested = [entry for entry in entries if ARCHIVE_SUFFIX.search(entry.path_parts[-1])]
        for archive in nested[:MAX_SEARCHED_ARCHIVES]:
            with suppress(Exception), archive.open() as file:  # Extraction reports the error.
                entries += archives.list_archive_entries(file)
        return any(match_script(entry.path_parts, self.script_name) for entry in entries)

    def _is_class_directory(self, node: Node) -> bool:
        children = [] if MOODLE_NAME.fullmatch(node.name) else _list_user_children(node)
        if any(file_names.is_site_name(child.name) for child in children):
            return True
        has_source_file = any(child.name.endswith(".py") for child in children)
        if self.is_zip and not has_source_file and any(child.is_container for child in children):
            return True
        return (
            sum(self._contains_script(child) for child in children if not self._is_script(child))
            > 1
        )

    def _parse_canvas_names(self, nodes: list[Node]) -> dict[str, CanvasName]:
        files = [
            node for node in nodes if not (node.is_directory or MOODLE_NAME.fullmatch(node.name))
        ]
        parsed = file_names.parse_canvas_names((node.name for node in files), self.student_names)
        user_ids = {name.user_id for name in parsed.values()}
        if len(user_ids) == 1 and user_ids.isdisjoint(self.student_names):
            containers = [node for node in files if node.name in parsed and node.is_container]
            if sum(map(self._contains_script, containers)) > 1:
                return {}  # The number is not a user id, as in hw_1_1001_submission.zip.
        return parsed

    def _group_by_owner(self, nodes: list[Node]) -> Download:
        canvas_names = self._parse_canvas_names(nodes)
        canvas_files, moodle_nodes = defaultdict(list), defaultdict(list)
        submissions, unowned_files = [], []
        stem_counts = Counter(ARCHIVE_SUFFIX.sub("", node.name) for node in nodes)
        for node in nodes:
            is_unsupported = PACKED_SUFFIX.search(node.name) or node.name.lower().endswith(".ipynb")
            if match := MOODLE_NAME.fullmatch(node.name):
                moodle_nodes[match["owner"], match["id"] or ""].append((match["original"], node))
            elif parsed := canvas_names.get(node.name):
                canvas_files[parsed.owner, parsed.user_id].append((parsed, node))
            elif node.is_container or is_unsupported or self._contains_script(node):
                stem = ARCHIVE_SUFFIX.sub("", node.name)
                name = stem if stem_counts[stem] == 1 else node.name
                submissions.append(Submission(name, [node.list_entries], stem))
            else:
                unowned_files.append(node.name)
        submissions += [
            _build_moodle_submission(*key, group) for key, group in moodle_nodes.items()
        ]
        submissions += [
            _build_canvas_submission(*key, group) for key, group in canvas_files.items()
        ]
        return Download(submissions, unowned_files)


def _build_moodle_submission(
    owner: str, owner_id: str, nodes: list[tuple[str, Node]]
) -> Submission:
    """Merge `nodes`, each paired with its original file name, into one upload."""
    _, first = nodes[0]
    name = first.name if first.is_directory else f"{owner}_{owner_id}".removesuffix("_")
    upload = partial(_iter_renamed_entries, nodes)
    return Submission(name, [upload], owner, owner_id, site=Site.MOODLE)


def _build_canvas_submission(
    owner: str, user_id: str, files: list[tuple[CanvasName, Node]]
) -> Submission:
    """Make each of `files` an upload, under its original name without a duplicate suffix."""
    uploads: list[EntryLister] = []
    for parsed, node in sorted(files, key=lambda pair: pair[0].file_id):
        original = parsed.original_name
        names = {DUPLICATE_SUFFIX.sub("", original)}
        if not (original.endswith(".py") or ARCHIVE_SUFFIX.search(original)):
            names.add(original)  # A data file may really be named part-1.txt.
        uploads.append(partial(_iter_renamed_entries, [(name, node) for name in names]))
    is_late = any(parsed.is_late for parsed, _ in files)
    return Submission(f"{owner}_{user_id}", uploads, owner, user_id, is_late, Site.CANVAS)


def _iter_renamed_entries(nodes: list[tuple[str, Node]]) -> Iterator[Entry]:
    """Yield the entries of each (name, node) pair. A file node is renamed to `name`."""
    for name, node in nodes:
        for entry in node.list_entries():
            yield entry._replace(path_parts=(name,)) if name and not node.is_directory else entry
