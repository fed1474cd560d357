"""A memoizing dict whose memory use is bounded."""

import weakref
from collections.abc import Callable
from typing import Any

MAX_CACHE_BYTES = 80 << 20  # for each cache


class Cache[Key, Value](dict[Key, Value]):
    """The results of `function` as a dict, so that a cache hit costs one lookup.

    The cache is cleared when it has `limit` entries, or when the strings in its keys and its values
    exceed MAX_CACHE_BYTES. Values count only if `estimate_value_bytes` is passed.

    >>> Cache(len, limit=10)["four"]
    4
    """

    def __init__(
        self,
        function: Callable[[Key], Value],
        limit: int,
        estimate_value_bytes: Callable[[Value], int] | None = None,
    ) -> None:
        self.function = function
        self.limit = limit
        self.estimate_value_bytes = estimate_value_bytes
        self.byte_count = 0

    def __missing__(self, key: Key) -> Value:
        value = self.function(key)
        if len(self) >= self.limit or self.byte_count > MAX_CACHE_BYTES:
            self.clear()
            self.byte_count = 0
        self.byte_count += _estimate_text_bytes(key)
        if self.estimate_value_bytes:
            self.byte_count += self.estimate_value_bytes(value)
        self[key] = value
        return value


def make_weak_method[Key, Value](method: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """Return `method` with a weak reference to its instance.

    An instance can then cache one of its methods without creating a reference cycle.
    """
    bound_method: Any = method
    function, get_instance = bound_method.__func__, weakref.ref(bound_method.__self__)
    return lambda key: function(get_instance(), key)


def _estimate_text_bytes(key: object) -> int:
    """Return an upper bound on the size of the characters in a string or in nested tuples."""
    if isinstance(key, str):
        return 4 * len(key)
    return sum(map(_estimate_text_bytes, key)) if isinstance(key, tuple) else 0
