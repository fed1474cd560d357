"""The tagging assignment: its data, its faulty variants and its worked example."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any

from gramtag.course.builder import InsufficientDataError, Variant, format_table
from gramtag.course.selection import Fragment, Labels
from gramtag.course.source import load_assignment
from gramtag.course.tagger_templates import HANDOUT, TEMPLATES
from gramtag.errors import InputError
from gramtag.formats.corpus import TaggedSentence, split_slashed_tokens

# Fractions of the sentences. NPFL068 splits its corpus in about these proportions.
TEST_FRACTION, HELDOUT_FRACTION = 0.16, 0.08
SENTENCE_TERMINATOR = "###/###\n"
# A test sentence must have the same best path under all of these changes.
WIDE_BEAM_FACTOR = 10
EARLY_EPSILON = 1e-5  # stops EM earlier than the handout allows
PATH_PENALTY = 0.95  # multiplies the probability of each tag on the reference's path


class TaggerExercise:
    """The reference tagger, trained on a random part of a corpus."""

    templates = TEMPLATES
    data_format, extension, item_name = "ptg", ".ptg", "words"
    item_count, candidate_count, fragment_lengths = 400, 1200, range(2, 6)

    def __init__(self, corpus: Sequence[TaggedSentence], rng: random.Random) -> None:
        corpus = [list(map(_encode_token, sentence)) for sentence in corpus]
        corpus = rng.sample(corpus, len(corpus))
        test_end = int(TEST_FRACTION * len(corpus))
        heldout_end = test_end + int(HELDOUT_FRACTION * len(corpus))
        training, self._heldout = corpus[heldout_end:], corpus[test_end:heldout_end]
        if not self._heldout:
            raise InsufficientDataError(f"cannot split {len(corpus)} sentences into three parts")
        sentences = [tuple(word for word, _ in sentence) for sentence in corpus]
        self.test_sentences = sentences[:test_end]
        self.training_texts = list(map(" ".join, sentences[test_end:]))
        self.training_files = {
            "train": "".join(map(_format_sentence, training)),
            "heldout": "".join(map(_format_sentence, self._heldout)),
        }

        self._reference = load_assignment(TEMPLATES)
        self._beam = self._reference.BEAM
        if self._reference.END_OF_SENTENCE or self._beam < 2:
            raise InputError(
                "HMM.py: the handout requires END_OF_SENTENCE = False and BEAM >= 2,"
                f" got {self._reference.END_OF_SENTENCE} and {self._beam}"
            )
        tables = self._reference.estimate_tables(training)
        self._model = self._reference.smooth_tables(tables, self._heldout)
        self._early_model = [self._smooth(table, epsilon=EARLY_EPSILON) for table in tables]
        self.predict = partial(self._decode, self._model)
        self.variants = self._build_variants()

    def _smooth(self, table: Any, **options: float) -> Any:
        weights = self._reference.em_algorithm(table, self._heldout, table.kind, **options)
        return table.replace_weights(weights)

    def _decode(self, model: Sequence[Any], fragment: Fragment, beam: int | None = None) -> Labels:
        return tuple(tag for _, tag in self._reference.viterbi_alg(*model, fragment, beam=beam))

    def _build_variants(self) -> dict[str, Variant]:
        trans_p, out_p = self._model
        bigram_counts = self._reference.shorten_contexts(trans_p.counts, 1)
        first_order = self._smooth(self._reference.Transitions(bigram_counts)), out_p
        unfitted = [self._smooth(table, iterations=0) for table in self._model]
        return {
            "most-frequent-tag": Variant(
                "a tagger that gives each word its most frequent tag",
                lambda fragment: tuple(map(self._find_most_frequent_tag, fragment)),
            ),
            "first-order": Variant(
                "a model with first-order transitions", partial(self._decode, first_order)
            ),
            "equal-weights": Variant(
                "a model with equal weights in place of EM's", partial(self._decode, unfitted)
            ),
            "greedy": Variant(
                "a greedy search in place of Viterbi", partial(self._decode, self._model, beam=1)
            ),
        }

    def _find_most_frequent_tag(self, word: str) -> str:
        """Return the most frequent tag of `word`, or of the whole corpus if `word` is unknown."""
        out_p = self._model[1]
        counts = {tag: sum(row.values()) for tag, row in out_p.counts.get(word, {}).items()}
        return Counter[str](counts or out_p.tags).most_common(1)[0][0]

    def is_unambiguous(self, fragment: Fragment) -> bool:
        """Return True if the best path survives a penalty, a wider beam and an early end of EM."""
        tags = self.predict(fragment)
        tag_by_word = dict(zip(fragment, tags, strict=True))
        if len(tag_by_word) < len(fragment):  # the penalty is by word, so words must be distinct
            return False
        searches = [
            (self._model, self._beam),
            (self._early_model, self._beam),
            (self._model, WIDE_BEAM_FACTOR * self._beam),
        ]
        return all(
            self._decode((trans_p, _penalize_tags(out_p, tag_by_word)), fragment, beam) == tags
            for (trans_p, out_p), beam in searches
        )

    def make_foreign_fragments(self, fragments: list[Fragment]) -> list[Fragment]:
        """Return no fragments, because a tagger rejects nothing."""
        return []

    def format_input(self, fragment: Fragment) -> str:
        """Return `fragment` as a sentence with `_` for each tag."""
        return _format_sentence((word, "_") for word in fragment)

    def format_output(self, fragment: Fragment, labels: Labels) -> str:
        """Return `fragment` as a tagged sentence."""
        return _format_sentence(zip(fragment, labels, strict=True))

    def format_handout(self, examples: Sequence[Fragment], limits: str) -> str:
        """Return the handout. Its example is the longest of `examples`."""
        trans_p, out_p = self._model
        example = max(examples, key=len)
        rows = [["w", "t", "P(t | u, v)", "P(w | v, t)"]]
        history = self._reference.START, self._reference.START
        for word, tag in zip(example, self.predict(example), strict=True):
            probabilities = trans_p[history][tag], out_p.probability(word, history[1], tag)
            rows.append([word, tag, *(f"{probability:.4g}" for probability in probabilities)])
            history = history[1], tag
        return HANDOUT.format(
            limits=limits,
            beam=self._beam,
            wide_beam=WIDE_BEAM_FACTOR * self._beam,
            word_count=sum(trans_p.tags.values()),
            vocabulary_size=len(out_p.counts),
            tag_count=len(trans_p.tags),
            transition_weights=" ".join(f"{weight:.4f}" for weight in trans_p.lambdas),
            output_weights=" ".join(f"{weight:.4f}" for weight in out_p.lambdas),
            table=format_table(rows),
        )


def _penalize_tags(out_p: Any, tag_by_word: dict[str, str]) -> Any:
    """Return a copy of `out_p` in which each word is less probable under its given tag."""

    def compute_probability(word: str, previous: str, tag: str) -> Any:
        factor = PATH_PENALTY if tag == tag_by_word[word] else 1.0
        return factor * out_p.probability(word, previous, tag)

    penalized = copy(out_p)
    penalized.probability = compute_probability
    return penalized


def _encode_token(token: tuple[str, str]) -> tuple[str, str]:
    """Return (word, tag) with `_` for whitespace, if it can be written as word/TAG."""
    word, tag = ("_".join(text.split()) for text in token)
    line = f"{word}/{tag}"
    if split_slashed_tokens([line]) != ([word], [tag]) or line == SENTENCE_TERMINATOR.strip():
        raise InputError(f"the word {word!r} and the tag {tag!r} are ambiguous as word/TAG")
    return word, tag


def _format_sentence(tokens: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{word}/{tag}\n" for word, tag in tokens) + SENTENCE_TERMINATOR
