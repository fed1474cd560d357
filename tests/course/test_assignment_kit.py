"""eval.py --make-assignment, and grading on its kit."""

import builtins
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import symtable
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import (
    ESTIMATE,
    EVAL,
    LM,
    ROOT,
    SANDBOX_FLAGS,
    TAG,
    TAGGED,
    TRAIN,
    needs_bwrap,
    needs_linux,
    read_file,
    read_tree,
    run_script,
    write_file,
)
from course_fixtures import (
    SOLUTIONS,
    assert_marks_measure_correctness,
    edit_source,
    generate_corpus,
    generate_labelled_lines,
    grade_directory,
    grade_solutions,
    make_kit,
)
from in_process import get_error, run_main

from gramtag import read_tagged
from gramtag.cli.evaluate import parse_evaluate_arguments
from gramtag.course import source, tagger_exercise
from gramtag.course.identifier_exercise import IdentifierExercise
from gramtag.course.tagger_exercise import TaggerExercise

SEED = 20270108

# What a student might write in the starter code, with only the names that it provides.
FUNCTION_BODIES = {
    "tokenise in build_test_LM.py": """
        symbols = [START] * (n - 1) + list(line) + [END] * (n - 1)
        return list(zip(*(symbols[i:] for i in range(n))))""",
    "count in build_test_LM.py": """
        counts = {}
        for language, line in pairs:
            for token in tokenise(line, n):
                counts.setdefault(token, {}).setdefault(language, 0)
                counts[token][language] += 1
        return counts""",
    "smooth in build_test_LM.py": """
        sums = {L: sum(row.get(L, 0) + smoothing for row in counts.values()) for L in languages}
        return {t: {L: math.log((row.get(L, 0) + smoothing) / sums[L]) for L in languages}
                for t, row in counts.items()}""",
    "score in build_test_LM.py": """
        return {L: sum(LM[t][L] for t in tokens if t in LM) for L in languages}""",
    "classify in build_test_LM.py": """
        tokens = tokenise(line, CLASSIC.token_lengths[0])
        if sum(t not in LM for t in tokens) > CLASSIC.other_threshold * len(tokens):
            return OTHER
        return max(languages, key=score(tokens, LM, languages).get)""",
    "count in HMM.py": """
        transitions, lexicon = {}, {}
        for sentence in corpus:
            u = v = START
            for w, t in sentence:
                increment(transitions, (u, v), t)
                increment(lexicon.setdefault(w, {}), t, v)
                u, v = v, t
        return transitions, lexicon""",
    "Table.interpolate in HMM.py": """
        estimates = self.list_estimates(context, outcomes)
        weights = [weight * a for weight, (a, _) in zip(self.lambdas, estimates)]
        sums = sum_weighted(weights, [vector for _, vector in estimates])
        return {outcome: p / sum(weights) for outcome, p in zip(outcomes, sums)}""",
    "Transitions.list_estimates in HMM.py": """
        rows = [look_up(self.frequencies, key, outcomes) for key in ((), context[1:], context)]
        return [(1, [1 / len(self.tags) for _ in outcomes]), *rows]""",
    "Outputs.list_estimates in HMM.py": """
        return [(1, [self.uniform for _ in outcomes]),
                (1, [self.unigram.get(w, 0) for w in outcomes]),
                look_up(self.frequencies, context, outcomes)]""",
    "Outputs.probability in HMM.py": """
        return self.interpolate((previous, tag), [word])[word]""",
    "em_algorithm in HMM.py": """
        counts, available, terms = list_events(p, heldout)
        weights = [1 / len(terms)] * len(terms)
        for _ in range(200):
            tops, bottoms = sum_weighted(weights, terms), sum_weighted(weights, available)
            weights = [weight * sum(c * term / top for c, term, top in zip(counts, terms[k], tops))
                       / sum(c * a / bottom for c, a, bottom in zip(counts, available[k], bottoms))
                       for k, weight in enumerate(weights)]
            weights = [weight / sum(weights) for weight in weights]
        return weights""",
    "pruning in algorithms_2.py": """
        return dict(sorted(current_viterbi.items(), key=lambda item: -item[1])[:threshold])""",
    "viterbi_alg in algorithms_2.py": """
        trellis = Trellis(trans_p, out_p)
        delta, paths = {trellis.start: 0}, {trellis.start: []}
        for word in sentence:
            column, new_paths = {}, {}
            for source, target, p in trellis.iter_arcs(delta, word):
                if delta[source] + log2(p) > column.get(target, float("-inf")):
                    column[target] = delta[source] + log2(p)
                    new_paths[target] = paths[source] + [target]
            delta, paths = pruning(column, trans_p.beam), new_paths
        return paths[max(delta, key=delta.get)]""",
}


