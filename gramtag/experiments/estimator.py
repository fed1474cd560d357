"""The interface through which cross-validation, grid search and worker processes use a model."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

SHARE = "share"  # the parameter for the fraction of the training items that `fit` uses


class Estimator[Item, Prediction](Protocol):
    """A model and its parameters, after scikit-learn's estimators. It must be picklable.

    An item is one input with its gold annotation, which `predict` ignores. No method mutates the
    estimator, so one instance can serve every fold.
    """

    def set_params(self, **parameters: Any) -> Self:
        """Return a copy with `parameters` replaced. A fitted model is retained.

        Raise InputError if the resulting combination of parameters is invalid.
        """

    def fit(self, items: Sequence[Item]) -> Self:
        """Return a copy that is trained on `items`."""

    def predict(self, items: Sequence[Item]) -> list[Prediction]:
        """Return one prediction for each of `items`."""

    def score(self, items: Sequence[Item]) -> tuple[int, int]:
        """Return the number of correct labels or tags in `items`, and the number scored."""


def take_fraction[Item](items: Sequence[Item], fraction: float) -> Sequence[Item]:
    """Return the first `fraction` of `items`, rounded to the nearest item, and at least one.

    >>> take_fraction("abcdefghij", 0.3), take_fraction("abc", 0.01)
    ('abc', 'a')
    """
    return items[: max(1, int(fraction * len(items) + 0.5))]


def to_flag_name(parameter: str) -> str:
    """Return a parameter's name as it is typed on the command line.

    >>> to_flag_name("lower_case"), to_flag_name("share:sr_Latn")
    ('lower-case', 'share:sr_Latn')
    """
    name, colon, label = parameter.partition(":")
    return name.replace("_", "-") + colon + label
