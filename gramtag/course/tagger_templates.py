"""The fixed text of the tagging assignment: its `main`, hints and handout."""

from collections.abc import Sequence

from gramtag.course.source import ScriptTemplate

MAIN = '''\
import argparse


def read_sentences(path: str) -> Corpus:
    """Return the sentences of a file with one word/TAG on each line, as (word, tag) pairs."""
    sentences = [[]]
    with open(path, encoding="utf-8") as file:
        for line in map(str.strip, file):
            if line in ("###/###", ""):
                sentences.append([])
            else:
                word, _, tag = line.rpartition("/")
                sentences[-1].append((word, tag))
    return [sentence for sentence in sentences if sentence]


def main() -> None:
    """Train on TRAIN, fit the weights on HELDOUT, and write TEST to OUT with its tags."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-b", dest="train", required=True, help="tagged text for the counts")
    parser.add_argument("--heldout", required=True, help="tagged text for the weights")
    parser.add_argument("-t", dest="test", required=True, help="the text to tag")
    parser.add_argument("-o", dest="out", required=True, help="the output file")
    args = parser.parse_args()

    tables = HMM.estimate_tables(read_sentences(args.train))
    trans_p, out_p = HMM.smooth_tables(tables, read_sentences(args.heldout))
    print("transition weights:", *(f"{weight:.4f}" for weight in trans_p.lambdas))
    print("output weights:", *(f"{weight:.4f}" for weight in out_p.lambdas))
    with open(args.out, "w", encoding="utf-8") as out:
        for sentence in read_sentences(args.test):
            words = [word for word, _ in sentence]
            for word, (_, tag) in zip(words, viterbi_alg(trans_p, out_p, words), strict=True):
                print(f"{word}/{tag}", file=out)
            print("###/###", file=out)


if __name__ == "__main__":
    main()
'''

TEMPLATES: Sequence[ScriptTemplate] = [
    ScriptTemplate(
        "HMM.py",
        "Estimate a second-order hidden Markov model from tagged text, and smooth it by EM.",
        hints={
            "count": "README.txt, step 1. Use `increment` and `START`.",
            "Table.interpolate": "README.txt, step 3. Return a probability for each of `outcomes`,"
            " from `self.lambdas` and `self.list_estimates(context, outcomes)`. Use"
            " `sum_weighted`.",
            "Transitions.list_estimates": "README.txt, step 2. `context` is (u, v). Use `look_up`"
            " on `self.frequencies`, whose contexts are (), (v,) and (u, v). T is `self.tags`.",
            "Outputs.list_estimates": "README.txt, step 2. `context` is (v, t). Use `self.uniform`,"
            " `self.unigram` (a dict of the words in W), and `look_up` on `self.frequencies`.",
            "Outputs.probability": "README.txt, step 3. Call `self.interpolate`. Optional: writing"
            " the formula out, for speed.",
            "em_algorithm": "README.txt, step 4. `list_events(p, heldout)` has the numbers that you"
            " need, for either table, so you may ignore `type`. Use `sum_weighted` and `math.log`.",
        },
        options={
            "end_of_sentence": "False",
            "self.has_end": "False",
            "self.is_normalized": "False",
            "self.uses_previous": "True",
            "row_total": "None",
            "metadata": "None",
            "fitted": "None",
        },
        replacements={"self.get_context(key)": "key", "self.get_context(context)": "context"},
        omitted=["Table.list_estimates", "Table.__eq__", "Table.__repr__"],
    ),
    ScriptTemplate(
        "algorithms_2.py",
        "Tag text by the Viterbi algorithm, with the model in HMM.py.",
        hints={
            "pruning": "README.txt, step 5.",
            "viterbi_alg": "README.txt, step 5. Create a `Trellis(trans_p, out_p)`. From"
            " `trellis.start`, compute a `Column` of `log2` scores for each word with"
            " `trellis.iter_arcs`, and reduce it by `pruning` to `trans_p.beam` states.",
        },
        options={"tags": "None", "watch": "None", "min_score": "-inf"},
        replacements={
            "self.tags": "self.out_p.tags",
            "{state: score for state, score in current_viterbi.items() if score >= min_score}": (
                "dict(current_viterbi)"
            ),
            "words and not finals": "False",  # the model is smoothed
            "words": "sentence",
            "finals": "delta",  # there is no END
            "beam": "trans_p.beam",
            "ratio": "inf",
            "margin": "inf",
            "max(column.values()) - margin": "min_score",  # no limit, which is the default
            "make_trellis(out_p, trans_p, words, tags)": "Trellis(trans_p, out_p)",
            "trellis.get_tag(state)": "state[-1]",
        },
        main=MAIN,
    ),
]

