"""The assignment's functions in build_test_LM.py, and --classic."""

import math
import pickle
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from conftest import (
    GOLD,
    LM,
    ROOT,
    TEST,
    TRAIN,
    extract_assignment,
    read_file,
    read_pairs,
    run_script,
    write_file,
)

import build_test_LM as lm
import gramtag
from build_test_LM import CLASSIC, END, START
from gramtag.identifier.settings import Settings

TRAINING_PAIRS, GOLD_PAIRS = read_pairs(TRAIN), read_pairs(GOLD)
DRIVER = """
import sys
pairs = [line.split(" ", 1) for line in open(sys.argv[1], encoding="utf-8")]
LM, languages = build_model(pairs), sorted(dict(pairs))
for line in open(sys.argv[2], encoding="utf-8"):
    sys.stdout.buffer.write(f"{classify(line, LM, languages)} {line}".encode())
"""


def generate_fragments(count):
    rng, words = random.Random(0), " ".join(text for _, text in TRAINING_PAIRS + GOLD_PAIRS).split()
    return [" ".join(rng.choices(words, k=rng.randint(0, 5))) for _ in range(count)]


def test_extracted_functions_run_alone_and_give_the_classic_output():
    write_file("empty/assignment.py", extract_assignment(LM) + DRIVER)
    test = write_file("test", "\n".join(generate_fragments(200)) + "\n" + read_file(TEST)).resolve()
    command = [sys.executable, "-I", "-S", "assignment.py", TRAIN, test]
    output = subprocess.check_output(command, cwd="empty").decode()
    assert output == run_script(LM, "--classic", "-b", TRAIN, "-t", test).stdout
    assert len({line.split(" ")[0] for line in output.splitlines()}) == 4


@pytest.mark.parametrize(
    "flags",
    [f"-t {TEST}", "--folds 2", "--folds 2 --vary other-threshold .2 .4 --vary padding on off"],
)
def test_classic_run_executes_the_assignment_and_not_the_default_model(flags):
    called = defaultdict(set)
    sys.setprofile(lambda frame, *_: called[frame.f_code.co_filename].add(frame.f_code.co_name))
    try:
        assert lm.main(["--classic", "-b", str(TRAIN), "-o", "out", *flags.split()]) == 0
    finally:
        sys.setprofile(None)
    assert {"tokenise", "count", "smooth", "score", "classify"} <= called[lm.__file__]
    modules = {path.stem for path in map(Path, called) if path.match("gramtag/identifier/*")}
    assert modules == {"settings", "validation"}


def test_probabilities_match_a_hand_calculation():
    model = lm.train([("x", "ab"), ("y", "a")], CLASSIC)  # 5 and 4 tokens, 8 distinct
    assert isinstance(model, dict) and dict.__len__(model) == 8
    row = model[START, START, START, "a"]
    assert type(row) is dict
    assert row == pytest.approx({"x": math.log(2 / 13), "y": math.log(2 / 12)})
    assert model["b", END, END, END] == pytest.approx(
        {"x": math.log(2 / 13), "y": math.log(1 / 12)}
    )
    expected = {"x": 5 * math.log(2 / 13), "y": math.log(2 / 12) + 4 * math.log(1 / 12)}
    assert lm.score(lm.tokenise("ab", 4), model, ["x", "y"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"token_lengths": (1, 3), "smoothing": 0.25},
        {"padding": False, "other_threshold": 0.1},
        {"lower_case": True, "drop_digits": True, "drop_punctuation": True},
    ],
)
def test_script_and_library_agree_on_the_table_and_the_labels(overrides):
    classic = lm.train([*TRAINING_PAIRS, ("Tamil", "Ab1,\nதி ß")], CLASSIC, **overrides)
    lm.save_LM(classic, "model")
    library = lm.load_LM("model")
    assert classic.keys() == set(library)
    for token, row in classic.items():
        assert row == pytest.approx({language: library[token][language] for language in row})
    for text in generate_fragments(200):
        for options in {}, {"reject": False, "only": ["tamil", "Malaysian"]}:
            assert lm.identify(text, classic, **options) == library.identify(text, **options)


def test_smoothing_and_threshold_change_the_result():
    pairs = [("x", "aab"), ("y", "bbbb")]
    model = lm.train(pairs, CLASSIC, token_lengths=1, smoothing=0.5)
    assert math.exp(model["a",]["x"]) == pytest.approx(2.5 / 4)
    assert lm.identify("abbbb", model) == "y"
    assert lm.identify("abbbb", model.replace_settings(count_once=True)) == "x"
    assert lm.identify("acc", model) == "other"
    assert lm.identify("acc", model.replace_settings(other_threshold=0.7)) == "x"


def test_classic_model_has_the_documented_interface():
    model = pickle.loads(pickle.dumps(lm.train(TRAINING_PAIRS, CLASSIC)))
    label, text = GOLD_PAIRS[0]
    assert lm.identify(text, model) == lm.rank(text, model)[0][0] == label
    assert (model.weights, model.settings.smoothing) == ({4: 1.0}, 1.0)
    assert model.norms["tamil"].letters["a"] > 0
    with pytest.raises(gramtag.InputError, match="needs lines of text, got word counts for 'en'"):
        lm.train([("en", {"the": 3})], CLASSIC)


def test_script_defaults_equal_the_library_defaults():
    assert lm.default_settings() == Settings()


@pytest.mark.parametrize(
    ("original", "edited", "flags"),
    [
        ("token_lengths=(4,),", "token_lengths=(3,),", ["--classic"]),
        ("TOKEN_LENGTHS = (1, 4)", "TOKEN_LENGTHS = (3,)", []),
    ],
)
def test_editing_a_constant_changes_the_command(original, edited, flags):
    script = write_file("edited.py", read_file(ROOT / LM).replace(original, edited)).resolve()
    run_script(script, "-b", TRAIN, "--save", "model", *flags, env={"PYTHONPATH": str(ROOT)})
    assert lm.load_LM("model").settings.token_lengths == (3,)
