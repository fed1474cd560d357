"""--explain: the Viterbi trellis, with the numbers of a calculation by hand."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Protocol

from gramtag.tagger.interface import END, Arc, Column, History, Table, Tag, Word

HEADINGS = ("", "state", "transition", "output", "viterbi", "from")

type Columns = list[tuple[Column, dict[History, History]]]  # each word's scores and backpointers


class Trellis(Protocol):
    """The methods of algorithms_2.Trellis that an explanation uses."""

    def iter_arcs(self, sources: Iterable[History], word: Word) -> Iterator[Arc]:
        """Yield the arcs from `sources` at `word`."""

    def get_end_probability(self, state: History) -> float:
        """Return P(END | state)."""

    def get_tag(self, state: History) -> Tag:
        """Return the last tag of `state`."""


def format_trellis(
    trellis: Trellis, trans_p: Table, words: Sequence[Word], columns: Columns
) -> str:
    """Return a block of rows for each word's retained states. A star marks the best path."""
    if not columns:
        return "\n"
    finals = {
        state: _to_probability(score) * Decimal(trellis.get_end_probability(state))
        for state, score in columns[-1][0].items()
    }
    path = [max(finals, key=finals.__getitem__)]
    for _, backpointers in reversed(columns[1:]):
        path.append(backpointers[path[-1]])

    rows: list[Sequence[str] | str] = [HEADINGS]
    for word, (delta, backpointers), best in zip(words, columns, reversed(path), strict=True):
        rows.append(str(word))
        for state in sorted(delta, key=delta.__getitem__, reverse=True):
            source, tag = backpointers[state], trellis.get_tag(state)
            arc = max(p for _, target, p in trellis.iter_arcs([source], word) if target == state)
            transition = trans_p[source][tag]
            numbers: list[float | Decimal]
            numbers = [transition, arc / transition, _to_probability(delta[state])]
            rows.append(_format_row(state == best, state, map(_format_number, numbers), source))
    if trans_p.metadata.settings.end_of_sentence:
        rows.append(END)
        for state in sorted(finals, key=finals.__getitem__, reverse=True):
            end = trellis.get_end_probability(state)
            cells = _format_number(end), "", _format_number(finals[state])
            rows.append(_format_row(state == path[0], (END,), cells, state))
    return _align_rows(rows)


def _to_probability(log2_probability: float) -> Decimal:
    """Return 2 ** `log2_probability`, which in a long sentence would underflow a float."""
    return Decimal(2) ** Decimal(log2_probability)


def _format_number(p: float | Decimal) -> str:
    return f"{float(p):.6g}" if p > 1e-300 or not p else f"{p:.5e}"


def _format_history(history: History) -> str:
    return " ".join(str(state).replace("\t", ":") for state in history)


def _format_row(is_best: bool, state: History, cells: Iterable[str], source: History) -> list[str]:
    return ["*" if is_best else "", _format_history(state), *cells, _format_history(source)]


def _align_rows(rows: list[Sequence[str] | str]) -> str:
    """Return `rows` as a table. A row that is a string is a heading between the others."""
    table = [row for row in rows if not isinstance(row, str)]
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    lines = [
        row
        if isinstance(row, str)
        else "  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()
        for row in rows
    ]
    return "\n".join(lines) + "\n\n"
