"""Formatting a scoring report as text and as JSON."""

import json
from typing import Any

from gramtag import __version__
from gramtag.scoring.comparison import Comparison, LabelScore, Report, format_score

MAX_DISPLAYED_CONFUSIONS = 10
SIGNIFICANCE_LEVEL = 0.05
SIGNATURE = f"gramtag {__version__}"


def format_summary(report: Report, is_full: bool) -> list[str]:
    """Return the lines that follow the accuracy. `is_full` adds those of --report."""
    result = report.comparison
    lines = [
        f"{metric}: {format_score(correct, result.total)}"
        for metric, correct in result.correct_by_metric.items()
    ]
    if is_full:
        lines.append("95% interval: {:.2%} to {:.2%}".format(*report.interval))
        if result.unlabelled_count:
            lines.append(f"unlabelled in gold, and not scored: {result.unlabelled_count}")
        for name, score in _get_known_word_scores(result).items():
            lines.append(f"{name} words: {format_score(*score)}")
        if report.spans:
            _, precision, recall, f1, _, _ = report.spans[0]
            lines.append(f"spans: precision {precision:.2%}, recall {recall:.2%}, F1 {f1:.2%}")
    if report.significance:
        other_correct, only_first, only_second, p_value = report.significance
        conclusion = "significant" if p_value < SIGNIFICANCE_LEVEL else "not significant"
        lines += [
            f"against: {format_score(other_correct, result.total)}",
            f"only the first is right on {only_first}, only the second on {only_second}",
            f"McNemar's exact test: p = {p_value:.4g} ({conclusion} at {SIGNIFICANCE_LEVEL})",
        ]
    return lines


def _get_known_word_scores(result: Comparison) -> dict[str, tuple[int, int]]:
    """Return (correct, total) for known and for unknown words, if there is a vocabulary."""
    outcomes = result.known_word_outcomes
    if not outcomes:
        return {}
    return {
        name: (outcomes[is_known, True], outcomes[is_known, True] + outcomes[is_known, False])
        for name, is_known in (("known", True), ("unknown", False))
    }


def format_text_report(report: Report, is_full: bool) -> str:
    """Return the accuracy, the summary and, if `is_full`, the tables."""
    lines = [report.comparison.headline, *format_summary(report, is_full)]
    if is_full:
        lines += _format_tables(report)
        if errors := report.comparison.errors[:MAX_DISPLAYED_CONFUSIONS]:
            lines += ["", "commonest confusions, gold -> predicted:"]
            for gold, predicted, count in errors:  # tabs separate the columns of --column all
                lines.append(f"{count:7}  {gold} -> {predicted}".replace("\t", " "))
        lines += ["", SIGNATURE]
    return "\n".join(lines) + "\n"


def _format_tables(report: Report) -> list[str]:
    """Return the lines of the tables of labels and of span types."""
    scores = [*report.scores, *report.averages, *report.spans]
    width = max((len(score.label) for score in scores), default=0)

    def format_row(score: LabelScore) -> str:
        measures = f"{score.precision:9.4f}  {score.recall:6.4f}  {score.f1:6.4f}"
        return f"{score.label:{width}}  {measures}  {score.support:7}"

    lines = []
    if report.scores:
        lines += ["", f"{'label':{width}}  precision  recall      F1  support"]
        lines += [*map(format_row, report.scores), "", *map(format_row, report.averages)]
    if report.spans:
        overall, *by_type = report.spans
        lines += ["", f"{'span':{width}}  precision  recall      F1  support"]
        lines += [*map(format_row, by_type), format_row(overall)]
    return lines


def format_json_report(report: Report) -> str:
    """Return the whole report as one JSON object."""
    result = report.comparison
    known_word_scores = _get_known_word_scores(result)
    payload: dict[str, Any] = {
        **_serialize_accuracy(result.correct, result.total),
        "unlabelled": result.unlabelled_count,
        "interval": report.interval,
        **{name: _serialize_accuracy(*score) for name, score in known_word_scores.items()},
        "labels": _serialize_scores(report.scores),
        **_serialize_scores(report.averages),
        "confusions": [
            {"gold": gold, "predicted": predicted, "count": count}
            for gold, predicted, count in result.errors
        ],
        "mismatches": result.mismatches,
        "signature": SIGNATURE,
    }
    if correct_by_metric := result.correct_by_metric:
        payload["columns"] = {
            metric: _serialize_accuracy(correct, result.total)
            for metric, correct in correct_by_metric.items()
        }
    if report.spans:
        overall, *by_type = report.spans
        payload["spans"] = {**_serialize_measures(overall), "types": _serialize_scores(by_type)}
    if report.significance:
        payload["against"] = report.significance._asdict()
    return json.dumps(payload, ensure_ascii=False, indent=1) + "\n"


def format_aligned_text(scores: list[LabelScore], is_full: bool) -> str:
    """Return the measures of --aligned. Those of words and sentences need `is_full`."""
    return "".join(
        f"{name} F1: {f1:.2%} (precision {precision:.2%}, recall {recall:.2%})\n"
        for name, precision, recall, f1, _, _ in scores
        if is_full or name not in ("words", "sentences")
    )


def format_aligned_json(scores: list[LabelScore]) -> str:
    """Return the measures of --aligned as one JSON object."""
    return json.dumps(_serialize_scores(scores), indent=1) + "\n"


def _serialize_scores(scores: list[LabelScore]) -> dict[str, dict[str, Any]]:
    return {score.label: _serialize_measures(score) for score in scores}


def _serialize_measures(score: LabelScore) -> dict[str, Any]:
    return {name: value for name, value in score._asdict().items() if name != "label"}


def _serialize_accuracy(correct: int, total: int) -> dict[str, float]:
    return {"correct": correct, "total": total, "accuracy": correct / (total or 1)}
