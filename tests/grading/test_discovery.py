"""Finding the submissions in each form of download."""

import csv
import os
import random
import re
import zipfile
from pathlib import Path

import pytest
from conftest import LM, read_file, write_file
from grading_fixtures import (
    CORRECT,
    GOLD_TEXT,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    build_tar,
    build_zip,
    parse_scores,
    run_grader,
    run_grader_expecting_error,
    submit,
    write_download,
)

from gramtag.grading.discovery import open_download

pytestmark = GRADING_MARKERS

USES_HELPER = PREAMBLE + "import helper\nopen(out, 'w').write(helper.TEXT)"
HELPER = f"TEXT = {GOLD_TEXT!r}"
WITH_ENVIRONMENT = {f"hw/src/{LM}": CORRECT, "hw/env/pyvenv.cfg": "", f"hw/env/lib/{LM}": "invalid"}
CODE_ZIP, DATA_ZIP = build_zip({LM: CORRECT}), build_zip({"data.txt": ""})
CANVAS_FILES = {
    f"leeana_101_5001_{LM}": USES_HELPER,
    "leeana_101_5002_helper.py": HELPER,
    "leeana_101_5003_essay.pdf": "",
    f"o_neil-bo_LATE_102_5004_{LM}": HALF_CORRECT,
    "o_neil-bo_LATE_102_5010_build_test_LM-1.py": USES_HELPER,
    "o_neil-bo_LATE_102_5011_helper-2.py": HELPER,
    "kimcy_103_5005_hw1.zip": build_zip(WITH_ENVIRONMENT),
    "kimcy_104_5006_hw1.tar.gz": build_tar({"hw/Build_Test_LM.py": HALF_CORRECT}),
    "roydi_105_5007_outer.zip": build_zip({"inner.tar": build_tar({LM: CORRECT}, "w")}),
    "ngel_106_5008_essay.pdf": "",
}
MOODLE_FILES = {
    f"Ana Lee_101_assignsubmission_file_/{LM}": USES_HELPER,
    "Ana Lee_101_assignsubmission_file_/helper.py": HELPER,
    "Ana Lee_101_assignsubmission_onlinetext_/onlinetext.html": "",
    "Bø O'Neil_102_assignsubmission_file/hw1.zip": build_zip(WITH_ENVIRONMENT, zipfile.ZIP_BZIP2),
    "Cy Kim_103_assignsubmission_file_/hw1.tar.xz": build_tar(
        {"build_test_LM (1).py": HALF_CORRECT}, "w:xz"
    ),
    f"Di Roy_104_assignsubmission_file_{LM}": CORRECT,
}


def grade_download(entries, form="zip"):
    gradebook = run_grader(download=write_download(entries, form)).gradebook
    columns = "student", "id", "late", "status", "correct"
    return [[row[column] for column in columns] for row in csv.DictReader(gradebook.splitlines())]


@pytest.mark.parametrize("form", ["zip", "nested directory"])
def test_canvas_download(form):
    assert grade_download(CANVAS_FILES, form) == [
        ["kimcy", "103", "", "ok", "4"],
        ["kimcy", "104", "", "ok", "2"],
        ["leeana", "101", "", "ok", "4"],
        ["ngel", "106", "", "no-script", "0"],
        ["o_neil-bo", "102", "yes", "ok", "4"],
        ["roydi", "105", "", "ok", "4"],
    ]


@pytest.mark.parametrize("form", ["nested zip", "directory"])
def test_moodle_download(form):
    assert grade_download(MOODLE_FILES, form) == [
        ["Ana Lee", "101", "", "ok", "4"],
        ["Bø O'Neil", "102", "", "ok", "4"],
        ["Cy Kim", "103", "", "ok", "2"],
        ["Di Roy", "104", "", "ok", "4"],
    ]


def test_latest_upload_with_a_script_is_graded():
    uploads = {
        f"ann_1_501_{LM}": "invalid",
        "ann_1_502_hw.zip": build_zip({f"hw/{LM}": CORRECT}),
        "bo_2_503_hw.zip": build_zip({f"a/{LM}": "invalid"}),
        "bo_2_504_fixed.zip": build_zip({f"b/{LM}": CORRECT}),
        "cy_3_505_hw.zip": build_zip({LM: "invalid", "helper.py": HELPER}),
        f"cy_3_506_{LM}": USES_HELPER,
    }
    assert [row[-1] for row in grade_download(uploads)] == ["4"] * 3


def test_uploads_are_ordered_by_numeric_file_id():
    uploads = {f"ann_1_99_{LM}": "invalid", f"ann_1_100_{LM}": CORRECT, "ann_LATE_1_7_a.pdf": ""}
    assert grade_download(uploads) == [["ann", "1", "yes", "ok", "4"]]