class Kit(NamedTuple):
    directory: Path
    script: str
    extension: str
    training_path: Path
    summary: str

    def read_texts(self, name):
        """Return the words of each line or sentence in the data file `name`, without labels."""
        text = read_file(self.directory / f"{name}{self.extension}")
        if self.script == LM:
            return re.findall(r"^\S+ (.*)", text, re.M)
        sentences = text.split("###/###\n")[:-1]
        return [re.sub(r"/[^/]*\n", " ", sentence).strip() for sentence in sentences]


@pytest.fixture(scope="module")
def kits(tmp_path_factory):
    kits = {}
    for script, extension, text in [
        (LM, ".txt", generate_labelled_lines()),
        (TAG, ".ptg", generate_corpus()),
    ]:
        directory = tmp_path_factory.mktemp("kit")  # an existing, empty directory
        training_path = write_file(tmp_path_factory.mktemp("data") / f"all{extension}", text)
        summary = make_kit(directory, script, training_path, "--seed", SEED)
        kits[script] = Kit(directory, script, extension, training_path, summary)
    return kits


@pytest.fixture(params=[LM, TAG])
def kit(request, kits):
    return kits[request.param]


def run_handout_commands(kit):
    """Run the handout's checks in the current directory, with no gramtag on the path."""
    checks = read_file(kit.directory / "student/README.txt").split("Checking your program")[1]
    commands = re.findall("^    python3 (.*)", checks, re.M)
    assert len(commands) == 2
    for command in commands:
        subprocess.run([sys.executable, "-S", "-E", *command.split()], check=True)
    assert read_file(f"out{kit.extension}") == read_file(f"gold{kit.extension}")


# The generated programs


def test_reference_runs_alone_and_passes_the_small_test(kit):
    shutil.copytree(kit.directory / "student", ".", dirs_exist_ok=True)
    for path in kit.directory.glob("staff/*.py"):
        shutil.copy(path, ".")
    run_handout_commands(kit)


def test_completed_starter_code_passes_the_small_test(kit):
    def format_body(match):
        return FUNCTION_BODIES[match[2]].replace("\n        ", "\n" + match[1])

    shutil.copytree(kit.directory / "student", ".", dirs_exist_ok=True)
    for path in Path().glob("*.py"):
        stub = r'( +)raise NotImplementedError\("write (.*)"\)'
        write_file(path, completed := re.sub(stub, format_body, read_file(path)))
        assert "NotImplementedError" not in completed
    run_handout_commands(kit)


def test_generated_code_omits_the_extensions_and_baum_welch(kit):
    for path in kit.directory.glob("*/*.py"):
        assert not re.search("gramtag|--classic|compute_alphas|Baum", read_file(path)), path


def test_generated_code_omits_what_the_assignment_does_not_use(kit):
    unused_names = (
        "ANY|metadata|is_normalized|MAX_PRINTED_ROWS|textbook|end_of_sentence|HELDOUT_FRACTION"
        "|fitted|watch|min_score|ZeroProbabilityError|noqa|preprocess|lower_case|padding="
    )
    for path in kit.directory.glob("*/*.py"):
        assert re.findall(unused_names, read_file(path)) == [], path


def test_generated_code_defines_every_global_name_that_it_reads(kit):
    def iter_symbols(table):
        yield from table.get_symbols()
        for child in table.get_children():
            yield from iter_symbols(child)

    for path in kit.directory.glob("*/*.py"):
        module = symtable.symtable(read_file(path), path.name, "exec")
        defined_names = {symbol.get_name() for symbol in module.get_symbols() if symbol.is_local()}
        names = {symbol.get_name() for symbol in iter_symbols(module) if symbol.is_global()}
        assert names - defined_names <= {*dir(builtins), "__classdict__"}, path


def test_handout_states_the_default_limits_of_the_grader(kit):
    args = parse_evaluate_arguments(["--grade", "class", "--assignment-kit", "kit"])
    expected = f"after {args.timeout:g} seconds, training included, or at {args.memory} MB"
    assert expected in read_file(kit.directory / "student/README.txt")


@needs_linux
def test_reference_gets_full_marks_and_the_starter_code_names_its_first_function(kit):
    outcomes = grade_directory(kit.directory, kit.directory)
    assert outcomes["staff"][:2] == ("ok", 100)
    assert outcomes["student"][:2] == ("crashed", 0)
    message = {LM: "write tokenise in build_test_LM.py", TAG: "write count in HMM.py"}[kit.script]
    assert f"detail: it raised NotImplementedError: {message}\n" in outcomes["student"].feedback
    starter = read_file(kit.directory / "student" / message.split()[-1])
    assert re.search(r'NotImplementedError\("(.*)"', starter)[1] == message


