"""Parameters that the command-line tests share."""

import pytest
from conftest import ESTIMATE, EVAL, LM, RAW, TAG, TAGGED, TEST, TRAIN

SCRIPTS = [LM, ESTIMATE, TAG, EVAL]
for_identifier_and_tagger = pytest.mark.parametrize(
    ("script", "train", "test"), [(LM, TRAIN, TEST), (TAG, TAGGED, RAW)], ids=["lm", "tag"]
)
