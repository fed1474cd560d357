"""JSON encodings of a saved tagger's large tables, which load faster than nested objects."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, chain, count
from typing import Any

from gramtag.formats.model_file import require
from gramtag.tagger.unknown_words import PROBABILITY_SCALE

MAX_WEIGHT = 1 << 19  # of a feature, so that a sum cannot overflow its lane


def encode_rows(table: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """Return `table` with each distinct row stored once. Most rare words have a common row.

    >>> encode_rows({"a": {"X": 1}, "b": {"Y": 2}, "c": {"X": 1}})
    {'keys': ['a', 'b', 'c'], 'indices': [0, 1, 0], 'rows': [{'X': 1}, {'Y': 2}]}
    """
    index_by_text: dict[str, int] = {}
    indices = [index_by_text.setdefault(repr(row), len(index_by_text)) for row in table.values()]
    rows = dict(zip(indices, table.values(), strict=True))
    return {"keys": list(table), "indices": indices, "rows": list(rows.values())}


def decode_rows(encoded: Mapping[str, list[Any]]) -> Iterator[tuple[Any, Any]]:
    """Yield the items of the table that `encode_rows` encoded. Equal rows are one object."""
    return zip(encoded["keys"], map(encoded["rows"].__getitem__, encoded["indices"]), strict=True)


def list_distinct_rows[Row](table: Mapping[Any, Row]) -> list[Row]:
    """Return the values of `table`, with each shared object only once."""
    return list(dict(zip(map(id, table.values()), table.values(), strict=True)).values())


def validate_weights(weights: Mapping[str, list[int]], lane_count: int) -> None:
    """Raise ValueError unless each row has pairs of an index below `lane_count` and a weight."""
    rows = list_distinct_rows(weights)
    numbers = array("i", chain.from_iterable(rows))
    indices, values = numbers[::2], numbers[1::2]
    is_valid = not numbers or (
        not any(len(row) % 2 for row in rows)
        and 0 <= min(indices) <= max(indices) < lane_count
        and -MAX_WEIGHT < min(values) <= max(values) < MAX_WEIGHT
    )
    require(is_valid, "a feature's weights must be pairs of an index and an integer")


def encode_probabilities(rows: list[dict[str, float]]) -> dict[str, list[Any]]:
    """Return `rows` of P(tag | word) as flat lists of integers."""
    tag_indices = dict(zip(dict.fromkeys(chain.from_iterable(rows)), count()))
    return {
        "tags": list(tag_indices),
        "lengths": list(map(len, rows)),
        "indices": [tag_indices[tag] for row in rows for tag in row],
        "values": [round(p * PROBABILITY_SCALE) for row in rows for p in row.values()],
    }


class TagProbabilities(Mapping[str, dict[str, float]]):
    """The rows of `encode_probabilities` by word, each decoded when it is looked up.

    >>> encoded = encode_probabilities([{"X": 1.0}, {"Y": 0.75, "X": 0.25}])
    >>> TagProbabilities(["a", "b"], encoded)["b"]
    {'Y': 0.75, 'X': 0.25}
    """

    def __init__(self, words: Iterable[str], encoded: Mapping[str, list[Any]]) -> None:
        self.tags, lengths = encoded["tags"], array("I", encoded["lengths"])
        self._indices, self._values = array("I", encoded["indices"]), array("I", encoded["values"])
        self._row_indices = dict(zip(words, range(len(lengths)), strict=True))
        self._starts = array("I", accumulate(lengths, initial=0))
        require(
            self._starts[-1] == len(self._indices) == len(self._values)
            and max(self._indices) < len(self.tags)
            and min(lengths) > 0 < min(self._values),
            "shares must have positive probabilities of its tags for each word",
        )

    def __getitem__(self, word: str) -> dict[str, float]:
        row_index, tags, indices = self._row_indices[word], self.tags, self._indices
        cells = range(self._starts[row_index], self._starts[row_index + 1])
        return {tags[indices[cell]]: self._values[cell] / PROBABILITY_SCALE for cell in cells}

    def __contains__(self, word: object) -> bool:
        return word in self._row_indices

    def __iter__(self) -> Iterator[str]:
        return iter(self._row_indices)

    def __len__(self) -> int:
        return len(self._row_indices)
