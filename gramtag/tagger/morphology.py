"""The second stage of tagging, which gives words with UPOS tags their XPOS, FEATS and lemmas.

An *analysis* is a pair (XPOS, FEATS) that training had with the word's UPOS tag, so the columns
cannot contradict each other. Its *attributes* are each `Name=Value` of its FEATS, and its XPOS.
From left to right, each word takes the candidate analysis with the highest score:

    log P(analysis | word, UPOS) + the sum of weight[feature][attribute]

The sum is over the features of the word's context and the attributes of the analysis. As in
unknown_words.py, a feature's weights are packed in one int. morphology_training.py fits them.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from gramtag.cache import Cache, make_weak_method
from gramtag.formats.annotation import EMPTY, Token
from gramtag.tagger.analysis_lexicon import AnalysisLexicon, Distribution, Entries
from gramtag.tagger.lemma_rules import LemmaRule
from gramtag.tagger.unknown_words import LANE_OFFSET, STEPS_PER_NAT, Softmax, SparseWeights
from gramtag.tagger.word_variants import normalize_spelling

MIN_EXPECTED_PROBABILITY = 0.6  # of an attribute that a word is expected to have
MAX_MODIFIER_COUNT = 3  # between a word and its head
MAX_CACHED_WORDS = 30_000
MODIFIER_TAGS = frozenset({"ADJ", "ADV", "DET", "NUM"})
NOMINAL_TAGS = frozenset({"NOUN", "PRON", "PROPN"})
VERBAL_TAGS = frozenset({"AUX", "VERB"})


class TagParameters(NamedTuple):
    """The parameters for the words of one UPOS tag."""

    analyses: list[tuple[str, str]]
    entries: Entries
    weights: dict[str, SparseWeights]  # by feature, over the indices of `index_attributes`


class Parameters(NamedTuple):
    """Everything that the second stage is built from."""

    by_tag: dict[str, TagParameters]
    rules: list[LemmaRule]
    lemmas: list[str]


class WordCandidates(NamedTuple):
    """The candidate analyses and the features of a form with a UPOS tag, without a context."""

    lower: str
    tag: str
    candidates: list[int]  # indices of analyses, most probable first
    priors: list[int]  # the candidates' log probabilities, in the weights' fixed-point scale
    features: list[str]
    head_features: list[str]  # for the words that precede it


BOUNDARY = WordCandidates("", "", [], [], [], [])  # pads a sentence at both ends


def _split_feats(feats: str) -> list[str]:
    return [] if feats == EMPTY else feats.split("|")


def index_attributes(analyses: list[tuple[str, str]]) -> tuple[list[str], list[list[int]]]:
    """Return the attributes in order of first use, and the indices of each analysis's attributes.

    Without an XPOS, the whole of FEATS takes its place.

    >>> index_attributes([("NN", "Case=Nom"), ("_", "Case=Nom|Number=Sing")])[1]
    [[0, 1], [0, 2, 3]]
    """
    indices: dict[str, int] = {}
    by_analysis = []
    for xpos, feats in analyses:
        names = [*_split_feats(feats), f"FEATS {feats}" if xpos == EMPTY else f"XPOS {xpos}"]
        by_analysis.append([indices.setdefault(name, len(indices)) for name in names])
    return list(indices), by_analysis


class AnalysisScorer:
    """The analyses of one UPOS tag, and the weights that choose among them."""

    def __init__(
        self, tag: str, analyses: list[tuple[str, str]], weights: dict[str, SparseWeights]
    ) -> None:
        self.tag, self.analyses, self.weights = tag, analyses, weights
        self.feats = [_split_feats(feats) for _, feats in analyses]
        attribute_names, self.attributes = index_attributes(analyses)
        self.softmax = Softmax(attribute_names, is_large_tagset=False)
        self.packed: dict[str, int] = Cache(
            partial(self.softmax.pack_feature, weights), sys.maxsize
        )
        self.as_previous, self.as_nominal, self.as_verb = (
            [[f"{role} {name}" for name in names] for names in self.feats]
            for role in (f"previous {tag}", "nominal", "verb")
        )

    def make_word(self, form: str, lexicon: AnalysisLexicon) -> WordCandidates:
        """Return the candidates of `form`, and the features of its spelling and its entries."""
        probabilities, count = lexicon.predict_analyses(form)
        expected = self._list_expected_feats(probabilities)
        lower, tag = form.lower(), self.tag
        features = [
            "bias",
            f"word {lower}",
            f"shape {form[:1].isupper():d}{form[:1].isdigit():d}",
            *(f"-{lower[-1:]}", f"-{lower[-2:]}", f"-{lower[-3:]}"),
            *(f"+{lower[:2]}", f"+{lower[:3]}"),
            *[f"expected {min(count, 2)} {name}" for name in expected],
        ]
        head_features = [f"head {tag} -{lower[-2:]}", *[f"head {tag} {name}" for name in expected]]
        priors = [  # the offset cancels the one in each lane that `compute_scores` adds
            round(STEPS_PER_NAT * math.log(p)) - LANE_OFFSET * len(self.attributes[analysis])
            for analysis, p in probabilities.items()
        ]
        return WordCandidates(lower, tag, list(probabilities), priors, features, head_features)

    def _list_expected_feats(self, probabilities: Distribution) -> list[str]:
        """Return each `Name=Value` whose total probability exceeds MIN_EXPECTED_PROBABILITY."""
        threshold = MIN_EXPECTED_PROBABILITY * math.fsum(probabilities.values())
        best = next(iter(probabilities))
        if probabilities[best] > threshold:
            return self.feats[best]
        marginals: dict[str, float] = {}
        for analysis, p in probabilities.items():
            for name in self.feats[analysis]:
                marginals[name] = marginals.get(name, 0.0) + p
        return [name for name, p in marginals.items() if p > threshold]

    def compute_scores(self, word: WordCandidates, packed_sum: int) -> list[int]:
        """Return the score of each candidate of `word`, from the sum of its features' weights."""
        softmax, attributes = self.softmax, self.attributes
        get_lane = softmax.packer.unpack(packed_sum + softmax.offsets).__getitem__
        return [
            sum(map(get_lane, attributes[analysis]), prior)
            for analysis, prior in zip(word.candidates, word.priors, strict=True)
        ]

    def choose_analysis(self, word: WordCandidates, features: list[str]) -> int:
        """Return the best candidate of `word` in a context with `features`."""
        known_features = filter(self.weights.__contains__, features)
        scores = self.compute_scores(word, sum(map(self.packed.__getitem__, known_features)))
        return word.candidates[scores.index(max(scores))]


