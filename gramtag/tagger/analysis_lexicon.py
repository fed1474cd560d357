"""The analyses (XPOS and FEATS) and the lemmas that the words of one UPOS tag may have.

Entries are sorted by reversed form, so those that share a suffix are a slice that bisection finds.
An unknown word takes its analyses and its lemma rule from such slices, so loading builds no trie.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from gramtag.tagger.lemma_rules import LemmaRule

ANALYSIS_SUFFIX_LENGTH, RULE_SUFFIX_LENGTH = 4, 7  # the longest suffixes that are conditioned on
ANALYSIS_PRIOR_STRENGTH, RULE_PRIOR_STRENGTH = 10.0, 5.0  # pseudo-counts of a shorter suffix
WORD_PRIOR_STRENGTH = 1.5  # the pseudo-count of the suffix, for a known word's analyses
MAX_OUTCOMES = 16  # the analyses or rules retained for one suffix or word
MAX_ODDS_RATIO = 100  # an analysis that is this many times less probable than the best is pruned
KNOWN_LEMMA_ODDS = 50  # the factor in favour of a guessed lemma that the training text has
MIN_RULE_PROBABILITY = 0.003  # even a known lemma seldom makes a less probable rule the best
LAST_CHARACTER = "\U0010ffff"

type Distribution = dict[int, float]  # by the index of an analysis or a rule, most probable first


class Entries(NamedTuple):
    """The distinct (form, analysis, lemma rule) of one UPOS tag, as parallel lists."""

    forms: list[str]  # sorted by `make_key`
    analyses: list[int]
    rules: list[int]
    counts: list[int]


def make_key(form: str) -> str:
    """Return `form` in lower case and reversed."""
    return form.lower()[::-1]


def smooth_counts(counts: Mapping[int, int], prior: Distribution, strength: float) -> Distribution:
    """Return the distribution of `counts` plus `strength` pseudo-counts that follow `prior`.

    >>> smooth_counts({7: 2}, {7: 0.5, 8: 0.5}, strength=2)
    {7: 0.75, 8: 0.25}
    """
    if not counts:
        return prior
    total = sum(counts.values()) + (strength if prior else 0)
    weights = {outcome: strength * p for outcome, p in prior.items()}
    for outcome, count in counts.items():
        weights[outcome] = weights.get(outcome, 0.0) + count
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_OUTCOMES]
    return {outcome: weights[outcome] / total for outcome in ranked}


class SuffixModel:
    """P(outcome | suffix) over entries with sorted `keys`, smoothed by each shorter suffix."""

    def __init__(self, keys: list[str], outcomes: list[int], prior_strength: float) -> None:
        self._keys, self._outcomes, self._prior_strength = keys, outcomes, prior_strength
        self._by_key: dict[str, Distribution] = {}  # only suffixes of entries, so it is bounded

    def predict_outcomes(self, key: str) -> Distribution:
        """Return the distribution for the longest prefix of `key` that an entry's key has."""
        keys = self._keys
        distribution: Distribution = {}
        for length in range(len(key) + 1):
            if (cached := self._by_key.get(prefix := key[:length])) is None:
                start = bisect_left(keys, prefix)
                end = bisect_left(keys, prefix + LAST_CHARACTER, start)
                if start == end:
                    break
                counts = Counter(self._outcomes[start:end])
                cached = self._by_key[prefix] = smooth_counts(
                    counts, distribution, self._prior_strength
                )
            distribution = cached
        return distribution


class AnalysisLexicon:
    """Looks up and guesses the analyses and the lemmas of words with one UPOS tag."""

    def __init__(self, entries: Entries, rules: Sequence[LemmaRule]) -> None:
        self._entries, self._rules = entries, rules
        self._keys = list(map(make_key, entries.forms))
        self._analysis_model = SuffixModel(self._keys, entries.analyses, ANALYSIS_PRIOR_STRENGTH)
        self._rule_model = SuffixModel(self._keys, entries.rules, RULE_PRIOR_STRENGTH)

    @cached_property
    def _rule_models(self) -> dict[int, SuffixModel]:
        """The model of lemma rules for each analysis."""
        groups: dict[int, tuple[list[str], list[int]]] = {
            analysis: ([], []) for analysis in set(self._entries.analyses)
        }
        for key, analysis, rule in zip(self._keys, *self._entries[1:3], strict=True):
            groups[analysis][0].append(key)
            groups[analysis][1].append(rule)
        return {index: SuffixModel(*group, RULE_PRIOR_STRENGTH) for index, group in groups.items()}

    @cached_property
    def _retains_capitals(self) -> bool:
        """Whether most capitalized forms have capitalized lemmas, as proper nouns do."""
        entries = zip(self._entries.forms, self._entries.rules, strict=True)
        flags = [self._rules[rule].lowers_case for form, rule in entries if form[:1].isupper()]
        return 2 * sum(flags) < len(flags)

    def _apply_rule(self, index: int, form: str) -> str:
        """Apply a rule, which may come from a lower-case form and so not know about capitals."""
        rule = self._rules[index]
        if rule.lowers_case and form.istitle() and self._retains_capitals:
            return rule._replace(lowers_case=False).apply(form) or rule.apply(form)
        return rule.apply(form)

    def _find_entries(self, key: str) -> range:
        return range(bisect_left(self._keys, key), bisect_right(self._keys, key))

    def predict_analyses(self, form: str) -> tuple[Distribution, int]:
        """Return P(analysis | `form`) for the plausible analyses, and the count of `form`."""
        key, (_, analyses, _, entry_counts) = make_key(form), self._entries
        counts: dict[int, int] = {}
        for index in self._find_entries(key):
            counts[analyses[index]] = counts.get(analyses[index], 0) + entry_counts[index]
        # In training, the other folds may lack the tag altogether.
        prior = self._analysis_model.predict_outcomes(key[:ANALYSIS_SUFFIX_LENGTH]) or {0: 1.0}
        probabilities = smooth_counts(counts, prior, WORD_PRIOR_STRENGTH)
        threshold = max(probabilities.values()) / MAX_ODDS_RATIO
        plausible = {analysis: p for analysis, p in probabilities.items() if p >= threshold}
        return plausible, sum(counts.values())

    def predict_lemma(self, form: str, analysis: int, known_lemmas: Container[str]) -> str:
        """Return the lemma of `form`: that of its closest entry, or else that of the best rule."""
        key, (forms, analyses, rules, counts) = make_key(form), self._entries
        if indices := self._find_entries(key):
            best = max(
                indices, key=lambda i: (forms[i] == form, analyses[i] == analysis, counts[i])
            )
            if forms[best].islower():
                return self._apply_rule(rules[best], form) or form
            return self._rules[rules[best]].apply(forms[best]) or form
        if not any(map(str.isalpha, form)):
            return form
        scores: dict[str, float] = {}
        for model in self._rule_models[analysis], self._rule_model:  # the latter has more data
            for rule, p in model.predict_outcomes(key[:RULE_SUFFIX_LENGTH]).items():
                if p < MIN_RULE_PROBABILITY:
                    break
                if lemma := self._apply_rule(rule, form).strip():
                    odds = KNOWN_LEMMA_ODDS if lemma in known_lemmas else 1
                    scores[lemma] = scores.get(lemma, 0.0) + p * odds
        return max(scores, key=scores.__getitem__, default=form)
