"""A word with all of CoNLL-U's morphological columns, and the names that select them."""

from typing import NamedTuple

EMPTY = "_"
LEMMA, ALL_COLUMNS = "lemma", "all"  # values of --column, besides the tag columns


class Token(NamedTuple):
    """The columns FORM to FEATS of one word. As in CoNLL-U, an empty value is `_`."""

    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str


def list_columns(column: str) -> tuple[str, ...]:
    """Return the fields of Token that the value `column` of --column selects."""
    return Token._fields[1:] if column == ALL_COLUMNS else (column,)