@needs_linux
def test_summary_does_not_blame_the_python_version_for_the_starter_code(kits):
    arguments = "--grade", kits[LM].directory, "--assignment-kit", kits[LM].directory
    assert run_main(EVAL, *arguments, *SANDBOX_FLAGS).stderr == "graded 2: 1 ok, 1 crashed\n"


@pytest.fixture
def edit_script(monkeypatch):
    """Return a function that edits a copy of a script, from which kits are then generated."""
    for script in LM, ESTIMATE, TAG:
        write_file(f"scripts/{script}", read_file(ROOT / script))
    monkeypatch.setattr(source, "SCRIPT_DIRECTORY", Path("scripts"))

    def edit_copy(script, old, new):
        write_file(f"scripts/{script}", edit_source(read_file(f"scripts/{script}"), [(old, new)]))

    return edit_copy


@needs_linux
def test_kit_follows_the_constants_of_the_script(kits, edit_script):
    edit_script(LM, "smoothing=1.0", "smoothing=0.1")
    make_kit("kit", LM, kits[LM].training_path, "--seed", SEED)
    assert "(count(t, L) + 0.1)" in read_file("kit/student/README.txt")
    edits = [("[j] + 1)", "[j] + 0.1)"), ("len(counts)", "0.1 * len(counts)")]
    outcomes = grade_solutions("kit", LM, {"old": [], "new": edits})
    assert outcomes["old"].accuracy < outcomes["new"].accuracy == 100


@pytest.mark.parametrize(
    ("script", "old", "new", "expected"),
    [
        (LM, "padding=True", "padding=False", "CLASSIC.padding to be True, got False"),
        (LM, "token_lengths=(4,)", "token_lengths=(3, 4)", "to be (4,), got (3, 4)"),
        (LM, "# === Entry points ===", "", "expected gramtag's script"),
        (ESTIMATE, "BEAM = 10", "BEAM = 0", "BEAM >= 2, got False and 0"),
    ],
)
def test_script_that_the_handout_cannot_describe(kits, edit_script, script, old, new, expected):
    edit_script(script, old, new)
    kit = kits[LM if script == LM else TAG]
    arguments = "--make-assignment", "kit", "--script", kit.script, "-b", kit.training_path
    assert expected in get_error(EVAL, *arguments)


# The marks and the feedback


@needs_linux
def test_marks_measure_correctness(kit):
    outcomes = assert_marks_measure_correctness(kit.directory, kit.script)
    descriptions = {
        LM: "a model without padding",
        TAG: "a model with equal weights in place of EM's",
    }
    outcome = outcomes[description := descriptions[kit.script]]
    assert f"hint: your output matches {description}\n" in outcome.feedback
    assert outcome.detail == f"the output matches {description}"
    assert re.search(rf"{description} scores .* \({outcome.accuracy}%\)", kit.summary)


@needs_linux
def test_hint_distinguishes_a_partial_match_and_needs_a_better_fit_than_the_reference(kits):
    two_mistakes = [("N = 4", "N = 3"), ("+ text +", "+ text.lower() +")]
    one_wrong_line = [("out.write(", 'out.write(("" if out.tell() else "wrong-") + ')]
    outcomes = grade_solutions(kits[LM].directory, LM, {"two": two_mistakes, "one": one_wrong_line})
    assert "is closer to a model of 3-grams than to the assignment's" in outcomes["two"].feedback
    assert outcomes["one"][:2] == ("ok", 99.5)
    assert "hint" not in outcomes["one"].feedback


@needs_linux
def test_low_score_on_a_kit_does_not_suggest_python_2(kits):
    write_file(f"class/ana/{LM}", "open('train.txt')")
    arguments = "--grade", "class", "--assignment-kit", kits[LM].directory, *SANDBOX_FLAGS
    assert run_main(EVAL, *arguments).stderr == "graded 1: 1 crashed\n"


def test_identifier_test_has_foreign_lines(kits):
    words = set(read_file(kits[LM].training_path).split())
    lines = [line.split() for line in read_file(kits[LM].directory / "staff/gold.txt").splitlines()]
    foreign_labels = [label for label, *text in lines if not words.issuperset(text)]
    assert len(foreign_labels) >= 10
    assert set(foreign_labels) == {"other"}


