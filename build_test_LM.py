#!/usr/bin/env python3
"""Identify the language of each line of a file, with character n-gram models.

The assignment's model is a dict of dicts, `LM[token][language]`, whose tokens are tuples of
characters and whose values are smoothed log probabilities. `build_model` estimates it, and
`classify` picks the language that makes a line most probable. Those functions are what --classic
runs, and they need nothing outside this file.

Without --classic the command uses the more accurate model in gramtag/identifier/.
"""

import math
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cache, cached_property
from operator import itemgetter
from typing import Any, NamedTuple, Self

import gramtag
from gramtag import sniffing
from gramtag.cli import identify as command
from gramtag.cli import labelling
from gramtag.cli.label_output import LabelOptions
from gramtag.errors import require_non_string_iterable
from gramtag.formats.inputs import InputOptions
from gramtag.formats.labels import TrainingPair
from gramtag.formats.paths import FilePath
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.identifier.settings import (
    NO_EXTENSIONS,
    Settings,
    apply_inference_overrides,
    apply_overrides,
)
from gramtag.identifier.validation import select_languages, validate_text, validate_training_lines

# === Constants ===


class Constants(NamedTuple):
    """The assignment's design choices."""

    token_lengths: tuple[int, ...]  # the n of the n-grams; the scores of several are added
    padding: bool  # put n - 1 START symbols before a line, and n - 1 END symbols after it
    lower_case: bool
    drop_digits: bool
    drop_punctuation: bool
    smoothing: float  # added to every count
    other_threshold: float  # a line is OTHER if more than this fraction of its tokens is unseen


# Editing these changes --classic. A flag of the same name overrides each.
CLASSIC = Constants(
    token_lengths=(4,),
    padding=True,
    lower_case=False,
    drop_digits=False,
    drop_punctuation=False,
    smoothing=1.0,
    other_threshold=0.42,
)

# Editing these changes `-b TRAIN` without --classic. A saved or pretrained model has its own.
TOKEN_LENGTHS = (1, 4)
PADDING = True
LOWER_CASE = True
DROP_DIGITS = False
DROP_PUNCTUATION = False
SMOOTHING: float | None = None  # None: proportional to each language's total count
OTHER_THRESHOLD: float | None = None  # None: decided with the help of the pretrained model

START, END = "<START>", "<END>"
OTHER = "other"  # the label of a line in none of the trained languages

# === The assignment ===

type Token = tuple[str, ...]
type Counts = dict[Token, dict[str, int]]  # counts[token][language], where that is above 0
type LanguageModel = dict[Token, dict[str, float]]  # LM[token][language] = log P(token | language)


def preprocess(line: str, constants: Constants = CLASSIC) -> str:
    """Return `line` without its outer spaces, and without what `constants` say to ignore.

    >>> preprocess(" Tahun 2026! ", CLASSIC._replace(lower_case=True, drop_digits=True))
    'tahun !'
    """
    line = line.replace("\r", " ").replace("\n", " ")
    if constants.lower_case:
        line = line.casefold()
    if constants.drop_digits:  # a Unicode category starts with N, P or S for these
        line = "".join(char for char in line if unicodedata.category(char)[0] != "N")
    if constants.drop_punctuation:
        line = "".join(char for char in line if unicodedata.category(char)[0] not in "PS")
    return line.strip()


def tokenise(line: str, n: int, constants: Constants = CLASSIC) -> list[Token]:
    """Return the n-grams of the padded `line`, in order. It is preprocessed by `constants`.

    >>> tokenise("ab", 2)
    [('<START>', 'a'), ('a', 'b'), ('b', '<END>')]
    """
    padding = n - 1 if constants.padding else 0
    symbols = (*[START] * padding, *preprocess(line, constants), *[END] * padding)
    return [symbols[start : start + n] for start in range(len(symbols) - n + 1)]


def count(pairs: Iterable[tuple[str, str]], n: int, constants: Constants = CLASSIC) -> Counts:
    """Return how often each n-gram occurs in each language, given (language, line) pairs.

    >>> count([("x", "aab"), ("y", "b")], 1)
    {('a',): {'x': 2}, ('b',): {'x': 1, 'y': 1}}
    """
    counts: Counts = defaultdict(dict)
    for language, line in pairs:
        for token in tokenise(line, n, constants):
            row = counts[token]
            row[language] = row.get(language, 0) + 1
    return dict(counts)


