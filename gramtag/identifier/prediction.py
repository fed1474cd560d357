"""The decision about one text, and the confidences that follow from it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gramtag.formats.labels import OTHER
from gramtag.identifier.model import LanguageModel
from gramtag.identifier.rejection import RejectionScore
from gramtag.identifier.scores import Prediction, Scores

# A word of a few bytes may be an abbreviation or noise in any language. This much of its
# probability mass, by UTF-8 length, is spread uniformly over the labels.
SHORT_TEXT_DISCOUNTS = {1: 0.9, 2: 0.8, 3: 0.3, 4: 0.15}
MAX_DISCOUNTED_LENGTH = 100  # with the digits and symbols around such a word
# In real traffic a common language that wins is correct more often than its margin suggests. Log
# odds are multiplied by exp(this * the winner's prior).
PRIOR_SHARPENING = 0.02
NEGLIGIBLE_LOG_ODDS = 16.0  # a language this far behind cannot affect four decimals


class Decision(NamedTuple):
    """One text's label, and the evidence for it."""

    label: str  # the best language, or `other`
    rejection: RejectionScore
    scores: Scores
    text: str  # that was scored; of a mixed text, the segments in its main language
    likelihood_ratio: float  # of its words in the best language; 1 is typical of that language
    # In a multilingual text: each language's fraction of the characters, and its decision.
    parts: Sequence[tuple[float, Decision]] = ()


def rank_labels(
    decision: Decision, model: LanguageModel, limit: int | None = None
) -> list[Prediction]:
    """Return the `limit` most probable labels, starting with the decision's label."""
    if decision.parts:
        return _rank_mixture(decision, model)[:limit]
    scores, log_odds = decision.scores, decision.rejection.log_odds
    if log_odds == -math.inf:
        languages = [language for language in scores.languages if language != OTHER][:limit]
        return [Prediction(OTHER, 1.0), *(Prediction(label, 0.0) for label in languages)][:limit]
    sharpness = math.exp(PRIOR_SHARPENING * model.norms[scores.best_language].prior)
    scores = scores._replace(steps_per_nat=scores.steps_per_nat / sharpness)
    odds = scores.compute_relative_odds(NEGLIGIBLE_LOG_ODDS, limit or len(scores.languages))
    if other_odds := math.exp(min(-log_odds, 100.0)):
        odds[OTHER] = max(other_odds, odds.get(OTHER, 0.0))  # it may also be a trained label
    scale, uniform_mass = 1 / sum(odds.values()), 0.0
    if len(decision.text) < MAX_DISCOUNTED_LENGTH:
        letters = "".join(filter(str.isalpha, model.extract_evidence(decision.text)))
        discount = SHORT_TEXT_DISCOUNTS.get(len(letters.encode()), 0.0)
        label_count = len(scores.languages) + (bool(other_odds) and OTHER not in scores.languages)
        scale, uniform_mass = scale * (1 - discount), discount / label_count
    first = Prediction(decision.label, odds.pop(decision.label) * scale + uniform_mass)
    labels = sorted(odds, key=odds.__getitem__, reverse=True)[: limit and limit - 1]
    return [first, *(Prediction(label, odds[label] * scale + uniform_mass) for label in labels)]


def _rank_mixture(decision: Decision, model: LanguageModel) -> list[Prediction]:
    """Return the mean of the parts' rankings, weighted by their fractions of the text."""
    totals: dict[str, float] = defaultdict(float)
    for fraction, part in decision.parts:
        for label, confidence in rank_labels(part, model):
            totals[label] += fraction * confidence
    first = totals.pop(decision.label)
    ranked = [(decision.label, first)]
    ranked += [
        (label, min(first, totals[label]))
        for label in sorted(totals, key=totals.__getitem__, reverse=True)
    ]
    normalizer = math.fsum(value for _, value in ranked)
    return [Prediction(label, value / normalizer) for label, value in ranked]
