"""The tagger's settings: their defaults, and the values that they may take."""

from collections.abc import Iterable, Sized
from typing import NamedTuple

from gramtag.setting_specs import NumberSpec, SettingSpecs

WORDS_PER_EM_ITERATION = 5000  # of held-out text, when `caution` is above 0


class Settings(NamedTuple):
    """A model's settings. SETTING_SPECS describes each, and a flag of the same name sets it."""

    end_of_sentence: bool
    own_states: int
    capitals: bool
    caution: float
    guess: bool
    normalise: bool
    beam: int
    beam_ratio: float
    first_word: bool = False  # models of formats 2 to 5 lack this setting
    column: str | None = None  # the corpus column to learn; None is the format's default

    @property
    def has_refined_states(self) -> bool:
        """Whether a state may record a word or its capitalization, as well as a tag."""
        return bool(self.own_states or self.capitals)

    @property
    def has_extensions(self) -> bool:
        """Whether the model's probabilities differ from those of the formulas in HMM.py."""
        has_spelling_model = self.guess or self.normalise or self.first_word
        return bool(self.has_refined_states or self.caution or has_spelling_model)

    def limit_em_iterations(self, heldout: Iterable[Sized], maximum: int) -> int:
        """Return the number of EM iterations to allow on the sentences of `heldout`.

        With Witten-Bell weighting, equal weights are nearly optimal and EM overfits a small text.
        """
        if not self.caution:
            return maximum
        return sum(map(len, heldout)) // WORDS_PER_EM_ITERATION


# Editing these changes training without --classic. A pretrained or saved model has its own.
DEFAULT_SETTINGS = Settings(
    end_of_sentence=True,
    own_states=500,
    capitals=True,
    caution=10.0,
    guess=True,
    normalise=True,
    beam=6,
    beam_ratio=40.0,
    first_word=True,
)
TEXTBOOK_SETTINGS = Settings(
    end_of_sentence=False,
    own_states=0,
    capitals=False,
    caution=0.0,
    guess=False,
    normalise=False,
    beam=0,
    beam_ratio=0.0,
)

SETTING_SPECS: SettingSpecs = {
    "end_of_sentence": "predict the end of the sentence",
    "own_states": NumberSpec(int, 0, 10_000, "number of frequent words with lexicalized states"),
    "capitals": "give capitalized words separate states",
    "caution": NumberSpec(float, 0, 1000, "Witten-Bell factor; higher smooths rare contexts more"),
    "guess": "predict rare and unknown words' tags from their spelling",
    "normalise": "normalize Unicode, and look up variant quotation marks and casings",
    "first_word": "pool a sentence's capitalized first word with its lower-case form",
    "beam": NumberSpec(int, 0, 10**9, "states retained at each word; 0 is exact search"),
    "beam_ratio": NumberSpec(
        float, 0, 1e300, "prune states this many times less probable than the best; 0 is off"
    ),
}
DECODING_SETTINGS = frozenset({"beam", "beam_ratio"})  # these can change without retraining
