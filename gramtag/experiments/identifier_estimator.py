"""The language identifier as an estimator, for cross-validation and grid search."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import gramtag
from gramtag.experiments.estimator import SHARE, take_fraction
from gramtag.formats.labels import TrainingPair, normalize_label
from gramtag.formats.unicode import normalize_unicode
from gramtag.identifier.settings import INFERENCE_SETTINGS, Settings, apply_overrides

type Model = gramtag.LanguageIdentifier  # or the assignment's model, which has its interface
type Train = Callable[..., Any]  # build_test_LM.train


@dataclass(frozen=True)
class IdentifierEstimator:
    """Its items are (label, text) pairs, in which either may be empty.

    Its parameters are the settings, `classic`, `share` and `share:LABEL`.
    """

    train: Train
    default_settings: Settings
    classic_settings: Settings
    predict_texts: Callable[[Model, list[str]], list[Any]]  # each result starts with its label
    start: Model | None = None  # a saved model, to which the training items are added
    parameters: Mapping[str, Any] = field(default_factory=dict)
    model: Any = None  # once fitted

    def set_params(self, **parameters: Any) -> Self:
        """Return a copy with `parameters` replaced."""
        updated = replace(self, parameters={**self.parameters, **parameters})
        apply_overrides(updated._get_base_settings(), updated._get_overrides())
        overrides = {name: parameters[name] for name in INFERENCE_SETTINGS & parameters.keys()}
        if self.model is None or not overrides:
            return updated
        return replace(updated, model=self.model.replace_settings(**overrides))

    def fit(self, items: Sequence[TrainingPair]) -> Self:
        """Return a copy that is trained on those `items` that have a label and a text."""
        pairs = [(label, text) for label, text in items if label and _has_content(text)]
        return replace(self, model=self.build_model(self._take_shares(pairs) if items else None))

    def build_model(self, pairs: Any) -> Any:
        """Return the model of a stream of training `pairs`; if that is None, the saved model."""
        overrides = self._get_overrides()
        if pairs is None and self.start is not None:
            return self.start.replace_settings(**overrides) if overrides else self.start
        return self.train(pairs, self._get_base_settings(), start=self.start, **overrides)

    def predict(self, items: Sequence[Any]) -> list[Any]:
        """Return `predict_texts` of the items' texts."""
        return self.predict_texts(self.model, [text for _, text in items])

    def score(self, items: Sequence[Any]) -> tuple[int, int]:
        """Return the number of correct labels, and the number of `items` that have a label."""
        labelled = [(label, text) for label, text in items if label]
        pairs = zip(self.predict(labelled), labelled, strict=True)
        correct = sum(result[0] == normalize_unicode(gold) for result, (gold, _) in pairs)
        return correct, len(labelled)

    def _get_base_settings(self) -> Settings:
        return self.classic_settings if self.parameters.get("classic") else self.default_settings

    def _get_overrides(self) -> dict[str, Any]:
        return {name: value for name, value in self.parameters.items() if name in Settings._fields}

    def _take_shares(self, pairs: list[TrainingPair]) -> list[TrainingPair]:
        """Return the first `share:LABEL`, or else `share`, of each language's pairs."""
        indices_by_label = defaultdict(list)
        for index, (label, _) in enumerate(pairs):
            indices_by_label[normalize_label(label)].append(index)
        shares = dict.fromkeys(indices_by_label, self.parameters.get(SHARE, 1.0))
        for name, share in self.parameters.items():
            if label := name.partition(":")[2]:
                shares[normalize_label(label)] = share
        retained = (
            index
            for label, indices in indices_by_label.items()
            for index in take_fraction(indices, shares[label])
        )
        return [pairs[index] for index in sorted(retained)]


def _has_content(text: str | Mapping[str, float]) -> bool:
    return bool(text.strip() if isinstance(text, str) else text)
