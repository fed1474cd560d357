"""The guesser, which predicts the tags of a rare or unknown word from its features.

It is a log-linear model, trained on the corpus's rare words because unknown words resemble them:

    P(tag | word) is proportional to exp(the sum of weight[feature][tag] over the word's features)

A feature's weights for all the tags are packed in one int, so one addition updates every tag.
"""

import math
import random
import re
import sys
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

from gramtag.cache import Cache
from gramtag.packed_vector import VectorPacker
from gramtag.progress import report_progress
from gramtag.tagger import large_tagsets
from gramtag.tagger.counts import sort_by_frequency
from gramtag.tagger.interface import Counts
from gramtag.tagger.word_features import FeatureExtractor

type SparseWeights = list[int]  # tag indices, each followed by a fixed-point weight
type Example = tuple[list[str], dict[str, float]]  # a word's features, and its counts by tag

MAX_RARE_COUNT = 25  # a word with at most this many occurrences is trained on
MIN_EPOCHS, MAX_EPOCHS, TARGET_UPDATE_COUNT = 3, 8, 25_000
INITIAL_LEARNING_RATE = 0.2  # it decays linearly to 0
MAX_PREDICTED_TAGS = 300  # the most frequent among rare words; others are almost never the best
MAX_TRAINING_WORDS = 40_000  # more would only add time
MAX_ODDS_RATIO = 100  # a tag that is this many times less probable than the best is pruned
MAX_CANDIDATES = 20  # tags of one word
MAX_COUNT_RATIO = 300  # a tag with under 1/300 of a word's count is probably an annotation error
PROBABILITY_SCALE = 10**7  # probabilities are rounded to its inverse, so that models load faster
STEPS_PER_NAT = 1 << 10  # the fixed-point scale of the weights
MIN_WEIGHT = STEPS_PER_NAT // 32  # most weights have a smaller magnitude, and are pruned
LANE_BITS, LANE_OFFSET = 32, 1 << 29  # the offset is added to each lane, which is unsigned
# Treebanks have too few user names to learn from. Universal Dependencies prescribes their tag.
MENTION, MENTION_TAG = re.compile(r"@[^\W\d]"), "PROPN"


class Softmax:
    """Converts weights by tag to packed ints, and a sum of those to odds."""

    def __init__(self, tags: list[str], is_large_tagset: bool) -> None:
        self.tags, self.packer = tags, VectorPacker(len(tags), bits=LANE_BITS)
        self.offsets = LANE_OFFSET * self.packer.ones
        factor = large_tagsets.CANDIDATE_RATIO_FACTOR if is_large_tagset else 1
        self.max_ratio = MAX_ODDS_RATIO * factor
        self.max_margin = round(STEPS_PER_NAT * math.log(self.max_ratio))

    def pack_feature(self, weights: dict[str, SparseWeights], feature: str) -> int:
        """Return `weights[feature]` as a packed int."""
        numbers = iter(weights[feature])
        pairs = zip(numbers, numbers, strict=True)
        return sum([weight << LANE_BITS * index for index, weight in pairs])

    def to_sparse(self, packed: int, min_weight: int = MIN_WEIGHT) -> SparseWeights:
        """Return the weights in `packed` whose magnitude is at least `min_weight`."""
        packer, threshold = self.packer, LANE_OFFSET + min_weight
        flags = packer.flag_at_least(self.offsets + packed, threshold)
        flags |= packer.flag_at_least(self.offsets - packed, threshold)
        lanes, indices = packer.unpack(self.offsets + packed), packer.iter_flagged_indices(flags)
        return [number for index in indices for number in (index, lanes[index] - LANE_OFFSET)]

    def compute_odds(self, packed: int) -> dict[str, float]:
        """Return each tag's odds relative to the best one, omitting those under 1 / `max_ratio`."""
        packed, packer, tags = packed + self.offsets, self.packer, self.tags
        scores = packer.unpack(packed)
        best = max(scores)
        flags = packer.flag_at_least(packed, best - self.max_margin + 1)
        return {
            tags[index]: math.exp((scores[index] - best) / STEPS_PER_NAT)
            for index in packer.iter_flagged_indices(flags)
        }