def test_lines_near_a_tie_or_the_threshold_are_ambiguous(edit_script):
    edit_script(LM, "other_threshold=0.42", "other_threshold=0.5")
    pairs = [("a", "same left"), ("b", "same ring")] * 2
    exercise = IdentifierExercise([("a", "x"), *pairs], OrderedRandom())
    assert exercise.is_unambiguous(("same", "left"))
    assert not exercise.is_unambiguous(("same",))  # a tie
    assert not exercise.is_unambiguous(("xleft",))  # 4 of its 8 tokens are unseen


def test_sentences_near_a_tie_are_ambiguous():
    corpus = [[("tie", "A")], [("tie", "B")]] * 12 + [[("clear", "C")]]
    exercise = TaggerExercise(corpus[:6] + corpus[::-1][:19], OrderedRandom())
    assert exercise.is_unambiguous(("clear",))
    assert not exercise.is_unambiguous(("tie",))


def test_sentences_that_depend_on_the_beam_or_the_end_of_em_are_ambiguous(kits, monkeypatch):
    def count_unambiguous():
        exercise = TaggerExercise(read_tagged(kits[TAG].training_path), OrderedRandom())
        return sum(map(exercise.is_unambiguous, exercise.test_sentences))

    default_count = count_unambiguous()
    with monkeypatch.context() as patch:
        patch.setattr(tagger_exercise, "WIDE_BEAM_FACTOR", 1)
        assert count_unambiguous() > default_count
    monkeypatch.setattr(tagger_exercise, "EARLY_EPSILON", 1.0)
    assert count_unambiguous() < default_count


class OrderedRandom(random.Random):
    """A generator that does not shuffle, so that the first lines become the test."""

    def sample(self, population, k):
        return list(population)[:k]


# Secrecy


def test_student_files_contain_no_hidden_line_even_if_training_lines_are_repeated(kit):
    text = read_file(kit.training_path)
    repeated_part = text[: text.index("###/###\n" if kit.script == TAG else "\n", len(text) // 2)]
    make_kit(
        "kit", kit.script, write_file(f"all{kit.extension}", text + repeated_part), "--seed", 1
    )
    kit = kit._replace(directory=Path("kit"))
    public_texts = list(map(bytes.decode, read_tree("kit/student").values()))
    for path in Path("kit/student").glob(f"[!R]*{kit.extension}"):
        public_texts += kit.read_texts(f"student/{path.stem}")
    public_text = "\n".join(public_texts)
    hidden_texts = kit.read_texts("staff/gold")
    assert len(hidden_texts) >= 50
    assert [text for text in hidden_texts if text in public_text] == []


def test_student_files_do_not_contain_the_seed(kit):
    assert str(SEED).encode() not in b"".join(read_tree(kit.directory / "student").values())


@needs_linux
@pytest.mark.parametrize(
    "statement",
    [
        "raise NotImplementedError('write ' + lines[0])",
        "open(sys.argv[-1], 'w').writelines(line.replace(' ', '_') + '\\n' for line in lines)",
    ],
)
def test_program_that_echoes_the_test_reveals_none_of_it(kits, statement):
    program = f"import sys\nlines = open(sys.argv[4]).read().splitlines()\n{statement}"
    write_file(f"class/7/{LM}", program)
    write_file(
        "roster.csv", "Identifier,Grade,Maximum Grade,Feedback comments\nParticipant 7,,4,\n"
    )
    kit = kits[LM]
    grade_directory("class", kit.directory, "--roster", "roster.csv", "--marks", "marks.csv")
    arguments = "--grade", "class/7", "--assignment-kit", kit.directory, *SANDBOX_FLAGS
    run_main(EVAL, *arguments, "--gradescope", "results.json")
    (test,) = json.loads(read_file("results.json"))["tests"]
    for report in read_file("saved/7/feedback.txt"), read_file("marks.csv"), test["output"]:
        assert "score: 0 / 200" in report
        assert not any(text in report.replace("_", " ") for text in kit.read_texts("staff/gold"))


@needs_bwrap
def test_staff_files_are_invisible_even_inside_a_mounted_directory(kits, monkeypatch):
    kit = Path(shutil.copytree(kits[LM].directory, "mounted/kit")).resolve()
    write_file("mounted/visible", "")
    monkeypatch.setenv("NLTK_DATA", str(kit.parent))
    listing = f"print([files for _, _, files in __import__('os').walk({str(kit.parent)!r})])\n"
    write_file(f"class/ana/{LM}", listing + SOLUTIONS[LM])
    assert grade_directory("class", kit)["ana"].accuracy == 100
    assert read_file("saved/ana/stdout") == "[['visible'], []]\n"


# Seeds


def test_same_seed_gives_the_same_bytes_whatever_the_hash_seed_and_the_current_directory(kit):
    for script in LM, ESTIMATE, TAG:
        write_file(script, "raise SystemExit('a student wrote this')\n")
    arguments = "--script", kit.script, "-b", kit.training_path, "--seed", SEED
    run_script(EVAL, "--make-assignment", "kit", *arguments, env={"PYTHONHASHSEED": "123"})
    assert read_tree("kit") == read_tree(kit.directory)


def test_hidden_test_does_not_depend_on_the_python_version(kit):
    gold = (kit.directory / f"staff/gold{kit.extension}").read_bytes()
    digests = {LM: "ccdcb2fed772", TAG: "b5cc9b817a29"}
    assert hashlib.sha256(gold).hexdigest()[:12] == digests[kit.script]


def test_default_seed_is_random_and_recorded(kits, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda limit: 5)
    assert make_kit("kit", LM, kits[LM].training_path).startswith("seed: 5\n")
    assert json.loads(read_file("kit/staff/kit.json"))["seed"] == 5
    assert read_file("kit/staff/gold.txt") != read_file(kits[LM].directory / "staff/gold.txt")


# Errors


@pytest.mark.parametrize(
    ("script", "file_name", "text", "expected"),
    [
        (LM, "a.txt", read_file(TRAIN), "too little suitable text for a hidden test"),
        (LM, "a.txt", generate_labelled_lines(16), "too little suitable text for a hidden test"),
        (LM, "a.txt", "a one two\n" * 8, "it needs 2 languages, got only 'a'"),
        (LM, "a.txt", generate_labelled_lines().lower(), "that ignores case must lose 10%"),
        (TAG, "a.txt", read_file(TAGGED), "too little suitable text for a hidden test"),
        (TAG, "a.txt", "one/A two/B\n", "cannot split 1 sentences"),
        (TAG, "a.tsv", "one\tA/B\n", "the word 'one' and the tag 'A/B' are ambiguous"),
        (LM, "a.ptg", "one/A\n", "it is tagged text, so specify --script algorithms_2.py"),
        (LM, "a.txt", read_file(TAGGED), "For tagged text, specify --script algorithms_2.py"),
    ],
    ids=range(9),
)
def test_unsuitable_training_file_is_rejected(script, file_name, text, expected):
    arguments = "--script", script, "-b", write_file(file_name, text), "--seed", 1
    assert expected in get_error(EVAL, "--make-assignment", "kit", *arguments)
    assert not os.path.exists("kit")


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("data", "refusing to overwrite a directory that is not empty"),
        ("data/a.txt", "cannot write a kit in it"),
        ("data/kit", "under the input directory"),
        ("missing/kit", "its directory does not exist"),
    ],
)
def test_kit_overwrites_nothing(directory, expected):
    write_file("data/a.txt", "text\n")
    assert expected in get_error(EVAL, "--make-assignment", directory, "-b", "data")
    assert read_tree(".") == {"data/a.txt": b"text\n"}


