"""Smoothing for tag sets with hundreds of tags, such as Czech's `AAFS2----1A----`.

A corpus contains few of the possible tag bigrams, and few of the tags that each word form can have.
"""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain, permutations, repeat
from operator import itemgetter, mul
from typing import Any

from gramtag.cache import Cache, make_weak_method
from gramtag.tagger.estimates import compute_witten_bell
from gramtag.tagger.interface import END, START, Counts
from gramtag.tagger.settings import Settings
from gramtag.tagger.states import MAX_CACHED_CELLS

LARGE_TAGSET_THRESHOLD = 100  # a tag set of at most this size gains nothing from this module
CANDIDATE_RATIO_FACTOR = 10  # widens the ratio that prunes a word's candidate tags
BEAM_FACTOR = 5  # widens the beam
MAX_FIELD_COUNT = 16  # of a positional tag
LIFT_PRIOR_STRENGTH = 30.0  # the pseudo-count that smooths a lift towards 1
SUFFIX_LENGTHS = (0, 1, 2)  # of the word suffixes that co-occurrence is conditioned on
COOCCURRENCE_PRIOR_STRENGTH = 2.0  # a pseudo-count of words that have a tag and no other
MAX_COOCCURRING_TAGS = 12  # for one tag and suffix


def is_large(tags: Sized) -> bool:
    """Return True if the tag set `tags` is large enough for this module's methods."""
    return len(tags) > LARGE_TAGSET_THRESHOLD


def parse_tag(tag: str) -> tuple[str, dict[Any, str]]:
    """Return the category of `tag`, and its attributes by name or position.

    >>> parse_tag("subst:sg:nom"), parse_tag("NNF")
    (('subst', {1: 'sg', 2: 'nom'}), ('N', {1: 'N', 2: 'F'}))
    >>> parse_tag("Case=Nom|Number=Sing")
    ('Case Number', {'Case': 'Nom', 'Number': 'Sing'})
    """
    is_delimited = tag in (START, END) or re.match(r"\w\w+[.|+,;:=]\w", tag)
    fields = re.split("[|]" if "=" in tag else "[.|+,;:]", tag) if is_delimited else list(tag)
    named = dict(field.split("=", 1) for field in fields if "=" in field[1:])
    positional = [field for field in fields if "=" not in field[1:]][:MAX_FIELD_COUNT]
    category = positional[0] if positional else " ".join(named)
    return category, {**dict(enumerate(positional[1:], 1)), **named}


class FactoredEstimate:
    """An estimate of the next tag. Its pseudo-counts are an array, since dicts would be too big."""

    def __init__(
        self, tag_indices: Mapping[str, int], counts: Iterable[float], witten_bell_factor: float
    ) -> None:
        self.tag_indices, self.counts = tag_indices, array("d", counts)
        self.total = math.fsum(self.counts)
        self.context_weight, self.backoff_mass = compute_witten_bell(
            self.total, len(tag_indices), witten_bell_factor
        )

    def __getitem__(self, tag: str) -> float:
        return self.counts[self.tag_indices[tag]] / self.total if tag in self.tag_indices else 0.0

    def items(self) -> Iterable[tuple[str, float]]:
        """Return each tag with its pseudo-count."""
        return zip(self.tag_indices, self.counts, strict=True)


