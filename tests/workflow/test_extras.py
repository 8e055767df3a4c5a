"""A plain install, made by hiding the extras' modules."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from knowstfm.cli import main
from knowstfm.data.sheets import Sheet
from knowstfm.data.simulated import Simulation, simulate_panel
from knowstfm.graphs import gemini
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.sparql import find_edges
from knowstfm.models.catalog import build_backbone
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.datasets import sample_network
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.planning.check import EXTRAS, forecast
from knowstfm.papers.significance import mean_ranks
from knowstfm.pipeline.cluster import Cluster
from knowstfm.pipeline.location import LIBRARY, WORKFLOW
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.draw import Draw

HIDDEN = [module.partition(".")[0] for _, *modules in EXTRAS.values() for module in modules]
HIDDEN += ["snakemake_executor_plugin_slurm_jobstep", "statsmodels", "httpx2", "huggingface_hub"]  # they come along
# Snakemake finds its plugins by listing modules.
HIDING = f"""
import pkgutil, sys
sys.modules.update(dict.fromkeys({HIDDEN}))
listing = pkgutil.iter_modules
pkgutil.iter_modules = lambda *given, **more: (each for each in listing(*given, **more) if each.name not in {HIDDEN})
"""
NOWHERE = "http://127.0.0.1:9"  # never asked, since the import fails first
TABICL_PRIOR = {"generator": "tabicl", "features": (2, 3), "rows": 9, "max_classes": 2}
STUDY = ["study", "panel.csv", "--label", "label", "--hgnc", "none", "--out", "out"]


@pytest.fixture
def plain(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in [*HIDDEN, *(name for name in sys.modules if name.partition(".")[0] in HIDDEN)]:
        monkeypatch.setitem(sys.modules, name, None)
    simulate_panel(0, Simulation(samples=24, genes=12, pathways=2, pathway_size=4, planted=1)).to_csv(
        "panel.csv", index=False
    )


@pytest.mark.parametrize(
    ("extra", "use"),
    [
        ("papers", lambda: mean_ranks(pd.DataFrame(0.5, range(5), ["a", "b", "c"]))),
        ("papers", lambda: sample_network(Sheet("asia", "", {}), "asia.bif")),
        (
            "priors",
            lambda: build_prior(TABICL_PRIOR)(Draw(0, 0, 1, 1)),
        ),
        ("tabicl", lambda: build_backbone("tabicl-v2")),
        ("tabpfn", lambda: build_backbone("tabpfn-v2.6")),
        ("wikidata", lambda: gemini.ask("", {}, LinkSettings(paid_calls=True, gemini_url=NOWHERE))),
        ("wikidata", lambda: find_edges(["Q1", "Q2"], LinkSettings(sparql_url=NOWHERE))),
    ],
)
def test_each_extra_names_itself(plain, extra, use):
    with pytest.raises(ImportError, match=rf"needs the extra `{extra}`.*pip install '\.\[{extra}\]'"):
        use()


@pytest.mark.parametrize("command", [["run", "table1"], STUDY])
def test_slurm_without_its_plugin_is_refused_before_snakemake_starts(plain, command, capsys, monkeypatch):
    monkeypatch.setattr("knowstfm.pipeline.launch.run_tethered", None)
    assert main([*command, "--profile", "slurm"]) == 1
    assert "needs the extra `slurm`" in capsys.readouterr().err


def test_the_check_lists_every_missing_extra(plain, configure, monkeypatch):
    extras = tomllib.loads((WORKFLOW / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    monkeypatch.delitem(sys.modules, "google.genai", raising=False)
    text = forecast(Availability(Grid(configure("demo"))), Cluster(), gpu=False)
    assert [extra for extra in extras if f"pip install '.[{extra}]'" not in text] == ["dev"]


def test_a_plain_install_runs_a_study(plain, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(HIDING)
    hiding = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(LIBRARY.parent)])}

    def python(code, *arguments):
        return subprocess.run([sys.executable, "-c", code, *arguments], env=hiding, capture_output=True, text=True)

    assert "ModuleNotFoundError" in python("import pgmpy").stderr
    quick = ["--repeats", "1", "--permutations", "19", "--cores", "1"]
    done = python("import sys, knowstfm.cli; sys.exit(knowstfm.cli.main())", *STUDY, *quick)
    assert done.returncode == 0, done.stderr
    assert Path("out/report.html").stat().st_size > 10_000


@pytest.mark.parametrize("name", ["analysis", "torch"])
def test_a_conda_environment_finds_the_library(name, tmp_path):
    """A bare virtual environment stands in for it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    inside = {"PATH": f"{tmp_path / 'bare/bin'}{os.pathsep}{os.defpath}", "KNOWSTFM_LIBRARY": str(LIBRARY.parent)}
    subprocess.run(["sh", WORKFLOW / "envs" / f"{name}.post-deploy.sh"], env=inside, check=True)
    code = "from importlib.util import find_spec; print(find_spec('knowstfm').origin)"
    assert subprocess.check_output(["python", "-c", code], env=inside, text=True) == f"{LIBRARY / '__init__.py'}\n"
