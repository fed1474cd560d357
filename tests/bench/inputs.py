"""Write the benchmark's derived input files to the working directory:  inputs.py JOB [ARGUMENT...]

This is a separate process because a child inherits its parent's peak memory.
"""

import csv
import gzip
import json
import random
import string
import sys
from collections import defaultdict
from pathlib import Path

from measurement import LID, POS, WIDE75, WORD_STREAM

LONG_TEXTS_PER_LANGUAGE = 50
LONG_TEXT_STRIDE = 20_000  # characters between the starts of two long texts
HEAD_COLUMN, UPOS_COLUMN = 6, 3


def read_lines(path):
    open_file = gzip.open if str(path).endswith(".gz") else open
    with open_file(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.removesuffix("\n") for line in file]


def read_pairs(path):
    """Return the (label, text) of each line."""
    return [line.partition(" ")[::2] for line in read_lines(path)]


def write_lines(path, lines):
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def write_texts(corpus):
    """Write the texts of a timing corpus, without labels, as CORPUS.txt, .jsonl and .csv."""
    texts = [text for _, text in read_pairs(LID / f"{corpus}.txt.gz")]
    write_lines(f"{corpus}.txt", texts)
    records = ({"id": index, "text": text} for index, text in enumerate(texts))
    write_lines(f"{corpus}.jsonl", map(json.dumps, records))
    with open(f"{corpus}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])


def write_slice(source, target, stop, step=1):
    write_lines(target, read_lines(source)[: int(stop) : int(step)])


def write_copies(source, target, copy_count):
    write_lines(target, read_lines(source) * int(copy_count))


def write_compressed(source, target):
    Path(target).write_bytes(gzip.compress(Path(source).read_bytes(), compresslevel=1))


def write_long_texts(*lengths):
    """Write LENGTH.txt for each of `lengths`: monolingual Europarl texts of that length."""
    texts_by_label = defaultdict(list)
    for label, text in read_pairs(LID / "europarl.txt.gz"):
        texts_by_label[label].append(text)
    corpora = [" ".join(texts) for texts in texts_by_label.values()]
    starts = range(0, LONG_TEXTS_PER_LANGUAGE * LONG_TEXT_STRIDE, LONG_TEXT_STRIDE)
    for length in map(int, lengths):
        texts = (corpus[start : start + length] for start in starts for corpus in corpora)
        write_lines(f"{length}.txt", (text for text in texts if len(text) == length))


def write_split_labels(target, split_count):
    """Write wide75's training file with each label split into `split_count` labels."""
    pairs = enumerate(read_pairs(WIDE75 / "train.txt"))
    write_lines(target, (f"{label}{i % int(split_count)} {text}" for i, (label, text) in pairs))


def write_joined_tags(*columns):
    """Write en_ewt's train and dev files with `columns` joined as the tag. Print the tag count."""
    tags = {"train": set(), "dev": set()}
    for split in tags:
        rows = [line.split("\t") for line in read_lines(POS / "en_ewt" / f"{split}.conllu")]
        for cells in rows:
            if cells[0].isdigit():
                head_offset = int(cells[HEAD_COLUMN]) - int(cells[0])
                cells[HEAD_COLUMN] = str(max(-2, min(3, head_offset)))
                cells[UPOS_COLUMN] = "|".join(cells[int(column)] for column in columns)
                tags[split].add(cells[UPOS_COLUMN])
        write_lines(f"{split}.conllu", map("\t".join, rows))
    print(len(tags["train"]))


def write_stream_variants():
    """Write the word stream as prose.txt, a sentence a line, and in lower case as lower.tsv."""
    words = read_lines(WORD_STREAM)
    write_lines("lower.tsv", map(str.lower, words))
    with open("prose.txt", "w", encoding="utf-8") as file:
        for word in words:
            is_attached = word in ".,;:?!" or word.startswith("'")
            file.write((word if is_attached else " " + word) or "\n")


def write_misspelled_copies(source, target, copy_count):
    """Write copies of `source` with a letter inserted in 10% of the words, to miss the caches."""
    rng = random.Random(0)

    def insert_letter(word):
        if rng.random() >= 0.1:
            return word
        index = rng.randrange(len(word))
        return word[:index] + rng.choice(string.ascii_lowercase) + word[index:]

    lines = read_lines(source) * int(copy_count)
    write_lines(target, (" ".join(map(insert_letter, line.split())) for line in lines))


JOBS = {
    "texts": write_texts,
    "slice": write_slice,
    "copies": write_copies,
    "compressed": write_compressed,
    "long_texts": write_long_texts,
    "split_labels": write_split_labels,
    "joined_tags": write_joined_tags,
    "stream_variants": write_stream_variants,
    "misspelled_copies": write_misspelled_copies,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
