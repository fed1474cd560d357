"""A text's scores by language, and their calibration into probabilities."""

import heapq
import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

# Overlapping tokens are not independent evidence, so raw scores are overconfident. Multiplying
# them by CALIBRATION_SCALE / sqrt(the total token weight) gives calibrated log odds.
CALIBRATION_SCALE = 0.7
POSTERIOR_CUTOFF = 8.0  # log odds below the best, beyond which a posterior omits a language
SMALL_MARGIN = 3.0  # log odds below the best, within which a language is a close competitor


def compute_inverse_temperature(token_weight: float) -> float:
    """Return the factor from a difference in nats to log odds, for this total `token_weight`."""
    return CALIBRATION_SCALE / math.sqrt(max(1.0, token_weight))


class Prediction(NamedTuple):
    """A label, and the calibrated probability that it is correct."""

    label: str
    confidence: float


class Scores(NamedTuple):
    """The candidate languages' sums over a text's tokens. Only their differences matter."""

    languages: list[str]
    sums: Sequence[int]
    best_language: str  # the first of those with the highest sum
    steps_per_nat: float  # the unit of `sums`
    token_weight: float  # of the in-vocabulary tokens; 0 if there is no evidence
    is_word_level: bool = False  # whether only whole words were scored

    def compute_relative_odds(self, cutoff: float, min_count: int = 1) -> dict[str, float]:
        """Return the odds relative to the best language, for those within `cutoff` log odds.

        The `min_count` best languages are included, however far behind they are.
        """
        top_sums = heapq.nlargest(min_count, self.sums)
        scale = compute_inverse_temperature(self.token_weight) / self.steps_per_nat
        best = top_sums[0]
        min_sum = min(top_sums[-1], best - cutoff / scale)
        return {
            language: math.exp((total - best) * scale)
            for language, total in zip(self.languages, self.sums, strict=True)
            if total >= min_sum
        }

    def compute_posterior(self) -> dict[str, float]:
        """Return the probability of each likely language; empty if there is no evidence."""
        odds = self.compute_relative_odds(POSTERIOR_CUTOFF) if self.token_weight else {}
        total = sum(odds.values())
        return {language: value / total for language, value in odds.items()}

    def has_small_margin(self) -> bool:
        """Return True if the best language has a close competitor."""
        index = self.languages.index(self.best_language)
        second = max(chain(self.sums[:index], self.sums[index + 1 :]), default=-math.inf)
        margin = (self.sums[index] - second) / self.steps_per_nat
        log_odds = margin * compute_inverse_temperature(self.token_weight)
        return bool(self.token_weight) and log_odds <= SMALL_MARGIN

    def break_tie(self, rescored: Scores) -> Scores:
        """Return `rescored`, adjusted so that only this object's close competitors can win."""
        competitors = list(map(self.languages.index, self.compute_relative_odds(SMALL_MARGIN)))
        best_index = max(competitors, key=rescored.sums.__getitem__)
        sums, offset = list(self.sums), max(self.sums) - rescored.sums[best_index]
        for index in competitors:
            sums[index] = rescored.sums[index] + offset
        return rescored._replace(sums=sums, best_language=self.languages[best_index])
