"""K-fold cross-validation: each item is predicted by a model that was trained without it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from gramtag.errors import InputError
from gramtag.experiments.estimator import Estimator
from gramtag.parallel import map_in_order
from gramtag.progress import track_progress


class Split[Item](NamedTuple):
    """The items to train on, and the items to test on."""

    training: list[Item]
    test: list[Item]


def assign_folds(keys: Iterable[tuple[Hashable, Hashable]], fold_count: int) -> list[int]:
    """Return a fold index for each (stratum, content) pair.

    Each stratum is assigned round-robin. Items with equal content share a fold, so that no
    duplicate of a test item is trained on. Raise InputError if a fold would be empty.

    >>> assign_folds([("x", "a"), ("y", "b"), ("x", "c"), ("y", "a"), ("x", "d")], fold_count=2)
    [0, 1, 1, 0, 0]
    """
    next_index: Counter[Hashable] = Counter()
    fold_by_content: dict[Hashable, int] = {}
    fold_indices = []
    for stratum, content in keys:
        if content not in fold_by_content:
            fold_by_content[content] = next_index.setdefault(stratum, len(next_index)) % fold_count
            next_index[stratum] += 1
        fold_indices.append(fold_by_content[content])
    filled_count = len(set(fold_indices))
    if filled_count < 2:
        raise InputError("--folds requires at least two different training items, got one")
    if filled_count < fold_count:
        raise InputError(
            f"--folds must be at most {filled_count} for this training data, got {fold_count}:"
            " the other folds would be empty"
        )
    return fold_indices


def split_folds[Item](items: Sequence[Item], fold_indices: list[int]) -> list[Split[Item]]:
    """Return one split for each distinct value of `fold_indices`, in ascending order."""
    assigned = list(zip(items, fold_indices, strict=True))
    return [
        Split(
            [item for item, index in assigned if index != fold],
            [item for item, index in assigned if index == fold],
        )
        for fold in sorted(set(fold_indices))
    ]


def predict_out_of_fold[Item, Prediction](
    estimator: Estimator[Item, Prediction],
    items: Sequence[Item],
    fold_indices: list[int],
    jobs: int = 1,
) -> list[Prediction]:
    """Return each item's prediction by `estimator` fitted on the other folds, in input order."""
    splits = split_folds(items, fold_indices)
    results = map_in_order(partial(_predict_fold, estimator, splits), range(len(splits)), jobs)
    predictions = map(iter, track_progress("folds", results, len(splits)))
    by_fold = dict(zip(sorted(set(fold_indices)), predictions, strict=True))
    return [next(by_fold[fold]) for fold in fold_indices]


def _predict_fold[Item, Prediction](
    estimator: Estimator[Item, Prediction], splits: list[Split[Item]], fold: int
) -> list[Prediction]:
    return estimator.fit(splits[fold].training).predict(splits[fold].test)
