"""Running a command: signal handling, error messages and exit codes."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gramtag.cli.terminal import is_tty, print_message, show_progress
from gramtag.errors import SKIP_BAD_HINT, InputError
from gramtag.garbage_collection import pause_garbage_collector

EXIT_ERROR = 1
# A shell reports a process that a signal ended as 128 + the signal's number.
EXIT_SIGNAL_BASE = 128
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def run_command(
    command: Callable[[argparse.Namespace], int | None], args: argparse.Namespace
) -> int:
    """Call `command(args)` and return its exit code. Bad input prints one line, not a traceback."""
    # A progress bar would be interleaved with results that stream to the same terminal.
    streams_to_tty = getattr(args, "test", None) and args.out == "-" and is_tty(sys.stdout)
    try:
        with (
            _exit_on_termination_signal(),
            show_progress(not streams_to_tty),
            pause_garbage_collector(),
        ):
            exit_code = command(args) or 0
    except InputError as error:
        message = str(error) if "skip_bad" in args else str(error).replace(SKIP_BAD_HINT, "")
        print_message(f"error: {message}")
        exit_code = EXIT_ERROR
    except MemoryError:
        print_message("error: out of memory")
        exit_code = EXIT_ERROR
    except KeyboardInterrupt:
        exit_code = EXIT_INTERRUPTED
    except BrokenPipeError:
        exit_code = EXIT_BROKEN_PIPE
    _flush_standard_streams()
    return exit_code


def _flush_standard_streams() -> None:
    """Flush stdout and stderr. Redirect a broken one, or Python would report it again at exit."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError, ValueError:
            with suppress(OSError, ValueError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _exit_on_termination_signal() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, so that temporary files and workers are removed."""
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous_handlers: dict[int, Any] = {}

    def handle_signal(received_signal: int, _frame: object) -> None:
        # A closing terminal sends two signals, and the second must not interrupt the cleanup.
        for signal_number in previous_handlers:
            signal.signal(signal_number, signal.SIG_IGN)
        sys.exit(EXIT_SIGNAL_BASE + received_signal)

    for signal_number in signals:
        with suppress(ValueError):  # only the main thread can install handlers
            if signal.getsignal(signal_number) == signal.SIG_DFL:  # respects nohup
                previous_handlers[signal_number] = signal.signal(signal_number, handle_signal)
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
