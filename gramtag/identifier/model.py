"""The default language model: a read-only table of log probabilities that can score a text."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from gramtag.cache import Cache, make_weak_method
from gramtag.identifier.fast_path import FastPath
from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.packed_scores import (
    EXACT_STEPS_PER_NAT,
    MAX_CACHED_LANES,
    CharacterBiases,
    PackedRows,
    ScorePacker,
)
from gramtag.identifier.parameters import ModelParameters
from gramtag.identifier.probability_table import TokenTypeTable
from gramtag.identifier.profiles import compute_agreement_weights
from gramtag.identifier.sampling import remove_names
from gramtag.identifier.scores import Scores
from gramtag.identifier.tokens import (
    MAX_WORD_LENGTH,
    PAIR,
    WORD,
    Token,
    TokenType,
    count_capped,
    decode_tokens,
    encode_token,
    extract_keys,
    get_token_type,
    get_token_weights,
    is_scorable,
    is_single_letter,
    split_scorable_words,
)

STEPS_PER_NAT = 16  # of a packed score. If `clear_lead` is None, sums are exact
# A line this short is a frequent function word in some language, but such words seldom occur
# alone. So its priors count twice.
MAX_SHORT_LINE_BYTES = 4
TOP_LANGUAGE_COUNT = 3  # that `word_sums` lists for each word
MAX_CACHED_WORDS = 10_000  # in `word_sums`


class SparseRow(dict[str, float]):
    """A token's log probability by language. Only the languages that observed it are stored."""

    __slots__ = ("_unseen",)

    def __init__(self, cells: Iterable[tuple[str, float]], unseen: Mapping[str, float]) -> None:
        super().__init__(cells)
        self._unseen = unseen

    def __missing__(self, language: str) -> float:
        return self._unseen[language]

    def get(self, language: str, default: Any = None) -> Any:
        """Return `self[language]`, or `default` if the model has no such language."""
        return self[language] if language in self._unseen else default


