"""The taggers, behind one command line. Each job prints the CPU seconds of its work.

taggers.py train NAME MODEL TRAIN COLUMN
taggers.py tag NAME MODEL TEST OUT        OUT is tsv
taggers.py step NAME TRAIN RAW WORDS      one Baum-Welch iteration, per 10,000 raw words
taggers.py train-all NAME MODEL TRAIN     all of CoNLL-U's morphological columns
taggers.py annotate NAME MODEL TEST OUT   OUT is CoNLL-U; the time excludes loading
"""

import itertools
import pickle
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from gramtag import sniffing
from gramtag.formats.inputs import InputOptions


def read_words(path):
    return [
        sentence.words
        for sentence in sniffing.open_tagged(path, InputOptions())[0]
        if sentence.words
    ]


def extract_crf_features(words):
    lower = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    for i, word in enumerate(words):
        classes = "".join(
            "X" if c.isupper() else "d" if c.isdigit() else "x" if c.isalpha() else c for c in word
        )
        current = lower[i + 2]
        yield [
            "bias",
            "shape=" + re.sub(r"(.)\1+", r"\1", classes),
            *(f"word{offset}={lower[i + 2 + offset]}" for offset in range(-2, 3)),
            *(f"suffix{n}={current[-n:]}" for n in range(1, 5)),
            *(f"prefix{n}={current[:n]}" for n in range(1, 4)),
        ]


def train(name, model, path, column):
    sentences = sniffing.read_tagged(path, column=column or None)
    if name == "gramtag":
        from algorithms_2 import Tagger

        start_time = time.process_time()
        Tagger.train(sentences).save(model)  # saving computes the known words' tags
        return time.process_time() - start_time
    if name == "CRF":
        import pycrfsuite

        start_time = time.process_time()
        is_large_tagset = len({tag for sentence in sentences for _, tag in sentence}) > 100
        trainer = pycrfsuite.Trainer("pa" if is_large_tagset else "lbfgs", verbose=False)
        trainer.set_params(
            {"max_iterations": 10} if is_large_tagset else {"c2": 0.1, "max_iterations": 60}
        )
        for sentence in sentences:
            words, tags = zip(*sentence, strict=True)
            trainer.append(list(extract_crf_features(words)), tags)
        trainer.train(model)
        return time.process_time() - start_time
    from nltk.tag import perceptron, tnt

    random.seed(0)
    start_time = time.process_time()
    tagger = tnt.TnT(C=True) if name == "TnT" else perceptron.PerceptronTagger(load=False)
    tagger.train(sentences)
    seconds = time.process_time() - start_time
    with open(model, "wb") as file:
        pickle.dump(tagger, file)
    return seconds


def load(name, model):
    """Return a function from words to tags."""
    if name == "CRF":
        import pycrfsuite

        crf = pycrfsuite.Tagger()
        crf.open(model)
        return lambda words: crf.tag(list(extract_crf_features(words)))
    if name == "gramtag":
        from algorithms_2 import Tagger

        tagger = Tagger.load(model)
    else:
        with open(model, "rb") as file:
            tagger = pickle.load(file)
    return lambda words: [tag for _, tag in tagger.tag(words)]


def tag(name, model, test, out):
    tagger, sentences = load(name, model), read_words(test)
    start_time = time.process_time()
    tagged = list(map(tagger, sentences))
    seconds = time.process_time() - start_time
    with open(out, "w", encoding="utf-8") as file:
        for words, tags in zip(sentences, tagged, strict=True):
            file.write(
                "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n"
            )
    return seconds


def time_step(name, path, raw_path, limit):
    tagged, raw, size = sniffing.read_tagged(path), [], 0
    for words in read_words(raw_path):
        if size < int(limit):
            raw.append(words)
            size += len(words)
    iterate = {
        "gramtag": prepare_gramtag_step,
        "NLTK": prepare_nltk_step,
        "hmmlearn": prepare_hmmlearn_step,
    }[name](tagged, raw)
    start_time = time.process_time()
    iterate()
    return (time.process_time() - start_time) * 10_000 / size


