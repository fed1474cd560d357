"""Reading tagged and untagged corpora: conllu, ptg, tsv, text, prose and wrapped prose.

A sentence retains its source lines, so writing it back changes only its tags.
corpus_detection.py determines a file's schema.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from operator import contains
from typing import Any, NamedTuple

from gramtag.errors import InputError, make_file_error, make_line_error, quote_excerpt
from gramtag.formats.annotation import ALL_COLUMNS, EMPTY, Token
from gramtag.formats.inputs import BAD_BYTE, UNREADABLE, SkippedRecordLog
from gramtag.formats.multiwords import TokenRange, attach_ranges, get_ranges
from gramtag.formats.paths import FilePath
from gramtag.formats.records import parse_json_object
from gramtag.formats.retagging import ReplaceableTags

TAGGED_FORMATS = ("conllu", "ptg", "tsv", "text")
PROSE_FORMATS = ("prose", "wrapped")
FORMATS = (*TAGGED_FORMATS, *PROSE_FORMATS)
CONLLU_TAG_COLUMNS = {"upos": 3, "xpos": 4, "feats": 5}  # indices
CONLLU_ID = re.compile(r"\d{1,9}(?:[-.]\d{1,9})?")
MAX_SENTENCE_LENGTH = 200_000  # in lines, and in words
PTG_TERMINATORS = frozenset(["", "###/###", "###"])
NOT_A_WORD = re.compile(r"-DOCSTART-(?:\s|$)|# [\w.]+ = ")  # a metadata line of a column file
QUOTED_CELL = re.compile(r'(?<!\S)"((?:[^"\t]|"")+)"(?!\S)')  # as a spreadsheet saves it
PLAUSIBILITY_SENTENCES = 200  # sentences from which a tag column's plausibility is estimated

type TaggedSentence = Sequence[tuple[str, str]]


class SentenceBlock(NamedTuple):
    """The source lines of one sentence."""

    line_number: int  # of the first line
    lines: list[str]
    terminator: str | None  # the line that ends the sentence, if any


class Sentence(NamedTuple):
    """The words and tags of a block. A missing tag is the empty string."""

    words: list[str]
    tags: list[str]
    line_offsets: Sequence[int]  # each word's index in `block.lines`
    block: SentenceBlock
    subsentences: Sequence[list[str]] = ()  # for prose: `words`, segmented into sentences

    def get_line_number(self, word_index: int) -> int:
        """Return the number of the line that contains the word at `word_index`."""
        return self.block.line_number + self.line_offsets[word_index]


def _split_at_whitespace(line: str) -> list[list[str]]:
    return [line.split()]


class CorpusSchema(NamedTuple):
    """How to read and write one corpus file."""

    path: FilePath
    format: str
    column: str | None = None  # of the tags: a name for conllu, or a number from 2 for tsv
    width: int = 1  # for tsv: the column count
    separator: str = "\t"  # for tsv: a tab or a space
    header_line: int = 0  # for tsv: the header's line number, or 0
    tokenize: Callable[[str], list[list[str]]] = _split_at_whitespace  # for prose
    replaceable_tags: ReplaceableTags | None = None  # for a file that is to be tagged

    @property
    def tag_column_index(self) -> int:
        """The index of the tag in a row. A tsv column past the last one is appended to the row."""
        if self.format == "conllu":
            return CONLLU_TAG_COLUMNS.get(self.column or "", CONLLU_TAG_COLUMNS["upos"])
        if self.column and self.column.isdecimal():
            return min(int(self.column) - 1, self.width)
        return max(1, self.width - 1)

    def split_cells(self, line: str) -> list[str]:
        """Return the cells of a tsv row.

        A word may contain spaces before a tab, in a file of one column, or in a number (`10 000`).
        """
        is_tab_delimited = "\t" in line or self.width == 1 or line.replace(" ", "").isdigit()
        if self.separator == "\t" and is_tab_delimited:
            return [cell.strip() for cell in line.rstrip().split("\t")]
        return line.split()


def is_tag_column(name: object) -> bool:
    """Return True if `name` is `upos`, `xpos`, `feats` or a decimal string of at least 2."""
    return isinstance(name, str) and (
        name in CONLLU_TAG_COLUMNS or (name.isdecimal() and int(name) > 1)
    )


# Segmentation


def split_sentence_blocks(
    line_blocks: Iterable[list[str]], schema: CorpusSchema
) -> Iterator[list[SentenceBlock]]:
    """Group a file's lines into batches of sentence blocks. Every line is in exactly one block."""
    line_number = 1  # of the next sentence
    pending_lines: list[str] = []
    terminators = PTG_TERMINATORS if schema.format == "ptg" else frozenset([""])
    for lines in line_blocks:
        batch = []
        if schema.format in ("text", "prose", "jsonl"):
            numbered_lines = enumerate(lines, line_number)
            batch = [SentenceBlock(number, [line], None) for number, line in numbered_lines]
            line_number += len(lines)
        else:
            start = 0
            for end in compress(count(), map(terminators.__contains__, map(str.strip, lines))):
                pending_lines += lines[start:end]
                batch.append(SentenceBlock(line_number, pending_lines, lines[end]))
                line_number += len(pending_lines) + 1
                pending_lines, start = [], end + 1
            pending_lines += lines[start:]
        if len(pending_lines) > MAX_SENTENCE_LENGTH:
            raise _make_sentence_length_error(schema, line_number)
        if batch:
            yield batch
    if pending_lines:
        yield [SentenceBlock(line_number, pending_lines, None)]


