"""The sandbox's isolation and resource limits."""

import os
import socket
import sys
from pathlib import Path

import pytest
from conftest import EVAL, needs_bwrap, run_expecting_error, wait_until, write_file
from grading_fixtures import (
    CORRECT,
    DATA_ARGUMENTS,
    GOLD_TEXT,
    GRADING_MARKERS,
    PREAMBLE,
    assignment_files,  # noqa: F401
    build_copying_program,
    build_endless_program,
    is_running,
    run_grader,
    submit,
)

from gramtag.grading import sandbox
from gramtag.grading.sandbox import Limits, Sandbox

pytestmark = GRADING_MARKERS


def run_program(runner, program):
    directory = Path("class").resolve()
    return runner.run(runner.interpreters[0], ["-c", program], directory, directory)


@needs_bwrap
def test_network_and_system_writes_are_blocked():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        submit("client", f"{CORRECT}import socket; socket.create_connection({address!r})")
        submit(
            "writer",
            f"{CORRECT}assert os.access(sys.prefix, os.W_OK) or os.access('/usr', os.W_OK)",
        )
        assert set(run_grader().scores.values()) == {("crashed", "0")}
        assert run_grader("--unconfined").scores["client"] == ("ok", "4")


@needs_bwrap
def test_hidden_path_inside_a_mounted_prefix_is_masked():
    gold_path = write_file("prefix/gold", "labels").resolve()
    public_path = write_file("prefix/public", "visible").resolve()
    runner = Sandbox([sys.executable], Limits(30, 500), [str(gold_path)])
    runner.interpreters[0].prefixes.append(str(gold_path.parent))
    program = f"for path in {str(public_path)!r}, {str(gold_path)!r}: print(open(path).read())"
    stdout = run_program(runner, program).stdout
    assert stdout.startswith("visible")
    assert "labels" not in stdout


@pytest.mark.parametrize(
    ("limit", "value", "statements", "expected"),
    [
        ("MAX_PROCESS_COUNT", 2, "os.fork(); os.fork()", "processes"),
        (
            "MAX_DISK_BYTES",
            10**6,
            "[open(str(i), 'w').write('x' * 10**5) for i in range(20)]",
            "disk",
        ),
        ("MAX_DISK_BYTES", 10**9, "os.fork(); os.fork(); data = b'x' * (50 << 20)", "memory"),
    ],
)
def test_limits_apply_to_the_process_tree(monkeypatch, limit, value, statements, expected):
    runner = Sandbox([sys.executable], Limits(60, 150), None)
    monkeypatch.setattr(sandbox, limit, value)
    program = f"import os, time; {statements}; time.sleep(99)"
    assert expected in run_program(runner, program).exceeded_limit


def test_memory_shared_by_forked_workers_counts_once():
    statements = """data = b'x' * (50 << 20)
for _ in range(4):
    if not os.fork(): time.sleep(0.5); os._exit(0)
os.wait()"""
    submit("a", CORRECT + statements)
    assert run_grader("--memory", 150).scores == {"a": ("ok", "4")}


@pytest.mark.parametrize("flags", [pytest.param([], marks=needs_bwrap), ["--unconfined"]], ids=str)
def test_timeout_kills_the_process_tree(flags):
    process_id = f"orphan-{os.urandom(8).hex()}"
    submit("endless", build_endless_program(process_id))
    submit("verbose", "import sys\nwhile True: print('x' * 999); print('y' * 999, file=sys.stderr)")
    scores = run_grader("--timeout", 1, "--jobs", 2, *flags).scores
    assert scores == dict.fromkeys(["endless", "verbose"], ("timeout", "0"))
    wait_until(lambda: not is_running(process_id))


def test_disk_is_full_below_the_minimum_free_space(monkeypatch):
    assert not sandbox.is_disk_full(Path())
    monkeypatch.setattr(sandbox, "MIN_FREE_DISK_BYTES", 1 << 60)
    assert sandbox.is_disk_full(Path())


@needs_bwrap
def test_interpreter_may_be_a_chain_of_symlinks():
    submit("a", CORRECT)
    os.symlink(os.path.realpath(sys.executable), "intermediate")
    os.symlink("intermediate", "python")
    assert run_grader("--python", "./python").scores == {"a": ("ok", "4")}


@needs_bwrap
def test_nltk_data_is_readable(monkeypatch):
    monkeypatch.setenv("NLTK_DATA", "corpora")
    write_file("corpora/words", GOLD_TEXT)
    words = "os.environ['NLTK_DATA'].split(':')[0] + '/words'"
    submit("a", f"{PREAMBLE}open(out, 'w').write(open({words}).read())")
    assert run_grader().scores == {"a": ("ok", "4")}


@pytest.mark.parametrize(
    ("directory", "hint"), [("missing", "bubblewrap"), ("failing", "AppArmor")]
)
def test_nothing_runs_if_bwrap_cannot_start(directory, hint):
    submit("a", f"open({os.path.abspath('ran')!r}, 'w')")
    write_file("failing/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1").chmod(0o755)
    environment = {"PATH": os.path.abspath(directory)}
    message = run_expecting_error(EVAL, "--grade", "class", *DATA_ARGUMENTS, env=environment)
    assert "bwrap" in message
    assert message.index(hint) < message.index("--unconfined")
    assert not os.path.exists("ran")


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() or not os.path.exists("/usr/bin/python3"),
    reason="needs root, and a Python that any user can run",
)
def test_unprivileged_user_cannot_read_gold():
    os.chmod("gold", 0o600)
    submit("correct", CORRECT)
    submit("reads-gold", build_copying_program(os.path.abspath("gold")))
    scores = run_grader("--unconfined", "--user", "nobody", "--python", "/usr/bin/python3").scores
    assert scores == {"correct": ("ok", "4"), "reads-gold": ("crashed", "0")}
