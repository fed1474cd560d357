"""Selecting test items on which faulty models disagree with the reference solution."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import ne
from typing import NamedTuple

type Fragment = tuple[str, ...]  # consecutive words of a line or a sentence
type Labels = tuple[str, ...]  # the scored items of a fragment: its language, or its words' tags
type Predictor = Callable[[Fragment], Labels]


class Candidate(NamedTuple):
    """A fragment, with the output of the reference and of each variant."""

    fragment: Fragment
    gold: Labels
    variant_labels: dict[str, Labels]

    def count_errors(self, variant_name: str) -> int:
        """Return the number of items on which a variant disagrees with the reference."""
        return sum(map(ne, self.gold, self.variant_labels[variant_name], strict=True))


def sample_fragments(
    sentences: Iterable[Sequence[str]], lengths: range, max_count: int, rng: random.Random
) -> list[Fragment]:
    """Return up to `max_count` distinct fragments of `lengths` words, in random order.

    >>> sorted(sample_fragments(["abab"], range(2, 4), 10, random.Random(0)))
    [('a', 'b'), ('a', 'b', 'a'), ('b', 'a'), ('b', 'a', 'b')]
    """
    fragments = dict.fromkeys(
        tuple(words[start : start + length])
        for words in sentences
        for length in lengths
        for start in range(len(words) - length + 1)
    )
    return rng.sample(list(fragments), min(max_count, len(fragments)))


def label_candidates(
    fragments: Iterable[Fragment], reference: Predictor, variants: Mapping[str, Predictor]
) -> list[Candidate]:
    """Return each of `fragments` with its predictions."""
    return [
        Candidate(
            fragment,
            reference(fragment),
            {name: predict(fragment) for name, predict in variants.items()},
        )
        for fragment in fragments
    ]


def select_candidates(
    candidates: Sequence[Candidate],
    variant_names: Iterable[str],
    item_count: int,
    is_eligible: Callable[[Candidate], bool],
) -> list[Candidate]:
    """Return eligible `candidates` with at least `item_count` items, or fewer if there are no more.

    Each step serves the variant with the fewest errors so far, by adding the candidate on which its
    error rate is highest. `is_eligible` is slow, so it is called only on a candidate to be added.
    """
    queues = {name: iter(_rank_candidates(candidates, name)) for name in variant_names}
    error_counts = dict.fromkeys(queues, 0)
    selected: list[Candidate] = []
    visited: set[Fragment] = set()
    while queues and item_count > 0:
        variant_name = min(queues, key=error_counts.__getitem__)
        if (candidate := next(queues[variant_name], None)) is None:
            del queues[variant_name]
        elif candidate.fragment not in visited:
            visited.add(candidate.fragment)
            if is_eligible(candidate):
                selected.append(candidate)
                item_count -= len(candidate.gold)
                for name in queues:
                    error_counts[name] += candidate.count_errors(name)
    return selected


def _rank_candidates(candidates: Sequence[Candidate], variant_name: str) -> list[Candidate]:
    """Return the `candidates` on which a variant errs, by decreasing error rate."""
    return sorted(
        (candidate for candidate in candidates if candidate.count_errors(variant_name)),
        key=lambda candidate: -candidate.count_errors(variant_name) / len(candidate.gold),
    )