def smooth(counts: Counts, languages: Sequence[str], smoothing: float) -> LanguageModel:
    """Return the log probability of every token of `counts`, in every one of `languages`.

        P(token | language) = (count + smoothing) / (the language's total + smoothing * |V|)

    V is the vocabulary: the tokens that occur in any language.

    >>> LM = smooth({("a",): {"x": 2}, ("b",): {"x": 1, "y": 1}}, ["x", "y"], smoothing=1)
    >>> [round(math.exp(LM["a",][language]), 3) for language in ["x", "y"]]
    [0.6, 0.333]
    """
    totals: Counter[str] = Counter()
    for row in counts.values():
        totals.update(row)

    @cache
    def compute_log_probability(language: str, token_count: int) -> float:
        return math.log((token_count + smoothing) / (totals[language] + smoothing * len(counts)))

    @cache  # tokens with equal counts share one row, so that 75 languages fit in memory
    def build_row(token_counts: frozenset[tuple[str, int]]) -> dict[str, float]:
        row = dict.fromkeys(languages, 0) | dict(token_counts)
        return {language: compute_log_probability(language, row[language]) for language in row}

    return {token: build_row(frozenset(row.items())) for token, row in counts.items()}


def build_model(pairs: Sequence[tuple[str, str]], constants: Constants = CLASSIC) -> LanguageModel:
    """Return the language model of (language, line) pairs. Each n is smoothed separately."""
    languages = sorted({language for language, _ in pairs})
    LM: LanguageModel = {}
    for n in constants.token_lengths:
        LM |= smooth(count(pairs, n, constants), languages, constants.smoothing)
    return LM


def score(tokens: Iterable[Token], LM: LanguageModel, languages: Sequence[str]) -> dict[str, float]:
    """Return log P(tokens | language) for each of `languages`. Unseen tokens are skipped.

    >>> score([("a",), ("a",), ("?",)], {("a",): {"x": -1.0, "y": -2.0}}, ["x", "y"])
    {'x': -2.0, 'y': -4.0}
    """
    rows = [LM[token] for token in tokens if token in LM]
    return {language: math.fsum(map(itemgetter(language), rows)) for language in languages}


def classify(
    line: str, LM: LanguageModel, languages: Sequence[str], constants: Constants = CLASSIC
) -> str:
    """Return the most probable of `languages` for `line`; on a tie, the first of them.

    Return OTHER if the fraction of unseen tokens is above the threshold, or if none is seen.

    >>> LM = build_model([("en", "the cat"), ("ms", "kucing itu")])
    >>> classify("the cats", LM, ["en", "ms"]), classify("le chien", LM, ["en", "ms"])
    ('en', 'other')
    """
    tokens = [token for n in constants.token_lengths for token in tokenise(line, n, constants)]
    unseen_count = sum(token not in LM for token in tokens)
    if unseen_count == len(tokens) or unseen_count / len(tokens) > constants.other_threshold:
        return OTHER
    scores = score(tokens, LM, languages)
    return max(languages, key=scores.__getitem__)


# === Entry points ===
# Each takes the assignment's model or the default one. If LM is None, the pretrained model is used.


class ClassicModel(dict[Token, dict[str, float]]):
    """The assignment's dict of dicts, with the interface of gramtag.LanguageIdentifier.

    Labels come from `classify`. Confidences, spans, explanations and saved files are not part of
    the assignment, so the library provides them, from the same training pairs and settings.
    """

    def __init__(self, pairs: Iterable[TrainingPair], settings: Settings) -> None:
        self.languages, self._pairs = validate_training_lines(pairs)
        self.settings = settings
        super().__init__(build_model(self._pairs, self._get_constants()))

    def _get_constants(self) -> Constants:
        return Constants(*(getattr(self.settings, name) for name in Constants._fields))

    def identify(self, text: str, only: Collection[str] | None = None, reject: bool = True) -> str:
        """Return the label of `text`."""
        constants = self._get_constants()
        if not reject:
            constants = constants._replace(other_threshold=1.0)
        languages = select_languages(self.languages, only)
        return classify(validate_text(text), self, languages, constants)

    def replace_settings(self, **overrides: Any) -> Self | gramtag.LanguageIdentifier:
        """Return the same model with other inference settings."""
        model = copy(self)
        vars(model).pop("_library_model", None)
        model.settings = apply_inference_overrides(self.settings, overrides)
        return model._library_model if model.settings.has_extensions else model

    @cached_property
    def _library_model(self) -> gramtag.LanguageIdentifier:
        return gramtag.LanguageIdentifier.train(self._pairs, self.settings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._library_model, name)


