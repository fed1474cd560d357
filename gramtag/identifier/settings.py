"""The identifier's settings: their defaults, and the values that they may take."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gramtag.errors import InputError
from gramtag.setting_specs import NumberSpec, SettingSpecs, validate_setting_values

MODEL_TYPE = "language"  # in the header of a saved model
MAX_TOKEN_LENGTH = 10
MAX_WEIGHT = 100
DEFAULT_MARGIN = 25.0


class Settings(NamedTuple):
    """The hyperparameters of one model. SETTING_SPECS describes them.

    These defaults are the library's. build_test_LM.py overrides those that the assignment has.
    """

    token_lengths: tuple[int, ...] = (1, 4)
    within_words: bool = True
    padding: bool = True
    lower_case: bool = True
    drop_digits: bool = False
    drop_punctuation: bool = False
    normalise: bool = True
    smoothing: float | None = None
    word_weight: float = 4.0
    pair_weight: float = 2.5
    corrections: bool = True
    count_once: bool = True
    clear_lead: float | None = DEFAULT_MARGIN
    other_threshold: float | None = None
    other_margin: float = 0.8
    fairness: float = 1.3

    @property
    def has_extensions(self) -> bool:
        """True if the model needs anything that the assignment's functions lack."""
        is_automatic = self.smoothing is None or self.other_threshold is None
        return is_automatic or self != self._replace(**NO_EXTENSIONS)


NO_EXTENSIONS: dict[str, Any] = {
    "within_words": False,
    "normalise": False,
    "word_weight": 0.0,
    "pair_weight": 0.0,
    "corrections": False,
    "count_once": False,
    "clear_lead": None,
    "fairness": 0.0,
}
INFERENCE_SETTINGS = {"count_once", "clear_lead", "other_threshold", "other_margin"}
SETTING_SPECS: SettingSpecs = {
    "within_words": "take n-grams from each word, not from the whole line",
    "padding": "pad with n - 1 symbols at both ends",
    "lower_case": "ignore case",
    "drop_digits": "delete digits",
    "drop_punctuation": "delete punctuation and symbols",
    "normalise": "normalize letter forms, remove markup and addresses, split off punctuation",
    "corrections": "learn discriminative corrections from hard training examples",
    "count_once": "count a repeated token once in a test line",
    "smoothing": NumberSpec(float, 1e-9, 1e6, "pseudo-count added to each count", "auto"),
    "word_weight": NumberSpec(float, 0, MAX_WEIGHT, "weight of a word; an n-gram weighs 1"),
    "pair_weight": NumberSpec(float, 0, MAX_WEIGHT, "weight of a word bigram"),
    "fairness": NumberSpec(float, 0, 5, "strength of the low-resource correction"),
    "clear_lead": NumberSpec(float, 1, 1e6, "margin at which words alone decide", "never"),
    "other_threshold": NumberSpec(float, 0, 1, "unseen n-gram rate that means `other`", "auto"),
    "other_margin": NumberSpec(float, -1e6, 1e6, "for `auto`: a higher value rejects less"),
}


def validate_settings(settings: Settings) -> Settings:
    """Return `settings` with sorted token lengths. Raise InputError if a value is out of range."""
    requested = settings.token_lengths
    lengths = tuple(sorted({requested} if isinstance(requested, int) else set(requested)))
    if not all(length in range(1, MAX_TOKEN_LENGTH + 1) for length in lengths):
        raise InputError(f"token_lengths must be from 1 to {MAX_TOKEN_LENGTH}, got {requested}")
    validate_setting_values(settings._asdict(), SETTING_SPECS)
    if not lengths and not settings.word_weight:
        raise InputError("with no token lengths, the word weight must be above 0")
    return settings._replace(token_lengths=lengths)


def apply_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Return `settings` with `overrides` applied, validated."""
    if unknown := overrides.keys() - Settings._fields:
        raise TypeError(f"unknown setting {min(unknown)!r}; expected one of {Settings._fields}")
    return validate_settings(settings._replace(**overrides))


def apply_inference_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Return a trained model's settings with `overrides`, which must not require retraining."""
    if fixed := overrides.keys() - INFERENCE_SETTINGS:
        raise InputError(f"{min(fixed)} cannot change: a saved model has its own settings")
    updated = apply_overrides(settings, overrides)
    if (updated.other_threshold is None) != (settings.other_threshold is None):
        raise InputError(
            "other_threshold cannot change between a number and auto:"
            " a saved model has its own settings"
        )
    return updated
