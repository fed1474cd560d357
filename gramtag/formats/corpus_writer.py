"""Formatting a tagged sentence, in its source lines or in another format."""

import re
from collections.abc import Collection, Iterator, Sequence

from gramtag.errors import InputError, make_line_error
from gramtag.formats.annotation import ALL_COLUMNS, LEMMA, list_columns
from gramtag.formats.corpus import (
    CONLLU_TAG_COLUMNS,
    CorpusSchema,
    Sentence,
    SentenceBlock,
    unwrap_lines,
)
from gramtag.formats.multiwords import iter_tokens
from gramtag.formats.unicode import normalize_unicode

type Tags = Sequence[str]

EMPTY_ANNOTATION = ("_",) * 8  # the CoNLL-U columns after ID and FORM
CONLLU_COLUMNS = {**CONLLU_TAG_COLUMNS, LEMMA: 2, ALL_COLUMNS: 2}  # the first index that is filled
UPOS_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"}
    | {"PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"}
)
_FEATURE_SET = re.compile(r"_|[^=|]+=[^=|]+(?:\|[^=|]+=[^=|]+)*")
# A CoNLL-U row, or a comment that reveals no annotation.
_RETAINED_WHEN_MASKED = re.compile(r"(?!#)|#\s*(sent_id|text)\s*=")


def select_conllu_column(
    tags: Collection[str], training_column: str | None, requested_column: str | None = None
) -> str:
    """Return the one CoNLL-U column that a model's `tags` may fill.

    That is `training_column` if the model was trained on CoNLL-U, and otherwise the column whose
    type most of the tags have. Raise InputError if `requested_column` names another one.

    >>> [select_conllu_column(tags, None) for tags in (["DET"], ["DT"], ["_", "Case=Nom"])]
    ['upos', 'xpos', 'feats']
    """
    if training_column in CONLLU_TAG_COLUMNS:
        column = training_column
    elif 2 * len(UPOS_TAGS.intersection(tags)) > len(tags):
        column = "upos"
    elif 2 * len(list(filter(_FEATURE_SET.fullmatch, tags))) > len(tags):
        column = "feats"
    else:
        column = "xpos"
    if requested_column in CONLLU_TAG_COLUMNS and requested_column != column:
        raise InputError(
            f"--column {requested_column}: the model's tags, such as {min(tags)!r}, belong in the"
            f" {column.upper()} column; omit --column, or train on {requested_column.upper()} tags"
        )
    return column


def format_sentence(
    sentence: Sentence,
    tags: Tags,
    schema: CorpusSchema,
    format: str | None = None,
    column: str | None = None,
) -> str:
    """Return `sentence` with `tags`, in `format`. The default is the input's format.

    In CoNLL-U output the tags fill `column`, whose default is `schema.column`. If that is `all`,
    each tag is the four cells from LEMMA to FEATS, joined by tabs.
    """
    format = format or schema.format
    if format == "conllu" and column:
        schema = schema._replace(column=column)
    elif format != "tsv" or schema.separator == " ":
        tags = _adapt_to_spaced_format(tags, column, format, sentence, schema)
    if format == schema.format:
        return _join_lines(_replace_tags(sentence, tags, schema, column), sentence.block)
    lines: list[str] = []
    subsentences = _iter_subsentences(sentence, tags)
    for number, (words, word_tags, spaces_after) in enumerate(subsentences, 1):
        match format:
            case "conllu":
                sentence_id = f"{sentence.block.line_number}-{number}"
                lines += [*_format_conllu(sentence_id, words, word_tags, spaces_after, schema), ""]
            case "tsv":
                lines += [*map("\t".join, zip(words, word_tags, strict=True)), ""]
            case _:
                lines += [*_format_slashed_tokens(words, word_tags), "###/###"]
    return "".join(line + "\n" for line in lines)


def _adapt_to_spaced_format(
    tags: Tags, column: str | None, format: str, sentence: Sentence, schema: CorpusSchema
) -> Tags:
    """Return `tags` for a format that spaces delimit. A lemma may have a slash, as its word may."""
    if column in (LEMMA, ALL_COLUMNS):
        return [tag.replace(" ", "_") for tag in tags]
    if format not in ("conllu", "tsv") and "/" in "".join(tags):
        message = "a tag with a slash cannot be written as word/TAG; use tsv or --jsonl"
        raise make_line_error(schema.path, sentence.block.line_number, message)
    return tags


def _get_tag_index(schema: CorpusSchema) -> int:
    if schema.format == "conllu":
        return CONLLU_COLUMNS.get(schema.column or "", schema.tag_column_index)
    return schema.tag_column_index


def _join_lines(lines: list[str], block: SentenceBlock) -> str:
    """Return `lines` as text, followed by the terminator of `block` if it has one."""
    return "\n".join(lines if block.terminator is None else [*lines, block.terminator]) + "\n"