def iter_analyses(
    words: Sequence[WordCandidates],
    scorers: Mapping[str, AnalysisScorer],
    choose: Callable[[int, list[str]], int],
) -> Iterator[int]:
    """Yield each word's analysis: its only candidate, or else `choose(word index, features)`.

    Saved models contain the features' names, so those must not change.
    """
    padded = [BOUNDARY, BOUNDARY, *words, BOUNDARY, BOUNDARY]
    governor = verb = BOUNDARY  # the last word that is not a modifier, and the last verb
    previous_features: list[str] = []
    nominal_features: list[str] = []
    verb_features: list[str] = []
    for index, word in enumerate(words):
        analysis, tag = word.candidates[0], word.tag
        if len(word.candidates) > 1:
            features = _extract_window_features(padded, index + 2, governor, verb)
            features += word.features + previous_features + nominal_features
            analysis = choose(index, features + verb_features if tag in VERBAL_TAGS else features)
        yield analysis
        scorer = scorers[tag]
        previous_features = scorer.as_previous[analysis]
        if tag not in MODIFIER_TAGS:
            governor = word
        if tag in NOMINAL_TAGS:
            nominal_features = scorer.as_nominal[analysis]
        elif tag in VERBAL_TAGS:
            verb, verb_features = word, scorer.as_verb[analysis]


def _extract_window_features(
    words: list[WordCandidates], index: int, governor: WordCandidates, verb: WordCandidates
) -> list[str]:
    """Return the features of the words around `words[index]`, which are padded.

    The *head* is the next word that is not a modifier. An article agrees with it.
    """
    second_previous, previous, word, following, second_following = words[index - 2 : index + 3]
    head_index = index + 1
    while words[head_index].tag in MODIFIER_TAGS and head_index <= index + MAX_MODIFIER_COUNT:
        head_index += 1
    head = words[head_index]
    governing = governor.tag if governor.tag in NOMINAL_TAGS else governor.lower
    return [
        f"w-2 {second_previous.lower}",
        f"w-1 {previous.lower}",
        f"w+1 {following.lower}",
        f"s+1 {following.tag} {following.lower[-2:]}",
        f"t-2 {second_previous.tag} {previous.tag}",
        f"t-1 {previous.tag} {following.tag}",
        f"t+1 {following.tag} {second_following.tag}",
        f"wt-1 {word.lower} {previous.tag}",
        f"wt+1 {word.lower} {following.tag}",
        f"g {governing}",
        f"gt {governor.tag}",
        f"gs {governing} {word.lower[-2:]}",
        f"gh {governor.tag} {head.tag} {words[head_index + 1].tag}",
        f"v {verb.lower}",
        *head.head_features,
    ]


class Morphology:
    """The second stage. A tag's lexicon and scorer are built when a word first has that tag."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self._lemmas = frozenset(parameters.lemmas)
        self._lexicons = Cache(make_weak_method(self._build_lexicon), sys.maxsize)
        self._scorers = Cache(make_weak_method(self._build_scorer), sys.maxsize)
        self._words = Cache(make_weak_method(self._make_word), MAX_CACHED_WORDS)
        self._tokens = Cache(make_weak_method(self._make_token), MAX_CACHED_WORDS)

    def __reduce__(self) -> tuple[type, tuple[Parameters]]:
        return Morphology, (self.parameters,)

    def annotate(self, forms: Sequence[str], tags: Sequence[str]) -> list[Token]:
        """Return the tokens of the sentence `forms`, whose UPOS tags are `tags`."""
        words = list(map(self._words.__getitem__, zip(forms, tags, strict=True)))

        def choose(index: int, features: list[str]) -> int:
            return self._scorers[tags[index]].choose_analysis(words[index], features)

        analyses = iter_analyses(words, self._scorers, choose)
        return list(map(self._tokens.__getitem__, zip(forms, tags, analyses, strict=True)))

    def _build_lexicon(self, tag: str) -> AnalysisLexicon:
        return AnalysisLexicon(self.parameters.by_tag[tag].entries, self.parameters.rules)

    def _build_scorer(self, tag: str) -> AnalysisScorer:
        analyses, _, weights = self.parameters.by_tag[tag]
        return AnalysisScorer(tag, analyses, weights)

    def _make_word(self, key: tuple[str, str]) -> WordCandidates:
        form, tag = key
        return self._scorers[tag].make_word(normalize_spelling(form), self._lexicons[tag])

    def _make_token(self, key: tuple[str, str, int]) -> Token:
        form, tag, analysis = key
        lemma = EMPTY
        if self._lemmas:  # some treebanks have none
            spelling = normalize_spelling(form)
            lemma = self._lexicons[tag].predict_lemma(spelling, analysis, self._lemmas)
        return Token(form, lemma, tag, *self._scorers[tag].analyses[analysis])
