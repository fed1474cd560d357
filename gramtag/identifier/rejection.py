"""Open-set rejection: the log odds that a text is in its best language W, not an unknown one.

A training file has no examples of foreign text, but the pretrained model recognizes most of it. So
the main feature is the text's agreement with the profiles of the likely W: see profiles.py.

    log odds = the dot product of WEIGHTS and the Features, + `other_margin`

A text that the pretrained model recognizes as a language outside W's profile is rejected even if
the other features are in its favour.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import filterfalse
from typing import NamedTuple

from gramtag.identifier.model import LanguageModel
from gramtag.identifier.profiles import RESEMBLANCE_PREFIX, Posterior, compute_agreement
from gramtag.identifier.scores import Scores
from gramtag.identifier.tokens import (
    WORD,
    count_capped,
    count_characters,
    extract_keys,
    get_ngram_types,
    is_single_letter,
    split_scorable_words,
)

# At this word likelihood ratio, a text is mostly in W or in a closely related language.
MIN_RELATED_RATIO = 0.45
MIN_AGREEMENT = 0.5  # that rules out the related language
MIN_PROFILE_VALUE = 0.6  # of a pretrained language that confirms W on the fast path
# A recognized text with less agreement than this has at most these log odds, before the margin.
MAX_FOREIGN_AGREEMENT, MAX_FOREIGN_LOG_ODDS = 0.1, -2.0
MIN_RECOGNIZED_PROBABILITY, MIN_RECOGNIZED_WORD_COUNT = 0.5, 3
MAX_EFFECTIVE_LENGTH = 150  # characters; a document is judged as one of its sentences is


class Features(NamedTuple):
    """The evidence for W, or the weights of that evidence. Ratios are capped at 1."""

    log_agreement: float  # log(agreement + 0.001)
    word_coverage: float  # sqrt(the fraction of characters in W's words / the expected fraction)
    ngram_coverage: float  # the fraction of the longest n-grams that W observed / the expected one
    oov_rate: float  # W's expected rate, since a large model covers more of any text
    inverse_sqrt_length: float  # since a short text is weak evidence against W
    intercept: float = 1.0


# tools/fit_rejection.py fits these by logistic regression. A false `other` costs three missed ones.
WEIGHTS = Features(1.3, 0.6, 8.1, 5.1, 17.4, -5.2)


class RejectionScore(NamedTuple):
    """The log odds of a text's best language against `other`, and the evidence for them."""

    log_odds: float  # infinite if the decision is certain
    skip_reason: str = ""  # why the features were not computed
    unseen_rate: float | None = None  # of the n-grams, if `other_threshold` is a number
    features: Sequence[float] = ()
    posterior: Posterior | None = None


NO_EVIDENCE = RejectionScore(-math.inf)
REJECTION_DISABLED = RejectionScore(math.inf, "rejection is off")
ACCEPTED_BY_WORDS = RejectionScore(math.inf, "its words are familiar")


def score_by_threshold(text: str, model: LanguageModel, threshold: float) -> RejectionScore:
    """Apply the assignment's rule: reject if more than `threshold` of the n-grams are unseen."""
    line = model.normalize(text)
    is_unseen = [
        key not in model.tables[token_type].counts.rows
        for token_type in get_ngram_types(model.settings)
        for key in extract_keys(line, token_type, model.settings)
    ]
    unseen_rate = sum(is_unseen) / max(1, len(is_unseen))
    return RejectionScore(-math.inf if unseen_rate > threshold else math.inf, "", unseen_rate)


def is_confirmed(text: str, profile: Posterior | None, pretrained: LanguageModel) -> bool:
    """Return True if the `pretrained` model's fast path gives `text` a language of `profile`."""
    if not (profile and pretrained.fast_path):
        return False
    sample = pretrained.fast_path.classify_text(text)
    return bool(sample and profile.get(sample.label.partition("-")[0], 0) >= MIN_PROFILE_VALUE)