class Guesser:
    """The feature weights, and the counts that their prediction is pooled with."""

    def __init__(
        self,
        lexicon: Counts,  # lexicon[word][tag], from the tagged text
        pseudo_counts: Counts,  # likewise, from untagged text; see semi_supervised.py
        tags: list[str],
        weights: dict[str, SparseWeights],
        precomputed: Mapping[str, dict[str, float]] | None = None,  # results of `predict_tags`
    ) -> None:
        self.lexicon, self.pseudo_counts = lexicon, pseudo_counts
        self.tags, self.weights, self.precomputed = tags, weights, precomputed or {}
        self.is_large_tagset = _has_large_tagset(lexicon)
        self.softmax = Softmax(tags, self.is_large_tagset)
        pack = partial(self.softmax.pack_feature, weights)
        self.packed = Cache(pack, sys.maxsize, lambda packed: 4 * len(tags))

    @cached_property
    def features(self) -> FeatureExtractor:
        """The feature extractor, whose lexicon includes words from untagged text."""
        return FeatureExtractor(_extend_lexicon(self.lexicon, self.pseudo_counts))

    @cached_property
    def _cooccurrence(self) -> large_tagsets.TagCooccurrence:
        return large_tagsets.TagCooccurrence(self.features.lexicon)

    def _get_parameters(self) -> tuple[Any, ...]:
        return self.lexicon, self.pseudo_counts, self.tags, self.weights

    def __reduce__(self) -> tuple[Any, ...]:
        return Guesser, (*self._get_parameters(), self.precomputed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Guesser) and self._get_parameters() == other._get_parameters()

    def compute_odds(self, word: str) -> dict[str, float]:
        """Return the odds of the tags of `word`, from its features alone."""
        features = filter(self.weights.__contains__, self.features.extract(word))
        return self.softmax.compute_odds(sum(map(self.packed.__getitem__, features)))

    def predict_tags(self, word: str) -> dict[str, float]:
        """Return P(tag | word) for the plausible tags, most probable first.

        Counts and pseudo-counts are pooled. For a rare word, the prediction adds a count of 1.
        """
        if word in self.precomputed:
            return self.precomputed[word]
        counts = self.lexicon.get(word, {})
        if not counts and MENTION.match(word) and MENTION_TAG in self.tags:
            return {MENTION_TAG: 1.0}
        total = sum(counts.values())
        weights = self.compute_odds(word) if total <= MAX_RARE_COUNT else {}
        unit = math.fsum(weights.values()) or 1.0  # the weight of a count of 1
        if self.is_large_tagset:
            for tag, count in counts.items():
                for other_tag, p in self._cooccurrence.iter_other_tags(word, tag):
                    weights[other_tag] = weights.get(other_tag, 0) + unit * count / total * p
        for tag, count in (*counts.items(), *self.pseudo_counts.get(word, {}).items()):
            weights[tag] = weights.get(tag, 0) + unit * count
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_CANDIDATES]
        threshold = min(
            unit * max(1, total / MAX_COUNT_RATIO), weights[ranked[0]] / self.softmax.max_ratio
        )
        quantum = math.fsum(weights.values()) / PROBABILITY_SCALE
        return {
            tag: round(weights[tag] / quantum) / PROBABILITY_SCALE
            for tag in ranked
            if weights[tag] >= threshold
        }

    def compute_expected_counts(self, word: str) -> dict[str, float]:
        """Return P(tag | word) * count(word). An unknown word has a count of 1."""
        count = sum(self.lexicon[word].values()) if word in self.lexicon else 1
        return {tag: p * count for tag, p in self.predict_tags(word).items()}


