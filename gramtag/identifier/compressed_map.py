"""A large read-only mapping of strings that is decompressed one block at a time, on demand.

The entries are sorted and split into blocks. A lookup bisects the blocks' first keys, decompresses
that block once into chunks, bisects those, and searches one. A chunk is a single bytes object, so
it takes a tenth of a dict's memory.
"""

import zlib
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import accumulate, batched
from typing import Any, NamedTuple

from gramtag.errors import InputError
from gramtag.formats import model_file

KEYS_PER_BLOCK = 256
MIN_CHUNK_BYTES = 300
KEY_TERMINATOR, ENTRY_SEPARATOR = b"\xfe", b"\xff"  # these bytes never occur in UTF-8
AFTER_ANY_VALUE = 2 * ENTRY_SEPARATOR  # in sort order
CODEC = "utf-8", "surrogatepass"


class BlockIndex(NamedTuple):
    """The location of each block."""

    key_count: int
    first_keys: list[str]
    byte_counts: list[int]  # after compression


def compress_mapping(mapping: Mapping[str, str]) -> tuple[BlockIndex, bytes]:
    """Return the index of `mapping`'s blocks, and the concatenated blocks."""
    if isinstance(mapping, CompressedMap):
        return mapping.index, bytes(mapping.data)
    entries = sorted(
        key.encode(*CODEC) + KEY_TERMINATOR + value.encode(*CODEC) for key, value in mapping.items()
    )
    groups = list(batched(entries, KEYS_PER_BLOCK, strict=False))
    blocks = [zlib.compress(ENTRY_SEPARATOR.join(group)) for group in groups]
    first_keys = [group[0].partition(KEY_TERMINATOR)[0].decode(*CODEC) for group in groups]
    return BlockIndex(len(entries), first_keys, list(map(len, blocks))), b"".join(blocks)


class CompressedMap(Mapping[str, str]):
    """The mapping that was passed to `compress_mapping`.

    >>> mapping = CompressedMap(*compress_mapping({"b": "2", "a": "1"}))
    >>> mapping["b"], mapping.get("c"), list(mapping)
    ('2', None, ['a', 'b'])
    """

    def __init__(self, index: BlockIndex, data: bytes | memoryview) -> None:
        self.index, self.data = index, data
        self._offsets = list(accumulate(index.byte_counts, initial=0))
        self._boundaries = [key.encode(*CODEC) + KEY_TERMINATOR for key in index.first_keys[1:]]
        # Each chunk starts and ends with a separator. An empty map has one chunk, with no entry.
        self._chunks_by_block: list[list[bytes]] = [[]] * len(index.first_keys) or [[b""]]

    def get(self, key: str, default: Any = None) -> Any:
        """Return the value of `key`, or `default`."""
        encoded = key.encode("utf-8", "surrogatepass") + KEY_TERMINATOR
        block_index = bisect(self._boundaries, encoded)
        chunks = self._chunks_by_block[block_index] or self._load_chunks(block_index)
        prefix = ENTRY_SEPARATOR + encoded
        chunk = chunks[bisect(chunks, prefix + AFTER_ANY_VALUE, 1) - 1]
        if (start := chunk.find(prefix)) < 0:
            return default
        start += len(prefix)
        return _decode_field(chunk[start : chunk.index(ENTRY_SEPARATOR, start)])

    def _load_chunks(self, block_index: int) -> list[bytes]:
        block = ENTRY_SEPARATOR + self._decompress_block(block_index) + ENTRY_SEPARATOR
        chunks, start, last = [], 0, len(block) - 1
        while start < last:
            end = block.index(ENTRY_SEPARATOR, min(start + MIN_CHUNK_BYTES, last))
            chunks.append(block[start : end + 1])
            start = end
        self._chunks_by_block[block_index] = chunks
        return chunks

    def _decompress_block(self, block_index: int) -> bytes:
        start, end = self._offsets[block_index : block_index + 2]
        try:
            block = model_file.decompress(self.data[start:end])
            model_file.require(
                block.count(KEY_TERMINATOR) == block.count(ENTRY_SEPARATOR) + 1,
                "each entry must have one key",
            )
        except (zlib.error, ValueError) as error:
            raise InputError(f"invalid model: block {block_index}: {error}") from None
        return block

    def items(self) -> Any:
        """Yield each (key, value), without retaining the decompressed blocks."""
        for block_index in range(len(self.index.first_keys)):
            for entry in self._decompress_block(block_index).split(ENTRY_SEPARATOR):
                key, _, value = entry.partition(KEY_TERMINATOR)
                yield _decode_field(key), _decode_field(value)

    def __getitem__(self, key: str) -> str:
        value: str | None = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.items())

    def __len__(self) -> int:
        return self.index.key_count

    def __reduce__(self) -> tuple[Any, ...]:
        return CompressedMap, (self.index, bytes(self.data))


def _decode_field(field: bytes) -> str:
    try:
        return field.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise InputError(f"invalid model: an entry must be UTF-8, got {field[:40]!r}") from None
