"""Help, version and usage errors."""

import os
import subprocess

import pytest
from cli_cases import SCRIPTS
from conftest import ESTIMATE, EVAL, LM, TAG, build_command, posix
from in_process import run_main


@pytest.mark.parametrize("script", SCRIPTS)
def test_help_version_and_unknown_options(script):
    assert "examples:" in run_main(script, "--help").stdout
    assert run_main(script, "--version").stdout.startswith("gramtag ")
    assert not run_main(script, "--no-such-option", status=2).stdout
    assert "encoding 'klingon'" in run_main(script, "--encoding", "klingon", status=2).stderr


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        (LM, "--describe -t a", "neither -t nor --folds"),
        (LM, "-b a --save m -o b", "-o needs -t"),
        (LM, "-b a -t b --save -", "both go to standard output"),
        (LM, "-m a -t b --smoothing 1", "own settings"),
        (LM, "-b a -t b --token-lengths 0", "not from 1 to 10"),
        (LM, "-b a -t b --jobs two", "invalid int value: 'two'"),
        (LM, "-b a -t b -t c", "-t is given twice"),
        (LM, "-b a -t b --folds 2", "-b and no -t"),
        (LM, "-b a -t b --spans --explain", "neither --explain"),
        (ESTIMATE, "-b a --column 1", "number from 2"),
        (TAG, "-b a -t b --guess --no-guess", "given twice"),
        (TAG, "-b a -t b --column 1", "number from 2"),
        (TAG, "-b a -t b --column lemmas", "number from 2, not 'lemmas'"),
        (EVAL, "a b --column lemmas", "lemma, all or a number from 2, not 'lemmas'"),
        (EVAL, "a b --column all --out-column 3", "--column all cannot be used with --out-column"),
        (EVAL, "--grade a b -b c -t d --column lemma", "cannot be used with --grade"),
        (TAG, "-m a -t b --classic", "own settings"),
        (TAG, "-m a -t b -u c", "go together"),
        (TAG, "-b a -t b --iterations 2", "needs -u"),
        (EVAL, "a", "expected two files"),
        (EVAL, "a b --html=c --html d", "given twice"),
        (EVAL, "a b --unconfined", "needs --grade"),
        (EVAL, "a b -b c", "-b needs"),
        (EVAL, "--grade a b", "needs -b"),
        (EVAL, "--grade a b -b c -t d --json", "--json cannot be used with --grade"),
        (EVAL, "--grade a b -b c -t d --user x", "needs --unconfined"),
    ],
)
def test_usage_errors(script, arguments, message):
    error_line, help_line = run_main(script, *arguments.split(), status=2).stderr.splitlines()
    assert message in error_line
    assert "--help" in help_line


@posix
def test_a_command_with_no_input_does_not_wait_for_a_terminal():
    master, slave = os.openpty()
    result = subprocess.run(build_command(LM), stdin=slave, capture_output=True, timeout=60)
    os.close(master)
    os.close(slave)
    assert result.returncode == 2
    assert b"nothing to do" in result.stderr
