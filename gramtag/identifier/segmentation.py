"""Segmenting a multilingual text by language.

A word's score is the sum of its own row and its n-grams' rows. Viterbi's algorithm then assigns a
language to each word. There is a penalty for each switch and for each language used, because
speakers alternate between two languages far more often than they bring in a third.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from gramtag.formats.labels import OTHER
from gramtag.identifier import rejection
from gramtag.identifier.fast_path import MAX_SHORT_TEXT_LENGTH
from gramtag.identifier.model import LanguageModel
from gramtag.identifier.prediction import Decision
from gramtag.identifier.profiles import compute_agreement
from gramtag.identifier.tokens import UNSPACED, count_characters, split_scorable_words

SWITCH_PENALTY, LANGUAGE_PENALTY = 17.0, 40.0  # nats
PASSAGE_SWITCH_PENALTY = 100.0  # for the main language: names and quotes stay in their sentence
MIN_MONOLINGUAL_RATIO = 0.8  # a word likelihood ratio that implies one main language
MAX_CANDIDATE_LANGUAGES = 12
MIN_MIXED_TOKEN_COUNT = 8

# A whitespace token, split where an unspaced script starts or ends.
RAW_TOKEN = rf"[{UNSPACED}]+|[^\s{UNSPACED}]+"


class Span(NamedTuple):
    """The characters `text[start:end]`, which are in one language."""

    label: str
    start: int
    end: int


class LocatedToken(NamedTuple):
    """A raw token's offsets in its text, and its normalized form."""

    start: int
    end: int
    normalized: str


class Segment(NamedTuple):
    """Tokens that were assigned one language."""

    text: str
    tokens: list[LocatedToken]

    def count_characters(self) -> int:
        """Return the number of letters plus word boundaries, so an ideograph counts as two."""
        return sum(
            count_characters(split_scorable_words(token.normalized)) for token in self.tokens
        )


# The main language


def group_by_language(decision: Decision, model: LanguageModel) -> list[Segment]:
    """Return one segment for each language of a text; none if its main language is certain."""
    settings = model.settings
    if decision.likelihood_ratio >= MIN_MONOLINGUAL_RATIO or settings.other_threshold is not None:
        return []
    text, scores = decision.text, decision.scores
    is_borderline = -math.inf < decision.rejection.log_odds < settings.other_margin
    if is_borderline and _agrees_with_any_language(decision, model):
        # Two languages that alternate may resemble neither.
        segments = segment_text(text, model, scores.languages)
    elif _has_foreign_third(text, scores.best_language, model):
        segments = segment_text(text, model, scores.languages, PASSAGE_SWITCH_PENALTY)
    else:
        return []
    groups = defaultdict(list)
    for language_index, segment in segments:
        groups[language_index].append(segment)
    return list(map(_concatenate_segments, groups.values())) if len(groups) > 1 else []


