"""The compressed mapping in which a saved model stores its rows."""

import random
import zlib

import pytest

from gramtag import InputError
from gramtag.identifier.compressed_map import BlockIndex, CompressedMap, compress_mapping


def generate_string(rng, max_length):
    return "".join(rng.choices("ab é\0中\ud800\U0010ffff", k=rng.randint(0, max_length)))


@pytest.mark.parametrize("entry_count", [0, 1, 257, 2000])
def test_lookups_equal_a_dicts(entry_count):
    rng = random.Random(entry_count)
    expected = {
        generate_string(rng, 6): generate_string(rng, rng.choice([2, 20, 400]))
        for _ in range(entry_count)
    }
    mapping = CompressedMap(*compress_mapping(expected))
    for key in [*expected, *(generate_string(rng, 6) for _ in range(500))]:
        assert mapping.get(key) == expected.get(key)
    assert dict(mapping.items()) == expected


@pytest.mark.parametrize(
    "data",
    [
        b"not zlib",
        zlib.compress(b"a\xfe1")[:-5],
        zlib.compress(b"a\xfe\xc3"),
        zlib.compress(b"a\xfe1\xffb"),
    ],
)
def test_corrupt_block_raises_an_input_error(data):
    mapping = CompressedMap(BlockIndex(1, ["a"], [len(data)]), data)
    with pytest.raises(InputError, match="invalid model"):
        mapping.get("a")
    with pytest.raises(InputError, match="invalid model"):
        list(mapping)
