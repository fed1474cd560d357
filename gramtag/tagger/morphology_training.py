"""Training the second stage: collecting its lexicon, and fitting its weights.

The weights maximize the conditional likelihood of the gold analyses, by stochastic gradient
descent. Each fold of the corpus is looked up in a lexicon of the other folds (jackknifing), so that
training meets unknown words and unseen analyses as often as tagging will.
"""

import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat

from gramtag.cache import Cache
from gramtag.errors import InputError
from gramtag.formats.annotation import EMPTY, Token
from gramtag.progress import report_progress
from gramtag.tagger.analysis_lexicon import AnalysisLexicon, Entries, make_key
from gramtag.tagger.lemma_rules import LemmaRule, derive_rule
from gramtag.tagger.morphology import (
    AnalysisScorer,
    Parameters,
    TagParameters,
    WordCandidates,
    iter_analyses,
)
from gramtag.tagger.unknown_words import LANE_BITS, STEPS_PER_NAT
from gramtag.tagger.word_variants import normalize_spelling

FOLD_COUNT = 5
MIN_EPOCHS, MAX_EPOCHS, TARGET_WORD_COUNT = 2, 4, 300_000  # the target is over all epochs
INITIAL_LEARNING_RATE = 0.08  # it decays linearly to 0
MIN_ERROR = 0.05  # a smaller gradient causes no update
MIN_WEIGHT = STEPS_PER_NAT // 12  # a weight with a smaller magnitude is pruned

type Example = tuple[list[WordCandidates], list[int]]  # a sentence, and its gold analyses


class Inventory:
    """The analyses and the lemma rules of a corpus, numbered independently of its word order."""

    def __init__(self, counts: Counter[Token]) -> None:
        self.analyses: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)  # by UPOS tag
        for _, _, tag, xpos, feats in sorted(counts, key=lambda token: (-counts[token], token)):
            self.analyses[tag].setdefault((xpos, feats), len(self.analyses[tag]))
        rules: dict[LemmaRule, int] = {}
        self.indices: dict[Token, tuple[int, int]] = {}  # of the analysis and of the rule
        for token in sorted(counts, key=lambda token: (make_key(token.form), token)):
            rule = derive_rule(token.form, token.form if token.lemma == EMPTY else token.lemma)
            analysis = self.analyses[token.upos][token.xpos, token.feats]
            self.indices[token] = analysis, rules.setdefault(rule, len(rules))
        self.rules = list(rules)

    def collect_entries(self, counts: Counter[Token]) -> dict[str, Entries]:
        """Return the lexicon's entries for the tokens in `counts`, by UPOS tag."""
        by_tag = {tag: Entries([], [], [], []) for tag in self.analyses}
        for token, (analysis, rule) in self.indices.items():
            if count := counts.get(token):
                entries = by_tag[token.upos]
                entries.forms.append(token.form)
                entries.analyses.append(analysis)
                entries.rules.append(rule)
                entries.counts.append(count)
        return by_tag