def _replace_tags(
    sentence: Sentence, tags: Tags, schema: CorpusSchema, column: str | None = None
) -> list[str]:
    """Return the source lines of `sentence` with `tags` in place of its own."""
    block = sentence.block
    if schema.format not in ("conllu", "tsv"):
        tokens = _format_slashed_tokens(sentence.words, tags)
        return tokens if schema.format == "ptg" or not block.lines else [" ".join(tokens)]
    if sentence.words == block.lines:  # the common case of bare words
        return list(map("\t".join, zip(sentence.words, tags, strict=True)))
    lines, tag_index = block.lines[:], _get_tag_index(schema)
    for offset, tag in zip(sentence.line_offsets, tags, strict=True):
        line = lines[offset]
        cells = line.split("\t") if schema.format == "conllu" else schema.split_cells(line)
        cells += ["_"] * (tag_index - len(cells))
        values = tag.split("\t")
        cells[tag_index : tag_index + len(values)] = values
        lines[offset] = schema.separator.join(cells)
    header_offset = schema.header_line - block.line_number
    if 0 <= header_offset < len(lines) and tag_index == schema.width:
        names = list_columns(column) if column in (LEMMA, ALL_COLUMNS) else ["tag"]
        lines[header_offset] = schema.separator.join([lines[header_offset], *names])
    return lines


def _format_slashed_tokens(words: list[str], tags: Tags) -> list[str]:
    return list(map("/".join, zip(words, tags, strict=True)))


def _iter_subsentences(
    sentence: Sentence, tags: Tags
) -> Iterator[tuple[list[str], Tags, list[bool]]]:
    """Yield each subsentence's words, their tags, and whether a space follows each token."""
    text = unwrap_lines(sentence.block.lines) if sentence.subsentences else ""
    text_offset = word_offset = 0
    for words in filter(None, sentence.subsentences or [sentence.words]):
        spaces_after = []
        for _, _, token in iter_tokens(words):
            text_offset = text.find(token, text_offset) + len(token)
            spaces_after.append(not text[text_offset : text_offset + 1].strip())
        yield words, tags[word_offset : word_offset + len(words)], spaces_after
        word_offset += len(words)


def _format_conllu(
    sentence_id: str, words: list[str], tags: Tags, spaces_after: list[bool], schema: CorpusSchema
) -> list[str]:
    """Return the lines of a new CoNLL-U sentence, in NFC as Universal Dependencies requires."""
    tag_index = _get_tag_index(schema._replace(format="conllu"))
    text = ""
    lines: list[str] = []
    for (start, end, token), has_space in zip(iter_tokens(words), spaces_after, strict=True):
        text += f"{token} " if has_space else token
        rows = [[f"{start + 1}-{end}", token, *EMPTY_ANNOTATION]] if end - start > 1 else []
        for index in range(start, end):
            rows.append([str(index + 1), words[index], *EMPTY_ANNOTATION])
            values = tags[index].split("\t")
            rows[-1][tag_index : tag_index + len(values)] = values
        if not has_space:
            rows[0][-1] = "SpaceAfter=No"
        lines += map("\t".join, rows)
    comments = [f"# sent_id = {sentence_id}", f"# text = {text.rstrip()}"]
    return list(map(normalize_unicode, comments + lines))


def keep_only_tag_column(sentence: Sentence, schema: CorpusSchema) -> str:
    """Return `sentence` without the columns that a reader would select before `schema.column`.

    In tsv those are the later columns, and in CoNLL-U the earlier tag columns.
    """
    lines, tag_index = sentence.block.lines[:], schema.tag_column_index
    if schema.format == "tsv":
        lines = [schema.separator.join(schema.split_cells(line)[: tag_index + 1]) for line in lines]
    elif schema.format == "conllu":
        for offset in sentence.line_offsets:
            cells = lines[offset].split("\t")
            cells[3:tag_index] = ["_"] * (tag_index - 3)
            lines[offset] = "\t".join(cells)
    return _join_lines(lines, sentence.block)


def mask_annotation(sentence: Sentence, schema: CorpusSchema) -> str:
    """Return `sentence` with `_` for its tags and for all annotation that could reveal them."""
    block = sentence.block
    if schema.format == "conllu":
        lines = [
            line if line.startswith("#") else "\t".join([*line.split("\t")[:2], *EMPTY_ANNOTATION])
            for line in filter(_RETAINED_WHEN_MASKED.match, block.lines)
        ]
        return _join_lines(lines, block)
    if not any(sentence.tags):
        return _join_lines(block.lines, block)
    lines = _replace_tags(sentence, ["_"] * len(sentence.words), schema)
    return keep_only_tag_column(sentence._replace(block=block._replace(lines=lines)), schema)
