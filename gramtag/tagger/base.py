"""The methods of algorithms_2.Tagger, which pass sentences to that script's algorithms."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

from gramtag.errors import InputError, require_non_string_iterable
from gramtag.formats.annotation import Token
from gramtag.formats.multiwords import attach_ranges, get_ranges
from gramtag.formats.paths import FilePath
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.tagger import decoder, explanation, storage
from gramtag.tagger.interface import Column, Components, Tag, Word, get_components, sum_posteriors
from gramtag.tagger.tables import OutputTable
from gramtag.tagger.tokenizer import Tokenizer, build_tokenizer
from gramtag.tagger.validation import (
    validate_length,
    validate_overrides,
    validate_type,
    validate_words,
)

if TYPE_CHECKING:
    from gramtag.tagger.morphology import Morphology


class Algorithms(NamedTuple):
    """The scripts' functions that a tagger calls. The package does not import a script."""

    build_model: Callable[[Components], tuple[Any, Any]]
    get_words: Callable[..., Sequence[Word]]
    make_trellis: Callable[..., explanation.Trellis]
    run_viterbi: Callable[..., list[tuple[Tag, Tag]]]
    run_forward_backward: Callable[..., tuple[list[Column], list[Column], float]]


@pause_garbage_collector()
def add_morphology(model: tuple[Any, Any], corpus: Sequence[Sequence[Any]]) -> tuple[Any, Any]:
    """Return `model`. If `corpus` has Tokens, first train the second stage into its metadata."""
    if any(isinstance(sentence[0], Token) for sentence in corpus):
        from gramtag.tagger.morphology_storage import encode_morphology
        from gramtag.tagger.morphology_training import train_morphology

        data = encode_morphology(train_morphology(corpus))
        for table in model:
            table.metadata = table.metadata._replace(morphology=data)
    return model


class BaseTagger:
    """A pair of tables, classic or default. A subclass supplies `algorithms`."""

    algorithms: Algorithms

    def __init__(self, trans_p: Any, out_p: Any) -> None:
        self.trans_p, self.out_p = trans_p, out_p

    @classmethod
    def load(cls, path: FilePath | None = None, **overrides: Any) -> Self:
        """Return the tagger saved at `path`, or the pretrained one for a language such as "de".

        The default is English. `overrides` are `beam` or `beam_ratio`.
        """
        return cls(*storage.load_model(path, overrides, cls.algorithms.build_model))

    def save(self, path: FilePath) -> None:
        """Write the tagger and its settings to `path`."""
        storage.save_model(self.trans_p, self.out_p, path)

    def replace_settings(self, **overrides: Any) -> Self:
        """Return a tagger with another `beam` or `beam_ratio`."""
        components = get_components(self.trans_p, self.out_p, validate_overrides(overrides))
        if components.metadata.settings == self.trans_p.metadata.settings:
            return self
        return type(self)(*self.algorithms.build_model(components))

    @cached_property
    def split(self) -> Tokenizer:
        """The function from prose to its words, which follows the training corpus's conventions."""
        return build_tokenizer(self.out_p)

    @overload
    def tag(self, words: Iterable[str]) -> list[tuple[str, str]]: ...
    @overload
    def tag(self, words: Iterable[Word]) -> list[tuple[Word, Tag]]: ...  # tagged, or any symbols
    def tag(self, words: Iterable[Word]) -> list[tuple[Word, Tag]]:
        """Return the sentence `words` as (word, tag) pairs."""
        run_viterbi = partial(self.algorithms.run_viterbi, self.trans_p, self.out_p)
        return [
            (word, tag)
            for sentence in self._split_sentences(words)
            for word, (_, tag) in zip(sentence, run_viterbi(sentence), strict=True)
        ]

    def best_tags(self, sentences: Iterable[Iterable[Word]]) -> list[list[str]]:
        """Return the tags of each of `sentences`. This is faster than calling `tag` on each."""
        validate_type(sentences, Iterable, "sentences", "an iterable of sentences")
        texts = list(map(self._split_sentences, require_non_string_iterable(sentences)))
        if isinstance(self.out_p, OutputTable):
            decoder.prefetch_candidates(self.trans_p, self.out_p, chain.from_iterable(texts))
        run_viterbi = partial(self.algorithms.run_viterbi, self.trans_p, self.out_p)
        return [[tag for sentence in text for _, tag in run_viterbi(sentence)] for text in texts]

    @property
    def has_morphology(self) -> bool:
        """Whether the tagger was trained on all columns, which `annotate` requires."""
        return bool(self.out_p.metadata.morphology)

    @cached_property
    def morphology(self) -> Morphology:
        """The second stage, which is decoded on first use."""
        from gramtag.tagger.morphology_storage import decode_morphology

        if not self.has_morphology:
            raise InputError("the model has no lemmas or features; train it with --column all")
        return decode_morphology(self.out_p.metadata.morphology, self.out_p.tags)

    def annotate(self, words: Iterable[Word]) -> list[list[Token]]:
        """Return the sentences of a string of prose, or the one sentence `words`, as tokens."""
        sentences = list(filter(None, self._split_sentences(words)))
        annotate = self.morphology.annotate
        return [
            attach_ranges(annotate(sentence, tags), get_ranges(sentence))
            for sentence, tags in zip(sentences, self.best_tags(sentences), strict=True)
        ]

    def probabilities(self, words: Iterable[Word]) -> list[dict[str, float]]:
        """Return P(tag | sentence) for each of `words`, with the most probable tag first."""
        posteriors: list[dict[Tag, float]] = []
        for sentence in self._split_sentences(words):
            get_tag = self.algorithms.make_trellis(self.out_p, self.trans_p, sentence).get_tag
            alpha, beta, _ = self._run_forward_backward(sentence)
            posteriors += map(partial(sum_posteriors, get_tag), alpha[1:], beta[1:], strict=True)
        return posteriors

    def log_probability(self, words: Iterable[Word]) -> float:
        """Return the natural log of P(`words`), summed over all tag sequences."""
        sentences = self._split_sentences(words)
        return sum(self._run_forward_backward(sentence)[2] for sentence in sentences)

    def explain(self, words: Iterable[Word]) -> str:
        """Return the Viterbi trellis of `words` as text: each word's states, and the best path."""
        return "".join(map(self._explain_sentence, self._split_sentences(words)))

    def _explain_sentence(self, words: Sequence[Word]) -> str:
        columns: explanation.Columns = []
        self.algorithms.run_viterbi(
            self.trans_p, self.out_p, words, watch=lambda *column: columns.append(column)
        )
        trellis = self.algorithms.make_trellis(self.out_p, self.trans_p, words)
        return explanation.format_trellis(trellis, self.trans_p, words, columns)

    def _run_forward_backward(
        self, words: Sequence[Word]
    ) -> tuple[list[Column], list[Column], float]:
        return self.algorithms.run_forward_backward(self.trans_p, self.out_p, words)

    def _split_sentences(self, words: Iterable[Word]) -> list[Sequence[Word]]:
        """Return the sentences of a string of prose, or else `words` as one untagged sentence."""
        if isinstance(words, str):
            return list(map(validate_length, self.split.split_sentences(words)))
        validate_type(words, Iterable, "words", "a string or an iterable of words")
        sentence = validate_length(list(words))
        if sentence and isinstance(sentence[0], Token):
            sentence = [item.form if isinstance(item, Token) else item for item in sentence]
        untagged = self.algorithms.get_words(sentence, self.out_p.counts)
        return [validate_words(untagged, self.out_p.metadata.settings)]
