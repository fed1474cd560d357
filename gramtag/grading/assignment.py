"""An assignment's data, and the students' copies of it: UTF-8, without the test's labels."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from gramtag import sniffing
from gramtag.errors import InputError
from gramtag.formats.corpus_writer import keep_only_tag_column, mask_annotation
from gramtag.formats.inputs import InputOptions, InputRole
from gramtag.formats.labels import OTHER
from gramtag.formats.paths import FilePath, get_extension, list_input_files
from gramtag.formats.reading import collapse_line_breaks
from gramtag.formats.unicode import normalize_unicode
from gramtag.formats.writing import write_text
from gramtag.scoring.alignment import Alignment
from gramtag.scoring.comparison import Comparison

type Compare = Callable[..., Comparison]  # `eval.compare`

ITEM_ORDER_RULE = "TEST must have gold's items, in gold's order"


@dataclass(frozen=True)
class Assignment:
    """The script that students submit, and the instructor's data files."""

    script_name: str
    training_paths: list[str]
    test_path: str
    gold_path: str
    training_options: InputOptions
    test_options: InputOptions  # Also for gold.
    compare_files: Compare
    heldout_path: str | None = None  # It is read with `training_options`.
    # From a kit: each faulty model's output by its description, and the starter code's messages.
    variant_paths: Mapping[str, str] = field(default_factory=dict)
    stub_messages: Collection[str] = ()

    def compare(self, output: FilePath, gold_path: str | None = None, **options: Any) -> Comparison:
        """Score `output` against gold, or against the file `gold_path` of the same format."""
        options |= self.test_options._asdict()
        return self.compare_files(output, gold_path or self.gold_path, **options)


class StudentFileNames(NamedTuple):
    """The names of the files in a submission's command line."""

    training: str
    test: str
    output: str
    heldout: str | None = None

    def build_arguments(self, directory: Path) -> list[str]:
        """Return the script's command-line arguments, with the files in `directory`."""
        names = {"-b": self.training, "--heldout": self.heldout, "-t": self.test, "-o": self.output}
        return [
            word for flag, name in names.items() if name for word in (flag, str(directory / name))
        ]


def write_student_files(assignment: Assignment, directory: Path) -> StudentFileNames:
    """Check that the test file matches gold, and write the students' copies to `directory`."""
    alignment = Alignment(assignment.gold_path, [], assignment.test_options)
    write_training, write_test = (
        (_write_training_corpus, _write_test_corpus)
        if alignment.is_tagged
        else (_write_training_lines, _write_test_lines)
    )
    options, heldout_path = assignment.training_options, assignment.heldout_path
    training = write_training(assignment.training_paths, options, directory / "train")
    heldout = heldout_path and write_training([heldout_path], options, directory / "heldout")
    test = write_test(assignment, alignment, directory / "test")
    return StudentFileNames(training, test, "out" + test.removeprefix("test"), heldout)


# Each of these writers adds an extension to `stem`, and returns the name of the file.


def _write_training_lines(paths: list[str], options: InputOptions, stem: Path) -> str:
    pairs = _iter_pairs(paths, InputRole.TRAINING, options)
    lines = [f"{label} {text}\n" for label, text in pairs if label and text]
    return _write_file(stem, ".txt", "".join(lines))


def _write_test_lines(assignment: Assignment, alignment: Alignment, stem: Path) -> str:
    test_path = assignment.test_path
    texts = [text for _, text in _iter_pairs([test_path], InputRole.TEST, assignment.test_options)]
    labels = _read_gold_labels(assignment, alignment, texts)

    # Score a perfect program's output: if it does not align with gold, no submission's will.
    perfect_output = stem.with_name("TEST")
    write_text(perfect_output, ["".join(map("{} {}\n".format, labels, texts, strict=False))])
    if mismatches := assignment.compare(perfect_output, out_encoding="utf-8").mismatches:
        mismatch = mismatches[0].replace(str(perfect_output), test_path)
        raise InputError(f"{ITEM_ORDER_RULE}: {mismatch}")
    perfect_output.unlink()
    return _write_file(stem, ".txt", "".join(text + "\n" for text in texts))


def _write_file(stem: Path, extension: str, text: str) -> str:
    name = stem.name + extension
    write_text(stem.with_name(name), [text])
    return name


def _iter_pairs(
    paths: list[str], role: InputRole, options: InputOptions
) -> Iterator[tuple[str, str]]:
    """Yield (label, text) for each record, with the text on one line."""
    for path in paths:
        for _, batches in sniffing.open_records(path, role, options):
            for batch in batches:
                yield from zip(batch.labels, map(collapse_line_breaks, batch.texts), strict=True)


def _read_gold_labels(assignment: Assignment, alignment: Alignment, texts: list[str]) -> list[str]:
    """Return gold's labels. Reject test `texts` that include them or have another length."""
    gold, test_path = alignment.gold, assignment.test_path
    gold_pairs = [
        pair for batch in gold.batches for pair in zip(batch.labels, batch.texts, strict=True)
    ]
    line_count = max((number for number, text in enumerate(texts, 1) if text.strip()), default=0)
    if len(texts) < gold.last_text_position or line_count > gold.last_label_position:
        raise InputError(
            f"{test_path} has {line_count:,} lines,"
            f" but {assignment.gold_path} has {gold.last_text_position:,}"
        )
    word_lists = [  # The lengths may differ by trailing blank lines.
        (text.split(), [label, *gold_text.split()])
        for text, (label, gold_text) in zip(texts, gold_pairs, strict=False)
        if text.strip()
    ]
    if all(test_words[0] == gold_words[0] for test_words, gold_words in word_lists):
        raise InputError(f"{test_path}: TEST contains the gold labels; it must have only the text")
    if all(test_words[1:] == gold_words for test_words, gold_words in word_lists):
        raise InputError(f"{test_path}: TEST contains the gold labels; are TEST and GOLD swapped?")
    return [label or OTHER for label, _ in gold_pairs]


def _write_training_corpus(paths: list[str], options: InputOptions, stem: Path) -> str:
    training_files = [file for path in paths for file in list_input_files(path)]
    extensions = sorted(set(map(get_extension, training_files)))
    if len(extensions) > 1:
        raise InputError(f"{', '.join(paths)}: the files must have one format, got {extensions}")
    corpus_texts = []
    for file in training_files:
        sentences, schema = sniffing.open_tagged(file, options)
        corpus_texts.append(
            "".join(keep_only_tag_column(sentence, schema) for sentence in sentences)
        )
    return _write_file(stem, extensions[0], "\n".join(corpus_texts))


def _write_test_corpus(assignment: Assignment, alignment: Alignment, stem: Path) -> str:
    sentences, schema = sniffing.open_tagged(assignment.test_path, assignment.test_options)
    test_sentences = list(sentences)
    test_words = (word for sentence in test_sentences for word in sentence.words)
    gold_words = (word for batch in alignment.gold.batches for word in batch.texts)
    word_pairs = zip_longest(map(normalize_unicode, test_words), map(normalize_unicode, gold_words))
    for word_number, (test_word, gold_word) in enumerate(word_pairs, 1):
        if test_word != gold_word:
            raise InputError(
                f"{ITEM_ORDER_RULE}: {assignment.test_path} and {assignment.gold_path}"
                f" diverge at word {word_number:,}"
            )
    test_text = "".join(mask_annotation(sentence, schema) for sentence in test_sentences)
    return _write_file(stem, get_extension(assignment.test_path), test_text)
