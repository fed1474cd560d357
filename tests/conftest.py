"""Paths, helpers and fixtures that the test directories share."""

import ast
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "tests" / "samples"
DATA = Path(os.environ.get("GRAMTAG_DATA", "GRAMTAG_DATA is not set")).resolve()
LM, ESTIMATE, TAG, EVAL = "build_test_LM.py", "HMM.py", "algorithms_2.py", "eval.py"
TRAIN, TEST, GOLD = (SAMPLES / f"{name}.txt" for name in ("train", "test", "gold"))
TAGGED, TAGGED_TEST, RAW = (SAMPLES / f"english-{name}.txt" for name in ("train", "test", "raw"))

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
HAS_BWRAP = bool(shutil.which("bwrap") or os.environ.get("CI"))
needs_bwrap = pytest.mark.skipif(not HAS_BWRAP, reason="needs bubblewrap")
SANDBOX_FLAGS = [] if HAS_BWRAP else ["--unconfined"]


def build_command(script, *arguments):
    return [sys.executable, str(ROOT / script), *map(str, arguments)]


def run_script(script, *arguments, status=0, stdin="", env=None, **options):
    """Run a script as a real process. It must end with `status`, and with no traceback."""
    done = subprocess.run(
        build_command(script, *arguments),
        input=stdin.encode(),
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=600,
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_expecting_error(script, *arguments, **options):
    """Return the one line with which a script refuses bad data."""
    (line,) = run_script(script, *arguments, status=1, **options).stderr.splitlines()
    return line


def read_file(path):
    return Path(path).read_bytes().decode()


def read_tree(directory="."):
    """Return the bytes of every file under `directory`, by relative path."""
    paths = filter(Path.is_file, Path(directory).rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_file(path, content, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def read_pairs(path):
    return [tuple(line.split(" ", 1)) for line in read_file(path).split("\n") if line]


CONLLU = """\
# text = Don't pay 10 000 _
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\t{}\tVB\tMood=Imp\t3\taux\t_\t_
1.1\tghost\t_\tNOUN\t_\t_\t_\t_\t_\t_
2\tn't\tnot\t{}\tRB\t_\t3\tadvmod\t_\t_
3\t10 000\t_\t{}\tCD\t_\t0\troot\t_\tSpaceAfter=No


# a comment alone

1\t_\t_\t{}\tSYM\t_\t0\troot\t_\t_

"""


def render_corpus(sentences, format):
    if format == "text":
        return "".join(" ".join(map("/".join, some)) + "\n" for some in sentences)
    line, end = {
        "ptg": ("{1}/{2}\n", "###/###\n"),
        "tsv": ("{1}\t{2}\n", "\n"),
        "conllu": ("{0}\t{1}\t_\t{2}\t_\t_\t_\t_\t_\t_\n", "\n"),
    }[format]
    return "".join(
        "".join(line.format(i, *pair) for i, pair in enumerate(some, 1)) + end for some in sentences
    )


def build_treebank(*sentences):
    """Return CoNLL-U for sentences such as `va/V du=de/P+le/D`."""
    lines = []
    for sentence in sentences:
        number = 1
        for token in sentence.split():
            form, _, words = token.rpartition("=")
            if form:
                lines.append(f"{number}-{number + words.count('+')}\t{form}" + "\t_" * 8)
            for word in words.split("+"):
                lines.append("{}\t{}\t_\t{}".format(number, *word.split("/")) + "\t_" * 6)
                number += 1
        lines.append("")
    return "\n".join(lines) + "\n"


TAGGED_FORMATS = ("conllu", "ptg", "tsv", "text")


def corrupt_bytes(rng, data):
    at, data = rng.randrange(len(data)), bytearray(data)
    data[at : at + rng.choice([0, 1, 5, len(data)])] = rng.choice(
        [b"", b"\t", b"\n", b"/", b" ", b'"', b"\xff", b"0"]
    )
    return bytes(data)


def reset_signals():
    """Undo, in a child, what nohup or a shell's `&` may have done to the test run."""
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def evaluate_in_chromium(html, probe):
    """Return what a JavaScript function's body finds in a page."""
    # The probe needs to run, so the page's own ban on scripts is lifted: escaping alone must hold.
    html = re.sub("<meta http-equiv.*>", "", html)
    script = f"<script>document.body.dataset.found = (() => {{ {probe} }})()</script>"
    page = write_file("probed.html", html + script).resolve()
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --window-size=1280,900"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    browser = [shutil.which("chromium") or "chromium", *flags.split(), "--user-data-dir=profile"]
    dom = subprocess.check_output([*browser, "--dump-dom", page.as_uri()], text=True, timeout=120)
    return re.search('data-found="(.*?)"', dom)[1]


def assert_at_least(bound, value, name):
    print(f"\n{name}: {value:.3f}, at least {bound}", end=" ")
    assert value >= bound, name


def assert_at_most(bound, value, name):
    print(f"\n{name}: {value:.3f}, at most {bound}", end=" ")
    assert value <= bound, name


def list_correct_flags(model, corpus):
    """Return whether a model tags each word of a corpus rightly."""
    from algorithms_2 import Tagger

    return [a == b for some in corpus for a, b in zip(Tagger(*model).tag(some), some, strict=True)]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def model():
    import build_test_LM

    return build_test_LM.build_LM(TRAIN)


@pytest.fixture(scope="session")
def english():
    from gramtag.sniffing import read_tagged

    return read_tagged(TAGGED)


@pytest.fixture(scope="session")
def tagger(english):
    from algorithms_2 import Tagger

    return Tagger.train(english)


def extract_assignment(script):
    """Return a script's standard-library imports, constants and assignment functions."""
    header, sections = read_file(ROOT / script).split("# === Constants ===\n")
    imports = [
        ast.unparse(node) + "\n"
        for node in ast.parse(header).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        and getattr(node, "module", node.names[0].name).split(".")[0] in sys.stdlib_module_names
    ]
    return "".join(imports) + sections.split("# === Entry points ===\n")[0]
