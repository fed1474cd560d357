"""Fit the weights of open-set rejection:  python tools/fit_rejection.py DATA

Models of many sizes and domains label texts in their own languages and in others. A logistic
regression then separates the two classes by the rejection features. Only training files and dev
files are read. The output is the WEIGHTS line of gramtag/identifier/rejection.py.
"""

import codecs
import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gramtag import LanguageIdentifier
from gramtag.identifier.settings import Settings

TRAINING_SIZES = (5, 10, 20, 40, 80, 200, 400, 600)  # lines for each language
SAMPLE_SIZE = 400  # texts of each class that a model labels
FALSE_REJECTION_COST = 3.0  # a false acceptance costs 1
SHORT_FOREIGN_RATE = 0.1  # foreign words and pairs are this much rarer: the caller expects a label
# Text in one language of such a group is not a fair example of `other` for the rest.
CLOSE_LANGUAGES = [{"bs", "hr", "sr"}, {"id", "ms"}, {"ar", "mey"}, {"zh", "yue"}]

type Texts = dict[str, list[str]]  # by language


class Scenario(NamedTuple):
    """A model, with texts that it should accept and texts that it should reject."""

    model: LanguageIdentifier
    in_set: list[str]
    out_of_set: list[str]


def read_texts(path: Path) -> Texts:
    """Read a file of `label text` lines."""
    texts = defaultdict(list)
    for line in path.read_text(encoding="utf-8").split("\n")[:-1]:
        label, text = line.split(" ", 1)
        texts[label.partition("-")[0]].append(text)
    return texts


def train_model(texts: Texts, languages: Sequence[str], line_count: int) -> LanguageIdentifier:
    """Train on the first `line_count` lines of each of `languages`."""
    pairs = [(language, text) for language in languages for text in texts[language][:line_count]]
    return LanguageIdentifier.train(pairs)


def sample_texts(
    rng: random.Random, texts: Texts, languages: set[str], scale: float = 1
) -> list[str]:
    """Return up to `scale * SAMPLE_SIZE` random texts in `languages`."""
    pool = [text for language in sorted(languages & texts.keys()) for text in texts[language]]
    return rng.sample(pool, min(len(pool), round(scale * SAMPLE_SIZE)))


def generate_noise(rng: random.Random, texts: list[str]) -> list[str]:
    """Return texts in no language: enciphered, letter-spaced or misdecoded."""
    noise = []
    for text in texts:
        ascii_fraction = sum(map(str.isascii, text)) / len(text)
        if ascii_fraction > 0.9:
            noise.append(rng.choice([codecs.encode(text, "rot13"), " ".join(text)]))
        elif ascii_fraction < 0.4:
            noise.append(text.encode().decode("cp1252", "replace"))
    return noise


def generate_scenarios(directory: Path) -> Iterator[Scenario]:
    """Yield the models, each with its texts."""
    rng = random.Random(0)
    wide, legal, rare = (
        read_texts(directory / name / "train.txt") for name in ("wide75", "udhr20", "rare20")
    )
    news, pairs, words = (
        read_texts(directory / f"news120/gold-dev{part}.txt") for part in ("", "-pairs", "-words")
    )
    heldout = {language: texts[max(TRAINING_SIZES) :] for language, texts in wide.items()}
    models = [
        train_model(wide, rng.sample(sorted(wide), language_count), line_count)
        for line_count in TRAINING_SIZES
        for language_count in (4, 20)
    ]
    models += [train_model(legal, rng.sample(sorted(legal), k), 100) for k in (4, 10, 20, 20)]
    for model in models:
        trained = set(model.languages)
        untrained = {*wide, *news} - trained.union(*filter(trained.intersection, CLOSE_LANGUAGES))
        for texts in news, heldout:
            in_set = sample_texts(rng, texts, trained)
            yield Scenario(model, in_set, sample_texts(rng, texts, untrained))
        for texts in pairs, words:
            in_set = sample_texts(rng, texts, trained, 0.5)
            out_of_set = sample_texts(rng, texts, untrained, 0.5 * SHORT_FOREIGN_RATE)
            yield Scenario(model, in_set, out_of_set)
        yield Scenario(model, [], generate_noise(rng, sample_texts(rng, news, set(news), 0.1)))
    heldout = {language: texts[28:] for language, texts in rare.items()}
    for _ in range(8):  # languages that the pretrained model lacks
        trained = set(rng.sample(sorted(rare), 10))
        model, in_set = train_model(rare, sorted(trained), 28), sample_texts(rng, heldout, trained)
        yield Scenario(model, in_set, sample_texts(rng, heldout, rare.keys() - trained))
    model = LanguageIdentifier.get_pretrained()
    noise = generate_noise(rng, sample_texts(rng, news, set(news), 2))
    yield Scenario(model, sample_texts(rng, news, set(model.languages), 10), noise)
    for texts in pairs, words:
        yield Scenario(model, sample_texts(rng, texts, set(model.languages), 4), [])


def iter_examples(scenario: Scenario) -> Iterator[tuple[Sequence[float], bool]]:
    """Yield the features of each text that reaches the formula, and whether it is in-set."""
    for texts, is_in_set in (scenario.in_set, True), (scenario.out_of_set, False):
        for text in texts:
            decision = scenario.model.classify_segment(text, scenario.model.languages, reject=True)
            if decision.rejection.features:
                yield decision.rejection.features, is_in_set


def fit_weights(directory: Path) -> tuple[float, ...]:
    """Return the weights, to one decimal. With the default margin they give true log odds."""
    from sklearn.linear_model import LogisticRegression

    examples = [
        row for scenario in generate_scenarios(directory) for row in iter_examples(scenario)
    ]
    regression = LogisticRegression(
        alpha=1e-6,
        fit_intercept=False,
        class_weight={True: FALSE_REJECTION_COST, False: 1},
        solver="newton-cholesky",
    )
    *weights, intercept = map(float, regression.fit(*zip(*examples, strict=True)).coef_[0])
    return tuple(round(weight, 1) for weight in (*weights, intercept - Settings().other_margin))


if __name__ == "__main__":
    print(f"WEIGHTS = Features{fit_weights(Path(sys.argv[1]) / 'lid')}")