def prepare_gramtag_step(tagged, raw):
    import HMM
    from algorithms_2 import reestimate

    model = HMM.get_hmm_model(tagged)
    return lambda: reestimate(*model, raw)


def list_symbols(tagged, raw):
    pairs = [pair for sentence in tagged for pair in sentence]
    return sorted({t for _, t in pairs}), sorted({w for w, _ in pairs}.union(*raw))


def prepare_nltk_step(tagged, raw):
    from contextlib import redirect_stdout

    from nltk.probability import LidstoneProbDist
    from nltk.tag.hmm import HiddenMarkovModelTrainer

    trainer = HiddenMarkovModelTrainer(*list_symbols(tagged, raw))
    model = trainer.train_supervised(
        tagged, lambda counts, bins: LidstoneProbDist(counts, 0.1, bins)
    )
    untagged = [[(word, None) for word in words] for words in raw]

    def iterate():
        with redirect_stdout(sys.stderr):
            trainer.train_unsupervised(untagged, model=model, max_iterations=1)

    return iterate


def prepare_hmmlearn_step(tagged, raw):
    import numpy as np
    from hmmlearn.hmm import CategoricalHMM

    tags, words = list_symbols(tagged, raw)

    def estimate_table(pairs, rows, columns):
        counts = Counter(pairs)
        smoothed = np.array([[counts[row, column] + 0.1 for column in columns] for row in rows])
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    model = CategoricalHMM(len(tags), n_iter=1, init_params="", implementation="scaling")
    model.n_features = len(words)
    model.startprob_ = estimate_table((("", s[0][1]) for s in tagged), [""], tags)[0]
    model.transmat_ = estimate_table(
        ((a[1], b[1]) for s in tagged for a, b in itertools.pairwise(s)), tags, tags
    )
    model.emissionprob_ = estimate_table(((t, w) for s in tagged for w, t in s), tags, words)
    word_indices = {word: i for i, word in enumerate(words)}
    observed = np.array([[word_indices[word]] for sentence in raw for word in sentence])
    return lambda: model.fit(observed, list(map(len, raw)))


def read_udpipe_sentences(text):
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(text)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    return sentences


def train_all_columns(name, model, path):
    if name == "gramtag":
        return train(name, model, path, "all")
    from ufal import udpipe

    sentences = read_udpipe_sentences(Path(path).read_text(encoding="utf-8"))
    start_time = time.process_time()
    options = "none", "", "none"  # no tokenizer, the default tagger, and no parser
    data = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options)
    Path(model).write_bytes(data)
    return time.process_time() - start_time


def load_annotator(name, model):
    """Return a function from words to the columns FORM to FEATS of each."""
    if name == "gramtag":
        from algorithms_2 import Tagger

        tagger = Tagger.load(model)
        tagger.annotate([])  # decodes the second stage
        return lambda words: tagger.annotate(words)[0]
    from ufal import udpipe

    peer = udpipe.Model.load(model)

    def annotate_words(words):
        sentence = udpipe.Sentence()
        for word in words:
            sentence.addWord(word)
        peer.tag(sentence, udpipe.Model.DEFAULT)
        return [
            (word.form, word.lemma, word.upostag, word.xpostag, word.feats)
            for word in sentence.words[1:]
        ]

    return annotate_words


def annotate(name, model, test, out):
    annotator, sentences = load_annotator(name, model), read_words(test)
    start_time = time.process_time()
    annotated = list(map(annotator, sentences))
    seconds = time.process_time() - start_time
    with open(out, "w", encoding="utf-8") as file:
        for tokens in annotated:
            for number, token in enumerate(tokens, 1):
                print(number, *(cell or "_" for cell in token), *"____", sep="\t", file=file)
            print(file=file)
    return seconds


JOBS = {
    "train": train,
    "tag": tag,
    "step": time_step,
    "train-all": train_all_columns,
    "annotate": annotate,
}

if __name__ == "__main__":
    print(JOBS[sys.argv[1]](*sys.argv[2:]))