# The expected rows are separated by "|". A "*" stands for the name of the download.
DOWNLOADS = {
    "anonymous": (
        {f"anon_Xk3pQ_9001_{LM}": USES_HELPER, "anon_Xk3pQ_9003_helper.py": HELPER}
        | {"LATE_anon_b7RtZ_9002_hw.zip": CODE_ZIP, "anon_12345_9004_1_hw.zip": CODE_ZIP},
        "anon 12345  ok 4|anon Xk3pQ  ok 4|anon b7RtZ yes ok 4",
    ),
    "numbered groups": (
        {f"team_1_101_9001_{LM}": CORRECT, "ana_102_9002_2024_hw.zip": CODE_ZIP}
        | {f"lab_500_103_9003_{LM}": USES_HELPER, "lab_500_103_9004_helper.py": HELPER}
        | {"bo_7_9005_2024_hw.zip": CODE_ZIP, "bo_7_9006_a.pdf": ""},
        "ana 102  ok 4|bo 7  ok 4|lab_500 103  ok 4|team_1 101  ok 4",
    ),
    "default group": (
        {f"Default group_assignsubmission_file_{LM}": CORRECT}
        | {"Default group_assignsubmission_onlinetext/onlinetext.html": ""},
        "Default group   ok 4",
    ),
    "not Canvas": (
        {"hw_1_1001_submission.zip": CODE_ZIP, "hw_1_1002_submission.zip": CODE_ZIP},
        "hw_1_1001_submission   ok 4|hw_1_1002_submission   ok 4",
    ),
    "class subdirectory": (
        {f"hw1/ana/{LM}": CORRECT, f"hw1/bo/{LM}": HALF_CORRECT, "hw1/notes.py": "", "README": ""},
        "ana   ok 4|bo   ok 2",
    ),
    "two archives": (
        {"ana_101_1_code.zip": CODE_ZIP, "ana_101_2_data.zip": DATA_ZIP},
        "ana 101  ok 4",
    ),
    "single submission": (
        {LM: USES_HELPER, "helper.py": HELPER, "data/a.txt": "", "more.zip": DATA_ZIP},
        "*   ok 4",
    ),
    "top-level script and archive": (
        {LM: USES_HELPER, "helper.py": HELPER, "bo.zip": build_zip({LM: HALF_CORRECT})},
        "bo   ok 2|*   ok 4",
    ),
    "dated file": ({LM: CORRECT, "results_2026_10_15.txt": ""}, "*   ok 4"),
    "top-level script and directories": (
        {LM: USES_HELPER, "helper/__init__.py": HELPER, f"old/{LM}": HALF_CORRECT},
        "helper   no-script 0|old   ok 2|*   ok 4",
    ),
    "UUID suffix": (
        {"bo_1_2_build_test_LM-3f2a9c1e-7b1d-4c55-9d0e-1a2b3c4d5e6f.py": CORRECT},
        "bo 1  ok 4",
    ),
    "prefixed scripts": (
        {f"ana_{LM}": CORRECT, f"bo-{LM}": HALF_CORRECT},
        f"ana_{LM}   ok 4|bo-{LM}   ok 2",
    ),
}


@pytest.mark.parametrize(("form", "download_name"), [("zip", "download"), ("directory", "class")])
@pytest.mark.parametrize("case", DOWNLOADS)
def test_download_structure(case, form, download_name):
    entries, expected = DOWNLOADS[case]
    rows = sorted(map(" ".join, grade_download(entries, form)))
    assert rows == sorted(expected.replace("*", download_name).split("|"))


def test_unopened_upload_has_no_score():
    encrypted_zip = bytearray(CODE_ZIP)
    encrypted_zip[encrypted_zip.rindex(b"PK\1\2") + 8] |= 1
    entries = {
        "ccy_104_text.html": "",
        "di_105_1_hw.rar": "",
        "ed_106_2_hw.zip": b"7z\xbc\xaf'\x1c",
        "fa_107_3_hw.zip": bytes(encrypted_zip),
        "gi_108_4_hw.zip": build_zip({f"venv/{LM}": ""}),
    }
    output = run_grader(download=write_download(entries), exit_code=1)
    assert list(output.scores.values()) == [("unopened", "")] * len(entries)
    assert all(name in output.summary for name in entries)


