"""Training and saving a tagger with HMM.py and algorithms_2.py."""

import subprocess
from pathlib import Path

from conftest import ESTIMATE, RAW, TAG, TAGGED, TAGGED_TEST, build_command, read_file, write_file
from in_process import get_error, run_main

from gramtag.formats import model_file


def test_baum_welch_reads_untagged_text_from_stdin_and_continues_from_a_saved_model():
    command = TAG, "-b", TAGGED, "-t", RAW, "--iterations", 1
    from_file = run_main(*command, "-u", RAW, "--save", "model")
    from_stdin = run_main(*command, "-u", "-", stdin=read_file(RAW))
    assert from_file.stdout == from_stdin.stdout == run_main(TAG, "-m", "model", "-t", RAW).stdout
    assert from_file.stderr.count("log-likelihood") == 1
    continued = run_main(TAG, "-m", "model", "-u", RAW, "--heldout", TAGGED_TEST, "--save", "model")
    assert "kept the starting model" in continued.stderr
    blank = write_file("blank", "\n \n")
    assert "no words" in get_error(TAG, "-b", TAGGED, "-u", blank, "--save", "model")


def test_both_commands_save_the_same_model():
    options = "-b", TAGGED, "--heldout", TAGGED_TEST, "--classic", "--beam", 3, "--save"
    assert "transition weights" in run_main(ESTIMATE, *options, "first").stdout
    run_main(TAG, *options, "second")
    piped = subprocess.check_output(build_command(ESTIMATE, *options, "-"))
    assert Path("first").read_bytes() == Path("second").read_bytes() == piped
    assert model_file.load_model_file("first", "tagger", dict)["settings"]["beam"] == 3