def test_grading_rejects_an_invalid_kit_and_an_output_inside_the_kit(kits):
    shutil.copytree(kits[LM].directory, "kit")
    write_file(f"class/ana/{LM}", SOLUTIONS[LM])
    arguments = EVAL, "--grade", "class", "--assignment-kit"
    assert "under the input directory" in get_error(*arguments, "kit", "--keep", "kit/student/logs")
    assert "expected a directory from --make-assignment" in get_error(*arguments, "kit/student")
    os.remove("kit/staff/variants/no-padding.txt")
    assert "no-padding.txt: cannot read it" in get_error(*arguments, "kit")
    write_file("kit/staff/kit.json", "[]")
    assert "kit.json: invalid manifest" in get_error(*arguments, "kit")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--make-assignment k", "needs -b"),
        ("--make-assignment k -b a gold", "expected no positional file"),
        ("--make-assignment k -b a --script HMM.py", "not 'HMM.py'"),
        ("--make-assignment k -b a --heldout h", "--heldout needs --grade"),
        ("--make-assignment k -b a --report", "cannot be used with --make-assignment"),
        ("--make-assignment= -b a", "KIT must be the name of a directory"),
        ("a b --seed 1", "--seed needs --make-assignment"),
        ("--assignment-kit k", "needs --grade"),
        ("--grade s --assignment-kit k gold", "expected no positional file"),
        ("--grade s --assignment-kit k -t a", "-t cannot be used with --assignment-kit"),
        ("--grade s --assignment-kit k --keep d --feedback-examples 1", "cannot be used with"),
    ],
)
def test_usage_errors(arguments, expected):
    assert expected in run_main(EVAL, *arguments.split(), status=2).stderr