class AgreementModel:
    """A tag bigram model that is factored by attribute, and so captures agreement.

    A noun repeats an adjective's gender, number and case, whatever their other attributes are.
    P(tag | previous tag) is proportional to

        P(category | previous category) * P(tag | category) * the product over attributes of
            P(value | both categories, the previous tag's value) / P(value | category)
    """

    def __init__(
        self, bigrams: Mapping[str, Mapping[str, float]], witten_bell_factor: float
    ) -> None:
        self.witten_bell_factor = witten_bell_factor
        self.parsed = Cache(parse_tag, limit=100_000)
        self.by_category: Counts = defaultdict(lambda: defaultdict(float))  # [category][tag]
        for row in bigrams.values():
            for tag, count in row.items():
                self.by_category[self.parsed[tag][0]][tag] += count
        self.total = math.fsum(math.fsum(row.values()) for row in self.by_category.values())
        self.attributes = {
            category: self._list_varying_attributes(tags)
            for category, tags in self.by_category.items()
        }
        all_tags = chain.from_iterable(self.by_category.values())
        self.tag_indices = {tag: index for index, tag in enumerate(all_tags)}
        self.counts: Counts = defaultdict(lambda: defaultdict(float))
        for previous, row in bigrams.items():
            previous_category, previous_values = self.parsed[previous]
            for tag, count in row.items():
                category, values = self.parsed[tag]
                self.counts[previous_category][category] += count
                for name in self.attributes[category]:
                    context = category, name, previous_category, previous_values.get(name)
                    self.counts[context][values.get(name)] += count
        cache_limit = MAX_CACHED_CELLS // len(self.tag_indices)
        self.lifts = Cache(make_weak_method(self._compute_attribute_lifts), cache_limit)

    def _list_varying_attributes(self, tags: Iterable[str]) -> list[Any]:
        """Return the attributes whose values differ among `tags`. Only those can agree."""
        values = [self.parsed[tag][1] for tag in tags]
        names = dict.fromkeys(chain.from_iterable(values))
        return [name for name in names if len({by_name.get(name) for by_name in values}) > 1]

    def _compute_attribute_lifts(self, context: tuple[str, Any, str, str | None]) -> list[float]:
        """Return one attribute's factor for each tag of a category."""
        category, name, _, _ = context
        tag_counts = self.by_category[category]
        values = [self.parsed[tag][1].get(name) for tag in tag_counts]
        value_counts: dict[str | None, float] = defaultdict(float)
        for value, count in zip(values, tag_counts.values(), strict=True):
            value_counts[value] += count
        total = math.fsum(value_counts.values())
        lifts = {
            value: _compute_lift(self.counts[context], value, count / total)
            for value, count in value_counts.items()
        }
        return list(map(lifts.__getitem__, values))

    def estimate_next_tag(self, previous: str) -> FactoredEstimate:
        """Return the estimate after the tag `previous`, as pseudo-counts that sum to `total`."""
        previous_category, previous_values = self.parsed[previous]
        category_counts = self.counts.get(previous_category, {})
        weights: list[float] = []
        for category, tag_counts in self.by_category.items():
            lift = _compute_lift(category_counts, category, sum(tag_counts.values()) / self.total)
            products = map(mul, tag_counts.values(), repeat(lift))
            for name in self.attributes[category]:
                context = category, name, previous_category, previous_values.get(name)
                if context in self.counts:
                    products = map(mul, products, self.lifts[context], strict=True)
            weights += products
        pseudo_counts = map(mul, weights, repeat(self.total / math.fsum(weights)))
        return FactoredEstimate(self.tag_indices, pseudo_counts, self.witten_bell_factor)


def build_factored_estimates(
    bigrams: Counts, settings: Settings
) -> Cache[str, FactoredEstimate] | None:
    """Return the estimates by previous tag that replace the unigram one in a large tag set."""
    if not (settings.has_refined_states and is_large(bigrams)):
        return None
    model = AgreementModel(bigrams, settings.caution)
    return Cache(model.estimate_next_tag, MAX_CACHED_CELLS // len(bigrams))


def _compute_lift(counts: Mapping[Any, float], value: str | None, marginal: float) -> float:
    """Return P(`value`) under `counts` divided by its `marginal`, smoothed towards 1."""
    strength = LIFT_PRIOR_STRENGTH
    return (counts.get(value, 0) / marginal + strength) / (sum(counts.values()) + strength)


class TagCooccurrence:
    """The probability that a word form with one tag also has another.

    Forms that share a tag and a suffix mostly share their other tags: Czech nouns in -y are both
    nominative and accusative.
    """

    def __init__(self, lexicon: Mapping[str, Mapping[str, float]]) -> None:
        counts: Counts = defaultdict(lambda: defaultdict(float))
        word_counts: Counter[Any] = Counter()  # of repeated words, which could have a second tag
        for word, tags in lexicon.items():
            if (total := sum(tags.values())) > 1:
                for tag in tags:
                    word_counts.update(_list_keys(word, tag))
            for (tag, count), (other_tag, other_count) in permutations(tags.items(), 2):
                for key in _list_keys(word, tag):
                    counts[key][other_tag] += count / (total - other_count)
        self.probabilities = {
            key: {
                tag: count / (word_counts[key] + COOCCURRENCE_PRIOR_STRENGTH)
                for tag, count in _select_top_tags(row)
            }
            for key, row in counts.items()
        }

    def iter_other_tags(self, word: str, tag: str) -> Iterator[tuple[str, float]]:
        """Yield (other tag, probability) for `word` with `tag`, once for each suffix length."""
        for key in _list_keys(word, tag):
            yield from self.probabilities.get(key, {}).items()


def _list_keys(word: str, tag: str) -> list[tuple[str, int, str]]:
    return [(tag, length, word[len(word) - length :]) for length in SUFFIX_LENGTHS]


def _select_top_tags(counts: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(counts.items(), key=itemgetter(1), reverse=True)[:MAX_COOCCURRING_TAGS]
