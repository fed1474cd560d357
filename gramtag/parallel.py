"""An order-preserving parallel map over a stream, in bounded memory."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gramtag.errors import InputError
from gramtag.progress import progress_callback

MAX_PENDING_PER_WORKER = 3  # batches

_worker_function: Callable[[Any], Any]  # set only in a worker process


def map_in_order[Batch, Result](
    function: Callable[[Batch], Result], batches: Iterable[Batch], jobs: int
) -> Iterator[Result]:
    """Yield `function(batch)` for each of `batches`, computed by `jobs` processes.

    `function` is sent to each worker once, so it may contain a large model.
    """
    if jobs == 1:
        yield from map(function, batches)
        return
    # This import takes longer than labelling a small file, so a single job avoids it.
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    pending: deque[Future[Result]] = deque()
    pool = ProcessPoolExecutor(jobs, initializer=_initialize_worker, initargs=(function,))
    try:
        for batch in batches:
            pending.append(pool.submit(_process_batch, batch))
            while pending and (len(pending) > MAX_PENDING_PER_WORKER * jobs or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise InputError("a worker process died (out of memory?); try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    """Store `function`, leave SIGINT and progress to the parent, and exit when the parent does."""
    import multiprocessing
    import threading

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker_function
    _worker_function = function
    progress_callback.set(None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _process_batch(batch: Any) -> Any:
    return _worker_function(batch)
