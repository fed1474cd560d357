"""The manual's pandas and Dask recipes:  tox -e peers"""

import re

import pytest
from conftest import ROOT, TEST, read_file

pytestmark = pytest.mark.peers


def load_recipe(page):
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", read_file(ROOT / "docs" / page), re.S)[1], namespace)
    return namespace


def test_pandas_recipe(model):
    import pandas as pd

    frame = pd.DataFrame({"text": ["Naan netru sonnaar", None, "Awak boleh menaiki bas", "di"]})
    assert list(load_recipe("recipes.md")["filter_rows"](frame, model, {"tamil"}, 0.9).index) == [0]


def test_dask_recipe(model, tagger, monkeypatch):
    from dask.distributed import Client, LocalCluster

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    label_on_cluster = load_recipe("identifier.md")["label_on_cluster"]
    texts = read_file(TEST).splitlines()
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        labels = label_on_cluster(client, model, [texts[:7], texts[7:]])
        (shared_tagger,) = client.scatter([tagger], hash=False)
        tags = client.submit(type(tagger).tag, shared_tagger, "The dog barks.").result()
    assert labels[0] + labels[1] == list(model.identify_all(texts))
    assert tags == tagger.tag("The dog barks.")
