"""Every command writes atomically, and never overwrites its input."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_cases import for_identifier_and_tagger
from conftest import (
    ESTIMATE,
    EVAL,
    LM,
    RAW,
    ROOT,
    TAG,
    TAGGED,
    TAGGED_TEST,
    TEST,
    TRAIN,
    build_command,
    posix,
    read_file,
    reset_signals,
    run_expecting_error,
    run_script,
    wait_until,
    write_file,
)
from in_process import get_error, run_main

from gramtag.errors import InputError
from gramtag.formats.writing import write_text

WRITING_COMMANDS = [
    [LM, "-b", TRAIN, "-t", TEST, "-o", "out"],
    [LM, "-b", TRAIN, "--save", "out"],
    [ESTIMATE, "-b", TAGGED, "--save", "out"],
    [EVAL, TAGGED_TEST, TAGGED_TEST, "--html", "out"],
    [EVAL, "--grade", "class", "-b", "text", "-t", "text", "-o", "out", "gold", "--unconfined"],
]
for_each_writing_command = pytest.mark.parametrize(
    "command", WRITING_COMMANDS, ids=range(len(WRITING_COMMANDS))
)


@for_identifier_and_tagger
def test_inputs_are_never_overwritten(script, train, test):
    write_file("train", read_file(train))
    write_file("test", read_file(test))
    command = script, "-b", "train", "-t", "test"
    for outputs in "-o train", "-o ./test", "--save train", "-o same --save same":
        assert "refusing" in get_error(*command, *outputs.split())
    assert "does not exist" in get_error(*command, "-o", "no/such")
    assert "only one input" in get_error(script, "-b", "-", "-t", "-")
    assert (read_file("train"), read_file("test")) == (read_file(train), read_file(test))


@posix
@for_identifier_and_tagger
def test_stdout_is_never_appended_to_an_input(script, train, test):
    command = build_command(script, "-b", train, "-t", "test")
    with write_file("test", read_file(test)).open("ab") as input_file:
        result = subprocess.run(command, stdout=input_file, stderr=subprocess.PIPE)
    assert (result.returncode, read_file("test")) == (1, read_file(test))
    assert b"refusing" in result.stderr


@posix
@for_identifier_and_tagger
def test_symlinks_and_fifos_are_written_through(script, train, test):
    command = script, "-b", train, "-t", test, "-o"
    expected = run_main(*command, "-").stdout
    assert run_script(*command, "/dev/stdout").stdout == expected
    write_file("target", "previous").chmod(0o600)
    os.symlink("target", "link")
    run_main(*command, "link")
    assert (os.readlink("link"), read_file("target")) == ("target", expected)
    assert os.stat("target").st_mode & 0o777 == 0o600
    os.mkfifo("fifo")
    with subprocess.Popen(build_command(*command, "fifo")):
        assert read_file("fifo") == expected


@posix
@pytest.mark.parametrize(
    ("script", "train", "test", "signal_name"),
    [
        *((LM, TRAIN, TEST, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")),
        *((TAG, TAGGED, RAW, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")),
    ],
)
def test_a_signal_leaves_the_previous_output(script, train, test, signal_name):
    write_file("out", "previous")
    with subprocess.Popen(
        build_command(script, "-b", train, "-t", "-", "-o", "out"),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=reset_signals,
    ) as process:
        process.stdin.write(test.read_bytes())
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".gramtag-*")))
        process.send_signal(getattr(signal, signal_name))
        assert process.stderr.read() == b""
    assert read_file("out") == "previous"
    assert len(os.listdir()) == (2 if signal_name == "SIGKILL" else 1)  # with the temporary file


@pytest.fixture
def _create_previous_output_and_submissions():
    write_file("out", "previous")
    write_file("text", "one\n")
    write_file("gold", "a one\n")
    for student in range(20):
        os.makedirs(f"class/{student}")


@posix
@for_each_writing_command
@pytest.mark.usefixtures("_create_previous_output_and_submissions")
def test_a_full_disk_leaves_the_previous_output(command):
    import resource

    message = run_expecting_error(
        *command,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        env={"PYTHONDONTWRITEBYTECODE": "1", "COVERAGE_PROCESS_CONFIG": ""},
    )
    assert "out: cannot write it" in message
    assert read_file("out") == "previous"
    assert not list(Path().glob(".gramtag-*"))


@posix
@for_each_writing_command
@pytest.mark.usefixtures("_create_previous_output_and_submissions")
def test_sigkill_before_the_final_rename_leaves_the_previous_output(command):
    script, *arguments = command
    program = f"""
import os, {script.removesuffix(".py")} as script
replace = os.replace
os.replace = lambda a, b: os.kill(os.getpid(), 9) if str(b).endswith("/out") else replace(a, b)
script.main()"""
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    assert subprocess.call([sys.executable, "-c", program, *arguments], env=environment) == -9
    assert read_file("out") == "previous"


def test_a_failed_write_raises_input_error():
    os.mkdir("directory")
    with pytest.raises(InputError, match="cannot write"):
        write_text("directory", ["text"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a directory that root cannot write to")
@for_identifier_and_tagger
def test_an_unwritable_directory_is_detected_before_training(script, train, test):
    invalid_training_file = write_file("invalid", "\n")
    for options in ["--save", "/proc/model"], ["-t", test, "-o", "/sys/out"], ["--save", "."]:
        assert "cannot write" in get_error(script, "-b", invalid_training_file, *options)
