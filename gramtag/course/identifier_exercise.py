"""The language identification assignment: its data, its faulty variants and its worked example."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from gramtag.course.builder import InsufficientDataError, Variant, format_table
from gramtag.course.identifier_templates import HANDOUT, TEMPLATES
from gramtag.course.selection import Fragment, Labels, Predictor
from gramtag.course.source import load_assignment
from gramtag.errors import InputError

TEST_FRACTION = 0.25  # of the lines, from which the tests are sampled
MAX_UNSMOOTHED_VARIANTS = 3
MIN_SCORE_MARGIN = 1e-3  # between the two best languages, in nats
MIN_THRESHOLD_MARGIN = 1e-3  # between the fraction of unseen tokens and the threshold


class IdentifierExercise:
    """The reference language model, trained on a random part of the (language, line) pairs."""

    templates = TEMPLATES
    data_format, extension, item_name = "labels", ".txt", "lines"
    item_count, candidate_count, fragment_lengths = 200, 5000, range(2, 7)

    def __init__(self, pairs: Sequence[tuple[str, str]], rng: random.Random) -> None:
        # With single spaces only, it does not matter how a solution strips or splits its lines.
        pairs = [(language, " ".join(line.split())) for language, line in pairs]
        pairs, test_count = rng.sample(pairs, len(pairs)), int(TEST_FRACTION * len(pairs))
        self.test_sentences = [tuple(line.split()) for _, line in pairs[:test_count]]
        self._pairs, self._rng = pairs[test_count:], rng
        self.training_texts = [line for _, line in self._pairs]
        self.training_files = {"train": "".join(" ".join(pair) + "\n" for pair in self._pairs)}
        self._languages = sorted({language for language, _ in self._pairs})
        if len(self._languages) < 2:
            raise InsufficientDataError(f"it needs 2 languages, got only {self._languages[0]!r}")

        self._reference = load_assignment(TEMPLATES)
        self._constants = self._reference.CLASSIC
        _validate_constants(self._constants)
        (self._n,) = self._constants.token_lengths
        self._counts = self._reference.count(self._pairs, self._n)
        self._totals: Counter[str] = Counter()
        for row in self._counts.values():
            self._totals.update(row)
        self._model = self._reference.build_model(self._pairs)
        self.predict = self._make_predictor(self._model, self._constants)
        self.variants = self._build_variants()

    def _build_variants(self) -> dict[str, Variant]:
        smoothing = self._constants.smoothing
        unsmoothed_model = self._estimate(lambda count, total: count / total)
        unnormalized_model = self._estimate(lambda count, total: (count + smoothing) / total)
        return {
            "no-padding": Variant("a model without padding", self._train(padding=False)),
            "lower-case": Variant("a model that ignores case", self._train(lower_case=True)),
            "letters-only": Variant(
                "a model that drops digits and punctuation",
                self._train(drop_digits=True, drop_punctuation=True),
            ),
            **{
                f"{n}-grams": Variant(f"a model of {n}-grams", self._train(token_lengths=(n,)))
                for n in (self._n - 1, self._n + 1)
            },
            # Unsmoothed, most lines have probability 0 in every language, so ties decide the label.
            **{
                f"no-smoothing-{number}": Variant(
                    f"a model without smoothing, whose ties go to {language}",
                    self._make_predictor(unsmoothed_model, self._constants, language),
                )
                for number, language in enumerate(self._languages[:MAX_UNSMOOTHED_VARIANTS], 1)
            },
            "no-vocabulary-term": Variant(
                "a model without the vocabulary size in the denominator",
                self._make_predictor(unnormalized_model, self._constants),
            ),
            "no-threshold": Variant(
                "a model without the threshold for other", self._train(other_threshold=1.0)
            ),
        }

    def _train(self, **overrides: Any) -> Predictor:
        """Return the reference with other constants."""
        constants = self._constants._replace(**overrides)
        return self._make_predictor(self._reference.build_model(self._pairs, constants), constants)

    def _estimate(self, compute_probability: Callable[[int, int], float]) -> Any:
        """Return the model whose probabilities are a function of a count and a language's total."""

        def compute_log_probability(count: int, language: str) -> float:
            probability = compute_probability(count, self._totals[language])
            return math.log(probability) if probability else -math.inf

        return {
            token: {key: compute_log_probability(row.get(key, 0), key) for key in self._languages}
            for token, row in self._counts.items()
        }

    def _make_predictor(self, model: Any, constants: Any, tie_winner: str = "") -> Predictor:
        classify = self._reference.classify
        languages = sorted(self._languages, key=lambda language: language != tie_winner)
        return lambda fragment: (classify(" ".join(fragment), model, languages, constants),)

    def is_unambiguous(self, fragment: Fragment) -> bool:
        """Return True if `fragment` is near neither the threshold nor a tie between languages."""
        tokens = self._reference.tokenise(" ".join(fragment), self._n)
        unseen_fraction = sum(token not in self._model for token in tokens) / len(tokens)
        excess = unseen_fraction - self._constants.other_threshold
        scores = self._reference.score(tokens, self._model, self._languages)
        *_, second_score, best_score = sorted(scores.values())
        is_near_tie = excess <= 0 and best_score - second_score < MIN_SCORE_MARGIN
        return not (is_near_tie or abs(excess) < MIN_THRESHOLD_MARGIN)

    def make_foreign_fragments(self, fragments: list[Fragment]) -> list[Fragment]:
        """Return `fragments` under a random permutation of their lower-case letters."""
        letters = sorted(filter(str.islower, set("".join(map("".join, fragments)))))
        table = str.maketrans("".join(letters), "".join(self._rng.sample(letters, len(letters))))
        permuted = [tuple(word.translate(table) for word in words) for words in fragments]
        return [words for words in permuted if self.predict(words) == (self._reference.OTHER,)]

    def format_input(self, fragment: Fragment) -> str:
        """Return `fragment` as a line."""
        return " ".join(fragment) + "\n"

    def format_output(self, fragment: Fragment, labels: Labels) -> str:
        """Return `fragment` as a line that starts with its label."""
        return self.format_input(labels + fragment)

    def format_handout(self, examples: Sequence[Fragment], limits: str) -> str:
        """Return the handout. Its example is the shortest of `examples` that has a language."""
        other = (self._reference.OTHER,)
        example = min(examples, key=lambda words: (self.predict(words) == other, len(str(words))))
        line = " ".join(example)
        tokens = self._reference.tokenise(line, self._n)
        scores = self._reference.score(tokens, self._model, self._languages)
        rows = [
            ["", *self._languages],
            *([repr(token), *self._format_counts(token)] for token in tokens),
            ["total(L)", *(str(self._totals[language]) for language in self._languages)],
            ["score(L)", *(f"{scores[language]:.4f}" for language in self._languages)],
        ]
        return HANDOUT.format(
            limits=limits,
            n=self._n,
            padding=self._n - 1,
            smoothing=self._constants.smoothing,
            threshold=self._constants.other_threshold,
            vocabulary_size=len(self._counts),
            line=line,
            table=format_table(rows),
            unseen_count=sum(token not in self._model for token in tokens),
            token_count=len(tokens),
            label=self.predict(example)[0],
        )

    def _format_counts(self, token: tuple[str, ...]) -> list[str]:
        row = self._counts.get(token)
        return [str(row.get(language, 0)) if row else "unseen" for language in self._languages]


def _validate_constants(constants: Any) -> None:
    """Raise InputError if CLASSIC was edited to a model that the handout does not describe."""
    expected = constants._replace(
        token_lengths=(max([2, *constants.token_lengths]),),
        padding=True,
        lower_case=False,
        drop_digits=False,
        drop_punctuation=False,
    )
    for name, value in expected._asdict().items():
        if (actual := getattr(constants, name)) != value:
            message = f"the handout requires CLASSIC.{name} to be {value}, got {actual}"
            raise InputError(f"{TEMPLATES[0].file_name}: {message}")
