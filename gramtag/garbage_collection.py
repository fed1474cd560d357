"""Keeping the cyclic garbage collector from scanning large models."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collector() -> Iterator[None]:
    """Disable the cyclic collector, which would repeatedly scan millions of new tuples.

    Models contain no reference cycles, so reference counting still frees those that are discarded.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def retain_until_exit(model: object) -> None:
    """Prevent the deallocation of `model`, which can take a fifth of a short command's time."""
    cycle = [model]
    cycle.append(cycle)
    gc.freeze()
