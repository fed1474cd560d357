"""The tagger as an estimator, for cross-validation and grid search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, NamedTuple, Self

from gramtag.experiments.estimator import take_fraction
from gramtag.formats.corpus import CorpusSchema, Sentence, TaggedSentence, list_tagged_words
from gramtag.tagger.base import BaseTagger
from gramtag.tagger.baum_welch import Iteration
from gramtag.tagger.settings import DECODING_SETTINGS, SETTING_SPECS, Settings

type ParsedSentence = tuple[Sentence, CorpusSchema]
type Example = dict[str | None, ParsedSentence]  # one sentence, by the parameter `column`


class ColumnData(NamedTuple):
    """What one value of the parameter `column` implies."""

    resolved_column: str | None
    heldout: list[TaggedSentence]


@dataclass(frozen=True)
class TaggerEstimator:
    """Its parameters are the settings, `classic`, `share`, `column` and `iterations`."""

    train: Callable[..., BaseTagger]  # Tagger.train, with any options of Baum-Welch bound
    render: Callable[[BaseTagger, list[ParsedSentence]], list[str]]  # tags and formats sentences
    base_settings: Mapping[bool, Settings]  # by the parameter `classic`
    columns: Mapping[str | None, ColumnData]  # by the parameter `column`
    parameters: Mapping[str, Any]
    checkpoint_iterations: Collection[int] = ()  # the values that `iterations` takes after `fit`
    tagger: BaseTagger | None = None  # if it is given, `fit` trains nothing
    checkpoints: Mapping[int, BaseTagger] = field(default_factory=dict)  # by iteration

    def set_params(self, **parameters: Any) -> Self:
        """Return a copy with `parameters` replaced."""
        return replace(self, parameters={**self.parameters, **parameters})

    def fit(self, items: Sequence[Example]) -> Self:
        """Return a copy that is trained on the tagged words of `items`."""
        if self.tagger:
            return self
        parameters = self.parameters
        column, heldout = self.columns[parameters.get("column")]
        overrides = self._select_parameters(SETTING_SPECS)
        settings = self.base_settings[parameters["classic"]]._replace(**overrides, column=column)
        options = self._select_parameters(["iterations"])
        models: dict[int, tuple[Any, Any]] = {}

        def record_checkpoint(iteration: Iteration) -> None:
            if iteration.number in self.checkpoint_iterations:
                models[iteration.number] = iteration.model

        if self.checkpoint_iterations:
            options["report"] = record_checkpoint
        corpus = list(starmap(list_tagged_words, self._select(items)))
        training = take_fraction(list(filter(None, corpus)), parameters.get("share", 1.0))
        tagger = self.train(training, heldout, settings=settings, **options)
        checkpoints = {number: type(tagger)(*model) for number, model in models.items()}
        return replace(self, tagger=tagger, checkpoints=checkpoints)

    def predict(self, items: Sequence[Example]) -> list[str]:
        """Return each of `items` with its predicted tags, as text in the output format."""
        return self.render(self._get_tagger(), self._select(items))

    def score(self, items: Sequence[Example]) -> tuple[int, int]:
        """Return the number of correct tags in `items`, and the number of words with a gold tag."""
        sentences = [sentence for sentence, _ in self._select(items)]
        predictions = self._get_tagger().best_tags(sentence.words for sentence in sentences)
        is_correct = [
            predicted == gold
            for sentence, tags in zip(sentences, predictions, strict=True)
            for predicted, gold in zip(tags, sentence.tags, strict=True)
            if gold
        ]
        return sum(is_correct), len(is_correct)

    def _get_tagger(self) -> BaseTagger:
        """Return the fitted tagger. If training stopped before `iterations`, it is the last."""
        tagger = self.checkpoints.get(self.parameters.get("iterations", -1), self.tagger)
        if tagger is None:
            raise RuntimeError("fit must be called before predict or score")
        return tagger.replace_settings(**self._select_parameters(DECODING_SETTINGS))

    def _select(self, items: Sequence[Example]) -> list[ParsedSentence]:
        column = self.parameters.get("column")
        return [item[column] for item in items if column in item]

    def _select_parameters(self, names: Collection[str]) -> dict[str, Any]:
        return {name: value for name, value in self.parameters.items() if name in names}
