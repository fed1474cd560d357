"""The fixed text of the language identification assignment: its `main`, hints and handout."""

from collections.abc import Sequence

from gramtag.course.source import ScriptTemplate

MAIN = '''\
import argparse


def read_lines(path: str) -> list[str]:
    """Return the lines of a UTF-8 file, without their line breaks."""
    with open(path, encoding="utf-8") as file:
        return [line.removesuffix("\\n") for line in file]


def main() -> None:
    """Train on TRAIN, and write each line of TEST to OUT after its label."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-b", dest="train", required=True, help="lines of `language text`")
    parser.add_argument("-t", dest="test", required=True, help="the lines to label")
    parser.add_argument("-o", dest="out", required=True, help="the output file")
    args = parser.parse_args()

    pairs = [line.partition(" ")[::2] for line in read_lines(args.train) if line]
    languages = sorted({language for language, _ in pairs})
    n = CLASSIC.token_lengths[0]
    print("The first training line starts with the token", tokenise(pairs[0][1], n)[0])
    LM = build_model(pairs)
    with open(args.out, "w", encoding="utf-8") as out:
        for line in read_lines(args.test):
            print(classify(line, LM, languages), line, file=out)


if __name__ == "__main__":
    main()
'''

TEMPLATES: Sequence[ScriptTemplate] = [
    ScriptTemplate(
        "build_test_LM.py",
        "Identify the language of each line of a file, with character n-gram models.",
        hints={
            "tokenise": "README.txt, step 1. The padding symbols are `START` and `END`.",
            "count": "README.txt, step 2.",
            "smooth": "README.txt, step 3. Use `math.log`.",
            "score": "README.txt, step 4.",
            "classify": "README.txt, step 5. The threshold is `CLASSIC.other_threshold`, n is"
            " `CLASSIC.token_lengths[0]`, and the label of a foreign line is `OTHER`.",
        },
        options={"constants": "CLASSIC"},
        replacements={"constants.padding": "True", "preprocess(line, constants)": "line"},
        main=MAIN,
    )
]

HANDOUT = """\
Language identification with character {n}-grams
==============================================

Write a program that learns a language model for each language of a training
file, and labels each line of a test file:

    python3 build_test_LM.py -b train.txt -t test.txt -o out.txt

build_test_LM.py is starter code, for Python 3.14 or later. It already handles
the files. Write tokenise, count, smooth, score and classify, in that order, or
replace the file with your own. Submit it under the same name.

Use only Python 3's standard library. The grader's files have other paths, so
open only those on the command line, and write to the one after -o. What you
print is not marked.

{limits}

Your mark is the fraction of a hidden test's lines to which your program gives
the same label as the model below, even where that model is wrong. The test has
short fragments on which common mistakes change the label.


Files
-----

All are UTF-8. No line is empty, or starts or ends with a space.

    train.txt   On each line: a language, one space, and a text.
    test.txt    On each line: a text.
    out.txt     For each line of test.txt, in order: its label, one space, and
                the line. A label is a language of train.txt, or "other".
    gold.txt    The correct out.txt for test.txt.


The model
---------

1. Tokens. Use a text exactly as it is, with its case, digits, punctuation and
   spaces, and without its line break. Put {padding} START symbols before its
   characters (Unicode code points), and {padding} END symbols after them. START and END
   differ from each other and from every character. The tokens are all the runs
   of {n} consecutive symbols, so a text of k characters has k + {padding} tokens.

2. Counts. count(t, L) is the number of occurrences of token t in the training
   texts of language L, and total(L) is its sum over all tokens. The vocabulary
   V is the set of the tokens that occur in the training texts of any language.

3. Smoothing. For every token t of V and every language L,

       P(t | L) = (count(t, L) + {smoothing:g}) / (total(L) + {smoothing:g} * |V|)

4. Scores. A token of a test line is unseen if it is not in V. score(L) is the
   sum of log P(t | L) over the line's tokens, skipping the unseen ones. A token
   counts as often as it occurs. There is no prior probability of a language.

5. The label. If the number of unseen tokens, divided by the number of all the
   line's tokens, is above {threshold:g}, the label is "other". Repeated tokens count
   each time in both numbers. Otherwise it is the language with the top score.

No test line is at the threshold or near a tie between languages, so rounding
and tie-breaking cannot affect your mark.


A worked example
----------------

In train.txt, |V| = {vocabulary_size}. These are the tokens of the test line
"{line}", with count(t, L), and the scores in natural logarithms:

{table}

Of the {token_count} tokens, {unseen_count} are unseen. The label is "{label}".


Checking your program
---------------------

The first command runs the examples in the starter code's docstrings, so omit it
if you replaced that code. The last prints nothing if your output is correct; on
Windows, use fc in place of diff.

    python3 -m doctest build_test_LM.py
    python3 build_test_LM.py -b train.txt -t test.txt -o out.txt
    diff out.txt gold.txt

The hidden test is like test.txt but larger, and uses the same train.txt.
"""
