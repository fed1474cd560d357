"""Messages and the progress bar, both on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from gramtag.progress import progress_callback

INITIAL_DELAY_SECONDS = 0.5  # a shorter command shows no progress bar
REDRAW_INTERVAL_SECONDS = 0.1
LINE_WIDTH = 72
BAR_WIDTH = 20


def print_message(message: object) -> None:
    """Print `message` on stderr, over the progress bar if there is one."""
    clear_progress()
    write_stderr(f"{message}\n")


def write_stderr(text: str) -> None:
    """Write `text` to stderr. A closed or missing stderr is not an error."""
    with suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(text)
        sys.stderr.flush()


def is_tty(stream: IO[str] | None) -> bool:
    """Return True if `stream` is an open terminal."""
    return stream is not None and not stream.closed and stream.isatty()


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Draw the progress that is reported inside the `with` block, if stderr is a terminal."""
    next_draw_time = time.monotonic() + INITIAL_DELAY_SECONDS

    def draw_progress(task: str, done: int, total: int) -> None:
        nonlocal next_draw_time
        if time.monotonic() >= next_draw_time:
            next_draw_time = time.monotonic() + REDRAW_INTERVAL_SECONDS
            write_stderr(f"\r{_format_progress(done, total)} {task}"[:LINE_WIDTH].ljust(LINE_WIDTH))

    token = progress_callback.set(draw_progress if enabled and is_tty(sys.stderr) else None)
    try:
        yield
    finally:
        clear_progress()
        progress_callback.reset(token)


def _format_progress(done: int, total: int) -> str:
    """Return a bar with a percentage, or a byte count if `total` is unknown.

    >>> _format_progress(1, 4), _format_progress(2048, 0)
    ('[#####               ]  25%', '2,048 bytes')
    """
    if not total:
        return f"{done:,} bytes" if done else ""
    fraction = min(1.0, done / total)
    return f"[{'#' * round(BAR_WIDTH * fraction):{BAR_WIDTH}}] {fraction:4.0%}"


def clear_progress() -> None:
    """Erase the progress bar, if one is being shown."""
    if progress_callback.get():
        write_stderr("\r".ljust(LINE_WIDTH) + "\r")
