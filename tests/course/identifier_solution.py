"""A solution that follows the identifier's handout, and shares no code with the reference.

It uses strings, lists and plain loops, as a beginner might.
"""

import math
import sys

N = 4


def make_grams(text):
    text = "\x02" * (N - 1) + text + "\x03" * (N - 1)
    grams = []
    for i in range(len(text) - N + 1):
        grams.append(text[i : i + N])
    return grams


def read_lines(flag):
    with open(sys.argv[sys.argv.index(flag) + 1], encoding="utf-8") as file:
        return file.read().splitlines()


def choose_label(grams, names, counts, totals):
    known = [gram for gram in grams if gram in counts]
    if not known or (len(grams) - len(known)) / len(grams) > 0.42:
        return "other"
    scores = []
    for j in range(len(names)):
        score = 0
        for gram in known:
            p = (counts[gram][j] + 1) / (totals[j] + len(counts))
            score += math.log10(p) if p else -math.inf
        scores.append(score)
    return names[scores.index(max(scores))]


def main():
    rows = [line.split(" ", 1) for line in read_lines("-b")]
    names = sorted({name for name, _ in rows}, reverse=True)
    counts, totals = {}, [0] * len(names)
    for name, text in rows:
        j = names.index(name)
        for gram in make_grams(text):
            if gram not in counts:
                counts[gram] = [0] * len(names)
            counts[gram][j] += 1
            totals[j] += 1
    with open(sys.argv[sys.argv.index("-o") + 1], "w", encoding="utf-8") as out:
        for line in read_lines("-t"):
            out.write(choose_label(make_grams(line), names, counts, totals) + " " + line + "\n")


if __name__ == "__main__":
    main()
