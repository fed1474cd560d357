"""The estimates that the default model's tables interpolate, and their Witten-Bell weights."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol


class Estimate(Protocol):
    """One estimate of P(outcome | context)."""

    context_weight: float
    backoff_mass: float  # the weight that remains for the more general estimates

    def __getitem__(self, outcome: Any, /) -> float: ...


def compute_witten_bell(total: float, outcome_count: int, factor: float) -> tuple[float, float]:
    """Return the weight and backoff mass of a context with `total` events. `factor` 0 is off.

    >>> [compute_witten_bell(*arguments) for arguments in [(30, 1, 10), (30, 1, 0), (0, 0, 0)]]
    [(0.75, 0.25), (1.0, 1.0), (0.0, 1.0)]
    """
    if not total or not factor:
        return float(total > 0), 1.0
    weight = total / (total + factor * outcome_count)
    return (weight, 1 - weight) if weight < 1 else (1.0, 1e-9)  # the backoff mass is never 0


def compute_availabilities(estimates: Sequence[Estimate]) -> list[float]:
    """Return each estimate's context weight times the backoff masses of the more specific ones."""
    availabilities, remaining_mass = [], 1.0
    for estimate in reversed(estimates):
        availabilities.append(remaining_mass * estimate.context_weight)
        remaining_mass *= estimate.backoff_mass
    availabilities.reverse()
    return availabilities


class Frequency:
    """The estimate count(context, outcome) / `total`; by default, `total` is the counts' sum."""

    __slots__ = ("backoff_mass", "context_weight", "counts", "total")

    def __init__(
        self, counts: Mapping[Any, float], witten_bell_factor: float = 0.0, total: float = 0.0
    ) -> None:
        count_sum = math.fsum(counts.values())
        self.counts, self.total = counts, total or count_sum or 1.0
        self.context_weight, self.backoff_mass = compute_witten_bell(
            count_sum, len(counts), witten_bell_factor
        )

    def __getitem__(self, outcome: Any) -> float:
        return self.counts.get(outcome, 0) / self.total

    def items(self) -> Iterable[tuple[Any, float]]:
        """Return the observed outcomes with their counts."""
        return self.counts.items()


class Uniform:
    """The estimate 1 / `outcome_count`."""

    context_weight = backoff_mass = 1.0

    def __init__(self, outcome_count: int) -> None:
        self.outcome_count = outcome_count

    def __getitem__(self, outcome: Any) -> float:
        return 1 / self.outcome_count


UNSEEN = Frequency({})  # the estimate in a context that was not observed
