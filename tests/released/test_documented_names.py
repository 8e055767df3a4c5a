"""Every name that the docs of commit 6f4f8da showed is still defined where they said, and not forwarded there."""

from importlib import import_module

import knowstfm
import pytest

DEFINED = {
    "adapt.finetune": ["finetune_many"],
    "data.genes": ["load_hgnc", "merge_genes"],
    "data.sheets": ["Sheet"],
    "data.simulated": ["simulate_panel"],
    "graphs.settings": ["LinkSettings"],
    "graphs.sources": ["fetch_primekg", "load_graph"],
    "graphs.wikidata.linking": ["link_columns"],
    "models.frontier.weights": ["convert"],
}


@pytest.mark.parametrize("module", DEFINED)
def test_deep_imports(module):
    found = import_module(f"knowstfm.{module}")
    assert {getattr(found, name).__module__ for name in DEFINED[module]} == {found.__name__}


def test_names_that_a_package_or_module_shows_beside_its_own():
    from knowstfm.adapt.finetune import TuningJob, TuningSettings
    from knowstfm.estimator import fit_together

    assert (knowstfm.fit_together, knowstfm.TuningSettings) == (fit_together, TuningSettings)
    assert TuningJob(None, None, classes=2, settings=TuningSettings("lora"), seed=0).target.outputs == 2
    assert all(getattr(knowstfm, name).__name__ == name for name in knowstfm.__all__)