class WordGivenTag:
    """The estimate of P(word | tag). With a guesser, it follows from Bayes' rule:

    P(word | tag) = P(tag | word) * count(word) / count(tag)
    """

    context_weight = backoff_mass = 1.0

    def __init__(self, tag: str, total: float, lexicon: Counts, guesser: Guesser | None) -> None:
        self.tag, self.total, self.lexicon, self.guesser = tag, total, lexicon, guesser

    def __getitem__(self, word: str) -> float:
        if self.guesser:
            return self.guesser.compute_expected_counts(word).get(self.tag, 0) / self.total
        return self.lexicon.get(word, {}).get(self.tag, 0) / self.total


def _has_large_tagset(lexicon: Counts) -> bool:
    return large_tagsets.is_large(set().union(*lexicon.values()))


def _extend_lexicon(lexicon: Counts, pseudo_counts: Counts) -> Counts:
    """Return `lexicon` plus, with a count of 1, each new word that the untagged text repeats."""
    extended = dict(lexicon)
    for word, tags in pseudo_counts.items():
        total = sum(tags.values())
        if word not in lexicon and total > 1.5:
            minimum = min(0.15 * total, max(tags.values()))
            extended[word] = {tag: count / total for tag, count in tags.items() if count >= minimum}
    return extended


def train_guesser(lexicon: Counts, pseudo_counts: Counts | None = None) -> Guesser:
    """Return the guesser for `lexicon`, which must be sorted by frequency."""
    pseudo_counts = sort_by_frequency(pseudo_counts or {})
    extended = _extend_lexicon(lexicon, pseudo_counts)
    words = [word for word, tags in extended.items() if sum(tags.values()) <= MAX_RARE_COUNT]
    words = words or list(extended)
    random.Random(0).shuffle(words)
    del words[MAX_TRAINING_WORDS:]
    tag_counts = Counter(chain.from_iterable(map(extended.__getitem__, words)))
    tags = dict(tag_counts.most_common(MAX_PREDICTED_TAGS))  # in this order, most ints are short
    features = FeatureExtractor(extended)
    examples = [
        (features.extract(word), counts)
        for word in words
        if (counts := {tag: count for tag, count in extended[word].items() if tag in tags})
    ]
    weights = _fit_weights(examples, Softmax(list(tags), _has_large_tagset(lexicon)))
    return Guesser(lexicon, pseudo_counts, list(tags), weights)


def _fit_weights(examples: list[Example], softmax: Softmax) -> dict[str, SparseWeights]:
    """Return the feature weights for `examples`, by stochastic gradient descent."""
    packed = dict.fromkeys(chain.from_iterable(features for features, _ in examples), 0)
    shifts = {tag: LANE_BITS * index for index, tag in enumerate(softmax.tags)}
    epochs = max(MIN_EPOCHS, min(MAX_EPOCHS, TARGET_UPDATE_COUNT // len(examples)))
    step_count = epochs * len(examples)
    for step, (features, counts) in enumerate(chain.from_iterable(repeat(examples, epochs))):
        # error = predicted probability - observed frequency, times `odds_sum`, which `rate` undoes
        errors = softmax.compute_odds(sum(map(packed.__getitem__, features)))
        odds_sum, total = math.fsum(errors.values()), math.fsum(counts.values())
        for tag, count in counts.items():
            errors[tag] = errors.get(tag, 0.0) - odds_sum * count / total
        rate = -INITIAL_LEARNING_RATE * STEPS_PER_NAT * (1 - step / step_count) / odds_sum
        if update := sum([round(rate * error) << shifts[tag] for tag, error in errors.items()]):
            for feature in features:
                packed[feature] += update
        if not step % 1000:
            report_progress("learning unknown words", step, step_count)
    sparse = Cache(softmax.to_sparse, limit=sys.maxsize)  # many rare features have equal weights
    return {feature: weights for feature, value in packed.items() if (weights := sparse[value])}
