import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm import build_backbone


@pytest.fixture
def simulate():
    """Simulated genes, of which the first `markers` differ between the classes."""

    def simulate(rows=40, genes=12, classes=2, markers=3, effect=2.0, seed=0):
        rng, labels = np.random.default_rng(seed), np.arange(rows) % classes
        values = rng.normal(size=(rows, genes))
        shifts = rng.normal(size=(classes, markers)) if classes > 2 else np.outer([0, 1], np.ones(markers))
        values[:, :markers] += effect * shifts[labels]
        return pd.DataFrame(values, [f"s{row}" for row in range(rows)]).add_prefix("g"), labels

    return simulate


@pytest.fixture
def chain():
    return lambda table: nx.path_graph(table.columns)


@pytest.fixture
def nano():
    torch.manual_seed(0)
    return build_backbone("nanotabpfn-small", width=16, heads=2, hidden=32, layers=3)


@pytest.fixture(params=["default", "nano"])
def model(request, nano):
    return nano if request.param == "nano" else "default"
