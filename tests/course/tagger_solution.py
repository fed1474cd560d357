"""A solution that follows the tagger's handout, and shares no code with the reference.

It uses numbered tags, nested lists, plain loops, and probabilities instead of their logarithms.
"""

import math
import sys

BEAM = 10


def read_sentences(flag):
    with open(sys.argv[sys.argv.index(flag) + 1], encoding="utf-8") as file:
        blocks = file.read().split("###/###\n")[:-1]
    return [[line.rsplit("/", 1) for line in block.splitlines()] for block in blocks]


class Counts:
    def __init__(self, sentences):
        self.tags = sorted({tag for sentence in sentences for _, tag in sentence}, reverse=True)
        self.index = {tag: i for i, tag in enumerate(self.tags)}
        self.start, size = len(self.tags), len(self.tags) + 2  # the last index is an unknown tag
        self.n, self.words, self.emitted = 0, {}, {}
        self.one = [0] * size
        self.two = [[0] * size for _ in range(size)]
        self.three = [[[0] * size for _ in range(size)] for _ in range(size)]
        for u, v, t, w in self.list_events(sentences):
            self.n += 1
            self.one[t] += 1
            self.two[v][t] += 1
            self.three[u][v][t] += 1
            self.words[w] = self.words.get(w, 0) + 1
            self.emitted[v, t, w] = self.emitted.get((v, t, w), 0) + 1
        self.after_one = [sum(row) for row in self.two]
        self.after_two = [[sum(row) for row in rows] for rows in self.three]

    def list_events(self, sentences):
        events = []
        for sentence in sentences:
            u = v = self.start
            for w, tag in sentence:
                t = self.index.get(tag, -1)
                if t >= 0:
                    events.append((u, v, t, w))
                u, v = v, t
        return events

    def list_tag_fractions(self, u, v, t, w):
        return [
            (1, len(self.tags)),
            (self.one[t], self.n),
            (self.two[v][t], self.after_one[v]),
            (self.three[u][v][t], self.after_two[u][v]),
        ]

    def list_word_fractions(self, u, v, t, w):
        return [
            (1, len(self.words) + 1),
            (self.words.get(w, 0), self.n),
            (self.emitted.get((v, t, w), 0), self.two[v][t]),
        ]


def mix_fractions(weights, fractions):
    numerator = denominator = 0
    for k in range(len(weights)):
        if fractions[k][1] > 0:
            numerator += weights[k] * fractions[k][0] / fractions[k][1]
            denominator += weights[k]
    return numerator, denominator


def fit_weights(events):
    size = len(events[0])
    weights, previous = [1 / size] * size, -math.inf
    while True:
        expected, exposure, mean = [0] * size, [0] * size, 0
        for fractions in events:
            numerator, denominator = mix_fractions(weights, fractions)
            mean += math.log(numerator / denominator) / len(events)
            for k in range(size):
                if fractions[k][1] > 0:
                    expected[k] += weights[k] * fractions[k][0] / fractions[k][1] / numerator
                    exposure[k] += 1 / denominator
        if mean - previous < 0.000001:
            return weights
        weights = [expected[k] / exposure[k] for k in range(size)]
        weights, previous = [weight / sum(weights) for weight in weights], mean


def tag_words(words, counts, tag_weights, word_weights):
    paths = [(1.0, [counts.start, counts.start])]
    for w in words:
        best = {}
        for p, path in paths:
            u, v = path[-2:]
            for t in range(len(counts.tags)):
                a, b = mix_fractions(tag_weights, counts.list_tag_fractions(u, v, t, w))
                c, d = mix_fractions(word_weights, counts.list_word_fractions(u, v, t, w))
                extended = p * a / b * c / d
                if (v, t) not in best or extended >= best[v, t][0]:
                    best[v, t] = extended, [*path, t]
        paths = sorted(best.values(), reverse=True)[:BEAM]
    return paths[0][1][2:]


def main():
    counts = Counts(read_sentences("-b"))
    events = counts.list_events(read_sentences("--heldout"))
    tag_weights = fit_weights([counts.list_tag_fractions(*event) for event in events])
    word_weights = fit_weights([counts.list_word_fractions(*event) for event in events])
    with open(sys.argv[sys.argv.index("-o") + 1], "w", encoding="utf-8") as out:
        for sentence in read_sentences("-t"):
            words = [word for word, _ in sentence]
            tags = tag_words(words, counts, tag_weights, word_weights)
            for i in range(len(words)):
                out.write(words[i] + "/" + counts.tags[tags[i]] + "\n")
            out.write("###/###\n")


if __name__ == "__main__":
    main()
