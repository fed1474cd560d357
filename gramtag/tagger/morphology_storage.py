"""The second stage as compressed bytes, which a model carries and only `annotate` decodes."""

import json
import zlib
from array import array
from collections.abc import Collection
from itertools import chain
from typing import Any

from gramtag.errors import InputError
from gramtag.formats.model_file import DESERIALIZATION_ERRORS, decompress, require
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.tagger.analysis_lexicon import Entries
from gramtag.tagger.compact_tables import decode_rows, encode_rows, validate_weights
from gramtag.tagger.lemma_rules import LemmaRule
from gramtag.tagger.morphology import Morphology, Parameters, TagParameters, index_attributes


def encode_morphology(parameters: Parameters) -> bytes:
    """Return `parameters` as compressed JSON. docs/models.md describes it."""
    by_tag = {
        tag: {"analyses": analyses, "entries": entries._asdict(), "weights": encode_rows(weights)}
        for tag, (analyses, entries, weights) in parameters.by_tag.items()
    }
    payload = {"tags": by_tag, "rules": parameters.rules, "lemmas": parameters.lemmas}
    text = json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    return zlib.compress(text.encode("utf-8", "surrogatepass"))


@pause_garbage_collector()
def decode_morphology(data: bytes, tags: Collection[str]) -> Morphology:
    """Return the second stage in `data`, for a first stage that predicts `tags`."""
    try:
        payload = json.loads(decompress(data))
        rules = list(map(LemmaRule._make, payload["rules"]))
        _require_strings(chain(payload["lemmas"], *(rule[1:] for rule in rules)))
        by_tag = {tag: _parse_tag(payload["tags"][tag], len(rules)) for tag in tags}
        return Morphology(Parameters(by_tag, rules, payload["lemmas"]))
    except (ValueError, *DESERIALIZATION_ERRORS):
        raise InputError("invalid model: its morphology is inconsistent") from None


def _parse_tag(payload: dict[str, Any], rule_count: int) -> TagParameters:
    analyses = [(xpos, feats) for xpos, feats in payload["analyses"]]
    entries, weights = Entries(**payload["entries"]), dict(decode_rows(payload["weights"]))
    _require_strings(chain(entries.forms, *analyses))
    require(
        set(map(type, entries)) == {list}
        and len(entries.forms) == len(entries.analyses) == len(entries.rules) == len(entries.counts)
        and set(array("I", entries.analyses)) == set(range(len(analyses)))
        and max(array("I", entries.rules)) < rule_count
        and min(array("I", entries.counts)) > 0,
        "entries must be parallel lists of valid indices and positive counts",
    )
    validate_weights(weights, len(index_attributes(analyses)[0]))
    return TagParameters(analyses, entries, weights)


def _require_strings(values: chain[Any]) -> None:
    require(set(map(type, values)) <= {str}, "forms, tags and lemmas must be strings")
