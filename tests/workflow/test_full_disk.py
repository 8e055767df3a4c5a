"""A limit on the size of files stands in for a full disk: writes fail the same way, with another error number."""

import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.data.prepared import write_dataset
from knowstfm.io.storage import write_record
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import save_backbone
from knowstfm.papers.graph_priors.tasks import write_arrays
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.dump import dump_prior

VALUES = np.random.default_rng(0).normal(size=(300, 100))
WRITERS = {
    "dump": lambda path: dump_prior(build_prior({"generator": "graph", "weights": {"erdos_renyi": 1}}), path, 8, 4, 0),
    "arrays": lambda path: write_arrays({"task": {"values": VALUES}}, path),
    "checkpoint": lambda path: save_backbone(build_backbone("nanotabicl-small"), path),
    "data": lambda path: write_dataset(pd.DataFrame(VALUES).add_prefix("g"), path),
    "record": lambda path: write_record({"values": VALUES.tolist()}, path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_failed_write_names_its_cause_and_keeps_the_old_file(kind, capsys):
    (path := Path("out/file")).parent.mkdir()
    path.write_text("finished work")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(Exception, match="File too large"):
            WRITERS[kind](path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "finished work"
