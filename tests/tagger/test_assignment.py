"""The scripts' assignment sections run alone, and are all that --classic runs."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import (
    ESTIMATE,
    RAW,
    ROOT,
    TAG,
    TAGGED,
    TAGGED_TEST,
    extract_assignment,
    read_file,
    write_file,
)

import algorithms_2
import HMM
from gramtag.sniffing import read_tagged
from gramtag.tagger import interface, tables

SECTION_HEADINGS = ["# === Constants ===", "# === The assignment ===", "# === Entry points ==="]
SHARED_MODULES = {
    *("settings", "validation", "tokenizer", "interface"),
    *("compact_tables", "conventions", "pretrained"),
    *("base", "baum_welch", "explanation", "storage"),
}
STANDALONE_PROGRAM = """
import inspect, json, sys
sys.path.insert(0, ".")
import HMM, algorithms_2

for module in HMM, algorithms_2:  # every annotation and type alias resolves
    for value in vars(module).values():
        getattr(value, "__value__", None)
        for member in [value, *(vars(value).values() if inspect.isclass(value) else ())]:
            if inspect.isfunction(member):
                inspect.get_annotations(member)

def describe(model):
    tags = [[tag for _, tag in algorithms_2.viterbi_alg(*model, sentence)] for sentence in test]
    return {"tags": tags, "weights": [table.lambdas for table in model]}

training, test, raw = json.load(sys.stdin)
first, last = HMM.split_heldout(training, algorithms_2.HELDOUT_FRACTION)
*_, (improved, _) = algorithms_2.iterate_baum_welch(HMM.train_hmm(first, last), raw, last)
assert not any(name.startswith("gramtag") for name in sys.modules)
json.dump([describe(HMM.train_hmm(training)), describe(improved)], sys.stdout)
"""


def run_main(script, *arguments):
    assert script.main(list(map(str, arguments))) == 0


def test_extracted_sections_reproduce_classic_tags_weights_and_baum_welch(english):
    raw = algorithms_2.untag(english[::3] + read_tagged(TAGGED_TEST))
    write_file("raw.txt", "".join(" ".join(f"{word}/X" for word in words) + "\n" for words in raw))
    test = [*algorithms_2.untag(read_tagged(TAGGED_TEST)), ["Unknown", "zorbs", "book", "it"]]
    write_file("test.tsv", "".join("\n".join(words) + "\n\n" for words in test))
    expected = []
    for flags in [], ["-u", "raw.txt", "--format", "text"]:
        run_main(algorithms_2, "--classic", "-b", TAGGED, *flags, "--save", "model")
        run_main(algorithms_2, "-m", "model", "-t", "test.tsv", "-o", "out.tsv")
        tags = [[tag for _, tag in sentence] for sentence in read_tagged("out.tsv")]
        expected.append({"tags": tags, "weights": [p.lambdas for p in HMM.load_model("model")]})
    assert expected[0]["weights"] != expected[1]["weights"]

    hmm_imports = re.findall(r"^(?:import HMM|from HMM import .*)\n", read_file(ROOT / TAG), re.M)
    write_file("empty/HMM.py", extract_assignment(ESTIMATE))
    write_file("empty/algorithms_2.py", "".join(hmm_imports) + extract_assignment(TAG))
    output = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", STANDALONE_PROGRAM],
        input=json.dumps([english, test, raw]),
        text=True,
        cwd="empty",
    )
    assert json.loads(output) == expected


@pytest.mark.parametrize("script", [ESTIMATE, TAG])
def test_assignment_sections_mention_neither_the_package_nor_an_extension(script):
    source = read_file(ROOT / script)
    assert re.findall(r"^# ===.*", source, re.M) == SECTION_HEADINGS
    package_names = {
        alias.asname or alias.name
        for node in ast.parse(source).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gramtag")
        for alias in node.names
    }
    sections = extract_assignment(script)
    nodes = ast.walk(ast.parse(sections))
    assert not package_names & {node.id for node in nodes if isinstance(node, ast.Name)}
    assert not re.findall(r"gramtag|trust|lift|caution|own.states|guess|witten", sections, re.I)


def test_package_and_script_use_the_same_symbols():
    assert (interface.START, interface.END, interface.ANY) == (HMM.START, HMM.END, HMM.ANY)


def trace_calls(script, *arguments):
    """Return the modules of gramtag.tagger and the scripts' functions that a command calls."""
    code_objects = set()
    sys.setprofile(lambda frame, event, argument: code_objects.add(frame.f_code))
    try:
        run_main(script, *arguments)
    finally:
        sys.setprofile(None)
    calls = {(Path(code.co_filename), code.co_name) for code in code_objects}
    modules = {path.stem for path, _ in calls if path.parent == ROOT / "gramtag" / "tagger"}
    return modules, {name for path, name in calls if path.parent == ROOT}


