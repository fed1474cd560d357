"""Aligning two taggings of one text that differ in tokenization and sentence boundaries.

As in Universal Dependencies' scorer, two words are aligned if they cover the same characters,
ignoring whitespace. The words of a multiword token have no offsets of their own, so they are
aligned by the longest common subsequence of their forms.

Both files are streamed. No alignment crosses a token boundary that the files share, so the text is
processed in segments that end at those boundaries.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from operator import eq
from typing import Any, NamedTuple

from gramtag.errors import InputError, get_display_name, make_line_error, quote_excerpt
from gramtag.formats import corpus
from gramtag.formats.annotation import ALL_COLUMNS
from gramtag.formats.corpus import MAX_SENTENCE_LENGTH, CorpusSchema, Sentence
from gramtag.formats.corpus_detection import detect_corpus_schema, is_corpus
from gramtag.formats.inputs import InputOptions, PeekableInput
from gramtag.formats.multiwords import iter_tokens
from gramtag.formats.paths import FilePath, get_format_from_extension, list_input_files
from gramtag.formats.unicode import normalize_unicode, strip_invisible
from gramtag.scoring import morphology
from gramtag.scoring.items import iter_word_lines
from gramtag.scoring.predictions import CopiedColumnCheck, detect_predicted_corpus_schema

MIN_SEGMENT_TOKENS = 100  # amortizes the cost of a segment
MAX_LCS_CELLS = 1_000_000  # predicted words times gold words, in overlapping multiword tokens


class Word(NamedTuple):
    """A word, with the character offsets of its token."""

    start: int
    end: int
    is_in_multiword: bool
    form: str
    tag: str
    row: str  # the source line


class Token(NamedTuple):
    """A token. Offsets count the characters of the whole text without its whitespace."""

    text: str
    end: int
    words: list[Word]
    line_number: int
    sentence_span: tuple[int, int] | None  # only on the first token of a sentence


class MatchCounts(NamedTuple):
    """The counts from which precision and recall are computed."""

    matched: int
    gold: int
    predicted: int


def count_aligned_matches(
    out: FilePath,
    gold: FilePath,
    out_encoding: str | None = None,
    out_column: str | int | None = None,
    **options: Any,
) -> dict[str, MatchCounts]:
    """Return the counts of correctly tagged words ("aligned"), of "words" and of "sentences".

    With column="all", each of `morphology.METRICS` follows "aligned". The keyword arguments are
    those of `eval.compare`. Raises InputError if the texts differ.
    """
    input_options, column = morphology.split_column_option(InputOptions(**options))
    tokens, gold_tokens, check = _open_tokens(
        out, gold, input_options, out_encoding, str(out_column or ""), column
    )
    metrics = morphology.METRICS if column == ALL_COLUMNS else ()
    counts: Counter[str] = Counter()
    for segment, gold_segment in _iter_segments(tokens, gold_tokens, out, gold):
        words = [word for token in segment for word in token.words]
        gold_words = [word for token in gold_segment for word in token.words]
        counts["predicted words"] += len(words)
        counts["gold words"] += len(gold_words)
        for word, gold_word in _align_words(words, gold_words):
            counts["words"] += 1
            tag = morphology.mask_unannotated_lemma(word.tag, gold_word.tag) if column else word.tag
            counts["aligned"] += tag == gold_word.tag
            if metrics:
                counts.update(morphology.list_correct_metrics(tag, gold_word.tag))
            if check:
                check.update([(tag, gold_word.tag, word.row, gold_word.row)])
        spans, gold_spans = _get_sentence_spans(segment), _get_sentence_spans(gold_segment)
        counts["predicted sentences"] += len(spans)
        counts["gold sentences"] += len(gold_spans)
        counts["sentences"] += len(spans & gold_spans)
    if check:
        check.validate()
    units = dict.fromkeys(["aligned", *metrics, "words"], "words") | {"sentences": "sentences"}
    return {
        name: MatchCounts(counts[name], counts[f"gold {unit}"], counts[f"predicted {unit}"])
        for name, unit in units.items()
    }


def _get_sentence_spans(tokens: list[Token]) -> set[tuple[int, int]]:
    return {token.sentence_span for token in tokens if token.sentence_span}


def _open_tokens(
    out: FilePath,
    gold: FilePath,
    options: InputOptions,
    out_encoding: str | None,
    out_column: str,
    morphology_column: str | None,
) -> tuple[Iterator[Token], Iterator[Token], CopiedColumnCheck | None]:
    """Return the predicted tokens, the gold tokens, and the check that their rows need, if any."""
    gold_sources = (PeekableInput(path, options) for path in list_input_files(gold))
    first_gold_source = next(gold_sources)
    if not is_corpus(first_gold_source, options):
        raise InputError(f"{get_display_name(gold)}: --aligned scores tagged words; see --format")
    gold_schema = detect_corpus_schema(first_gold_source, options)
    source = PeekableInput(out, options._replace(encoding=out_encoding or options.encoding))
    first_line = next(source.peek_sample(), "")
    is_tagged_prose = " " in first_line and all(corpus.split_slashed_tokens(first_line.split())[1])
    if is_tagged_prose and not get_format_from_extension(out):
        schema, check = CorpusSchema(out, "text"), None
    else:
        schema, check = detect_predicted_corpus_schema(source, gold_schema, options, out_column)
    sentences = corpus.iter_nonempty_sentences(source.iter_blocks(), schema)
    if column := morphology_column:
        morphology.require_conllu(gold_schema, column)
        morphology.require_conllu(schema, column)
        sentences = (morphology.relabel_sentence(sentence, column) for sentence in sentences)
    gold_sentences = _iter_gold_sentences(
        chain([first_gold_source], gold_sources), gold_schema, column
    )
    return _iter_tokens(sentences), _iter_tokens(gold_sentences), check


def _iter_gold_sentences(
    sources: Iterable[PeekableInput], schema: CorpusSchema, morphology_column: str | None
) -> Iterator[Sentence]:
    """Yield the sentences of `sources`. Raise InputError for an untagged word, or for no words."""
    is_empty = True
    for source in sources:
        file_schema = schema._replace(path=source.path)
        for sentence in corpus.iter_nonempty_sentences(source.iter_blocks(), file_schema):
            if morphology_column:
                sentence = morphology.relabel_sentence(sentence, morphology_column)
            if "" in sentence.tags:
                raise corpus.make_missing_tag_error(sentence, sentence.tags.index(""), file_schema)
            is_empty = False
            yield sentence
    if is_empty:
        raise corpus.make_no_words_error(schema.path)


def _iter_tokens(sentences: Iterable[Sentence]) -> Iterator[Token]:
    offset = 0
    for sentence in sentences:
        ranges = list(iter_tokens(sentence.words))
        texts = [_normalize_token(token) for _, _, token in ranges]
        tags, rows = list(map(normalize_unicode, sentence.tags)), list(iter_word_lines(sentence))
        span: tuple[int, int] | None = (offset, offset + sum(map(len, texts)))
        for (first, last, _), text in zip(ranges, texts, strict=True):
            start, offset = offset, offset + len(text)
            words = [
                Word(start, offset, last - first > 1, sentence.words[i], tags[i], rows[i])
                for i in range(first, last)
            ]
            yield Token(text, offset, words, sentence.get_line_number(first), span)
            span = None


def _normalize_token(token: str) -> str:
    """Return the visible characters of `token`, decomposed so that tokenization cannot matter."""
    return "".join(normalize_unicode(strip_invisible(token), "NFKD").split())


def _iter_segments(
    tokens: Iterator[Token], gold_tokens: Iterator[Token], out: FilePath, gold: FilePath
) -> Iterator[tuple[list[Token], list[Token]]]:
    """Yield lists of predicted and of gold tokens that cover the same characters."""
    streams = tokens, gold_tokens
    while True:
        segments = [list(islice(stream, MIN_SEGMENT_TOKENS)) for stream in streams]
        if not any(segments):
            return
        while all(segments) and segments[0][-1].end != segments[1][-1].end:
            lagging = 0 if segments[0][-1].end < segments[1][-1].end else 1
            if len(segments[lagging]) > MAX_SENTENCE_LENGTH:
                message = f"the files share no token boundary in {MAX_SENTENCE_LENGTH:,} tokens"
                raise make_line_error(gold, segments[1][0].line_number, message)
            if not (token := next(streams[lagging], None)):
                break
            segments[lagging].append(token)
        _validate_same_text(segments[0], segments[1], out, gold)
        yield segments[0], segments[1]


def _validate_same_text(
    segment: list[Token], gold_segment: list[Token], out: FilePath, gold: FilePath
) -> None:
    text = "".join([token.text for token in segment])
    gold_text = "".join([token.text for token in gold_segment])
    if text != gold_text:
        index = sum(takewhile(bool, map(eq, text, gold_text, strict=False)))
        raise InputError(
            f"{_describe_token_at(index, segment, out)} where"
            f" {_describe_token_at(index, gold_segment, gold)}. The texts must be the same apart"
            " from whitespace; to preserve multiword tokens, write both files as CoNLL-U"
        )


def _describe_token_at(index: int, segment: list[Token], path: FilePath) -> str:
    """Return the location and text of the token that contains character `index` of `segment`."""
    for token in segment:
        if (index := index - len(token.text)) < 0:
            location = f"{get_display_name(path)}, line {token.line_number}"
            return f"{location} has {quote_excerpt(token.text)}"
    return f"{get_display_name(path)} ends"


def _align_words(words: list[Word], gold_words: list[Word]) -> Iterator[tuple[Word, Word]]:
    """Yield the (predicted, gold) pairs of aligned words in a segment."""
    stack, gold_stack = words[::-1], gold_words[::-1]  # the next word is at the end
    while stack and gold_stack:
        word, gold_word = stack[-1], gold_stack[-1]
        earlier, later = (word, gold_word) if word.start < gold_word.start else (gold_word, word)
        if earlier.start < later.start and earlier.end <= later.start:  # no overlap
            (stack if earlier is word else gold_stack).pop()
        elif word.is_in_multiword or gold_word.is_in_multiword:
            yield from _align_by_forms(*_pop_multiword_span(stack, gold_stack))
        elif (word.start, word.end) == (gold_word.start, gold_word.end):
            yield stack.pop(), gold_stack.pop()
        else:
            (stack if word.end <= gold_word.end else gold_stack).pop()


def _pop_multiword_span(*stacks: list[Word]) -> list[list[Word]]:
    """Pop from each stack the words up to the end of a chain of overlapping multiword tokens."""
    end = max(stack[-1].end for stack in stacks if stack[-1].is_in_multiword)
    popped: list[list[Word]] = [[] for _ in stacks]
    while inside := [i for i, stack in enumerate(stacks) if stack and _is_within(stack[-1], end)]:
        word = stacks[inside[0]].pop()
        popped[inside[0]].append(word)
        end = max(end, word.end)
    return popped


def _is_within(word: Word, span_end: int) -> bool:
    return word.end <= span_end or (word.is_in_multiword and word.start < span_end)


def _align_by_forms(words: list[Word], gold_words: list[Word]) -> Iterator[tuple[Word, Word]]:
    """Yield the pairs in a longest common subsequence (LCS) of the lowercased forms."""
    if len(words) * len(gold_words) > MAX_LCS_CELLS:
        first_word = quote_excerpt(gold_words[0].form)
        raise InputError(
            f"too many multiword tokens overlap, from gold's word {first_word}:"
            f" {len(words):,} by {len(gold_words):,} words is over the limit of {MAX_LCS_CELLS:,}"
        )
    forms = [_normalize_token(word.form).lower() for word in words]
    gold_forms = [_normalize_token(word.form).lower() for word in gold_words]
    # lengths[i][j] is the length of an LCS of forms[i:] and gold_forms[j:].
    lengths = [[0] * (len(gold_forms) + 1) for _ in range(len(forms) + 1)]
    for i in reversed(range(len(forms))):
        for j in reversed(range(len(gold_forms))):
            if forms[i] == gold_forms[j]:
                lengths[i][j] = lengths[i + 1][j + 1] + 1
            else:
                lengths[i][j] = max(lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while i < len(forms) and j < len(gold_forms):
        if forms[i] == gold_forms[j]:
            yield words[i], gold_words[j]
            i, j = i + 1, j + 1
        elif lengths[i][j] == lengths[i][j + 1]:
            j += 1
        else:
            i += 1