type Model = ClassicModel | gramtag.LanguageIdentifier


def default_settings() -> Settings:
    """Return the library's default settings, with the constants at the top of this file."""
    return Settings(**{name: globals()[name.upper()] for name in Constants._fields})


def _to_settings(settings: Settings | Constants | None) -> Settings:
    if isinstance(settings, Constants):
        return Settings(**settings._asdict(), **NO_EXTENSIONS)
    return settings or default_settings()


@pause_garbage_collector()
def train(
    pairs: Iterable[TrainingPair],
    settings: Settings | Constants | None = None,
    *,
    start: Any = None,
    **overrides: Any,
) -> Model:
    """Return the model of (label, text) pairs. Pass CLASSIC as `settings` for the assignment's.

    Keywords override single settings. With `start`, the pairs are added to that model's counts.
    """
    if start is not None:
        return gramtag.LanguageIdentifier.train(pairs, start=start, **overrides)
    settings = apply_overrides(_to_settings(settings), overrides)
    if settings.has_extensions:
        return gramtag.LanguageIdentifier.train(pairs, settings)
    return ClassicModel(pairs, settings)


def build_LM(
    in_file: FilePath | Iterable[FilePath],
    settings: Settings | Constants | None = None,
    **options: Any,
) -> Model:
    """Train on the files that -b accepts. Keywords are input options, or those of `train`."""
    input_options = {name: options.pop(name) for name in InputOptions._fields if name in options}
    pairs = sniffing.read_training_pairs(in_file, InputOptions(**input_options))
    return train(pairs, settings, **options)


def test_LM(in_file: FilePath, out_file: FilePath, LM: Model, **options: Any) -> None:
    """Write `label text` for each line of `in_file`. Keywords are named for the command's flags."""
    input_options = {name: options.pop(name) for name in InputOptions._fields if name in options}
    label_options = LabelOptions(InputOptions(**input_options), **options)
    labelling.label_file(in_file, out_file, _resolve_model(LM), label_options)


test_LM.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it


def save_LM(LM: Model, path: FilePath, *, only: Collection[str] | None = None) -> None:
    """Write `LM` and its settings to `path`; with `only`, just those labels."""
    _resolve_model(LM).save(path, only=only)


def load_LM(path: FilePath | None = None, **overrides: Any) -> gramtag.LanguageIdentifier:
    """Load a saved model, or the pretrained one. Keywords override its inference settings."""
    return gramtag.LanguageIdentifier.load(path, **overrides)


def _resolve_model(LM: Any) -> gramtag.LanguageIdentifier:
    if LM is None:
        return gramtag.LanguageIdentifier.get_pretrained()
    if not hasattr(LM, "identify"):
        raise TypeError(
            f"LM must be a model from train, build_LM or load_LM, got {type(LM).__name__};"
            " to choose among labels, pass only=[...]"
        )
    return LM  # type: ignore[no-any-return]


def identify(
    text: str, LM: Model | None = None, *, only: Collection[str] | None = None, reject: bool = True
) -> str:
    """Return the label of `text`: one of `only` if that is given, or `other` if `reject` is on.

    >>> identify("Bonjour tout le monde")
    'fr'
    """
    return _resolve_model(LM).identify(text, only=only, reject=reject)


def identify_all(texts: Iterable[str], LM: Model | None = None, **options: Any) -> Iterator[str]:
    """Yield the label of each of `texts`, lazily. Here and below, keywords are `identify`'s."""
    model = _resolve_model(LM)
    return (model.identify(text, **options) for text in require_non_string_iterable(texts))


def rank(text: str, LM: Model | None = None, **options: Any) -> list[tuple[str, float]]:
    """Return (label, confidence) pairs that sum to 1. The first has `identify`'s label."""
    return [(label, confidence) for label, confidence in _resolve_model(LM).rank(text, **options)]


def spans(text: str, LM: Model | None = None, **options: Any) -> list[tuple[str, int, int]]:
    """Return (label, start, end) for each part of `text` that is in one language."""
    return [(*span,) for span in _resolve_model(LM).find_spans(text, **options)]


def explain(text: str, LM: Model | None = None, **options: Any) -> str:
    """Return a few lines that justify the label of `text`."""
    return _resolve_model(LM).explain(text, **options)


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    return command.main(argv, train, default_settings(), _to_settings(CLASSIC))


if __name__ == "__main__":
    sys.exit(main())
