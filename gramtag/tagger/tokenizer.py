"""Splitting prose into sentences and words, following the training corpus's conventions."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise

from gramtag.formats.multiwords import Multiwords, TokenRange, attach_ranges
from gramtag.formats.unicode import INVISIBLE, normalize_unicode, strip_invisible
from gramtag.tagger.conventions import (
    MIN_UNSPLIT_COUNT,
    WordStatistics,
    find_clitic_rules,
    find_fused_words,
    find_sentence_starters,
)
from gramtag.tagger.interface import Table
from gramtag.tagger.validation import validate_type
from gramtag.tagger.word_variants import APOSTROPHES

# A letter is anything but a space or common punctuation: `\w` would split words at vowel signs.
_PUNCTUATION = (
    r"!-/:-@\[-^`{-~\xa1-\xa9\xab\xac\xae-\xb1\xb4\xbb\xbf\u02bc\u060c\u061b\u061f\u2010-\u205e"
)
_TERMINATORS = r"\u0589\u06d4\u0964\u0965\u0f0d\u104b\u1362\u1367\u17d4\u3002\uff01\uff1f"
_SYMBOLS = (
    r"\u104a\u1363-\u1368\u20a0-\u20cf\u2122\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff"
    r"\u3001-\u3011\uff01-\uff0f\U0001f000-\U0001faff"
)
_LETTERS = rf"[^\s{_PUNCTUATION}{_TERMINATORS}{_SYMBOLS}]+"
_JOINER = rf"\.?[-'{APOSTROPHES}] | [.&@] | (?<=\d)[,:/](?=\d)"
# What belongs to the symbol before it: accents, emoji styles, keycaps, skin tones and flags' tags.
_MODIFIERS = r"[\u0300-\u036f\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_HOST = r"(?<![\w.-])[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?=/\w)"  # with no scheme, but with a path
_BRACKETED = r"\([^\s()]*\)"
_IN_URL = rf"[^\s(){_SYMBOLS}]|{_BRACKETED}"
RAW_TOKEN = re.compile(
    rf"""(?:(?i:https?://|ftp://|www\.)|{_HOST})(?:{_IN_URL})*(?:[\w/]|{_BRACKETED})
       | (?<![\w#@])[@#](?=[^\W\d]){_LETTERS}                # @some_one  #topic
       | (?<![\w.+-])\w[\w.+-]*@\w+(?:[.-]\w+)+          # an e-mail address
       | (?<![\w.)])\.\d+                                # .5
       | {_LETTERS}(?:(?:{_JOINER}){_LETTERS})*          # don't  well-known  1,000
         (?:\.(?![.!?]))?                                # U.S.  barks.
       | [.!?]+ | [:;]-?[()DP](?!\w) | [-*=+~]{{2,}} | ([<>`'$,])\1+
       | (?:&\#?\w{{2,8}};)+                             # HTML entities
       | [\U0001f1e6-\U0001f1ff]{{2}}                    # a flag
       | \S{_MODIFIERS}(?:\u200d\S{_MODIFIERS})*         # a symbol, or emoji joined into one""",
    re.VERBOSE,
)
OPENING, CLOSING = '("\u201c', '.,;:!?)"\u201d'
INITIALS = re.compile(r"(?:[^\W\d]\.){2,}|[A-Z]\.")
SENTENCE_END = re.compile(  # of a sentence whose tokens are joined by spaces
    rf"""[ ][.!?\u061f\u2026{_TERMINATORS}]+           # a terminator
         (?: [ ]["')\]\xbb\u2019\u201d]+          # then any closing quotes
           | [ ]\[[ ]\w{{1,3}}[ ]\] )*$           # and footnote marks""",
    re.VERBOSE,
)
QUOTED_QUESTION = re.compile(r"""[!?] ["'\xbb\u2019\u201d]$""")  # or exclamation
UNSPACED_SENTENCES = re.compile(  # late.The
    rf"([^\W\d\u02bc]+[.!?]+)([^\W\d\u02bc]+)(?:['{APOSTROPHES}]\w+)?\W*"
)
NUMBER_WITH_SUFFIX = re.compile(r"(\d+(?:[.,:]\d+)*)([a-z]{1,4})")  # 20mg  4th
ADDRESS = re.compile(r"@|/|www\.")
MAX_ABBREVIATION_LENGTH = 4  # of an unknown abbreviation before a number
MAX_CLITIC_HOST_LENGTH = 100  # a longer word is not searched for clitics
MIN_HOST_LENGTH = 3  # before a clitic that no apostrophe or hyphen marks
MIN_ORDINAL_COUNT = 10  # distinct words such as `3.`, in a corpus that writes ordinals so
MIN_UNIT_COUNT = 3  # distinct words such as `4th`, for one suffix that remains attached
MIN_NUMBERED_WORD_COUNT = 20  # such words in all, to assume that any other suffix is a unit
_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")


class Multiword(str):
    """A token that consists of several words."""

    words: list[str]

    def __new__(cls, token: str, words: list[str]) -> Multiword:
        """Return `token`, annotated with its `words`."""
        self = super().__new__(cls, token)
        self.words = words
        return self


class Tokenizer:
    """Splits lines, inferring from a lexicon how to treat periods, clitics, hyphens and quotes.

    >>> Tokenizer(["Mr.", "n't"])("Mr. Li doesn't know the U.S. well.")
    ['Mr.', 'Li', 'does', "n't", 'know', 'the', 'U.S.', 'well', '.']
    >>> Tokenizer([], {"du": ["de", "le"]})("Du pain")
    ['De', 'le', 'pain']
    """

    def __init__(
        self,
        lexicon: Iterable[str],
        multiwords: Multiwords | None = None,
        starters: Container[str] = (),  # words whose capitalization indicates a new sentence
        statistics: WordStatistics | None = None,
        fused_words: Multiwords | None = None,  # inferred multiwords, which imply no clitic rule
    ) -> None:
        self.vocabulary = frozenset(
            word.lower() if word.isascii() else _normalize_word(word) for word in lexicon
        )
        self.starters, self.statistics = starters, statistics or WordStatistics({})
        self.multiwords = {
            _normalize_apostrophes(token): words
            for token, words in (multiwords or fused_words or {}).items()
        }
        self.clitics = {_normalize_word(words[-1]) for words in self.multiwords.values()}
        self.clitic_rules = find_clitic_rules(multiwords or {}, self.vocabulary)
        self.clitic_endings = tuple(self.clitic_rules)
        self.splits_repeated_punctuation = "!" in self.vocabulary and self.vocabulary.isdisjoint(
            ["!!", "!!!", "??", "?!"]
        )

    @cached_property
    def compound_counts(self) -> Counter[str]:
        """The number of hyphenated words of each type."""
        return Counter(_get_compound_type(word) for word in self.vocabulary if "-" in word[1:-1])

    @cached_property
    def has_initials(self) -> bool:
        """Whether initials retain their periods, as in `U.S.`."""
        return "." not in self.vocabulary or any(
            INITIALS.fullmatch(word.upper()) for word in self.vocabulary if word[-1:] == "."
        )

    @cached_property
    def splits_hyphens(self) -> bool:
        """Whether compounds are split. If they are not, several percent of the words are such."""
        has_few_compounds = self.compound_counts.total() < 0.025 * len(self.vocabulary)
        return (
            "-" in self.vocabulary and has_few_compounds and self.statistics.has_frequent_hyphens()
        )

    @cached_property
    def _number_suffix_counts(self) -> Counter[str]:
        """The distinct words that consist of digits and a suffix, by that suffix."""
        numbered_words = (word for word in self.vocabulary if word[:1].isdigit())
        return Counter(word.lstrip("0123456789") for word in numbered_words)

    def __call__(self, line: str) -> list[str]:
        """Return the words of `line`."""
        return [word for sentence in self.split_sentences(line) for word in sentence]

    def split_sentences(self, line: str) -> list[list[str]]:
        """Return the words of each sentence in `line`. One ends at a terminator before a capital.

        >>> Tokenizer(["Mr."]).split_sentences('Ask Mr. Li. "Why?" he said.')
        [['Ask', 'Mr.', 'Li', '.'], ['"', 'Why', '?', '"', 'he', 'said', '.']]
        """
        validate_type(line, str, "line", "a string")
        sentences: list[list[str]] = [[]]
        chunks, has_capitals = list(self._iter_chunks(line)), not line.islower()
        for chunk, following in pairwise([*chunks, ""]):
            if _is_plain_word(chunk):
                sentences[-1].append(self._match_multiword(chunk) or chunk)
                continue
            visible, following = strip_invisible(chunk), strip_invisible(following)
            word = following.lstrip(OPENING)
            is_list_marker = not sentences[-1] and visible[:-1].isdigit()  # such as `1.` in a list
            tokens = self._split_chunk(
                visible, "A" if not following else "" if is_list_marker else word[:1]
            )
            sentences[-1] += tokens if visible == chunk else _restore_invisible(tokens, chunk)
            is_closing = following[:1] in ".,;:!?)" or following in ("\xbb", "\u201d")
            continues = is_closing or (word[:1].islower() and has_capitals)
            if not continues and self._ends_sentence(sentences[-1], word):
                sentences.append([])
        return [_expand_multiwords(self._restore_unsplit(tokens)) for tokens in sentences]

    def _restore_unsplit(self, tokens: list[str]) -> list[str]:
        """Return `tokens`, with each multiword token as one word where its context favours that."""
        for index, token in enumerate(tokens):
            if isinstance(token, Multiword):
                previous = _expand_multiwords([tokens[index - 1]])[-1] if index else None
                if self.statistics.is_unsplit_after(previous, token, token.words):
                    tokens[index] = str(token)
        return tokens

    def _iter_chunks(self, line: str) -> Iterator[str]:
        """Yield the whitespace tokens of `line`, split where two sentences lack a space."""
        for chunk in filter(strip_invisible, line.split()):
            match = None if chunk.isalpha() else UNSPACED_SENTENCES.fullmatch(chunk.lstrip(OPENING))
            if match and self._is_sentence_boundary(*match.groups()):
                boundary = chunk.index(match[1]) + len(match[1])
                yield from (chunk[:boundary], chunk[boundary:])
            else:
                yield chunk

    def _is_sentence_boundary(self, first: str, second: str) -> bool:
        """Return True if `first`, with its terminator, and `second` are not one name."""
        is_word = self._is_in_lexicon(first.rstrip(".!?"))
        return is_word and second in self.starters and not self._is_in_lexicon(first + second)

    def _ends_sentence(self, tokens: list[str], following: str) -> bool:
        """Return True if `tokens` end a sentence. `1.` in a list does not; `U.S.` seldom does."""
        last = " " + strip_invisible(" ".join(tokens[-12:]))
        if QUOTED_QUESTION.search(last) and following[:1].isupper():  # "Why?" Nora asked.
            return following.rstrip(CLOSING) in self.starters
        if SENTENCE_END.search(last):
            return any(character.isalpha() for token in tokens for character in token)
        return last[-1] == "." and following.rstrip(CLOSING) in self.starters

    def _split_chunk(self, chunk: str, initial: str) -> list[str]:
        """Return the tokens of `chunk`. `initial` is the first character of the next word."""
        if self._is_known_token(chunk):
            return [self._match_multiword(chunk) or chunk]
        tokens: list[str] = []
        raw_tokens = self._split_punctuation(chunk)
        last = max((i for i, token in enumerate(raw_tokens) if token[0].isalpha()), default=0)
        for i, raw_token in enumerate(raw_tokens):
            if not raw_token.strip(".!?"):
                tokens += (
                    re.findall(r"\.+|.", raw_token)
                    if self.splits_repeated_punctuation
                    else [raw_token]
                )
            elif raw_token[-1] != ".":
                tokens += self._split_word(raw_token)
            elif self._is_abbreviation(raw_token, initial if i == last else ""):
                tokens.append(raw_token)
            else:
                tokens += [*self._split_word(raw_token[:-1]), "."]
        return tokens

    def _is_in_lexicon(self, word: str) -> bool:
        return _normalize_word(word) in self.vocabulary

    def _is_known_token(self, token: str) -> bool:
        """Return True if `token` is in the lexicon, and has no period or clitic to split off."""
        has_final_punctuation = token[-1] == "." or (token[-1] == "," and token[0].isalnum())
        return (
            self._is_in_lexicon(token)
            and not has_final_punctuation
            and "'" not in _normalize_word(token)[1:-1]
        )

    def _split_punctuation(self, token: str) -> list[str]:
        """Split `token` at its punctuation, but not inside a known word such as `ka:n`."""
        core, raw_tokens = token.lstrip(OPENING).rstrip(CLOSING), _find_raw_tokens(token)
        if (
            core
            and not any(core in raw_token for raw_token in raw_tokens)
            and self._is_known_token(core)
        ):
            before, _, after = token.partition(core)
            if any(map(str.isalnum, core)):
                return [*_find_raw_tokens(before), core, *_find_raw_tokens(after)]
        return raw_tokens

    def _is_abbreviation(self, raw_token: str, initial: str) -> bool:
        stem, is_initials = raw_token[:-1], bool(INITIALS.fullmatch(raw_token))
        if stem.isdecimal() and initial and self._number_suffix_counts["."] < MIN_ORDINAL_COUNT:
            return False  # the lexicon has it only as a list marker
        if (
            initial.isupper()
            and not (stem[0].isupper() or is_initials)
            and self._is_in_lexicon(stem)
        ):
            return False  # "I said no." has no abbreviation
        is_short = stem.isalpha() and len(stem) <= MAX_ABBREVIATION_LENGTH
        is_reference = initial.isdigit() and is_short and not self._is_in_lexicon(stem)  # Fig. 3
        return self._is_in_lexicon(raw_token) or (
            (is_initials or is_reference) and self.has_initials
        )

    def _match_multiword(self, token: str) -> Multiword | None:
        """Return `token` with its words, if the corpus splits it."""
        key = normalize_unicode(_normalize_apostrophes(token))
        words = self.multiwords.get(key) or self.multiwords.get(key.lower(), [])
        if len(words) < 2:
            return self._match_clitic(token) if token.endswith(self.clitic_endings) else None
        ends = list(accumulate(map(len, words)))
        is_concatenation = _normalize_word("".join(words)) == key.lower()
        if is_concatenation and ends[-1] == len(token):  # retain the token's spelling
            words = [token[start:end] for start, end in pairwise([0, *ends])]
        elif key not in self.multiwords:  # it has capitals, which its words inherit
            capitals = [word.upper() for word in words]
            words = capitals if token.isupper() else [words[0].capitalize(), *words[1:]]
        return Multiword(token, words)

    def _match_clitic(self, token: str) -> Multiword | None:
        """Return an unknown `token` with the words that the rule for its ending gives."""
        ending = next(filter(token.endswith, self.clitic_endings))
        host_ending, *clitics = self.clitic_rules[ending]
        host = token.removesuffix(ending) + host_ending
        if len(host) < MIN_HOST_LENGTH or self._is_in_lexicon(token) or ADDRESS.search(token):
            return None
        return Multiword(token, [host, *clitics])

    def _split_word(self, word: str) -> list[str]:
        """Split clitics, such as n't, 's or l', from `word`, or else split it as a compound."""
        if multiword := self._match_multiword(word):
            return [multiword]
        apostrophe = _normalize_apostrophes(word).rfind("'")
        if (
            apostrophe > 0
            and self.statistics.count_word(_normalize_word(word)) >= MIN_UNSPLIT_COUNT
        ):
            return [word]  # as Dutch `zo'n` is, although `'n` is a word too
        if 0 < apostrophe < len(word) - 1 < MAX_CLITIC_HOST_LENGTH:
            for boundary in apostrophe - 1, apostrophe:
                if boundary and self._is_in_lexicon(clitic := word[boundary:]):
                    *before, host = self._split_word(word[:boundary])
                    if _normalize_word(clitic) not in self.clitics:
                        return [*before, host, clitic]
                    return [
                        *before,
                        Multiword(host + clitic, [*_expand_multiwords([host]), clitic]),
                    ]
            for boundary in apostrophe + 1, _normalize_apostrophes(word).find("'") + 1:
                if (
                    boundary > 1
                    and not self._is_in_lexicon(word)
                    and self._is_in_lexicon(word[:boundary])
                ):
                    return [word[:boundary], *self._split_word(word[boundary:])]
        return [word] if self._is_in_lexicon(word) else self._split_compound(word)

    def _split_compound(self, word: str) -> list[str]:
        """Split the unknown `word` before a unit or a hyphenated clitic, or at its hyphens."""
        if (match := NUMBER_WITH_SUFFIX.fullmatch(word)) and self._is_unit(match[2]):
            return list(match.groups())
        if "-" not in word[1:-1] or not word[0].isalnum() or ADDRESS.search(word):
            return [word]
        if self.splits_hyphens:
            is_split = self.compound_counts[_get_compound_type(word)] < 3
            return list(filter(None, re.split("(-)", word))) if is_split else [word]
        host, _, rest = word.partition("-")
        is_clitic = rest[:1].islower() and self.statistics.count_word(f"-{rest}") > 1  # a-t-il
        return [host, f"-{rest}"] if is_clitic else [word]

    def _is_unit(self, suffix: str) -> bool:
        """Return True if the corpus does not attach `suffix` to numbers, as it may attach `th`."""
        counts = self._number_suffix_counts
        word_count = sum(count for key, count in counts.items() if key.isalpha())
        is_word = suffix in self.vocabulary or word_count >= MIN_NUMBERED_WORD_COUNT
        return is_word and counts[suffix] < MIN_UNIT_COUNT


def build_tokenizer(out_p: Table) -> Tokenizer:
    """Return the tokenizer that the training counts of the output table `out_p` imply."""
    multiwords, starters = out_p.metadata.multiwords, find_sentence_starters(out_p)
    fused_words = None if multiwords else find_fused_words(out_p)
    return Tokenizer(out_p.counts, multiwords, starters, WordStatistics(out_p.counts), fused_words)


def _restore_invisible(tokens: list[str], chunk: str) -> list[str]:
    """Return `tokens` with the invisible characters of `chunk` restored."""
    indices = [i for i, character in enumerate(chunk) if character not in INVISIBLE]
    boundaries = [0, *(indices[end] for end in accumulate(map(len, tokens[:-1]))), len(chunk)]
    return [
        Multiword(chunk[start:end], token.words)
        if isinstance(token, Multiword)
        else chunk[start:end]
        for token, (start, end) in zip(tokens, pairwise(boundaries), strict=True)
    ]


def _expand_multiwords(tokens: list[str]) -> list[str]:
    """Return the words of `tokens`, with the ranges of the multiword ones."""
    words: list[str] = []
    ranges = []
    for token in tokens:
        if isinstance(token, Multiword):
            ranges.append(TokenRange(len(words), len(words) + len(token.words), str(token)))
            words += token.words
        else:
            words.append(token)
    return attach_ranges(words, ranges)


def _get_compound_type(compound: str) -> str:
    """Return what determines whether `compound` is split: its prefix, or its digit pattern.

    >>> _get_compound_type("Anti-war"), _get_compound_type("555-0123")
    ('anti', '000-0000')
    """
    return (
        re.sub(r"\d", "0", compound)
        if compound[0].isdigit()
        else compound.partition("-")[0].lower()
    )


def _find_raw_tokens(token: str) -> list[str]:
    return [match[0] for match in RAW_TOKEN.finditer(token)]


def _normalize_apostrophes(word: str) -> str:
    return _APOSTROPHE.sub("'", word) if word.strip("`") else word


def _is_plain_word(chunk: str) -> bool:
    """Return True if `chunk` has only letters. Unicode classifies the apostrophe U+02BC as one."""
    return chunk.isalpha() and "\u02bc" not in chunk


def _normalize_word(word: str) -> str:
    return normalize_unicode(_normalize_apostrophes(word)).lower()
