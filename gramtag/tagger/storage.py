"""Saving and loading a tagger's counts and weights. docs/models.md describes the format."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any

from gramtag.errors import InputError
from gramtag.formats import model_file
from gramtag.formats.corpus import is_tag_column
from gramtag.formats.model_file import require
from gramtag.formats.paths import FilePath
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.setting_specs import validate_setting_values
from gramtag.tagger import compact_tables
from gramtag.tagger.compact_tables import decode_rows, encode_rows, list_distinct_rows
from gramtag.tagger.interface import END, Components, Counts, Metadata, Table, get_guesser
from gramtag.tagger.pretrained import is_shadowing, resolve_tagger_path
from gramtag.tagger.settings import DECODING_SETTINGS, SETTING_SPECS, Settings
from gramtag.tagger.unknown_words import Guesser, train_guesser
from gramtag.tagger.validation import validate_overrides, validate_type

MODEL_TYPE = "tagger"
CURRENT_FEATURES_SINCE = 5  # the first format whose guesser has the features of word_features.py
COMPACT_SINCE = 6  # the first format with the encodings of compact_tables.py


def save_model(trans_p: Table, out_p: Table, path: FilePath) -> None:
    """Write a model's two tables and its settings to `path`."""
    validate_type(path, str | os.PathLike, "path", "a string or a path")
    _require_savable(trans_p, out_p)
    guesser = get_guesser(out_p)
    probabilities = [guesser.predict_tags(word) for word in out_p.counts] if guesser else None
    payload = {
        "settings": trans_p.metadata.settings._asdict(),
        "given": out_p.is_normalized,
        "transitions": encode_rows(trans_p.counts),
        "transition_weights": trans_p.lambdas,
        "outputs": encode_rows(out_p.counts),
        "output_weights": out_p.lambdas,
        "multiwords": out_p.metadata.multiwords,
        "guesser": (guesser.tags, encode_rows(guesser.weights)) if guesser else None,
        "raw": guesser.pseudo_counts if guesser else {},
        "shares": compact_tables.encode_probabilities(probabilities) if probabilities else {},
        model_file.DATA: out_p.metadata.morphology,
    }
    model_file.save_model_file(path, MODEL_TYPE, payload)


def _require_savable(trans_p: Table, out_p: Table) -> None:
    all_settings = trans_p.metadata.settings, out_p.metadata.settings
    for name, first, second in zip(Settings._fields, *all_settings, strict=True):
        if first != second and name not in DECODING_SETTINGS:
            raise InputError(f"cannot save tables that differ in {name}: {first!r} and {second!r}")
    if not out_p.is_normalized and (missing_tags := out_p.tags.keys() - trans_p.tags):
        raise InputError(f"the transition table lacks the tag {min(missing_tags, key=repr)!r}")
    for symbol in chain(out_p.counts, trans_p.tags):
        if not isinstance(symbol, str):
            raise InputError(f"a saved model's words and tags must be strings, got {symbol!r}")


@pause_garbage_collector()
def load_model[Model](
    path: FilePath | None, overrides: Mapping[str, Any], build: Callable[[Components], Model]
) -> Model:
    """Return what `build` makes of the model at `path`, which may name a pretrained one."""
    validate_type(path, str | os.PathLike | None, "path", "a string, a path or None")
    validate_overrides(overrides)
    try:
        return model_file.load_model_file(
            resolve_tagger_path(path),
            MODEL_TYPE,
            lambda payload: build(_parse_payload(expand_payload(payload), overrides)),
        )
    except InputError as error:
        if not is_shadowing(path):
            raise
        raise InputError(
            f"{error} (rename this file to use the pretrained tagger {path})"
        ) from None


def expand_payload(payload: dict[str, Any]) -> dict[str, Any]:
    """Return `payload` with any compact tables decoded, as formats before COMPACT_SINCE have it."""
    if payload[model_file.FORMAT] < COMPACT_SINCE:
        return payload
    outputs = dict(decode_rows(payload["outputs"]))
    tables: dict[str, Any] = {
        "transitions": list(map(list, decode_rows(payload["transitions"]))),
        "outputs": outputs,
    }
    if payload["guesser"]:
        tags, weights = payload["guesser"]
        tables["guesser"] = tags, dict(decode_rows(weights))
        tables["shares"] = compact_tables.TagProbabilities(outputs, payload["shares"])
    return payload | tables


