"""Worker processes, pipes, standard streams and the progress bar."""

import errno
import io
import os
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from cli_cases import for_identifier_and_tagger
from conftest import (
    GOLD,
    LM,
    RAW,
    ROOT,
    TAG,
    TAGGED,
    TEST,
    TRAIN,
    build_command,
    posix,
    read_file,
    run_script,
    write_file,
)
from in_process import run_main

import build_test_LM
from gramtag.cli import terminal
from gramtag.parallel import map_in_order
from gramtag.progress import progress_callback, report_progress, track_progress


@for_identifier_and_tagger
def test_output_is_independent_of_hash_seed_job_count_and_start_method(script, train, test):
    write_file("large", read_file(test) * 150)
    outputs = set()
    for number in "12":
        arguments = "-b", train, "-t", "large", "--jobs", number, "--save", f"model{number}"
        outputs.add(run_script(script, *arguments, env={"PYTHONHASHSEED": number}).stdout)
    assert len(outputs) == 1
    assert Path("model1").read_bytes() == Path("model2").read_bytes()
    program = (
        f"import multiprocessing, sys, {script.removesuffix('.py')} as script;"
        " multiprocessing.set_start_method('spawn'); sys.exit(script.main())"
    )
    command = [sys.executable, "-c", program, "-m", "model1", "-t", "large", "--jobs", "2"]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT)})
    assert {output.decode()} == outputs


def test_a_worker_that_exits_raises_input_error():
    program = "import os, gramtag.parallel as p; list(p.map_in_order(os._exit, [1] * 50, 2))"
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, timeout=60)
    assert b"InputError: a worker process died" in result.stderr
    assert list(map_in_order(abs, [-2, 1], 1)) == [2, 1]


@posix
@for_identifier_and_tagger
def test_piped_lines_are_processed_as_they_arrive_until_stdout_closes(script, train, test):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(build_command(script, "-b", train, "-t", "-"), **pipes) as process:
        process.stdin.write(b"The dog barks.\n")
        process.stdin.flush()
        assert b"barks" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"The dog barks.\n")
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_einval_on_stdout_is_a_broken_pipe_as_on_windows():
    class ClosedPipe(io.BytesIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    with redirect_stdout(io.TextIOWrapper(ClosedPipe())):
        assert build_test_LM.main(["-b", str(TRAIN), "-t", str(TEST)]) == 141


@posix
def test_a_closed_stderr_does_not_affect_the_output():
    read_end, broken_pipe = os.pipe()
    os.close(read_end)
    arguments = TAG, "-b", TAGGED, "-u", RAW, "-t", RAW, "--iterations", 1
    expected = run_main(*arguments).stdout
    for options in {"stderr": broken_pipe}, {"preexec_fn": lambda: os.close(2)}:
        assert subprocess.check_output(build_command(*arguments), **options).decode() == expected
    os.close(broken_pipe)


def test_main_uses_redirected_streams_and_restores_signal_handlers():
    handler = signal.getsignal(signal.SIGTERM)
    assert run_main(LM, "-b", TRAIN, "-t", "-", stdin=read_file(TEST)).stdout == read_file(GOLD)
    assert signal.getsignal(signal.SIGTERM) == handler


@pytest.mark.parametrize("is_tty", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, is_tty):
    class Stderr(io.StringIO):
        def isatty(self):
            return is_tty

    monkeypatch.setattr(terminal, "INITIAL_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stderr := Stderr())
    assert build_test_LM.main(["-b", str(TRAIN), "-t", str(TEST), "-o", "out"]) == 0
    assert "% reading" in stderr.getvalue() if is_tty else stderr.getvalue() == ""


def test_the_count_of_finished_items_replaces_nested_progress():
    def compute_results():
        for result in "ab":
            report_progress("nested", 5, 9)
            yield result

    reports = []
    token = progress_callback.set(lambda *report: reports.append(report))
    try:
        assert list(track_progress("folds", compute_results(), 2)) == ["a", "b"]
    finally:
        progress_callback.reset(token)
    assert reports == [("folds", 0, 2)] * 2 + [("folds", 1, 2)] * 2
