"""Converting a language model of format 2 or 3. docs/models.md describes those formats.

They store log probabilities, from which the counts follow. Each language retains its smoothing, so
the probabilities are unchanged, except where a run of an unspaced script was stored as one word.
"""

import math
import struct
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any

from gramtag.formats import model_file
from gramtag.identifier.count_table import CountTable
from gramtag.identifier.parameters import Corrections, ModelParameters, compute_statistics
from gramtag.identifier.settings import Settings, validate_settings
from gramtag.identifier.tokens import (
    MEAN_WORD_LENGTH,
    PAIR,
    WORD,
    Token,
    encode_token,
    split_words,
)

type CountsByLanguage = dict[str, dict[str, float]]


def migrate_payload(payload: dict[str, Any]) -> ModelParameters:
    """Return the parameters that the `payload` of an earlier format represents."""
    settings = validate_settings(Settings(**{"fairness": 0.0} | payload["settings"]))
    languages = payload["languages"]
    # A model without words needs only its letters. Format 2 pooled those of all languages.
    if "letters" in payload:
        word_counts = dict.fromkeys(languages, dict.fromkeys(payload["letters"], 1.0))
    else:
        word_counts = dict(zip(languages, (entry[0] for entry in payload["norms"]), strict=True))
    tables, smoothing, corrections = {}, {}, {}
    for entry in payload["kinds"]:
        token_type = entry["kind"]
        smoothing[token_type] = dict(zip(languages, entry["smoothing"], strict=True))
        counts, corrections[token_type] = _decode_table(entry, languages, payload[model_file.DATA])
        if token_type == WORD:
            word_counts = counts = {label: _split_unspaced_words(counts[label]) for label in counts}
        tables[token_type] = CountTable.from_counts(counts.items(), len(languages))
    # Format 3 stored the low-resource bias per token, and not per character.
    tokens_per_character = (
        settings.word_weight + sum(settings.token_lengths)
    ) / MEAN_WORD_LENGTH + 1
    token_biases = payload.get("head_starts", [0.0] * len(languages))
    statistics = {
        language: compute_statistics(
            word_counts[language], smoothing.get(WORD, {}).get(language, 1)
        )._replace(character_bias=tokens_per_character * token_bias)
        for language, token_bias in zip(languages, token_biases, strict=True)
    }
    return ModelParameters(settings, tables, smoothing, statistics, corrections)


def _decode_table(
    entry: dict[str, Any], languages: list[str], data: bytes
) -> tuple[CountsByLanguage, Corrections]:
    """Return the counts and the corrections of one token type."""
    token_type = entry["kind"]
    counts: CountsByLanguage = {language: {} for language in languages}
    unseen, smoothing = (
        dict(zip(languages, entry[key], strict=True)) for key in ("floors", "smoothing")
    )
    cells = [
        (counts[label], round(smoothing[label] * math.expm1(log_probability - unseen[label])))
        for label, log_probability in entry["cells"]
    ]
    row_cells = map(cells.__getitem__, _decode_integers(entry["rows"], data))
    tokens, corrections_by_row = _decode_tokens(entry, data), dict(entry["corrections"])
    corrections = {}
    cell_counts, token_counts = (_decode_integers(entry[key], data) for key in ("lengths", "sizes"))
    for index, (cell_count, token_count) in enumerate(zip(cell_counts, token_counts, strict=True)):
        row = list(islice(row_cells, cell_count))
        for token in islice(tokens, token_count):
            key = encode_token(token, token_type)
            if token_type == PAIR and split_words(key) != key.split():
                continue
            for language_counts, count in row:
                language_counts[key] = count
            if index in corrections_by_row:
                corrections[key] = corrections_by_row[index]
    return counts, corrections


def _split_unspaced_words(counts: dict[str, float]) -> dict[str, float]:
    """Return word counts in which every stored word has passed through `split_words`."""
    word_counts: dict[str, float] = {}
    for stored_word, count in counts.items():
        for word in split_words(stored_word):
            word_counts[word] = word_counts.get(word, 0) + count
    return word_counts


def _decode_integers(location: list[Any], data: bytes) -> list[int]:
    typecode, start, end = location
    item_size, buffer = {"B": 1, "H": 2, "I": 4}[typecode], data[start:end]
    return list(struct.unpack_from(f"<{len(buffer) // item_size}{typecode}", buffer))


def _decode_tokens(entry: dict[str, Any], data: bytes) -> Iterator[Token]:
    token_type, codes = entry["kind"], _decode_integers(entry["tokens"], data)
    if isinstance(token_type, str):
        words = iter(str(bytes(codes), "utf-8", "surrogatepass").split())
        return zip(repeat(token_type), *[words] * {WORD: 1, PAIR: 2}[token_type], strict=False)
    return zip(*[map(entry["symbols"].__getitem__, codes)] * token_type, strict=False)
