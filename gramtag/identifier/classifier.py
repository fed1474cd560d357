"""The language identifier's public class, and the order in which it makes a decision."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Any, Self

from gramtag.errors import InputError, require_non_string_iterable
from gramtag.formats.labels import OTHER, TrainingPair
from gramtag.formats.paths import FilePath
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.identifier import rejection, segmentation, storage, training
from gramtag.identifier.corpus import TrainingCorpus
from gramtag.identifier.corrections import fit_corrections
from gramtag.identifier.explanation import format_description, format_explanation
from gramtag.identifier.fast_path import SampleScores
from gramtag.identifier.model import LanguageModel
from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.parameters import ModelParameters
from gramtag.identifier.prediction import Decision, rank_labels
from gramtag.identifier.profiles import Posterior
from gramtag.identifier.sampling import sample_text
from gramtag.identifier.scores import Prediction, Scores
from gramtag.identifier.segmentation import Span
from gramtag.identifier.settings import Settings, apply_inference_overrides, apply_overrides
from gramtag.identifier.tokens import WORD
from gramtag.identifier.validation import select_languages, validate_labels, validate_text

# A model with this many of the pretrained labels has no use for the pretrained model's opinion.
MIN_CLOSED_SET_SIZE = 300

type Labels = Collection[str] | None


class LanguageIdentifier(LanguageModel):
    """A trained language identifier. It is immutable and picklable, and threads can share it.

    The labelling methods choose among the labels in `only`, if it is given. They return `other`
    for a text in none of the candidate languages, unless `reject` is False.

    >>> pairs = [("en", "the cat is on the mat"), ("ms", "kucing itu di atas tikar")]
    >>> model = LanguageIdentifier.train(pairs)
    >>> model.identify("The mat"), model.identify("12345")
    ('en', 'other')
    """

    def __init__(self, parameters: ModelParameters) -> None:
        super().__init__(parameters)
        self._is_closed_set = (
            sum(bool(entry.name) for entry in self.norms.values()) >= MIN_CLOSED_SET_SIZE
        )
        self._select_cached = lru_cache(100)(partial(select_languages, self.languages))

    @classmethod
    @pause_garbage_collector()
    def train(
        cls,
        pairs: Iterable[TrainingPair],
        settings: Settings | None = None,
        *,
        start: LanguageIdentifier | None = None,
        **overrides: Any,
    ) -> Self:
        """Train on (label, text) pairs. A text may also be a mapping from words to counts.

        Keywords override single settings. With `start`, the pairs are added to that model's
        counts, under its settings.
        """
        if start is None:
            settings = apply_overrides(settings or Settings(), overrides)
            corpus = TrainingCorpus(pairs, settings, Normalizer(settings))
        else:
            settings = apply_inference_overrides(start.settings, overrides)
            corpus = TrainingCorpus(pairs, settings, start.normalize, start.languages)
        previous = None if start is None else start.parameters
        parameters = training.estimate_parameters(corpus, settings, previous)
        model = cls(training.add_profiles(parameters, corpus.lines, _compute_pretrained_posterior))
        return cls(fit_corrections(model, corpus.lines)) if settings.corrections else model

    @classmethod
    @pause_garbage_collector()
    def load(cls, path: FilePath | None = None, **overrides: Any) -> Self:
        """Load a saved model, or the pretrained one. Keywords override its inference settings."""
        parameters = storage.load_parameters(path)
        settings = apply_inference_overrides(parameters.settings, overrides)
        parameters = parameters._replace(settings=settings)
        return cls(training.add_profiles(parameters, {}, _compute_pretrained_posterior))

    @staticmethod
    @cache
    def get_pretrained() -> LanguageIdentifier:
        """Return the shared instance of the pretrained model, loading it on the first call."""
        return LanguageIdentifier.load()

    def save(self, path: FilePath, *, only: Labels = None) -> None:
        """Write the model and its settings to `path`; with `only`, just those labels."""
        parameters = self.parameters
        if only is not None:
            parameters = parameters.select_languages(self._select_languages(only))
        storage.save_parameters(parameters, path)

    def replace_settings(self, **overrides: Any) -> Self:
        """Return the same model with other inference settings."""
        settings = apply_inference_overrides(self.settings, overrides)
        return type(self)(self.parameters._replace(settings=settings))

    def describe(self, *, only: Labels = None) -> str:
        """Return the model's settings and a table of its labels, as text."""
        return format_description(self, self._select_languages(only))

    def identify(self, text: str, *, only: Labels = None, reject: bool = True) -> str:
        """Return the label of `text`."""
        text = self._prepare_text(text)
        return (
            self._try_fast_path(text, only, reject) or self.classify_text(text, only, reject)
        ).label

    def identify_all(
        self, texts: Iterable[str], *, only: Labels = None, reject: bool = True
    ) -> Iterator[str]:
        """Yield the label of each of `texts`, lazily."""
        return map(
            partial(self.identify, only=only, reject=reject), require_non_string_iterable(texts)
        )

    def predict(self, text: str, *, only: Labels = None, reject: bool = True) -> Prediction:
        """Return the label of `text`, with its confidence."""
        return self.rank(text, only=only, reject=reject, limit=1)[0]

    def rank(
        self, text: str, *, only: Labels = None, reject: bool = True, limit: int | None = None
    ) -> list[Prediction]:
        """Return the `limit` likeliest labels. The first is `identify`'s, and all sum to 1."""
        if limit is not None and not (isinstance(limit, int) and limit >= 1):
            raise InputError(f"limit must be None or an integer of at least 1, got {limit!r}")
        text = self._prepare_text(text)
        if self.fast_path and (scores := self._try_fast_path(text, only, reject)):
            return self.fast_path.rank_labels(scores, self._select_languages(only), limit)
        return rank_labels(self.classify_text(text, only, reject), self, limit)

    def find_spans(self, text: str, *, only: Labels = None, reject: bool = True) -> list[Span]:
        """Return the (label, start, end) of each part of `text` that is in one language."""
        main_label = self.identify(text, only=only, reject=reject)
        languages, text = self._select_languages(only), self.normalize.strip_markup(text)
        classify = partial(self.classify_segment, languages=languages, reject=reject)
        labelled = [
            (classify(segment.text).label, segment)
            for _, segment in segmentation.segment_text(text, self, languages)
        ]
        rejected = []
        if reject and self.settings.other_threshold is None and self._is_open_set(languages):
            pretrained = self.get_pretrained()  # it finds the boundaries of untrained languages
            rejected = [
                segment
                for _, segment in segmentation.segment_text(text, pretrained, pretrained.languages)
                if classify(segment.text).rejection.log_odds < 0
            ]
        return segmentation.build_spans(main_label, labelled, rejected)

    def explain(self, text: str, *, only: Labels = None, reject: bool = True) -> str:
        """Return the line `label text`, followed by indented lines that justify the label."""
        prepared = self._prepare_text(text)
        if scores := self._try_fast_path(prepared, only, reject):
            decision = self._convert_to_decision(scores, self._select_languages(only), reject)
        else:
            decision = self.classify_text(prepared, only, reject)
        ranking = self.rank(text, only=only, reject=reject, limit=3)
        pretrained = {} if decision.rejection.posterior is None else self.get_pretrained().norms
        return f"{decision.label} {text}\n" + format_explanation(
            decision, ranking, self, pretrained
        )

    def _prepare_text(self, text: str) -> str:
        """Validate `text`, and remove its markup with the spaces that replace it."""
        stripped = self.normalize.strip_markup(validate_text(text))
        return text if stripped is text else " ".join(stripped.split())

    def _try_fast_path(self, text: str, only: Labels, reject: bool) -> SampleScores | None:
        """Return the fast path's result, if it has one that needs no further check."""
        settings = self.settings
        if not (settings.clear_lead and self.fast_path):
            return None
        scores = self.fast_path.classify_text(text)
        if not scores or (only is not None and scores.label not in self._select_languages(only)):
            return None
        if not reject or (self._is_closed_set and settings.other_threshold is None):
            return scores
        profile = self.norms[scores.label].profile
        if profile and rejection.is_confirmed(text, profile, self.get_pretrained()):
            return scores
        return None

    def _convert_to_decision(
        self, sample: SampleScores, languages: list[str], reject: bool
    ) -> Decision:
        sums, weight = self.packer.select_sums(sample.sums[1:], languages), self.weights[WORD]
        scores = Scores(languages, sums, sample.label, 1 / weight, weight * sample.sums[0], True)
        result = rejection.ACCEPTED_BY_WORDS if reject else rejection.REJECTION_DISABLED
        return Decision(sample.label, result, scores, " ".join(sample.tokens), 1.0)

    def classify_text(self, text: str, only: Labels = None, reject: bool = True) -> Decision:
        """Return the full path's decision on a `text` without markup."""
        languages = self._select_languages(only)
        text = sample_text(text) if self.settings.clear_lead else text
        decision = self.classify_segment(text, languages, reject)
        if segments := segmentation.group_by_language(decision, self):
            decisions = [self.classify_segment(part.text, languages, reject) for part in segments]
            return segmentation.select_main_language(decision, segments, decisions)
        return decision

    def classify_segment(self, text: str, languages: list[str], reject: bool) -> Decision:
        """Classify `text` as if it were in one language."""
        evidence = self.extract_evidence(text)
        scores = self.score_text(text, evidence, languages)
        ratio = self.compute_likelihood_ratio(evidence, scores.best_language)
        if not scores.token_weight:
            result = rejection.NO_EVIDENCE
        elif not reject:
            result = rejection.REJECTION_DISABLED
        elif self.settings.other_threshold is not None:
            result = rejection.score_by_threshold(text, self, self.settings.other_threshold)
        else:
            pretrained = self.get_pretrained() if self._is_open_set(languages) else None
            result = rejection.score_by_features(text, evidence, scores, ratio, self, pretrained)
        label = OTHER if result.log_odds < 0 else scores.best_language
        return Decision(label, result, scores, text, ratio)

    def _is_open_set(self, languages: list[str]) -> bool:
        """Return True if the candidate `languages` lack a good part of the pretrained ones."""
        return languages is not self.languages or not self._is_closed_set

    def _select_languages(self, only: Labels) -> list[str]:
        if only is None:
            return self.languages
        return self._select_cached(validate_labels(only))


def _compute_pretrained_posterior(text: str) -> Posterior:
    return rejection.compute_pretrained_posterior(text, LanguageIdentifier.get_pretrained())


def identify(text: str, *, only: Labels = None, reject: bool = True) -> str:
    """Return the pretrained model's label for `text`: a BCP 47 tag, or `other`.

    >>> identify("Bonjour tout le monde")
    'fr'
    """
    return LanguageIdentifier.get_pretrained().identify(text, only=only, reject=reject)


def predict(text: str, *, only: Labels = None, reject: bool = True) -> Prediction:
    """Return the pretrained model's label for `text`, with its confidence."""
    return LanguageIdentifier.get_pretrained().predict(text, only=only, reject=reject)