def score_by_features(
    text: str,
    evidence: str,
    scores: Scores,
    likelihood_ratio: float,
    model: LanguageModel,
    pretrained: LanguageModel | None,
) -> RejectionScore:
    """Apply the formula. `pretrained` is None if all of its languages are candidates."""
    is_related = likelihood_ratio > MIN_RELATED_RATIO
    profile, posterior, agreement = model.norms[scores.best_language].profile, None, 1.0
    if pretrained and not (is_related and is_confirmed(text, profile, pretrained)):
        posterior = compute_pretrained_posterior(text, pretrained)
        agreement = sum(
            probability * compute_agreement(posterior, model.agreement_weights[language])
            for language, probability in scores.compute_posterior().items()
        )
    if is_related and agreement > MIN_AGREEMENT:
        return ACCEPTED_BY_WORDS
    features = compute_features(evidence, scores.best_language, model, agreement)
    log_odds = math.sumprod(WEIGHTS, features) + model.settings.other_margin
    if posterior and agreement < MAX_FOREIGN_AGREEMENT and _is_recognized(evidence, posterior):
        log_odds = min(log_odds, MAX_FOREIGN_LOG_ODDS + model.settings.other_margin)
    return RejectionScore(log_odds, features=features, posterior=posterior)


def _is_recognized(evidence: str, posterior: Posterior) -> bool:
    """Return True if the pretrained model names the language of a text of several words."""
    return len(split_scorable_words(evidence)) >= MIN_RECOGNIZED_WORD_COUNT and any(
        probability >= MIN_RECOGNIZED_PROBABILITY and not key.startswith(RESEMBLANCE_PREFIX)
        for key, probability in posterior.items()
    )


def compute_pretrained_posterior(text: str, pretrained: LanguageModel) -> dict[str, float]:
    """Return q(X | text), with the scripts of one language merged.

    The mass of X goes to "resembles X" to the extent that the text's words are unlikely in X.
    """
    evidence = pretrained.extract_evidence(text)
    scores = pretrained.score_line(evidence, pretrained.languages)
    likelihood_ratio = pretrained.compute_likelihood_ratio(evidence, scores.best_language)
    membership = max(0.0, min(1.0, likelihood_ratio))
    posterior: dict[str, float] = defaultdict(float)
    for label, probability in scores.compute_posterior().items():
        language = label.partition("-")[0]
        posterior[language] += probability * membership
        posterior[RESEMBLANCE_PREFIX + language] += probability * (1 - membership)
    return dict(posterior)


def compute_features(
    evidence: str, language: str, model: LanguageModel, agreement: float
) -> Features:
    """Return the features of a text's `evidence` for `language`. A single letter is never known."""
    word_table, ngram_type = model.tables[WORD].counts, get_ngram_types(model.settings)[-1]
    ngram_table, words = model.tables[ngram_type].counts, split_scorable_words(evidence)
    word_counts = count_capped(words, len(words))
    known_words = {
        word
        for word in word_counts
        if not is_single_letter(word) and word_table.get_count(word, language)
    }
    lengths = {word: count * (len(word) + 1) for word, count in word_counts.items()}
    word_coverage = sum(map(lengths.__getitem__, known_words)) / max(1, sum(lengths.values()))

    ngram_counts = count_capped(extract_keys(evidence, ngram_type, model.settings), len(words))
    raw_tokens = evidence.split()
    ngrams: Set[str] = ngram_counts.keys()
    if len(retained := list(filterfalse(is_single_letter, raw_tokens))) < len(raw_tokens):
        ngrams &= set(extract_keys(" ".join(retained), ngram_type, model.settings))
    known_ngrams = model.packed_rows[ngram_type].select_observed(ngrams, language)
    known_count = sum(map(ngram_counts.__getitem__, known_ngrams))
    oov_rate = ngram_table.oov_rates[language]
    return Features(
        math.log(agreement + 0.001),
        math.sqrt(min(1, word_coverage / model.norms[language].word_coverage)),
        min(1, known_count / max(1, sum(ngram_counts.values())) / (1 - oov_rate)),
        oov_rate,
        compute_inverse_sqrt_length(count_characters(words)),
    )


def compute_inverse_sqrt_length(character_count: int) -> float:
    """Return 1 / sqrt(`character_count`), which lowers the rejection rate of short texts."""
    return 1 / math.sqrt(max(1, min(MAX_EFFECTIVE_LENGTH, character_count)))
