"""Validating the tagger's input: corpora, sentences and textbook probabilities."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import chain
from typing import Any, cast

from gramtag.cache import Cache
from gramtag.errors import InputError
from gramtag.formats.annotation import Token
from gramtag.formats.corpus import MAX_SENTENCE_LENGTH, TaggedSentence
from gramtag.formats.multiwords import attach_ranges, extract_multiwords, get_ranges
from gramtag.setting_specs import validate_setting_values
from gramtag.tagger.interface import ANY, END, START, Components, Metadata, Word, WordCounts
from gramtag.tagger.settings import DECODING_SETTINGS, SETTING_SPECS, TEXTBOOK_SETTINGS, Settings
from gramtag.tagger.word_variants import normalize_word

MAX_TAG_COUNT = 3000  # with more, the tables' rows exceed their caches and tagging is very slow


def make_error_converter[Function: Callable[..., Any]](
    error_type: type[Exception],
) -> Callable[[Function], Function]:
    """Return a decorator that raises InputError for `error_type`, a script's own exception."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                return function(*arguments, **keywords)
            except error_type as error:
                raise InputError(str(error)) from None

        return cast(Function, call)

    return decorate


def validate_type[Value](value: Value, expected: Any, name: str, description: str) -> Value:
    """Return `value`, the argument `name`, if it is an instance of `expected` other than bytes."""
    if not isinstance(value, expected) or isinstance(value, bytes):
        raise InputError(f"{name} must be {description}, got {reprlib.repr(value)}")
    return value


def validate_words(words: Sequence[Word], settings: Settings) -> Sequence[Word]:
    """Return `words`. They must be strings, or only hashable if `settings` has no extensions."""
    expected, description = (str, "a string") if settings.has_extensions else (Hashable, "hashable")
    for word in words:
        if not isinstance(word, expected):
            raise InputError(f"each word must be {description}, got {reprlib.repr(word)}")
    return words


def list_nonempty(corpus: Iterable[Sequence[Any]] | None) -> list[Sequence[Any]]:
    """Return the non-empty sentences of the tagged `corpus`."""
    sentences = validate_type(corpus or (), Iterable, "a corpus", "an iterable of sentences")
    return [
        validate_type(sentence, Sequence, "a tagged sentence", "a list of (word, tag) pairs")
        for sentence in filter(None, sentences)
    ]


def list_sentences(corpus: Iterable[Sequence[Any]] | None) -> list[TaggedSentence]:
    """Return the non-empty sentences of `corpus`, with each Token reduced to (form, UPOS)."""
    return [
        attach_ranges([(token.form, token.upos) for token in sentence], get_ranges(sentence))
        if isinstance(sentence[0], Token)
        else sentence
        for sentence in list_nonempty(corpus)
    ]


def validate_corpus(corpus: Iterable[TaggedSentence], settings: Settings) -> list[TaggedSentence]:
    """Return the non-empty sentences of `corpus`, with normalized words if `settings.normalise`."""
    sentences = list_sentences(corpus)
    for item in chain.from_iterable(sentences):
        if not isinstance(item, (tuple, list)) or len(item) != 2:
            raise InputError(f"a tagged sentence must have (word, tag) pairs, got {item!r}")
    validate_words([word for sentence in sentences for word, _ in sentence], settings)
    _validate_tags({tag for sentence in sentences for _, tag in sentence})
    if not settings.normalise:
        return sentences
    normalized = Cache(normalize_word, limit=100_000)
    return [
        attach_ranges([(normalized[word], tag) for word, tag in sentence], get_ranges(sentence))
        for sentence in sentences
    ]


def _validate_tags(tags: set[Any]) -> None:
    if not tags:
        raise InputError("the corpus has no tagged words to learn from")
    if len(tags) > MAX_TAG_COUNT:
        raise InputError(
            f"{len(tags):,} tags exceed the limit of {MAX_TAG_COUNT:,}; are words and tags swapped?"
        )
    for tag in tags:
        if not isinstance(tag, str) or tag.split() != [tag] or tag in (START, END):
            raise InputError(
                f"{tag!r} cannot be a tag: a tag is a string without spaces, not {START} or {END}"
            )


def prepare_corpus(
    corpus: Iterable[TaggedSentence], settings: Settings
) -> tuple[list[TaggedSentence], Metadata]:
    """Return the validated sentences of `corpus`, and the metadata of a model trained on them."""
    validate_setting_values(settings._asdict(), SETTING_SPECS)
    sentences = validate_corpus(corpus, settings)
    return sentences, Metadata(settings, extract_multiwords(sentences))


def validate_overrides(overrides: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return `overrides`, if they are valid settings that a trained model can change."""
    if fixed_names := overrides.keys() - DECODING_SETTINGS:
        raise InputError(f"{min(fixed_names)} cannot change: a saved model has its own settings")
    validate_setting_values(overrides, {name: SETTING_SPECS[name] for name in overrides})
    return overrides


def validate_length(words: Sequence[Word]) -> Sequence[Word]:
    """Return `words`, unless there are more than MAX_SENTENCE_LENGTH."""
    if len(words) > MAX_SENTENCE_LENGTH:
        raise InputError(
            f"a sentence of {len(words):,} words exceeds the limit of {MAX_SENTENCE_LENGTH:,}"
        )
    return words


def iter_training_words(
    sentences: Iterable[Sequence[Word]], settings: Settings
) -> Iterator[Sequence[Word]]:
    """Yield the non-empty untagged `sentences`, normalized as the tagged text was."""
    words: Sequence[Word] = ()
    for words in map(validate_length, filter(None, sentences)):
        validate_words(words, settings)
        yield list(map(normalize_word, words)) if settings.normalise else words
    if not words:
        raise InputError("the untagged text has no words")


def prepare_textbook(
    transitions: Mapping[Any, Mapping[Any, float]],
    outputs: Mapping[Any, Mapping[Any, float]],
    order: int,
) -> Components:
    """Return the components of a textbook HMM. A row may sum to less than 1, as books omit some."""
    if order not in (1, 2):
        raise InputError(f"order must be 1 or 2, got {order!r}")
    if not transitions.get(start := START if order == 1 else (START, START)):
        raise InputError(f"transitions must have a row for {START}, with the key {start!r}")
    for key, row in [*transitions.items(), *outputs.items()]:
        if not all(p >= 0 for p in row.values()) or sum(row.values()) > 1.001:
            raise InputError(f"the row for {key!r} must contain probabilities, got {dict(row)}")
    by_word: WordCounts = {}
    for state, row in outputs.items():
        for word in filter(row.get, row):
            by_word.setdefault(word, {})[state] = {ANY: row[word]}
    if not by_word:
        raise InputError("outputs must have a probability above 0, but no state has any output")
    by_history = {key if order == 2 else (key,): dict(row) for key, row in transitions.items()}
    has_end = any(END in row for row in by_history.values())
    metadata = Metadata(TEXTBOOK_SETTINGS._replace(end_of_sentence=has_end), {})
    return Components(metadata, by_history, by_word, is_normalized=True)
