"""Validating the texts and labels that callers pass to either language model."""

import re
import reprlib
from collections.abc import Collection, Iterable

from gramtag.errors import InputError
from gramtag.formats.labels import OTHER, LabelRegistry, TrainingPair
from gramtag.formats.reading import MAX_LINE_LENGTH

MAX_LISTED_LABELS = 30  # in an error message
# Other common tags for the pretrained model's labels. Other region subtags are ignored.
LABEL_ALIASES = {
    "no": ["nb", "nn"], "fil": ["tl"], "iw": ["he"], "in": ["id"], "ji": ["yi"], "jw": ["jv"],
    "mo": ["ro"], "sh": ["bs", "hr", "sr-Latn"], "cmn": ["zh", "zh-Hant"], "kmr": ["ku"],
    "tw": ["ak"], "zh-hans": ["zh"], "zh-cn": ["zh"], "zh-sg": ["zh"], "zh-tw": ["zh-Hant"],
    "zh-hk": ["zh-Hant"], "sr-cyrl": ["sr"], "az-latn": ["az"], "uz-latn": ["uz"],
}  # fmt: skip
REGION_SUBTAG = re.compile(r"-(?:[a-z]{2}|\d{3})$")
SCRIPT_SUBTAG = re.compile("-[A-Z][a-z]{3}$")


def validate_text(text: str) -> str:
    """Return `text`. Raise InputError unless it is a string of at most MAX_LINE_LENGTH."""
    if not isinstance(text, str):
        raise InputError(f"text must be a string, got {reprlib.repr(text)}")
    if len(text) > MAX_LINE_LENGTH:
        raise InputError(
            f"text is over the limit of {MAX_LINE_LENGTH:,} characters, at {len(text):,}"
        )
    return text


def validate_labels(only: object) -> tuple[str, ...]:
    """Return `only` as a tuple. Raise InputError unless it is one label or a collection of them."""
    labels = tuple(only) if isinstance(only, Collection) and not isinstance(only, str) else (only,)
    if not all(isinstance(label, str) for label in labels):
        raise InputError(
            f"only must be a label or a collection of labels, got {reprlib.repr(only)}"
        )
    return labels


def validate_training_lines(
    pairs: Iterable[TrainingPair],
) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the labels in order, and the (label, line) `pairs` with one spelling of each label."""
    registry, lines = LabelRegistry(), []
    for key, text in registry.register_pairs(pairs):
        if not isinstance(text, str):
            raise InputError(f"the classic model needs lines of text, got word counts for {key!r}")
        lines.append((key, validate_text(text)))
    labels = registry.resolve_names()
    return list(labels.values()), [(labels[key], text) for key, text in lines]


def select_languages(
    languages: list[str], names: Iterable[str] | None, parameter: str = "only"
) -> list[str]:
    """Return the `languages` that `names` denote, ignoring case; all of them if it is None.

    >>> select_languages(["en", "he", "sr", "sr-Latn"], ["SR", "iw", "en_US"])
    ['en', 'he', 'sr', 'sr-Latn']
    """
    if names is None:
        return languages
    selected = set()
    for name in [names] if isinstance(names, str) else names:
        matches = _match_label(languages, name.casefold())
        if not matches and name.casefold() != OTHER:
            raise _make_label_error(f"{parameter}: the model has no label {name!r}", languages)
        selected.update(matches)
    if not selected:
        raise _make_label_error(f"{parameter}: no language is named", languages)
    return [language for language in languages if language in selected]


def _match_label(languages: list[str], name: str) -> list[str]:
    """Return the labels that equal `name`, in any script; or else those of its alias."""
    matches = [
        language
        for language in languages
        if name in (language.casefold(), SCRIPT_SUBTAG.sub("", language).casefold())
    ]
    tag = name.replace("_", "-")
    matches = matches or [label for label in LABEL_ALIASES.get(tag, ()) if label in languages]
    if not matches and (base_tag := REGION_SUBTAG.sub("", tag)) != name:
        return _match_label(languages, base_tag)
    return matches


def _make_label_error(message: str, languages: list[str]) -> InputError:
    if len(languages) > MAX_LISTED_LABELS:
        return InputError(f"{message}; --describe lists the labels")
    return InputError(f"{message}; the labels are {', '.join(languages)}")