TRAINING_FUNCTIONS = {"train_hmm", "estimate_tables", "count", "em_algorithm", "interpolate"}
TAGGING_FUNCTIONS = {"viterbi_alg", "pruning", "iter_arcs", "probability"}
BAUM_WELCH_FUNCTIONS = {"iterate_baum_welch", "reestimate_tables", "compute_csi_gamma"}


@pytest.mark.parametrize(
    ("script", "flags", "functions"),
    [
        (HMM, ["--save", "model"], set()),
        (algorithms_2, ["-t", RAW], TAGGING_FUNCTIONS),
        (algorithms_2, ["-t", RAW, "--jsonl"], {"compute_alphas", "compute_betas"}),
        (algorithms_2, ["-t", RAW, "--explain"], TAGGING_FUNCTIONS),
        (algorithms_2, ["-t", RAW, "-u", RAW, "--iterations", 1], BAUM_WELCH_FUNCTIONS),
        (algorithms_2, ["--folds", 2], TAGGING_FUNCTIONS),
        (algorithms_2, ["--gold", TAGGED_TEST, "--vary", "beam", 1, 3], TAGGING_FUNCTIONS),
    ],
)
def test_classic_runs_the_assignment_and_no_default_model_code(script, flags, functions):
    training = write_file("train.txt", "".join(read_file(TAGGED).splitlines(keepends=True)[:8]))
    modules, called = trace_calls(script, "--classic", "-b", training, *flags)
    assert modules <= SHARED_MODULES
    assert called >= TRAINING_FUNCTIONS | functions


def test_saved_classic_model_runs_no_default_model_code():
    run_main(HMM, "--classic", "-b", TAGGED, "--save", "model")
    modules, called = trace_calls(algorithms_2, "-m", "model", "-t", TAGGED_TEST)
    assert modules <= SHARED_MODULES
    assert called >= TAGGING_FUNCTIONS


def test_default_model_runs_the_scripts_algorithms_on_its_own_tables():
    modules, called = trace_calls(algorithms_2, "-b", TAGGED, "-t", RAW, "--jsonl")
    assert modules >= {"tables", "decoder", "unknown_words"}
    assert called >= {"train_hmm", "em_algorithm", "viterbi_alg", "compute_alphas", "compute_betas"}
    assert not called & {"iter_arcs", "probability"}


@pytest.mark.parametrize(
    "overrides",
    [
        {"guess": True},
        {"capitals": True},
        {"own_states": 5},
        {"caution": 1.0},
        {"normalise": True},
        {"beam_ratio": 2.0},
    ],
)
def test_classic_with_an_extension_uses_the_default_tables(english, overrides):
    tagger = algorithms_2.Tagger.train(english, settings=HMM.CLASSIC._replace(**overrides))
    tagger.save("model")
    loaded = algorithms_2.Tagger.load("model")
    assert isinstance(loaded.out_p, tables.OutputTable)
    assert (
        loaded.tag(["The", "dog"])
        == tagger.tag(["The", "dog"])
        == [("The", "DET"), ("dog", "NOUN")]
    )


@pytest.mark.parametrize("end_of_sentence", [False, True])
def test_default_tables_without_extensions_equal_the_classic_ones(english, end_of_sentence):
    settings = HMM.CLASSIC._replace(end_of_sentence=end_of_sentence)
    classic, general = (
        algorithms_2.Tagger.train(english, settings=settings._replace(beam=0, beam_ratio=ratio))
        for ratio in (0.0, 1.0)
    )
    assert (type(classic.out_p), type(general.out_p)) == (HMM.Outputs, tables.OutputTable)
    assert classic.trans_p.lambdas == general.trans_p.lambdas
    assert classic.out_p.lambdas == general.out_p.lambdas
    text = "They book unknown tables."
    assert classic.log_probability(text) == pytest.approx(general.log_probability(text), rel=1e-12)


def test_importing_a_script_loads_no_command_module():
    program = "import sys, algorithms_2; print([m for m in sys.modules if 'gramtag.cli' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "[]\n"
