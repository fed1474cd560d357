"""The smoothed log probabilities that follow from a table of counts."""

import math

from gramtag.errors import InputError
from gramtag.identifier.parameters import ModelParameters
from gramtag.identifier.tokens import TokenType


class TokenTypeTable:
    """The smoothed log probabilities of one token type, with V as its vocabulary.

    P(token | language) = (count + smoothing) / (the language's total + smoothing * |V|)
    """

    def __init__(self, parameters: ModelParameters, token_type: TokenType, weight: float) -> None:
        self.token_type, self.weight = token_type, weight
        self.counts = counts = parameters.counts[token_type]
        self.corrections = parameters.corrections.get(token_type, {})
        smoothing, vocabulary_size = parameters.smoothing[token_type], max(1, len(counts.rows))
        denominators = {
            language: total + smoothing[language] * vocabulary_size
            for language, total in counts.totals.items()
        }
        self._log_probabilities = [
            math.log((count + smoothing[language]) / denominators[language])
            for language, count in counts.cells
        ]
        self.unseen_log_probabilities = {
            language: self._log_probabilities[index]
            for language, index in counts.zero_cell_indices.items()
        }
        self.min_log_probability = min(self.unseen_log_probabilities.values())

    def decode_cell(self, cell: str) -> tuple[str, float]:
        """Return the language and the log probability that one character of a row represents."""
        index, cell_count = ord(cell), len(self._log_probabilities)
        if index >= cell_count:
            raise InputError(f"invalid model: a cell index must be below {cell_count}, got {index}")
        return self.counts.cells[index][0], self._log_probabilities[index]

    def compute_max_score(self) -> float:
        """Return the most that one token can add to a language's packed score, in nats."""
        changes = [0, *(change for row in self.corrections.values() for change in row.values())]
        log_range = max(self._log_probabilities) - self.min_log_probability
        return self.weight * (log_range + max(changes) - min(changes))
