"""The Gradescope recipe of docs/grading.md, in a copy of the autograder's directory tree."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import EVAL, GOLD, LM, ROOT, TEST, TRAIN, needs_linux, read_file, write_file
from grading_fixtures import build_copying_program, create_environment

from gramtag.course.identifier_templates import TEMPLATES
from gramtag.course.source import generate_program

pytestmark = needs_linux
SETUP, RUN_AUTOGRADER = re.findall(r"```sh\n(#!.*?)```", read_file(ROOT / "docs/grading.md"), re.S)


def can_switch_user():
    """Return True if this process is root, and any user can run its interpreter."""
    directories = Path(sys.executable).resolve().parents
    return os.geteuid() == 0 and all(path.stat().st_mode & 0o001 for path in directories)


@pytest.fixture(scope="module")
def root():
    """Return a tree as after setup.sh, whose downloads this interpreter replaces."""
    with tempfile.TemporaryDirectory() as directory:  # `nobody` cannot enter pytest's directories
        os.chmod(directory, 0o755)
        create_environment(directory + re.search(r"uv venv --python \S+ (\S+)", SETUP)[1])
        source = Path(directory, "autograder/source")
        shutil.copytree(ROOT / "gramtag", source / "gramtag")
        for path in ROOT / EVAL, TRAIN, TEST, GOLD:
            shutil.copy(path, source)
        source.with_name("results").mkdir()
        yield Path(directory)


def run_autograder(root, program):
    write_file(root / "autograder/submission" / LM, program)
    script = re.sub(r"(?<!\S)/(autograder|opt)/", rf"{root}/\1/", RUN_AUTOGRADER)
    if not can_switch_user():
        script = script.replace("--user nobody", "")
    subprocess.run(["bash", "-c", script], check=True)
    return json.loads(read_file(root / "autograder/results/results.json"))["tests"][0]


def test_reference_solution_is_graded(root):
    result = run_autograder(root, generate_program(TEMPLATES, is_starter=False)[LM])
    expected = subprocess.check_output(
        [sys.executable, ROOT / LM, "--classic", "-b", TRAIN, "-t", TEST], encoding="utf-8"
    )
    correct_lines = set(expected.splitlines()) & set(read_file(GOLD).splitlines())
    assert result["output"].startswith("status: ok")
    assert result["score"] == len(correct_lines) > 0


def test_submission_cannot_read_gold(root):
    if not can_switch_user():
        pytest.skip("needs root, and a Python that any user can run")
    result = run_autograder(root, build_copying_program(root / "autograder/source/gold.txt"))
    assert "PermissionError" in result["output"]
    assert result["score"] == 0