HANDOUT = """\
Tagging with a second-order hidden Markov model
===============================================

Write a program that estimates a hidden Markov model from tagged text, smooths
it by EM on held-out text, and tags a test file by the Viterbi algorithm:

    python3 algorithms_2.py -b train.ptg --heldout heldout.ptg -t test.ptg -o out.ptg

HMM.py and algorithms_2.py are starter code, for Python 3.14 or later. They
already handle the files. Write each function that raises NotImplementedError,
starting with count, or replace the files with your own. Submit algorithms_2.py
and every file that it imports.

Use only Python 3's standard library. The grader's files have other paths, so
open only those on the command line, and write to the one after -o. What you
print is not marked.

{limits}

Your mark is the fraction of a hidden test's words to which your program gives
the same tag as the model below, even where that model is wrong. The test has
short fragments on which common mistakes change the tags.


Files
-----

All are UTF-8, with one word/TAG on each line. A word may contain slashes, so
split at the last one. The line ###/### follows each sentence, and is not a
word. Words are case-sensitive.

    train.ptg     Tagged text, for all the counts.
    heldout.ptg   Tagged text, only for the weights. Never add it to the counts.
    test.ptg      The sentences to tag, with _ in place of each tag.
    out.ptg       test.ptg with your tags.
    gold.ptg      The correct out.ptg for test.ptg.


The model
---------

Each sentence is separate. For a word w with tag t, v is the previous tag and u
is the tag before v. Before the first word, u and v are both the special symbol
START. There is no end symbol.

    P(words, tags) = the product over the words of  P(t | u, v) * P(w | v, t)

1. Counts. Each word of train.ptg adds 1 to c(u, v, t) and to c(v, t, w). N is
   the number of those words, W is the set of distinct words, and T is the set
   of their tags, which does not include START. Every other count is a sum of
   these, and * marks what is summed over: c(*, v, t) is the sum over all u.

2. Estimates. Each of the two tables has several, numbered from k = 0:

       k   P(t | u, v)                 P(w | v, t)
       0   1 / |T|                     1 / (|W| + 1)
       1   c(*, *, t) / N              c(*, *, w) / N
       2   c(*, v, t) / c(*, v, *)     c(v, t, w) / c(v, t, *)
       3   c(u, v, t) / c(u, v, *)

   An estimate is unavailable if its denominator is 0. Its availability a[k] is
   then 0, and otherwise 1. An unknown word needs no special rule: its counts
   are 0, and any tag of T is possible for it, as for every other word.

3. Interpolation. Each table has its own weights, lambda[k]. A probability is

       numerator   = the sum over k of  lambda[k] * a[k] * estimate[k]
       denominator = the sum over k of  lambda[k] * a[k]
       P           = numerator / denominator

4. EM. Fit each table's weights separately, starting from equal weights. Every
   word of heldout.ptg is one event, with its own u, v, t and w. Skip an event
   if t is not in T; that tag still serves as u or v in later events. Repeat:

       expected[k] = the sum over events of
                     lambda[k] * a[k] * estimate[k] / numerator
       exposure[k] = the sum over events of  a[k] / denominator
       lambda[k]   = expected[k] / exposure[k], normalized to sum to 1

   Stop when the mean of ln P over the events rises by less than 0.000001. You
   may iterate for longer.

5. Viterbi. A state is a pair of tags (v, t), and the only initial state is
   (START, START). For each word, extend every retained state by every tag of
   T, and record the most probable path into each new state. Then retain only
   the {beam} most probable states. After the last word, output the tags on the
   whole path into the most probable state.

No test sentence is near a tie, so rounding and tie-breaking cannot affect your
mark. A beam of {wide_beam} states also gives the same tags.


A worked example
----------------

In train.ptg, N = {word_count}, |W| = {vocabulary_size} and |T| = {tag_count}.
These are the weights from k = 0, when EM has converged. If you stop as soon as
step 4 allows, your weights and the probabilities below will differ a little.

    transitions: {transition_weights}
    outputs:     {output_weights}

This is the best path for one sentence of test.ptg:

{table}


Checking your program
---------------------

The first command runs the examples in the starter code's docstrings, so omit it
if you replaced that code. The last prints nothing if your output is correct; on
Windows, use fc in place of diff.

    python3 -m doctest HMM.py algorithms_2.py
    python3 algorithms_2.py -b train.ptg --heldout heldout.ptg -t test.ptg -o out.ptg
    diff out.ptg gold.ptg

The hidden test is like test.ptg but larger, and uses the same train.ptg and
heldout.ptg.
"""
