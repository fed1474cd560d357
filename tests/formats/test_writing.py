"""Atomic outputs, and the validation that keeps an output from changing an input."""

import gzip
import os
import random
import sys
from compression import zstd
from pathlib import Path

import pytest
from conftest import LM, TRAIN, posix, read_file, read_tree, write_file
from in_process import get_error, run_main

import build_test_LM as lm
from gramtag.errors import InputError
from gramtag.formats.reading import open_input
from gramtag.formats.writing import OutputGroup, validate_paths, write_text


def write_three_outputs(interrupt=False):
    with OutputGroup() as outputs:
        for name in "old.txt", "new.txt.gz", "last.txt", "./old.txt":
            outputs.open(name).write(f"{name}\n")
        assert read_file("old.txt") == "previous"
        if interrupt:
            raise KeyboardInterrupt


def test_output_group_commits_every_file():
    write_file("old.txt", "previous")
    write_three_outputs()
    files = read_tree()
    assert gzip.decompress(files.pop("new.txt.gz")) == b"new.txt.gz\n"
    assert files == {"old.txt": b"old.txt\n./old.txt\n", "last.txt": b"last.txt\n"}


def test_interrupted_output_group_commits_no_file():
    write_file("old.txt", "previous")
    with pytest.raises(KeyboardInterrupt):
        write_three_outputs(interrupt=True)
    assert read_tree() == {"old.txt": b"previous"}


@pytest.mark.parametrize(
    ("function_name", "failing_call"),
    [*(("fsync", number) for number in range(3)), *(("replace", number) for number in range(4))],
)
def test_failed_commit_is_rolled_back(function_name, failing_call, monkeypatch):
    function, call_numbers = getattr(os, function_name), iter(range(99))

    def fail_once(*arguments):
        if next(call_numbers) == failing_call:
            raise OSError(28, "No space left on device")
        function(*arguments)

    write_file("old.txt", "previous")
    write_file("last.txt", "previous")
    monkeypatch.setattr(os, function_name, fail_once)
    with pytest.raises(InputError, match="cannot write it: No space left"):
        write_three_outputs()
    assert read_tree() == {"old.txt": b"previous", "last.txt": b"previous"}


@pytest.mark.parametrize("extension", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_size_does_not_depend_on_the_chunk_size(extension):
    lines = [f"en line number {number}\n" for number in range(2000)]
    write_text(f"chunked{extension}", lines)
    write_text(f"whole{extension}", ["".join(lines)])
    assert os.path.getsize(f"chunked{extension}") <= 1.01 * os.path.getsize(f"whole{extension}")
    with open_input(f"chunked{extension}") as file:
        assert file.read().decode() == "".join(lines)


def test_zstandard_output_has_a_checksum():
    write_text("a.zst", ["a short text is stored literally"])
    with pytest.raises(zstd.ZstdError, match="checksum"):
        zstd.decompress(Path("a.zst").read_bytes().replace(b"short", b"SHORT"))


def test_output_in_a_subdirectory_of_the_input_is_rejected():
    write_file("docs/a.txt", "saya suka")
    write_file("docs/sub/b.txt", "naan netru")
    flags = "-b", TRAIN, "-t", "docs", "--by-file", "-o"
    assert "under the input directory docs" in get_error(LM, *flags, "docs/sub/b.txt")
    assert read_file("docs/sub/b.txt") == "naan netru"
    run_main(LM, *flags, "docs.txt")
    assert len(read_file("docs.txt").splitlines()) == 2


@posix
def test_redirection_under_the_input_directory_is_rejected(monkeypatch):
    write_file("docs/a.txt", "text")
    with open(write_file("docs/sub/b.txt", "text"), "a") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        with pytest.raises(InputError, match=r"standard output: .* under the input directory"):
            validate_paths(["docs"], ["-"])


@posix
def test_only_top_level_links_to_directories_are_part_of_the_input():
    write_file("elsewhere/ana/script.py", "pass")
    write_file("class/bo/script.py", "pass")
    Path("class/ana").symlink_to("../elsewhere/ana")
    Path("class/bo/link").symlink_to("../..")
    validate_paths(["class"], ["grades.csv", "elsewhere/grades.csv"])
    for output in "elsewhere/ana/script.py", "class/ana/new.csv", "class/bo/new/dir/stdout":
        with pytest.raises(InputError, match="under the input directory class"):
            validate_paths(["class"], [output])


def generate_tree(rng, root):
    """Create `root/in` with nested, hidden and linked files. Return those that are documents."""
    documents = [write_file(root / "in/first.txt", "saya")]
    for number in range(rng.randint(1, 6)):
        directories = rng.choices(["a", "b", "_c", ".d"], k=rng.randint(0, 3))
        path = root.joinpath("in", *directories, f"{rng.choice(['', '_', 'README'])}{number}.txt")
        write_file(path, "naan netru")
        if rng.random() < 0.3:
            path.symlink_to(path.rename(root / f"linked-{number}.txt").resolve())
        if ".d" not in directories:
            documents.append(path)
    (root / "alias").symlink_to("in")
    return documents


@posix
def test_no_input_file_changes_and_every_document_is_labelled_once(model):
    rng, written_count = random.Random(0), 0
    for trial in range(80):
        root = Path(str(trial))
        documents = generate_tree(rng, root)
        files_before = read_tree(root)
        path = root / rng.choice(sorted(files_before))
        output = rng.choice([path, path.with_name("new.txt"), root / "in.txt"])
        is_safe = output.parent == root and not output.exists()
        spellings = [str(output), str(output.absolute()), f"{root}/in/../../{output}"]
        spelling = rng.choice([*spellings, str(output).replace("/in/", "/alias/")])
        if is_safe:
            lm.test_LM(root / "in", spelling, model, by_file=True)
            labelled = [line.split(" ")[1] for line in read_file(output).splitlines()]
            assert sorted(labelled) == sorted(map(str, documents))
            output.unlink()
            written_count += 1
        else:
            with pytest.raises(InputError, match="refusing to"):
                lm.test_LM(root / "in", spelling, model, by_file=True)
        assert read_tree(root) == files_before
    assert 20 < written_count < 60
