"""Agreement with other people's implementations:  tox -e peers"""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import RAW, TAG, TAGGED, read_file, run_script, write_file

import HMM
from algorithms_2 import reestimate
from gramtag.tagger.pretrained import LANGUAGES
from HMM import START

pytestmark = pytest.mark.peers
VALIDATOR = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "1"]


@pytest.mark.parametrize("seed", range(10))
def test_first_order_baum_welch_matches_hmmlearn(seed):
    import numpy as np
    from hmmlearn.hmm import CategoricalHMM

    rng = np.random.default_rng(seed)
    sentences = [rng.integers(5, size=length).tolist() for length in (1, 2, 9, 30, 60)]
    peer = CategoricalHMM(3, n_features=5, n_iter=1, init_params="", implementation="scaling")
    peer.startprob_ = rng.dirichlet(np.ones(3))
    peer.transmat_, peer.emissionprob_ = rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(5), 3)

    def to_dicts(matrix):
        return {i: dict(enumerate(row)) for i, row in enumerate(matrix.tolist())}

    transitions = {START: dict(enumerate(peer.startprob_.tolist())), **to_dicts(peer.transmat_)}
    trans_p, out_p = HMM.from_probabilities(transitions, to_dicts(peer.emissionprob_))
    data = np.concatenate(sentences).reshape(-1, 1), list(map(len, sentences))
    for _ in range(5):
        trans_p, out_p, likelihood = reestimate(trans_p, out_p, sentences)
        assert abs(likelihood - peer.score(*data)) < 1e-9
        peer.fit(*data)
        actual = [[trans_p[state,][tag] for tag in range(3)] for state in (START, 0, 1, 2)]
        assert np.abs(actual - np.vstack([peer.startprob_, peer.transmat_])).max() < 1e-9
        actual = [[out_p.probability(word, START, tag) for word in range(5)] for tag in range(3)]
        assert np.abs(actual - peer.emissionprob_).max() < 1e-9


@pytest.mark.parametrize("language", LANGUAGES)
def test_conllu_with_all_columns_is_valid(language):
    text = (
        "Im Haus du voisin, no jardim, dígame: bukunya zo'n ``Кто-то&#39;&#39; 20mg _ | a\xa0b.\n"
    )
    text += read_file(RAW) + 'Cafe\u0301?! I\xb4d\'ve said \u200b"no". 👨‍👩‍👧 İ …\n'
    run_script(TAG, "-m", language, "--column", "all", "-o", "out.conllu", stdin=text)
    assert subprocess.run([*VALIDATOR, "out.conllu"]).returncode == 0


def test_conllu_from_prose_is_valid():
    text = read_file(RAW) + "Cafe\u0301?! I'd've said \"no\".\tThen 👨‍👩‍👧 left…  #1 _ a\xa0b\n\n"
    run_script(TAG, "-b", TAGGED, "-t", write_file("prose", text), "-o", "out.conllu")
    assert subprocess.run([*VALIDATOR, "out.conllu"]).returncode == 0
    assert subprocess.run(
        [*VALIDATOR, write_file("bad", read_file("out.conllu").rstrip())]
    ).returncode