def _make_sentence_length_error(schema: CorpusSchema, line_number: int) -> InputError:
    message = f"a sentence is over the limit of {MAX_SENTENCE_LENGTH:,} words"
    return make_line_error(schema.path, line_number, f"{message}; mark where sentences end")


# Parsing one sentence


def parse_sentence(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    """Return the words and tags of `block`."""
    sentence = _PARSERS[schema.format](block, schema)
    if len(sentence.words) > MAX_SENTENCE_LENGTH:
        raise _make_sentence_length_error(schema, block.line_number)
    return sentence


def _make_syntax_error(
    schema: CorpusSchema, block: SentenceBlock, offset: int, expected: str
) -> InputError:
    message = f"expected {expected}, got {quote_excerpt(block.lines[offset])}"
    return make_line_error(schema.path, block.line_number + offset, message)


def _parse_conllu(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    words, tags, offsets, ranges = [], [], [], []
    tag_index = schema.tag_column_index
    underscore_tag = "_" if schema.column == "feats" else ""  # an empty feature set is a tag
    for offset, line in enumerate(block.lines):
        if line.startswith("#"):
            continue
        cells = line.rstrip().split("\t")
        is_word = cells[0].isdecimal()
        if len(cells) != 10 or not cells[1] or not (is_word or CONLLU_ID.fullmatch(cells[0])):
            expected = "a CoNLL-U row of an id, a form and 8 more columns, split by tabs"
            raise _make_syntax_error(schema, block, offset, expected)
        if is_word:
            words.append(cells[1])
            tags.append(underscore_tag if cells[tag_index] == "_" else cells[tag_index].strip())
            offsets.append(offset)
        elif "-" in cells[0]:
            first_id, last_id = map(int, cells[0].split("-"))
            ranges.append(TokenRange(len(words), len(words) + last_id - first_id + 1, cells[1]))
    valid_ranges = [span for span in ranges if span.start + 1 < span.end <= len(words)]
    return Sentence(attach_ranges(words, valid_ranges), tags, offsets, block)


def _parse_tsv(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    sentence = _try_parse_simple_tsv(block, schema) or _parse_tsv_rows(block, schema)
    if schema.replaceable_tags and not schema.replaceable_tags.contains_all(sentence.tags):
        _reject_foreign_cells(sentence, schema, schema.replaceable_tags)
    return sentence


def _reject_foreign_cells(
    sentence: Sentence, schema: CorpusSchema, replaceable_tags: ReplaceableTags
) -> None:
    """Raise InputError if tagging `sentence` would overwrite a word or another annotation."""
    for cell, offset in zip(sentence.tags, sentence.line_offsets, strict=True):
        is_in_column = schema.separator in sentence.block.lines[offset]
        is_unseen_tag = is_in_column and replaceable_tags.is_unseen_tag(cell)
        if is_unseen_tag or replaceable_tags.contains_all([cell]):
            continue
        message = f"{quote_excerpt(cell)} is not one of the model's tags; specify"
        message += f" --column {schema.tag_column_index + 1} to replace its column,"
        if schema.width > 1:
            message += f" --column {schema.width + 1} to add one,"
        line_number = sentence.block.line_number + offset
        raise make_line_error(schema.path, line_number, f"{message} or --format prose")


def _try_parse_simple_tsv(block: SentenceBlock, schema: CorpusSchema) -> Sentence | None:
    """Parse the common case in bulk: bare words or `word<TAB>tag` rows, with no quoting."""
    lines = block.lines
    text = "\t".join(lines)
    cells = text.split()
    has_metadata = block.line_number <= schema.header_line or "-DOCSTART-" in text
    if has_metadata or "\t".join(cells) != text or ('"' in text and QUOTED_CELL.search(text)):
        return None
    if len(cells) == len(lines):
        return Sentence(cells, [""] * len(cells), range(len(lines)), block)
    has_two_columns = len(cells) == 2 * len(lines) and all(map(contains, lines, repeat("\t")))
    if has_two_columns and schema.tag_column_index == 1:
        return Sentence(cells[::2], cells[1::2], range(len(lines)), block)
    return None


def _parse_tsv_rows(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    words, tags, offsets = [], [], []
    tag_index = schema.tag_column_index
    for offset, line in enumerate(block.lines):
        if block.line_number + offset == schema.header_line or NOT_A_WORD.match(line):
            continue
        cells = schema.split_cells(line)
        word, tag = cells[0], cells[tag_index] if tag_index < len(cells) else ""
        if not word or " " in tag or len(cells) > max(schema.width, 2 if "\t" in line else 1):
            expected = f"a word and one tag, in {max(2, schema.width)} columns (or see --format)"
            raise _make_syntax_error(schema, block, offset, expected)
        if '"' in line:
            word, tag = _unquote_cell(word), _unquote_cell(tag)
        words.append(word)
        tags.append(tag)
        offsets.append(offset)
    return Sentence(words, tags, offsets, block)


def _unquote_cell(cell: str) -> str:
    match = QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match and match[1].strip() else cell


def _parse_ptg(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    tokens = list(map(str.strip, block.lines))
    words, tags = _split_sentence_tokens(tokens, schema)
    if " " in (text := "".join(tokens)) or "\t" in text:
        for offset, (token, word, tag) in enumerate(zip(tokens, words, tags, strict=True)):
            if "\t" in token or " " in (tag or word) or re.search(r"/\S+ ", word):
                raise _make_syntax_error(schema, block, offset, "one word/TAG")
    return Sentence(words, tags, range(len(words)), block)


def _parse_text(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    words, tags = _split_sentence_tokens(block.lines[0].split(), schema)
    return Sentence(words, tags, [0] * len(words), block)


def _split_sentence_tokens(tokens: list[str], schema: CorpusSchema) -> tuple[list[str], list[str]]:
    words, tags = split_slashed_tokens(tokens)
    if schema.replaceable_tags:
        return schema.replaceable_tags.restore_words(tokens, words, tags)
    return words, tags


def split_slashed_tokens(tokens: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split each word/TAG token at its last slash, and return the words and the tags.

    >>> split_slashed_tokens(["1/2/CD", "//SYM", "/", "3/4"])
    (['1/2', '/', '/', '3/4'], ['CD', 'SYM', '', ''])
    """
    words, tags = [], []
    for token in tokens:
        word, _, tag = token.rpartition("/")
        if tag.isdigit() and word[-1:].isdigit():  # an untagged fraction or date
            word = ""
        words.append(word or token)
        tags.append(tag if word else "")
    return words, tags


def _parse_prose(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    subsentences = schema.tokenize(unwrap_lines(block.lines))
    words = [word for subsentence in subsentences for word in subsentence]
    return Sentence(words, [""] * len(words), [0] * len(words), block, subsentences)


def unwrap_lines(lines: list[str]) -> str:
    """Join a paragraph's `lines` with spaces, except after a hyphen inside a word.

    >>> unwrap_lines(["a well-", "known dog -", "barks"])
    'a well-known dog - barks'
    """
    return re.sub(r"(?<=\w[-\xad])\s*\n\s*(?=\w)", "", "\n".join(lines)).replace("\n", " ")


def _parse_jsonl(block: SentenceBlock, schema: CorpusSchema) -> Sentence:
    """Parse a line of the tagger's --jsonl output, for scoring."""
    record = parse_json_object(block.lines[0].strip() or "{}", schema.path, block.line_number)
    words, tags = record.get("words", []), record.get("tags", [])
    if not (type(words) is type(tags) is list and len(words) == len(tags)):
        raise _make_syntax_error(schema, block, 0, "the lists 'words' and 'tags', of equal length")
    return Sentence(list(map(str, words)), list(map(str, tags)), [0] * len(words), block)


_PARSERS = {
    "conllu": _parse_conllu,
    "ptg": _parse_ptg,
    "tsv": _parse_tsv,
    "text": _parse_text,
    "prose": _parse_prose,
    "wrapped": _parse_prose,
    "jsonl": _parse_jsonl,
}


# Reading a file


def parse_sentences(
    line_blocks: Iterable[list[str]],
    schema: CorpusSchema,
    skip_bad: bool = False,
    report: Callable[[str], None] | None = None,
) -> Iterator[Sentence]:
    """Yield a sentence for every block, even one with no words.

    With `skip_bad`, a block that is not a valid tagged sentence is skipped and reported.
    """
    skipped = SkippedRecordLog(schema.path, "sentence")
    for block in chain.from_iterable(split_sentence_blocks(line_blocks, schema)):
        if skip_bad and not _is_valid_tagged_block(block, schema):
            skipped.add(UNREADABLE, block.line_number)
        else:
            yield parse_sentence(block, schema)
    skipped.report_totals(report)


def _is_valid_tagged_block(block: SentenceBlock, schema: CorpusSchema) -> bool:
    try:
        require_tags(parse_sentence(block, schema), schema)
    except InputError:
        return False
    return not any(map(BAD_BYTE.search, block.lines))


def iter_nonempty_sentences(
    line_blocks: Iterable[list[str]], schema: CorpusSchema
) -> Iterator[Sentence]:
    """Yield the sentences that have at least one word."""
    return (sentence for sentence in parse_sentences(line_blocks, schema) if sentence.words)


def require_tags(sentence: Sentence, schema: CorpusSchema) -> None:
    """Raise InputError if a tag contains whitespace, or is missing outside CoNLL-U."""
    if " ".join(sentence.tags).split() == sentence.tags:
        return
    for index, tag in enumerate(sentence.tags):
        if len(tag.split()) > 1:
            message = f"the tag {quote_excerpt(tag)} contains a space"
            raise make_line_error(schema.path, sentence.get_line_number(index), message)
        if not tag and schema.format != "conllu":
            raise make_missing_tag_error(sentence, index, schema)


def list_tagged_words(sentence: Sentence, schema: CorpusSchema) -> list[Any]:
    """Return the words that have a tag, as (word, tag), or as Tokens if all columns are read."""
    items: Iterable[Any] = zip(sentence.words, sentence.tags, strict=True)
    if schema.column == ALL_COLUMNS:
        rows = (sentence.block.lines[offset].split("\t") for offset in sentence.line_offsets)
        items = (Token(row[1], *[cell.strip() or EMPTY for cell in row[2:6]]) for row in rows)
    ranges = get_ranges(sentence.words) if all(sentence.tags) else ()
    return attach_ranges(list(compress(items, sentence.tags)), ranges)


def collect_tagged_sentences(sentences: Iterable[Sentence], schema: CorpusSchema) -> list[Any]:
    """Validate one file's `sentences`, and return them as `list_tagged_words` does."""
    if schema.column == ALL_COLUMNS and schema.format != "conllu":
        raise make_file_error(
            schema.path,
            f"--column all and --column lemma need CoNLL-U, not {schema.format}",
        )
    corpus: list[Sequence[Any]] = []
    first_sentence = None
    for sentence in sentences:
        require_tags(sentence, schema)
        if tagged_words := list_tagged_words(sentence, schema):
            corpus.append(tagged_words)
        if first_sentence is None and sentence.words:
            first_sentence = sentence
    if first_sentence is None:
        raise make_no_words_error(schema.path)
    if not corpus:
        raise make_missing_tag_error(first_sentence, 0, schema)
    if schema.column != ALL_COLUMNS and all(tag == "_" for pairs in corpus for _, tag in pairs):
        message = "the words have no tags, only `_`"
        raise make_line_error(schema.path, first_sentence.get_line_number(0), message)
    if schema.format == "tsv" and not schema.column and not _has_plausible_tags(corpus, schema):
        raise make_file_error(
            schema.path,
            "the last column does not look like tags. Is it lemmas or numbers, or are two columns"
            " swapped? The word must be first. Specify --column N for the tags, or"
            f" --column {schema.tag_column_index + 1} if they are last",
        )
    return corpus


def _has_plausible_tags(corpus: list[TaggedSentence], schema: CorpusSchema) -> bool:
    """Return False if the tags look like lemmas or numbers, or are nearly as varied as words."""
    pairs = list(chain.from_iterable(corpus[:PLAUSIBILITY_SENTENCES]))
    words, tags = {word for word, _ in pairs}, {tag for _, tag in pairs}
    if schema.width > 2:  # another column may contain the tags
        lemma_count = sum(tag[:2] == word[:2].lower() or tag == word for word, tag in pairs)
        if 2 * lemma_count > len(pairs) or "".join(tags).isdecimal():
            return False
    are_words_codes = "".join(words).isupper() and not "".join(tags).isupper()
    is_swapped = are_words_codes and len(tags) >= len(words) > 1
    return not is_swapped and len(tags) < 20 + 0.7 * len(words)


def make_missing_tag_error(sentence: Sentence, word_index: int, schema: CorpusSchema) -> InputError:
    """Return the error for the untagged word at `word_index`."""
    message = f"{quote_excerpt(sentence.words[word_index])} has no tag"
    if schema.format == "conllu":
        message += f" in the {(schema.column or 'upos').upper()} column"
    return make_line_error(schema.path, sentence.get_line_number(word_index), message)


def make_no_words_error(path: FilePath) -> InputError:
    """Return the error for a file that contains only blank lines and comments."""
    return make_file_error(path, "the file has no words")
