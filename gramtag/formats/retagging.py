"""Which parts of a file to be tagged are existing tags, and so may be replaced.

The model's own tags always may be. A gold file may also contain tags that training did not, so
those are replaced too, but only where the context shows that they are tags and not text.
"""

import unicodedata
from collections.abc import Collection
from operator import ne


class ReplaceableTags:
    """The replacement rule for one file and a model's `tags`.

    `is_tagged` is True if the start of the file shows that its words already have tags.
    """

    def __init__(self, tags: Collection[str], is_tagged: bool) -> None:
        self._tags = frozenset([*tags, "_"])
        self._is_tagged = is_tagged
        self._categories = frozenset(map(unicodedata.category, "".join(self._tags)))

    def contains_all(self, cells: list[str]) -> bool:
        """Return True if each of `cells` is empty, `_` or one of the model's tags."""
        return self._tags.issuperset(filter(None, cells))

    def is_unseen_tag(self, cell: str) -> bool:
        """Return True if the file is tagged, and `cell` has the tags' Unicode categories.

        >>> replaceable = ReplaceableTags(["NOUN", "VERB"], is_tagged=True)
        >>> [replaceable.is_unseen_tag(cell) for cell in ("INTJ", "B-ANIMAL", "York")]
        [True, False, False]
        """
        return self._is_tagged and self._categories.issuperset(map(unicodedata.category, cell))

    def restore_words(
        self, tokens: list[str], words: list[str], suffixes: list[str]
    ) -> tuple[list[str], list[str]]:
        """Return a sentence's words and tags, given its `tokens` split at their last slashes.

        All `suffixes` are tags if the file is tagged and every token has one. Otherwise only the
        model's tags are, provided that at least half of the tokens have one.

        >>> replaceable = ReplaceableTags(["NUM"], is_tagged=False)
        >>> replaceable.restore_words(["9/NUM", "km/h"], ["9", "km"], ["NUM", "h"])
        (['9', 'km/h'], ['NUM', ''])
        """
        if self._is_tagged and all(map(ne, words, tokens, strict=True)):
            return words, suffixes
        tags = [suffix if suffix in self._tags else "" for suffix in suffixes]
        if 2 * tags.count("") > len(tokens):
            return tokens, [""] * len(tokens)
        triples = zip(tokens, words, tags, strict=True)
        return [word if tag else token for token, word, tag in triples], tags