def _parse_payload(payload: dict[str, Any], overrides: Mapping[str, Any]) -> Components:
    settings = Settings(**{**payload["settings"], **overrides})
    validate_setting_values(settings._asdict(), SETTING_SPECS)
    make_guesser: Callable[[Counts], Guesser] | None = None
    if payload["guesser"] and payload[model_file.FORMAT] >= CURRENT_FEATURES_SINCE:
        tags, weights = payload["guesser"]
        make_guesser = partial(
            Guesser,
            pseudo_counts=payload["raw"],
            tags=tags,
            weights=weights,
            precomputed=payload["shares"],
        )
    elif payload["guesser"]:  # retrain it on the same counts
        make_guesser = partial(train_guesser, pseudo_counts=payload["raw"])
    components = Components(
        Metadata(settings, payload.get("multiwords") or {}, payload[model_file.DATA]),
        # Interned states are compared by address. The JSON decoder already shares equal keys.
        {tuple(map(sys.intern, history)): row for history, row in payload["transitions"]},
        payload["outputs"],
        payload["transition_weights"],
        payload["output_weights"],
        payload["given"],
        make_guesser,
    )
    _validate_counts(components, payload)
    _validate_structure(components)
    return components


def _validate_structure(components: Components) -> None:
    """Raise ValueError unless the model's order, weights and metadata are consistent."""
    settings, multiwords, _ = components.metadata
    (order,) = set(map(len, components.transitions))
    require(set(map(type, components.outputs)) == {str}, "outputs must have words as keys")
    require(components.is_normalized in (True, False), "given must be true or false")
    is_trained = order == 2 and not (components.is_normalized or components.is_textbook)
    require(
        is_trained or (order in (1, 2) and components.is_classic),
        "the tables' order and contexts do not match the settings",
    )
    require(settings.column is None or is_tag_column(settings.column), "column is not a tag column")
    require(
        all(words and " ".join(words).split() == words for words in multiwords.values()),
        "each value of multiwords must be a list of words",
    )
    for name, weights, count in (
        ("transition", components.transition_weights, order + 2 + settings.has_refined_states),
        ("output", components.output_weights, 3),
    ):
        is_valid = len(weights) == count and min(weights) >= 0 and 0 < sum(weights) < math.inf
        require(is_valid, f"{name}_weights must be {count} non-negative numbers")


def _validate_counts(components: Components, payload: dict[str, Any]) -> None:
    """Raise ValueError unless the counts and the guesser are in range and use the same tags."""
    transitions = list_distinct_rows(components.transitions)
    outputs = list_distinct_rows(components.outputs)
    require(all(map(_is_filled, outputs)), "each word in outputs must have a count")
    transition_tags = set().union(*transitions) - {END}
    output_tags = {state.partition("\t")[0] for state in set().union(*outputs)}
    guesser_tags, weights = payload["guesser"] or ([], {})
    probabilities, guesser_rows = payload.get("shares", {}), list(payload["raw"].values())
    if isinstance(probabilities, compact_tables.TagProbabilities):  # it has validated its numbers
        guesser_rows.append(dict.fromkeys(probabilities.tags, 1))
    else:
        guesser_rows += probabilities.values()
    rows = chain(transitions, guesser_rows, *map(dict.values, outputs))
    needs_guesser = components.metadata.settings.guess and sum(components.output_weights[:2]) > 0
    require(
        components.is_normalized or output_tags <= transition_tags,
        "outputs has a tag that transitions lacks",
    )
    require(
        output_tags >= set(guesser_tags).union(*guesser_rows),
        "guesser has a tag that outputs lacks",
    )
    require(bool(guesser_tags) == needs_guesser, "guesser does not match the setting guess")
    require(
        _are_valid_counts(rows, -1 if components.is_normalized else 0),
        "counts must be positive and finite",
    )
    compact_tables.validate_weights(weights, len(guesser_tags))


def _is_filled(counts: Counts) -> bool:
    return bool(counts) and all(counts.values())


def _are_valid_counts(rows: Iterable[dict[str, float]], lower_bound: float) -> bool:
    counts = list(chain.from_iterable(map(dict.values, rows)))
    return lower_bound < min(counts) and sum(counts) < 1e18