def _has_foreign_third(text: str, language: str, model: LanguageModel) -> bool:
    """Return True if the fast path gives some third of `text` a label other than `language`.

    In a long text, it is also enough that the fast path labels some thirds and not the others.
    """
    tokens = text.split()
    if not model.fast_path or len(tokens) < MIN_MIXED_TOKEN_COUNT:
        return False
    thirds = map(" ".join, batched(tokens, len(tokens) // 3 + 1, strict=False))
    labels = {result and result.label for result in map(model.fast_path.classify_window, thirds)}
    return bool(labels - {language, None}) or (
        len(labels) > 1 and len(text) > MAX_SHORT_TEXT_LENGTH
    )


def _agrees_with_any_language(decision: Decision, model: LanguageModel) -> bool:
    posterior = decision.rejection.posterior
    return posterior is None or any(
        compute_agreement(posterior, model.agreement_weights[language]) > rejection.MIN_AGREEMENT
        for language in decision.scores.languages
    )


def _concatenate_segments(segments: list[Segment]) -> Segment:
    tokens = [token for segment in segments for token in segment.tokens]
    return Segment(" ".join(segment.text for segment in segments), tokens)


def select_main_language(
    full_text_decision: Decision, segments: list[Segment], decisions: list[Decision]
) -> Decision:
    """Return the decision of the label with the most characters. `other` needs half of them."""
    lengths = [segment.count_characters() for segment in segments]
    length_by_label: Counter[str] = Counter()
    longest_by_label: dict[str, Decision] = {}
    parts = []
    for length, decision in sorted(zip(lengths, decisions, strict=True), key=itemgetter(0)):
        # A segment of a long text does not get the lower rejection rate of a short text.
        log_odds = decision.rejection.log_odds - rejection.WEIGHTS.inverse_sqrt_length * (
            rejection.compute_inverse_sqrt_length(length)
            - rejection.compute_inverse_sqrt_length(sum(lengths))
        )
        if log_odds < 0:
            corrected = decision.rejection._replace(log_odds=log_odds)
            decision = decision._replace(label=OTHER, rejection=corrected)
        length_by_label[decision.label] += length
        longest_by_label[decision.label] = decision
        parts.append((length / max(1, sum(lengths)), decision))
    if length_by_label.pop(OTHER, 0) < length_by_label.total():
        label = max(length_by_label, key=length_by_label.__getitem__)
    elif full_text_decision.label == OTHER:
        return full_text_decision
    else:
        label = OTHER
    return longest_by_label[label]._replace(parts=parts)


# Spans


def build_spans(
    main_label: str, labelled: Iterable[tuple[str, Segment]], rejected: Iterable[Segment]
) -> list[Span]:
    """Return the spans of the `labelled` segments, in which `rejected` tokens become `other`."""
    labels = {token[:2]: label for label, segment in labelled for token in segment.tokens}
    for segment in rejected:
        labels.update({token[:2]: OTHER for token in segment.tokens if token[:2] in labels})
    spans = []
    for label, group in groupby(labels, labels.__getitem__):
        offsets = list(group)
        spans.append(Span(label, offsets[0][0], offsets[-1][1]))
    if not spans or main_label in labels.values():
        return spans
    # The full text's label rests on more evidence than any segment's does.
    replaced = max(spans, key=lambda span: span.end - span.start).label
    return [span._replace(label=main_label) if span.label == replaced else span for span in spans]


# Finding the boundaries


def segment_text(
    text: str, model: LanguageModel, languages: list[str], switch_penalty: float | None = None
) -> list[tuple[int, Segment]]:
    """Return the segments of `text`, each with an index that identifies its language.

    A `switch_penalty` replaces both the default one and the penalty for each language.
    """
    all_tokens = (
        LocatedToken(*match.span(), model.normalize(match[0]))
        for match in re.finditer(RAW_TOKEN, text)
    )
    tokens = [token for token in all_tokens if any(map(str.isalpha, token.normalized))]
    scores = _score_candidates(tokens, model, languages)
    path = find_best_path(scores, switch_penalty) if switch_penalty else assign_languages(scores)
    segments = []
    for language_index, group in groupby(zip(path, tokens, strict=True), itemgetter(0)):
        members = [token for _, token in group]
        segment = Segment(text[members[0].start : members[-1].end], members)
        segments.append((language_index, segment))
    return segments


def _score_candidates(
    tokens: list[LocatedToken], model: LanguageModel, languages: list[str]
) -> list[list[float]]:
    """Return each token's scores in nats, for the languages that lead on the most characters."""
    word_sums = [model.word_sums[model.filter_scorable_words(token.normalized)] for token in tokens]
    indices = [model.packer.language_indices[language] for language in languages]
    if len(indices) > MAX_CANDIDATE_LANGUAGES:
        votes: Counter[int] = Counter()
        for token, (sums, top_indices) in zip(tokens, word_sums, strict=True):
            if len(indices) < len(sums):
                top_indices = heapq.nlargest(len(top_indices), indices, sums.__getitem__)
            votes.update(dict.fromkeys(top_indices, len(token.normalized)))
        indices = [index for index, _ in votes.most_common(MAX_CANDIDATE_LANGUAGES)]
    steps_per_nat = model.packer.steps_per_nat
    return [[sums[index] / steps_per_nat for index in indices] for sums, _ in word_sums]


def assign_languages(scores: Sequence[Sequence[float]]) -> list[int]:
    """Return each word's language, as an index into that word's `scores`.

    The candidates are the languages that justify a segment of their own. Each is then removed,
    starting with the least used, if the objective is as high without it.

    >>> assign_languages([[99, 0, 0], [0, 99, 0], [36, 0, 0], [0, 99, 0], [0, 0, 45]])
    [0, 1, 0, 1, 1]
    """
    path = find_best_path(scores, SWITCH_PENALTY + LANGUAGE_PENALTY / 2)
    candidates = [index for index, _ in Counter(path).most_common()]
    if len(candidates) < 2:
        return path

    def evaluate_subset(indices: list[int]) -> tuple[float, list[int]]:
        columns = ([row[index] for index in indices] for row in scores)
        path = [indices[state] for state in find_best_path(columns, SWITCH_PENALTY)]
        switch_count = sum(first != second for first, second in pairwise(path))
        penalty = SWITCH_PENALTY * switch_count + LANGUAGE_PENALTY * len(indices)
        return sum(row[index] for row, index in zip(scores, path, strict=True)) - penalty, path

    best = evaluate_subset(candidates)
    for removed in candidates[::-1]:
        remaining = [index for index in candidates if index != removed]
        if remaining and (result := evaluate_subset(remaining))[0] >= best[0]:
            best, candidates = result, remaining
    return best[1]


def find_best_path(scores: Iterable[Sequence[float]], switch_penalty: float) -> list[int]:
    """Return the state sequence that maximizes the sum of `scores` less the switch penalties.

    A state is reached from itself or from the best state, so each step takes linear time. Each
    state records where its last segment began, and each step stores only the best state's.

    >>> find_best_path([[9, 0], [0, 1], [9, 0], [0, 5]], switch_penalty=2)
    [0, 0, 0, 1]
    """
    totals: list[float] = []
    starts: list[int] = []
    backpointers = []  # the best state after each step, and where its segment began
    switch_total = -math.inf
    for position, row in enumerate(scores):
        if not position:
            totals, starts = [0] * len(row), [0] * len(row)
        starts = [
            start if total >= switch_total else position
            for start, total in zip(starts, totals, strict=True)
        ]
        totals = [
            (total if total >= switch_total else switch_total) + score
            for total, score in zip(totals, row, strict=True)
        ]
        best_state = totals.index(best_total := max(totals))
        backpointers.append((best_state, starts[best_state]))
        switch_total = best_total - switch_penalty
    path: list[int] = []
    while end := len(backpointers) - len(path):
        state, start = backpointers[end - 1]
        path += [state] * (end - start)
    return path[::-1]
