"""Vector addition on Python integers (SIMD within a register).

The elements of a vector occupy fixed-width bit fields, or lanes, of one int. Adding two such ints
adds all the lanes in a single C loop. The caller must ensure that no lane overflows.
"""

import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import compress

TYPECODES = {8: "B", 16: "H", 32: "I", 64: "Q"}  # of `array`, by lane width in bits


class VectorPacker:
    """Packs and unpacks vectors of `count` unsigned integers of 8, 16, 32 or 64 `bits`.

    >>> packer = VectorPacker(3, bits=16)
    >>> total = packer.pack([1, 20, 300]) + packer.pack([4, 0, 600])
    >>> list(packer.unpack(total))
    [5, 20, 900]
    >>> list(packer.iter_flagged_indices(packer.flag_at_least(total, 20)))
    [1, 2]
    >>> packer.get_unique_index(packer.flag_at_least(total, 21))
    2
    """

    def __init__(self, count: int, bits: int) -> None:
        self.bits = bits
        self.mask = (1 << bits) - 1  # of the lowest lane
        self.high_bit = 1 << (bits - 1)  # of the lowest lane
        self._typecode = TYPECODES[bits]
        self._byte_count = count * bits // 8
        self._indices = list(range(count))
        self.ones = self.pack([1] * count)
        self._high_bits = self.high_bit * self.ones

    def pack(self, numbers: Iterable[int]) -> int:
        """Return `numbers` as one int, with the first in the least significant lane."""
        return int.from_bytes(_to_little_endian(array(self._typecode, numbers)), "little")

    def unpack(self, packed: int) -> array[int]:
        """Return the elements of a packed vector."""
        numbers = array(self._typecode, packed.to_bytes(self._byte_count, "little"))
        return numbers if sys.byteorder == "little" else _to_little_endian(numbers)

    def flag_at_least(self, packed: int, threshold: int) -> int:
        """Return a bit mask with the high bit set in each lane whose value is >= `threshold`.

        The elements must be in [0, `high_bit`), and `threshold` in [0, `high_bit`]. Adding
        `high_bit - threshold` to every lane then carries into the high bit of exactly those lanes.
        """
        return (packed + (self.high_bit - threshold) * self.ones) & self._high_bits

    def iter_flagged_indices(self, flags: int) -> Iterator[int]:
        """Yield the indices of the lanes that are set in a result of `flag_at_least`."""
        lane_bytes = self.bits // 8
        high_bytes = flags.to_bytes(self._byte_count, "little")[lane_bytes - 1 :: lane_bytes]
        return compress(self._indices, high_bytes)

    def get_unique_index(self, flags: int) -> int | None:
        """Return the index of the lane that is set in `flags`, or None unless exactly one is."""
        length = flags.bit_length()
        return length // self.bits - 1 if flags and flags == 1 << (length - 1) else None


def _to_little_endian(numbers: array[int]) -> array[int]:
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
