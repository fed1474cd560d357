"""Text reports: why a text got its label (--explain), and what a model contains (--describe)."""

from collections import Counter
from collections.abc import Iterable, Mapping

from gramtag.formats.labels import OTHER
from gramtag.formats.reading import collapse_line_breaks
from gramtag.identifier.model import LanguageModel
from gramtag.identifier.parameters import LanguageStatistics
from gramtag.identifier.prediction import Decision
from gramtag.identifier.profiles import RESEMBLANCE_PREFIX, Posterior
from gramtag.identifier.rejection import Features
from gramtag.identifier.scores import Prediction
from gramtag.identifier.settings import SETTING_SPECS
from gramtag.identifier.tokens import (
    END,
    PAIR,
    START,
    WORD,
    Token,
    decode_tokens,
    extract_keys,
    is_scorable,
    is_single_letter,
)

MAX_DISPLAYED_TOKENS = 5  # for each of the two best languages
MIN_DISPLAYED_RATIO = 0.25  # of a language's posterior to the highest one
DISPLAY_SYMBOLS = {START: "^", END: "$", " ": "_"}


def format_explanation(
    decision: Decision,
    ranking: list[Prediction],
    model: LanguageModel,
    pretrained: Mapping[str, LanguageStatistics],
) -> str:
    """Return the indented lines that explain `decision`. `pretrained` supplies language names."""
    lines = []
    if decision.parts:
        lines.append(f"several languages; this is about the main one: {decision.text}")
    if decision.scores.token_weight:
        confidences = ", ".join(f"{label} {confidence:.3f}" for label, confidence in ranking)
        lines += [f"confidence: {confidences}", *_describe_top_features(decision, model)]
        lines += _describe_rejection(decision, model, pretrained)
    else:
        lines.append("other: the line has no scorable word in the vocabulary of any candidate")
    return "".join(f"    {collapse_line_breaks(line)}\n" for line in lines)


def _describe_top_features(decision: Decision, model: LanguageModel) -> list[str]:
    """Return the margin over the runner-up, and the tokens that contribute most to either side."""
    scores, best = decision.scores, decision.scores.best_language
    sums = dict(zip(scores.languages, scores.sums, strict=True))
    best_sum = sums.pop(best)
    if not sums:
        return [f"{best} is the only language to choose from"]
    runner_up = max(sums, key=sums.__getitem__)
    contributions = sorted(_compute_contributions(decision, model, runner_up), reverse=True)
    supporting = [item for item in contributions[:MAX_DISPLAYED_TOKENS] if item[0] > 0]
    opposing = [item for item in contributions[::-1][:MAX_DISPLAYED_TOKENS] if item[0] < 0]
    margin = (best_sum - sums[runner_up]) / scores.steps_per_nat
    basis = ", on whole words alone" if scores.is_word_level else ""
    return [
        f"{best} leads {runner_up} by {margin:.1f} in log probability{basis}",
        f"for {best}: {_format_contributions(supporting)}",
        f"for {runner_up}: {_format_contributions(opposing)}",
    ]


def _compute_contributions(
    decision: Decision, model: LanguageModel, runner_up: str
) -> Iterable[tuple[float, Token]]:
    """Yield what each scored token adds to the best language's margin over `runner_up`."""
    best, is_word_level = decision.scores.best_language, decision.scores.is_word_level
    line = model.normalize(decision.text)
    for token_type in [WORD] if is_word_level else model.weights:
        frequencies = Counter(extract_keys(line, token_type, model.settings))
        for key, token in zip(frequencies, decode_tokens(frequencies, token_type), strict=True):
            is_skipped = is_word_level and (is_single_letter(key) or not is_scorable(key))
            if is_skipped or token not in model:
                continue
            row, change = model[token], model.tables[token_type].corrections.get(key, {})
            margin = row[best] + change.get(best, 0) - row[runner_up] - change.get(runner_up, 0)
            count = 1 if model.settings.count_once or is_word_level else frequencies[key]
            yield model.weights[token_type] * count * margin, token


def _format_contributions(contributions: list[tuple[float, Token]]) -> str:
    items = (f"{_format_token(token)} {abs(margin):.1f}" for margin, token in contributions)
    return ", ".join(items) or "nothing"


def _format_token(token: Token) -> str:
    if token[0] in (WORD, PAIR):
        return '"' + " ".join(token[1:]) + '"'
    return "[" + "".join(map(DISPLAY_SYMBOLS.get, token, token, strict=True)) + "]"


def _describe_rejection(
    decision: Decision, model: LanguageModel, pretrained: Mapping[str, LanguageStatistics]
) -> list[str]:
    """Return why the text was or was not labelled `other`."""
    best, rejection = decision.scores.best_language, decision.rejection
    outcome = "other" if decision.label == OTHER else "not other"
    if best == OTHER:
        return ["other: the trained label `other` has the best score"]
    if rejection.unseen_rate is not None:
        rate, limit = rejection.unseen_rate, model.settings.other_threshold
        return [f"{outcome}: {rate:.0%} of its n-grams are unseen; the limit is {limit:.0%}"]
    if not rejection.features:
        return [f"not other: {rejection.skip_reason}"]
    features = Features(*rejection.features)
    lines = [
        f"{outcome}: the log odds of {best} against other are {rejection.log_odds:.1f}",
        f"{best} has {features.word_coverage**2:.0%} of its expected word coverage,"
        f" and {features.ngram_coverage:.0%} of its expected n-gram coverage",
    ]
    if rejection.posterior is not None:
        observed = _format_posterior(rejection.posterior, pretrained)
        expected = _format_posterior(model.norms[best].profile or {}, pretrained)
        lines.append(
            f"the text reads as {observed}, and the training text for {best} as {expected}"
        )
    return lines


def _format_posterior(posterior: Posterior, pretrained: Mapping[str, LanguageStatistics]) -> str:
    """Return the names of up to three of the most probable languages."""
    keys = sorted(posterior, key=posterior.__getitem__, reverse=True)
    if not keys:
        return "no language"
    labels = dict.fromkeys(
        key.lstrip(RESEMBLANCE_PREFIX)
        for key in keys
        if posterior[key] >= MIN_DISPLAYED_RATIO * posterior[keys[0]]
    )
    names = [pretrained[label].name if label in pretrained else label for label in labels]
    prefix = "something like " if keys[0].startswith(RESEMBLANCE_PREFIX) else ""
    return prefix + " and ".join(names[:3])


def format_description(model: LanguageModel, languages: list[str]) -> str:
    """Return a line for each setting, a blank line, and a tab-separated table of `languages`."""
    lines = [
        f"{name.replace('_', '-')}: {_format_setting(name, value)}"
        for name, value in model.settings._asdict().items()
    ]
    lines += ["", "label\tname\twords\ttext"]
    for language in languages:
        statistics = model.norms[language]
        amount = "plenty" if statistics.is_high_resource else "little"
        lines.append(f"{language}\t{statistics.name}\t{statistics.vocabulary_size}\t{amount}")
    return "".join(f"{line}\n" for line in lines)


def _format_setting(name: str, value: object) -> str:
    """Return `value` as the flag of the setting `name` accepts it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "none"
    spec = SETTING_SPECS[name]
    if isinstance(spec, str):
        return "on" if value else "off"
    return str(spec.none_keyword if value is None else value)