def train_morphology(corpus: Sequence[Sequence[Token]]) -> Parameters:
    """Return the parameters of the second stage for the sentences in `corpus`."""
    for item in chain.from_iterable(corpus):
        if not (isinstance(item, Token) and all(item)):
            raise InputError(f"each word must be a Token, with `_` for no value, got {item!r}")
    normalized: Cache[Token, Token] = Cache(
        lambda token: token._replace(form=normalize_spelling(token.form)), sys.maxsize
    )
    corpus = [list(map(normalized.__getitem__, sentence)) for sentence in corpus]
    counts = Counter(chain.from_iterable(corpus))
    inventory = Inventory(counts)
    scorers = {tag: AnalysisScorer(tag, list(row), {}) for tag, row in inventory.analyses.items()}
    boundaries = [fold * len(corpus) // FOLD_COUNT for fold in range(FOLD_COUNT + 1)]
    examples = [
        example
        for start, end in pairwise(boundaries)
        for example in _iter_examples(corpus[start:end], counts, inventory, scorers)
    ]
    packed = _fit_weights(examples, scorers)
    by_tag = {}
    for tag, entries in inventory.collect_entries(counts).items():
        to_sparse = scorers[tag].softmax.to_sparse
        weights = {  # sorted, since the order of the updates would reveal the training text
            feature: sparse
            for feature in sorted(packed[tag])
            if (sparse := to_sparse(packed[tag][feature], MIN_WEIGHT))
        }
        by_tag[tag] = TagParameters(scorers[tag].analyses, entries, weights)
    return Parameters(by_tag, inventory.rules, sorted({token.lemma for token in counts} - {EMPTY}))


def _iter_examples(
    fold: Sequence[Sequence[Token]],
    counts: Counter[Token],
    inventory: Inventory,
    scorers: Mapping[str, AnalysisScorer],
) -> Iterator[Example]:
    """Yield the sentences of `fold`, as looked up in a lexicon of the remainder of `counts`."""
    other_counts = counts - Counter(chain.from_iterable(fold))
    lexicons = {
        tag: AnalysisLexicon(entries, inventory.rules)
        for tag, entries in inventory.collect_entries(other_counts).items()
    }
    words: Cache[tuple[str, str], WordCandidates] = Cache(
        lambda key: scorers[key[1]].make_word(key[0], lexicons[key[1]]), sys.maxsize
    )
    for sentence in fold:
        gold = [inventory.indices[token][0] for token in sentence]
        yield [words[token.form, token.upos] for token in sentence], gold


def _fit_weights(
    examples: list[Example], scorers: Mapping[str, AnalysisScorer]
) -> dict[str, dict[str, int]]:
    """Return the packed weights by UPOS tag and feature. The history is the model's own choices."""
    packed: dict[str, dict[str, int]] = {tag: {} for tag in scorers}
    word_count = sum(len(words) for words, _ in examples)
    epochs = max(MIN_EPOCHS, min(MAX_EPOCHS, TARGET_WORD_COUNT // word_count))
    schedule = examples * epochs
    random.Random(0).shuffle(schedule)
    for step, example in enumerate(schedule):
        _learn_sentence(
            example, scorers, packed, INITIAL_LEARNING_RATE * (1 - step / len(schedule))
        )
        if not step % 100:
            report_progress("learning morphology", step, len(schedule))
    return packed


def _learn_sentence(
    example: Example,
    scorers: Mapping[str, AnalysisScorer],
    packed: dict[str, dict[str, int]],
    rate: float,
) -> None:
    """Decode `example`, and update `packed` in place at each word with several candidates."""
    words, gold = example

    def choose_and_update(index: int, features: list[str]) -> int:
        word = words[index]
        scorer, weights = scorers[word.tag], packed[word.tag]
        scores = scorer.compute_scores(word, sum(map(weights.get, features, repeat(0))))
        if update := _compute_update(scorer, word.candidates, scores, gold[index], rate):
            for feature in features:
                weights[feature] = weights.get(feature, 0) + update
        return word.candidates[scores.index(max(scores))]

    for _ in iter_analyses(words, scorers, choose_and_update):
        pass


def _compute_update(
    scorer: AnalysisScorer, candidates: list[int], scores: list[int], gold: int, rate: float
) -> int:
    """Return, packed, `rate` * (observed - predicted probability) for each attribute."""
    if gold not in candidates:
        return 0
    best = max(scores)
    odds = [math.exp((score - best) / STEPS_PER_NAT) for score in scores]
    total = math.fsum(odds)
    if odds[candidates.index(gold)] > (1 - MIN_ERROR) * total:
        return 0
    errors = dict.fromkeys(scorer.attributes[gold], 1.0)
    for analysis, weight in zip(candidates, odds, strict=True):
        for attribute in scorer.attributes[analysis]:
            errors[attribute] = errors.get(attribute, 0.0) - weight / total
    return sum(
        round(rate * STEPS_PER_NAT * error) << LANE_BITS * attribute
        for attribute, error in errors.items()
        if abs(error) > MIN_ERROR
    )
