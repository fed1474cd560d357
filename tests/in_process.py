"""Running a script's `main` in the test process, which is much faster than a subprocess."""

import io
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import NamedTuple
from unittest.mock import patch


class Result(NamedTuple):
    stdout: str
    stderr: str


def run_main(script, *arguments, status=0, stdin=""):
    """Run `script` with `arguments`, assert that it returns `status`, and return its output."""
    main = import_module(script.removesuffix(".py")).main
    with (
        patch("sys.stdin", io.StringIO(stdin, newline="")),
        redirect_stdout(io.StringIO(newline="")) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            actual_status = main(list(map(str, arguments)))
        except SystemExit as exit_request:  # from argparse
            actual_status = exit_request.code
    assert actual_status == status, stderr.getvalue()
    return Result(stdout.getvalue(), stderr.getvalue())


def get_error(script, *arguments, stdin=""):
    """Return the single line that `script` prints when it rejects its input."""
    (line,) = run_main(script, *arguments, status=1, stdin=stdin).stderr.splitlines()
    return line
