"""Inferring from a model's counts how its training corpus was tokenized."""

from collections import Counter
from collections.abc import Iterable

from gramtag.formats.multiwords import Multiwords
from gramtag.tagger.interface import START, State, Table, WordCounts
from gramtag.tagger.word_variants import measure_common_prefix

MIN_STARTER_COUNT = 3  # of a sentence starter's lower-case form
MIN_FUSED_COUNT, MIN_FUSED_LENGTH = 10, 3  # lower values would split `bean` into `be an`
MIN_CLITIC_HOST_COUNT = 3  # the distinct tokens that show a clitic to be productive
MIN_UNSPLIT_COUNT = 10  # of a multiword token that is also a word


class WordStatistics:
    """Queries on `counts[word][state][previous state]`."""

    def __init__(self, counts: WordCounts) -> None:
        self._counts = counts

    def count_word(self, word: str, previous: State | None = None) -> float:
        """Return the occurrences of `word`, or only those after the state `previous`."""
        rows = self._counts.get(word, {}).values()
        return sum(sum(row.values()) if previous is None else row.get(previous, 0) for row in rows)

    def has_frequent_hyphens(self) -> bool:
        """Return True if the hyphen occurs as a word at least as often as inside one."""
        compounds = (word for word in self._counts if "-" in word and word.strip("-") == word)
        return self.count_word("-") >= sum(map(self.count_word, compounds))

    def is_unsplit_after(self, previous_word: str | None, token: str, words: list[str]) -> bool:
        """Return True if `token` is more probable than its `words` after `previous_word`.

        French `des` is a determiner after `avec`, and `de les` after a noun. None is the start.
        """
        if self.count_word(token) < MIN_UNSPLIT_COUNT:
            return False
        previous = START if previous_word is None else self._find_state(previous_word)
        first, second = words[:2]
        if previous is None or (first_state := self._find_state(first)) is None:
            return False
        second_probability = self.count_word(second, first_state) / self.count_word(first)
        return (
            self.count_word(token, previous) > self.count_word(first, previous) * second_probability
        )

    def _find_state(self, word: str) -> State | None:
        """Return the most frequent state of `word`, or None if it is unknown."""
        by_state = self._counts.get(word, {})
        return max(by_state, key=lambda state: sum(by_state[state].values()), default=None)


def find_clitic_rules(multiwords: Multiwords, vocabulary: Iterable[str]) -> Multiwords:
    """Return the endings that are split more often than not, longest first, with their words.

    An ending starts at a hyphen, at the host's last letter, or where the token respells the host.

    >>> find_clitic_rules({host + "se": [host, "se"] for host in ("ir", "dar", "ver")}, [])
    {'rse': ['r', 'se']}
    >>> find_clitic_rules({stem + "ándolo": [stem + "ando", "lo"] for stem in "dlm"}, [])
    {'ándolo': ['ando', 'lo']}
    """
    rule_counts: Counter[tuple[str, ...]] = Counter()
    by_lower_case = {
        token.lower(): list(map(str.lower, words)) for token, words in multiwords.items()
    }
    for token, (host, *clitics) in by_lower_case.items():
        if clitics and token.replace("-", "").isalpha():
            length = measure_common_prefix(
                token, host if token.startswith(f"{host}-") else host[:-1]
            )
            rule_counts[token[length:], host[length:], *clitics] += 1
    frequent = [rule for rule, count in rule_counts.most_common() if count >= MIN_CLITIC_HOST_COUNT]
    endings = tuple(ending for ending, *_ in frequent)
    unsplit = [word for word in vocabulary if word.endswith(endings)] if endings else []
    rules: Multiwords = {}
    for ending, *words in sorted(frequent, key=lambda rule: len(rule[0]), reverse=True):
        if rule_counts[ending, *words] > sum(word.endswith(ending) for word in unsplit):
            rules.setdefault(ending, words)
    return rules


def find_fused_words(out_p: Table) -> Multiwords:
    """Return the unknown words, such as `cannot`, that join a frequent pair of known ones."""
    vocabulary = set(map(str.lower, out_p.counts))
    return {
        first + second: [first, second]
        for (previous, _), word_counts in out_p.context_counts.items()
        if len(first := previous.partition("\t")[2]) >= MIN_FUSED_LENGTH  # a lexicalized word
        for second, count in word_counts.items()
        if count >= MIN_FUSED_COUNT and len(second) >= MIN_FUSED_LENGTH and second.islower()
        if (first + second).isalpha() and first + second not in vocabulary
    }


def find_sentence_starters(out_p: Table) -> set[str]:
    """Return the words, such as `Her`, that are mostly capitalized because they are first."""
    count_word = WordStatistics(out_p.counts).count_word
    return {
        word
        for (previous, _), word_counts in out_p.context_counts.items()
        if previous == START
        for word, count in word_counts.items()
        if word.istitle()
        and 2 * count > count_word(word)
        and count_word(word.lower()) >= max(MIN_STARTER_COUNT, count / 2)
    }
