"""Progress reporting through a callback, which only the command line installs."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar

type ProgressCallback = Callable[[str, int, int], None]  # takes the task, units done and total

progress_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)


def report_progress(task: str, done: int, total: int) -> None:
    """Report that `done` units of `task` are complete. `total` is 0 if it is unknown."""
    if callback := progress_callback.get():
        callback(task, done, total)


def track_progress[Result](task: str, results: Iterator[Result], total: int) -> Iterator[Result]:
    """Yield the `total` items of `results`, and report how many are complete.

    While an item is computed, that count replaces the progress of any nested task.
    """
    outer_callback = progress_callback.get()
    done = 0

    def report_item_count(*_nested_progress: object) -> None:
        if outer_callback:
            outer_callback(task, done, total)

    while done < total:
        report_item_count()
        token = progress_callback.set(report_item_count if outer_callback else None)
        try:
            result = next(results)
        finally:
            progress_callback.reset(token)
        yield result
        done += 1
    next(results, None)  # lets a generator run its cleanup code
