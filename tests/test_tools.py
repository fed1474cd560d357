"""The scripts in tools/ reproduce what is committed:  GRAMTAG_DATA=DIRECTORY tox -e tools"""

from pathlib import Path

import pytest
from conftest import DATA, ROOT, read_file, run_script

from gramtag.tagger.pretrained import LANGUAGES

pytestmark = pytest.mark.tools
ENVIRONMENT = {"PYTHONPATH": str(ROOT)}


@pytest.mark.parametrize(
    ("name", "script", "arguments"),
    [
        ("language.model", "build_identifier", ["language.model"]),
        *((f"tagger-{language}.model", "build_tagger", [".", language]) for language in LANGUAGES),
    ],
)
def test_pretrained_model_is_rebuilt_byte_for_byte(name, script, arguments):
    run_script(f"tools/{script}.py", DATA, *arguments, env=ENVIRONMENT)
    committed = ROOT / "gramtag" / "models" / name
    is_identical = Path(name).read_bytes() == committed.read_bytes()  # too large to diff
    assert is_identical


def test_rejection_weights_are_the_fitted_ones():
    line = run_script("tools/fit_rejection.py", DATA, env=ENVIRONMENT).stdout
    assert line in read_file(ROOT / "gramtag/identifier/rejection.py")