@pytest.mark.parametrize(
    "template", ["{}", "ana/{}", "ana_101_1_{}", "Ana_1_assignsubmission_file/{}"]
)
def test_zstandard_archive_is_graded_and_an_unknown_compression_has_no_score(template):
    path = write_download({template.format("hw.tar.zst"): build_tar({LM: CORRECT}, "w:zst")})
    assert list(run_grader(download=path).scores.values()) == [("ok", "4")]
    path = write_download({template.format("hw.tar.lz4"): b"\x04\x22\x4d\x18"})
    assert list(run_grader(download=path, exit_code=1).scores.values()) == [("unopened", "")]


def test_absolute_paths_in_the_download_are_relative_to_its_root():
    entries = {"/": "", f"/ana/{LM}": CORRECT, f"/bo/{LM}": HALF_CORRECT}
    assert run_grader(download=write_download(entries)).scores == {
        "ana": ("ok", "4"),
        "bo": ("ok", "2"),
    }


def test_skipped_files_are_named():
    submit("two/a", CORRECT)
    submit("two/b", HALF_CORRECT)
    submit("one", CORRECT)
    write_file("class/carol.pdf", "")
    output = run_grader()
    assert "carol.pdf" in output.summary
    assert output.rows["two"]["detail"] == f"ran two/a/{LM}"
    assert f"in two: 'two/b/{LM}'" in output.summary


PATH_TEMPLATES = [  # For each site: {0} is the student, {1} the file id and {2} the file name.
    "ana{0}_10{0}_{1}_{2}|team_{0}_LATE_10{0}_{1}_{2}|team_{0}_10{0}_{1}_{2}|anon_Abc1{0}_{1}_{2}",
    "Ana {0}_10{0}_assignsubmission_file_/{2}|Bo_10{0}_assignsubmission_file_{2}",
    "s{0}/{2}|s{0}/hw/{2}|hw_1_100{0}_{2}|{2}",
]


def generate_download(rng):
    """Return random entries, and each script's origin by the id that the script prints."""
    entries, script_origins = {}, {}

    def generate_content(origin, name):
        if name.endswith(".py"):
            script_id = f"copy{len(script_origins)}."
            script_origins[script_id] = origin
            return f"print({script_id!r})\n{HALF_CORRECT}"
        if name.endswith((".zip", ".tgz")):
            paths = generate_paths(can_nest=origin.count(".zip") < 2)
            members = {path: generate_content(f"{origin}/{path}", path) for path in paths}
            return build_zip(members) if name.endswith(".zip") else build_tar(members)
        return ""

    def generate_paths(can_nest, directories=("", "", "hw/", "old/", "venv/", "hw/src/")):
        names = [LM, LM, "Build_Test_LM-1.py", f"A0123_{LM}", "essay.pdf", "a.rar"]
        if can_nest:
            names += ["hw.zip", "b.tgz"]
        path_count = rng.randint(1, 3)
        return dict.fromkeys(rng.choice(directories) + rng.choice(names) for _ in range(path_count))

    parent, templates = rng.choice(["", "hw1/"]), rng.choice(PATH_TEMPLATES).split("|")
    for student in range(1, rng.randint(2, 5)):
        template = rng.choice(templates)
        for name in generate_paths(can_nest=True, directories=[""]):
            path = parent + template.format(student, 9000 + len(entries), name)
            entries[path] = entries.get(path) or generate_content(path, name)
    return entries, script_origins


def is_inside_any(origin, parents):
    return any(f"{origin}/".startswith(f"{parent}/") for parent in parents)


@pytest.mark.parametrize("seed", range(40))
def test_every_script_is_run_or_named_and_only_a_missing_script_scores_zero(seed):
    entries, script_origins = generate_download(random.Random(seed))
    path = write_download(entries)
    flags = "--unconfined", "--keep", "saved", "-o", "grades.csv"
    output = run_grader(*flags, download=path, exit_code=None)
    stdout = "".join(log.read_text() for log in Path("saved").glob("*/stdout"))
    named_files = re.findall(r"'(.*?)'", output.summary)
    for script_id, origin in script_origins.items():
        assert script_id in stdout or is_inside_any(origin, named_files), origin
    if not os.path.exists("grades.csv"):
        assert (output.exit_code, script_origins) == (1, {})
        return
    scores = [correct for _, correct in parse_scores(read_file("grades.csv")).values()]
    assert output.exit_code == ("" in scores)
    with open_download(str(path), LM, [], {}) as download:
        for score, submission in zip(scores, download.submissions, strict=True):
            origins = [entry.origin for upload in submission.uploads for entry in upload()]
            has_script = any(is_inside_any(origin, origins) for origin in script_origins.values())
            assert score in ("2" if has_script else "0", "")


def test_script_passed_in_place_of_its_directory_is_rejected():
    error = run_grader_expecting_error(download=write_file(f"class/{LM}", CORRECT))
    assert error.endswith("pass the directory that contains this file")
