"""Saving and loading a model's parameters. docs/models.md describes the format."""

from itertools import pairwise
from typing import Any

from gramtag.formats import model_file
from gramtag.formats.model_file import require
from gramtag.formats.paths import FilePath
from gramtag.identifier.compressed_map import (
    KEYS_PER_BLOCK,
    BlockIndex,
    CompressedMap,
    compress_mapping,
)
from gramtag.identifier.count_table import CountTable
from gramtag.identifier.parameters import MAX_CORRECTION, LanguageStatistics, ModelParameters
from gramtag.identifier.settings import MODEL_TYPE, Settings, validate_settings
from gramtag.identifier.tokens import TokenType, get_token_weights

MIN_COUNT, MAX_COUNT = 1e-30, 1e30
# The saved keys of the fields of LanguageStatistics and of BlockIndex, in field order.
STATISTICS_KEYS = (
    "letters", "words", "known_share", "usual_gain", "head_start", "profile", "prior", "name",
)  # fmt: skip
INDEX_KEYS = ("size", "firsts", "lengths")
STATISTICS_RANGES = {
    "words": (0, MAX_COUNT),
    "known_share": (MIN_COUNT, 1),
    "usual_gain": (0, MAX_COUNT),
    "head_start": (0, 50),
    "prior": (-100, 100),
}


def save_parameters(parameters: ModelParameters, path: FilePath) -> None:
    """Write a model. Its tokens are sorted, so their order does not reveal the training text."""
    data, tables = b"", []
    for token_type, table in parameters.counts.items():
        index, blocks = compress_mapping(table.rows)
        data += blocks
        tables.append(
            {
                "kind": token_type,
                "index": dict(zip(INDEX_KEYS, index, strict=True)),
                "levels": list(table.distinct_counts.values()),
                "totals": list(table.totals.values()),
                "new_shares": list(table.oov_rates.values()),
                "smoothing": list(parameters.smoothing[token_type].values()),
                "corrections": parameters.corrections.get(token_type, {}),
            }
        )
    statistics = {
        language: dict(zip(STATISTICS_KEYS, entry, strict=True))
        for language, entry in parameters.statistics.items()
    }
    payload = {"settings": parameters.settings._asdict(), "norms": statistics, "kinds": tables}
    model_file.save_model_file(path, MODEL_TYPE, payload | {model_file.DATA: data})


def load_parameters(path: FilePath | None) -> ModelParameters:
    """Read and validate a model. If `path` is None, read the pretrained one."""
    return model_file.load_model_file(path, MODEL_TYPE, _deserialize_parameters)


def _deserialize_parameters(payload: dict[str, Any]) -> ModelParameters:
    if payload[model_file.FORMAT] < 4:
        from gramtag.identifier.migration import migrate_payload

        return _validate_parameters(migrate_payload(payload))
    statistics = {
        language: LanguageStatistics(*map(entry.__getitem__, STATISTICS_KEYS))
        for language, entry in payload["norms"].items()
    }
    counts, smoothing, corrections = {}, {}, {}
    data = memoryview(payload[model_file.DATA])
    for entry in payload["kinds"]:
        token_type = entry["kind"]
        index = BlockIndex(*map(entry["index"].__getitem__, INDEX_KEYS))
        require(
            all(type(number) is int for number in (index.key_count, *index.byte_counts))
            and len(index.first_keys) == len(index.byte_counts)
            and len(index.first_keys) == -(-index.key_count // KEYS_PER_BLOCK),
            f"the index of kind {token_type!r} must list each block once",
        )
        distinct_counts, totals, oov_rates, smoothing[token_type] = (
            dict(zip(statistics, entry[key], strict=True))
            for key in ("levels", "totals", "new_shares", "smoothing")
        )
        byte_count = sum(index.byte_counts)
        rows, data = CompressedMap(index, data[:byte_count]), data[byte_count:]
        counts[token_type] = CountTable(rows, distinct_counts, totals, oov_rates)
        corrections[token_type] = entry["corrections"]
    settings = Settings(*map(payload["settings"].__getitem__, Settings._fields))
    return _validate_parameters(
        ModelParameters(settings, counts, smoothing, statistics, corrections)
    )


def _validate_parameters(parameters: ModelParameters) -> ModelParameters:
    """Return `parameters`. Raise ValueError if they violate an invariant that scoring needs."""
    settings, labels = validate_settings(parameters.settings), list(parameters.statistics)
    require(labels and labels == " ".join(labels).split(), "each label must be one word")
    expected_types = list(get_token_weights(settings))
    require(
        parameters.counts.keys() == set(expected_types),
        f"kinds must be {expected_types}, got {list(parameters.counts)}",
    )
    for language, statistics in parameters.statistics.items():
        _validate_statistics(language, statistics)
    for token_type in parameters.counts:
        _validate_table(parameters, token_type)
    return parameters._replace(settings=settings)


def _require_in_range(
    value: float, minimum: float, maximum: float, key: str, owner: object
) -> None:
    if not minimum <= value <= maximum:
        raise ValueError(f"{key} of {owner!r} must be from {minimum} to {maximum}, got {value!r}")


def _validate_statistics(language: str, statistics: LanguageStatistics) -> None:
    saved: dict[str, Any] = dict(zip(STATISTICS_KEYS, statistics, strict=True))
    for key, (minimum, maximum) in STATISTICS_RANGES.items():
        _require_in_range(saved[key], minimum, maximum, key, language)
    letter_counts = statistics.letters.values()
    for count in min(letter_counts, default=1), sum(letter_counts) or 1:
        _require_in_range(count, MIN_COUNT, MAX_COUNT, "letters", language)
    for value in (statistics.profile or {}).values():
        _require_in_range(value, MIN_COUNT, 1, "profile", language)
    require(statistics.name.isprintable(), f"name of {language!r} must be printable")


def _validate_table(parameters: ModelParameters, token_type: TokenType) -> None:
    table = parameters.counts[token_type]
    for language in parameters.statistics:
        distinct, total = table.distinct_counts[language], table.totals[language]
        if distinct[0] != 0 or not all(lower < higher for lower, higher in pairwise(distinct)):
            raise ValueError(f"levels of {language!r} must ascend from 0")
        _require_in_range(total, distinct[-1], MAX_COUNT, "totals", language)
        smoothing = parameters.smoothing[token_type][language]
        _require_in_range(smoothing, MIN_COUNT * max(1, total), MAX_COUNT, "smoothing", language)
        _require_in_range(table.oov_rates[language], MIN_COUNT, 1 - 1e-16, "new_shares", language)
    for key, row in parameters.corrections.get(token_type, {}).items():
        require(row.keys() <= table.totals.keys(), "corrections must name the model's labels")
        for value in row.values():
            _require_in_range(value, -MAX_CORRECTION, MAX_CORRECTION, "corrections", key)
