"""Extracting untrusted archives within limits."""

import gzip
import os
import tarfile
import tracemalloc
import zipfile
from compression import zstd
from pathlib import Path

import pytest
from conftest import EVAL, LM, SANDBOX_FLAGS, run_script, write_file
from grading_fixtures import (
    CORRECT,
    DATA_ARGUMENTS,
    GRADING_MARKERS,
    GraderOutput,
    assignment_files,  # noqa: F401
    build_tar,
    build_zip,
)

from gramtag.grading import extraction
from gramtag.grading.archives import ExtractionError
from gramtag.grading.discovery import build_single_submission

pytestmark = GRADING_MARKERS


def extract_archive(name, content):
    """Extract a submission that is one archive, and return the paths in its working copy."""
    (list_entries,) = build_single_submission(write_file(name, content), []).uploads
    extraction.extract_submission([list_entries()], Path("copy"), LM)
    return sorted(str(path.relative_to("copy")) for path in Path("copy").rglob("*"))


def test_links_and_devices_are_not_extracted():
    entries = {
        "link": {"type": tarfile.SYMTYPE, "linkname": os.getcwd()},
        "link/through": "x",
        "hard": {"type": tarfile.LNKTYPE, "linkname": os.path.abspath("gold")},
        "null": {"type": tarfile.CHRTYPE, "devmajor": 1, "devminor": 3},
        "pipe": {"type": tarfile.FIFOTYPE},
        LM: CORRECT,
    }
    assert extract_archive("a.tgz", build_tar(entries)) == ["a.tgz", LM, "link", "link/through"]
    assert not os.path.exists("through")


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "/escaped", "..\\escaped"])
@pytest.mark.parametrize("build_archive", [build_zip, build_tar])
def test_path_traversal_is_rejected(build_archive, name):
    with pytest.raises(ExtractionError, match="outside"):
        extract_archive("a.zip", build_zip({"inner.zip": build_archive({LM: CORRECT, name: ""})}))
    assert not os.path.exists("escaped")


def test_bundled_environment_is_skipped(monkeypatch):
    monkeypatch.setattr(extraction, "MAX_FILE_COUNT", 4)
    entries = {f"lib/{index}.py": "" for index in range(9)} | {"pyvenv.cfg": "", LM: CORRECT}
    assert extract_archive("a.tar", build_tar(entries, "w")) == ["a.tar", LM, "pyvenv.cfg"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_EXTRACTED_BYTES", 5000), ("MAX_FILE_COUNT", 6)])
def test_limits_apply_to_the_total_of_nested_archives(monkeypatch, limit, value):
    monkeypatch.setattr(extraction, limit, value)
    archives = {f"{index}.zip": build_zip({f"{index}/{LM}": "#" * 2000}) for index in range(3)}
    with pytest.raises(ExtractionError, match="over the limit"):
        extract_archive("a.zip", build_zip(archives))


def test_corrupt_archive_does_not_hide_a_valid_one():
    archives = {"corrupt.tar.gz": "invalid", "valid.zip": build_zip({LM: ""})}
    assert LM in extract_archive("a.zip", build_zip(archives))


def test_zstandard_archive_may_start_with_a_skippable_frame():
    skippable_frame = b"\x50\x2a\x4d\x18" + bytes(4)
    content = skippable_frame + zstd.compress(build_tar({LM: CORRECT}, "w"))
    assert extract_archive("a.tzst", content) == ["a.tzst", LM]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_ZSTANDARD])
def test_zip_member_is_decompressed_as_a_stream(monkeypatch, method):
    # Remove the bound on one read, which only the later patch releases of `zipfile` have.
    monkeypatch.setattr(zipfile.ZipExtFile, "MIN_READ_SIZE", 1 << 30)
    monkeypatch.setattr(extraction, "MAX_EXTRACTED_BYTES", 1 << 20)
    assert LM in extract_archive("a.zip", build_zip({LM: CORRECT}, method))
    bomb = build_zip({LM: bytes(32 << 20)}, method)
    tracemalloc.start()
    try:
        with pytest.raises(ExtractionError, match="over the limit"):
            extract_archive("a.zip", bomb)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20 << 20


def test_decompression_bombs_are_rejected_in_bounded_memory_and_time():
    import resource

    def limit_resources():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (100, 100))

    def build_4_gb_member(member_type):
        info = tarfile.TarInfo(LM)
        info.type, info.size = member_type, 4 << 30
        return gzip.compress(info.tobuf()) + gzip.compress(bytes(1 << 22)) * 1024

    deep_zip = build_zip({LM: CORRECT})
    for _ in range(9):
        deep_zip = build_zip({"a.zip": deep_zip})
    zip_of_16_mb = build_zip({"zeros": bytes(1 << 24)})
    write_file("class/deep.zip", deep_zip)
    write_file("class/file.tgz", build_4_gb_member(tarfile.REGTYPE))
    write_file("class/name.tgz", build_4_gb_member(tarfile.GNUTYPE_LONGNAME))
    write_file("class/wide.zip", build_zip({f"{index}.zip": zip_of_16_mb for index in range(14)}))
    arguments = "--grade", "class", *DATA_ARGUMENTS, *SANDBOX_FLAGS, "--jobs", 1
    process = run_script(EVAL, *arguments, status=1, preexec_fn=limit_resources)
    rows = GraderOutput(process.stdout, process.stderr).rows
    assert {row["status"] for row in rows.values()} == {"unopened"}
    assert all("over the" in rows[name]["detail"] for name in rows.keys() - {"deep"})
