"""Discriminative corrections to the scores of frequent tokens.

Summing log probabilities treats correlated tokens as independent, which misleads between closely
related languages. So frequent tokens get a small additive correction by language. The corrections
are fitted by logistic regression on hard training examples, each scored by leave-one-out. The
table's probabilities do not change.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import repeat
from typing import NamedTuple

from gramtag.identifier.model import LanguageModel
from gramtag.identifier.parameters import MAX_CORRECTION, Corrections, ModelParameters
from gramtag.identifier.scores import compute_inverse_temperature
from gramtag.identifier.tokens import PAIR, WORD, TokenType, extract_keys
from gramtag.progress import report_progress

MIN_LINE_COUNT = 500  # a language with fewer distinct lines has too few hard examples
MAX_SAMPLE_LINES = 600  # of each language
# A language is skipped unless its first PROBE_LINE_COUNT lines include this many hard examples.
PROBE_LINE_COUNT, MIN_HARD_EXAMPLES = 40, 12
MIN_TOKEN_COUNT = 30  # of a token that may be corrected
TEMPERATURE = 2.0  # flattens the odds, so that narrow wins also contribute a gradient
MAX_HARD_MARGIN = 3.0  # flattened log odds within which another language is a competitor
LEARNING_RATE = 0.12
MIN_CORRECTION = 0.005  # corrections are stored to two decimals

type Weights = dict[TokenType, dict[str, dict[str, float]]]  # then by language and by token key


class HardExample(NamedTuple):
    """A training line that is misclassified, or correct by a small margin."""

    language: str
    inverse_temperature: float
    scores: dict[str, float]  # of that language and its competitors
    keys: dict[TokenType, list[str]]  # of its tokens


def fit_corrections(
    model: LanguageModel, lines: Mapping[str, Mapping[str, int]]
) -> ModelParameters:
    """Return the model's parameters, plus corrections fitted on its normalized training `lines`."""
    examples: list[HardExample] = []
    shuffle = random.Random(0).shuffle
    for index, language in enumerate(lines):
        report_progress("fitting corrections", index, len(lines))
        frequencies = sorted(lines[language].items())
        shuffle(frequencies)
        if len(frequencies) >= MIN_LINE_COUNT:
            examples += _find_hard_examples(frequencies[:MAX_SAMPLE_LINES], language, model)
    shuffle(examples)
    weights = _fit_weights(examples, model)
    corrections = {
        token_type: _merge_corrections(table.corrections, weights[token_type])
        for token_type, table in model.tables.items()
    }
    return model.parameters._replace(corrections=corrections)


def _find_hard_examples(
    frequencies: list[tuple[str, int]], language: str, model: LanguageModel
) -> list[HardExample]:
    examples: list[HardExample] = []
    for line_count, (line, frequency) in enumerate(frequencies, 1):
        if example := _score_leave_one_out(line, frequency, language, model):
            examples.append(example)
        if line_count == PROBE_LINE_COUNT and len(examples) < MIN_HARD_EXAMPLES:
            return []
    return examples


def _score_leave_one_out(
    line: str, frequency: int, language: str, model: LanguageModel
) -> HardExample | None:
    """Score `line` without its `frequency` training occurrences. Return None if it is easy."""
    keys = {}
    self_gain = 0.0  # what the line's own counts add to its language's score
    token_types = sorted(model.weights, key=lambda token_type: token_type != WORD)
    for token_type in token_types:
        line_counts = Counter(extract_keys(line, token_type, model.settings))
        keys[token_type] = list(line_counts)
        table, smoothing = (
            model.tables[token_type],
            model.parameters.smoothing[token_type][language],
        )
        for key, line_count in line_counts.items():
            if count := table.counts.get_count(key, language):
                remaining = max(0, count - line_count * frequency)
                if token_type == PAIR and remaining <= 1:  # training drops a singleton bigram
                    remaining = 0
                self_gain += table.weight * math.log((count + smoothing) / (remaining + smoothing))
        if token_type in (WORD, token_types[-1]):  # words alone often show that it is easy
            result = model.score_keys(line, keys, model.languages)
            nats = (total / result.steps_per_nat for total in result.sums)
            scores = dict(zip(model.languages, nats, strict=True))
            scores[language] -= self_gain
            inverse_temperature = compute_inverse_temperature(result.token_weight) / TEMPERATURE
            min_score = max(scores.values()) - MAX_HARD_MARGIN / inverse_temperature
            scores = {
                label: score
                for label, score in scores.items()
                if score > min_score or label == language
            }
            if len(scores) == 1:
                return None
    return HardExample(language, inverse_temperature, scores, keys)


def _fit_weights(examples: list[HardExample], model: LanguageModel) -> Weights:
    """Return the averaged weights of one epoch of stochastic gradient descent."""
    # A language with no examples of its own would only receive negative updates, so it gets none.
    languages = dict.fromkeys(example.language for example in examples)
    frequent = {
        token_type: _find_frequent_keys(examples, token_type, model) for token_type in model.weights
    }

    def create_weights() -> Weights:
        return {
            token_type: {language: defaultdict(float) for language in languages}
            for token_type in model.weights
        }

    weights, averages = create_weights(), create_weights()
    for step, example in enumerate(examples):
        active = {
            token_type: frequent[token_type].intersection(keys)
            for token_type, keys in example.keys.items()
        }
        scores = {label: score for label, score in example.scores.items() if label in languages}
        for language in scores:
            for token_type, keys in active.items():
                correction = math.fsum(map(weights[token_type][language].get, keys, repeat(0)))
                scores[language] += model.weights[token_type] * correction
        for language, probability in _apply_softmax(scores, example.inverse_temperature).items():
            update = LEARNING_RATE * ((language == example.language) - probability)
            average_update = update * (1 - step / len(examples))
            for token_type, keys in active.items():
                current, average = weights[token_type][language], averages[token_type][language]
                for key in keys:
                    current[key] += update
                    average[key] += average_update
    return averages


def _apply_softmax(scores: Mapping[str, float], inverse_temperature: float) -> dict[str, float]:
    best = max(scores.values())
    odds = {
        label: math.exp(inverse_temperature * (score - best)) for label, score in scores.items()
    }
    total = math.fsum(odds.values())
    return {label: value / total for label, value in odds.items()}


def _find_frequent_keys(
    examples: list[HardExample], token_type: TokenType, model: LanguageModel
) -> set[str]:
    """Return the keys that may be corrected. Unigrams occur in every line, so they may not."""
    if token_type == 1:
        return set()
    table = model.tables[token_type].counts
    cell_counts = [count for _, count in table.cells]
    return {
        key
        for key in set().union(*(example.keys[token_type] for example in examples))
        if sum(map(cell_counts.__getitem__, map(ord, table.rows.get(key, "")))) >= MIN_TOKEN_COUNT
    }


def _merge_corrections(
    existing: Corrections, weights: Mapping[str, Mapping[str, float]]
) -> Corrections:
    merged = defaultdict(dict, {key: dict(row) for key, row in existing.items()})
    for language, by_key in weights.items():
        for key, weight in by_key.items():
            if abs(weight) >= MIN_CORRECTION:
                value = merged[key].get(language, 0) + weight
                merged[key][language] = round(max(-MAX_CORRECTION, min(MAX_CORRECTION, value)), 2)
    return dict(sorted(merged.items()))
