"""Grading programs that use the real NLTK:  tox -e peers"""

import os
import re
import subprocess

import pytest
from conftest import needs_bwrap, write_file
from grading_fixtures import (
    CORRECT,
    GRADING_MARKERS,
    HALF_CORRECT,
    PREAMBLE,
    assignment_files,  # noqa: F401
    create_environment,
    find_python_2,
    run_grader,
    submit,
)

pytestmark = [*GRADING_MARKERS, pytest.mark.peers, needs_bwrap]


def test_program_that_uses_nltk_and_its_data(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    program = f"""{PREAMBLE}import nltk
label = nltk.corpus.stopwords.words("tiny")[0]
open(out, "w").writelines(label + " " + line for line in open(test))"""
    submit("a", program)
    create_environment("empty")
    assert "pip install nltk" in run_grader("--python", "empty/bin/python", exit_code=1).summary
    assert "-m nltk.downloader stopwords" in run_grader(exit_code=1).summary
    write_file("nltk_data/corpora/stopwords/tiny", "a\n")
    assert run_grader().scores == {"a": ("ok", "2")}


def test_suggested_commands_install_nltk_for_both_python_versions():
    submit("py2", f"import nltk\n{CORRECT}print 'done'")
    submit("py2-half", f"from nltk import ngrams\n{HALF_CORRECT}xrange(1)")
    submit("py3", f"import nltk\n{CORRECT}print(f'{{1}}')")
    submit("py3-half", f"from nltk import ngrams\n{HALF_CORRECT}open(test, encoding='utf-8')")
    create_environment("empty")
    flags = "--python", "empty/bin/python", "--python", find_python_2()
    summary = run_grader(*flags, exit_code=1).summary
    for command in re.findall("^    (.*)", summary, re.MULTILINE):
        subprocess.run(command, shell=True, check=True)
    rows = run_grader(*re.search("grade again with (.*)", summary)[1].split()).rows
    assert [row["correct"] for row in rows.values()] == ["4", "2", "4", "2"]