class LanguageModel(Mapping[Token, SparseRow]):
    """`model[token][language]` is a smoothed natural-log probability. Rows are built on demand."""

    def __init__(self, parameters: ModelParameters) -> None:
        self.parameters, self.settings = parameters, parameters.settings
        self.norms = parameters.statistics  # each language's statistics, under the documented name
        self.languages, self.weights = list(self.norms), get_token_weights(self.settings)
        self.tables = {
            token_type: TokenTypeTable(parameters, token_type, weight)
            for token_type, weight in self.weights.items()
        }
        statistics = list(self.norms.values())
        alphabet = frozenset().union(*(entry.letters for entry in statistics))
        self.normalize = Normalizer(self.settings, alphabet)
        profiles = {language: entry.profile or {} for language, entry in self.norms.items()}
        self.agreement_weights: Cache[str, dict[str, float]] = Cache(
            lambda language: compute_agreement_weights(profiles[language]), len(profiles)
        )
        self.fast_path = None
        if self.weights.get(WORD):
            self.fast_path = FastPath(parameters, self.tables[WORD], self.normalize)

        priors = parameters.get_relative_priors()
        max_bias = max(entry.character_bias for entry in statistics) * (MAX_WORD_LENGTH + 1)
        max_scores = [table.compute_max_score() for table in self.tables.values()]
        steps_per_nat = STEPS_PER_NAT if self.settings.clear_lead else EXACT_STEPS_PER_NAT
        self.packer = ScorePacker(
            self.languages, steps_per_nat, max(max_bias, *priors, *max_scores)
        )
        self._packed_priors = self.packer.pack(priors)
        self._biases = CharacterBiases(statistics, self.packer)
        self.packed_rows = {
            token_type: PackedRows(table, self.packer)
            for token_type, table in self.tables.items()
            if table.weight
        }
        max_word_count = min(MAX_CACHED_WORDS, MAX_CACHED_LANES // len(self.languages))
        self.word_sums = Cache(make_weak_method(self._sum_word), max_word_count)

    def filter_scorable_words(self, line: str) -> str:
        """Return the scorable words of a normalized line; all of it if normalization is off."""
        return " ".join(filter(is_scorable, line.split())) if self.settings.normalise else line

    def extract_evidence(self, text: str) -> str:
        """Return `text` normalized, and if normalization is on, without names and non-words."""
        if not self.settings.normalise:
            return self.normalize(text)
        return self.filter_scorable_words(self.normalize(remove_names(text)))

    def score_text(self, text: str, evidence: str, languages: list[str]) -> Scores:
        """Score the `evidence` of `text`. The rest of the text only breaks a near tie."""
        scores = self.score_line(evidence, languages)
        if scores.has_small_margin() and (line := self.normalize(text)) != evidence:
            return scores.break_tie(self.score_line(line, languages))
        return scores

    def compute_likelihood_ratio(self, evidence: str, language: str) -> float:
        """Return the mean gain of the words of `evidence`, over `language`'s expected gain."""
        expected_gain, words = self.norms[language].expected_gain, split_scorable_words(evidence)
        if not (self.fast_path and expected_gain and words):
            return 0.0
        counts = count_capped(words, len(words))
        scored = [word for word in counts if len(word) > 1 or not is_single_letter(word)]
        gains = self.packed_rows[WORD].get_gains(scored, language)
        gain = math.sumprod(gains, map(counts.__getitem__, scored))
        return gain / (expected_gain * sum(counts.values()))

    def score_line(self, line: str, languages: list[str]) -> Scores:
        """Return the scores of all the tokens of a normalized line."""
        collect = set if self.settings.count_once else list
        keys = {
            token_type: collect(extract_keys(line, token_type, self.settings))
            for token_type in self.weights
        }
        return self.score_keys(line, keys, languages)

    def score_keys(
        self, line: str, keys: Mapping[TokenType, Iterable[str]], languages: list[str]
    ) -> Scores:
        """Return the sum of weight * self[token][language] over the in-vocabulary `keys`.

        The sum includes the corrections, the priors, and the character biases of `line`.
        """
        rows, token_weight = [self._packed_priors, *self._biases.get_rows(line)], 0.0
        for token_type in keys.keys() & self.packed_rows:
            get_row = self.packed_rows[token_type].__getitem__
            known_rows = list(filter(None, map(get_row, keys[token_type])))
            rows += known_rows
            token_weight += self.weights[token_type] * len(known_rows)
        if len(line.encode(errors="replace")) <= MAX_SHORT_LINE_BYTES:
            rows.append(self._packed_priors)
        sums = self.packer.select_sums(self.packer.sum_rows(rows), languages)
        best_language = languages[sums.index(max(sums))]
        if self.settings.normalise and self.norms[best_language].letters.keys().isdisjoint(line):
            # A language that has none of the line's letters must not win on its prior.
            letters = set(line)
            sums = [
                -1 if letters.isdisjoint(self.norms[language].letters) else total
                for language, total in zip(languages, sums, strict=True)
            ]
            best_language = languages[sums.index(max(sums))]
            token_weight = token_weight if max(sums) >= 0 else 0.0
        return Scores(languages, sums, best_language, self.packer.steps_per_nat, token_weight)

    def _sum_word(self, word: str) -> tuple[Sequence[int], list[int]]:
        """Return a normalized word's sums without priors, and the likeliest languages' indices."""
        rows = self._biases.get_rows(word)
        for token_type, packed_rows in self.packed_rows.items():
            if token_type != PAIR:
                rows += map(packed_rows.__getitem__, extract_keys(word, token_type, self.settings))
        sums = self.packer.sum_rows(rows)
        posteriors = self.packer.sum_rows([*rows, self._packed_priors])
        return sums, heapq.nlargest(TOP_LANGUAGE_COUNT, range(len(sums)), posteriors.__getitem__)

    def __getitem__(self, token: Token) -> SparseRow:
        is_token = isinstance(token, tuple) and all(isinstance(symbol, str) for symbol in token)
        table = self.tables.get(get_token_type(token)) if is_token else None
        if not table or not (row := table.counts.rows.get(encode_token(token, table.token_type))):
            raise KeyError(token)
        return SparseRow(map(table.decode_cell, row), table.unseen_log_probabilities)

    def __iter__(self) -> Iterator[Token]:
        return chain.from_iterable(
            decode_tokens(table.counts.rows, token_type)
            for token_type, table in self.tables.items()
        )

    def __len__(self) -> int:
        return sum(len(table.counts.rows) for table in self.tables.values())

    def __bool__(self) -> bool:
        return True  # a model with no tokens is still a model

    def copy(self) -> dict[Token, SparseRow]:
        """Return all the rows as a built-in dict."""
        return dict(self.items())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parameters,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.languages):,} labels, {len(self):,} tokens>"
