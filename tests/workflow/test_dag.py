"""The real Snakefile, run from outside the checkout on a tiny simulated experiment."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import combinations

import pandas as pd
import pytest
import yaml
from knowstfm.data.simulated import Simulation
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.resources import panel_sources, sheets
from knowstfm.papers.planning.check import knowstfm_jobs, prior_study_jobs, submissions
from knowstfm.pipeline.cluster import Cluster
from knowstfm.pipeline.location import WORKFLOW

TINY = {
    "recipes": {"demo": {"steps": 3}},
    "priors": {"demo": {"dump": {"tables": 12}}},
    "models": {
        "nanotabicl-demo": {"backbone": "nanotabpfn-small", "settings": {"width": 16, "hidden": 16, "layers": 2}}
    },
    "tuning": {"max_steps": 150},
    "baselines": ["logistic"],
    "forest": {"trees": 10},
    "panels": {"models": ["nanotabicl-demo"], "arms": ["zero_shot", "knowstfm"], "selections": ["top15_rnd15"]},
    "build": ["table1", "figure2"],
    "simulation": vars(Simulation()),
}
TUNED = "results/demo/runs/simulated-0/top15_rnd15/nanotabicl-demo/knowstfm.parquet"
SUBMITTED_ALONE = {"prepare_table", "sample_network", "index_primekg", "prior_dump", "pretrain", "pretrain_fold"}
SUBMITTED_ALONE |= {"predict_out_of_fold", "graph_prior_scores"}
SCORED = ["dataset", "selection", "model", "arm", "seed", "fold", "balanced_accuracy", "roc_auc", "log_loss"]


def command(folder, *arguments, presets=("demo",), workflow=WORKFLOW):
    files = [WORKFLOW / "presets" / f"{preset}.yaml" for preset in presets] + sorted(folder.glob("*.yaml"))
    options = ["--snakefile", workflow / "Snakefile", "--directory", folder, "--cores", "1"]
    return [sys.executable, "-m", "snakemake", *arguments, *options, *(["--configfile", *files] if files else [])]


def snakemake(folder, *arguments, succeeds=True, env=None, **options):
    done = subprocess.run(command(folder, *arguments, **options), capture_output=True, text=True, env=env)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def planned(folder, *arguments, **options):
    """Rule -> its number of jobs in a dry run."""
    return counted(snakemake(folder, *arguments, "--dry-run", "--quiet", "rules", **options))


def counted(output):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    snakemake(folder, "table1")
    return folder


def test_a_run_goes_from_the_dump_to_the_table_and_records_its_origins(finished):
    scores = pd.read_parquet(finished / "results/demo/scores.parquet")
    assert scores.groupby("arm").size().to_dict() == {"baseline": 3, "knowstfm": 3, "zero_shot": 3}
    assert scores[[*SCORED, "seconds", "code", "inputs", "settings"]].notna().all().all()
    logistic = scores.query("model == 'logistic'")["balanced_accuracy"].mean()
    assert logistic > 0.6
    assert f"{logistic:.3f}" in (finished / "results/demo/tables/table1.md").read_text()
    assert {json.loads(text)["device"] for text in scores.query("arm == 'zero_shot'")["settings"]} == {"cpu"}
    assert json.loads(scores.query("arm == 'knowstfm'")["settings"].iloc[0])["device"] in ("cpu", "cuda")
    assert not list(finished.rglob("*.journal.json"))
    assert '"trees": 10' in next((finished / "results/demo/provenance").iterdir()).read_text()


def test_a_changed_setting_reruns_what_depends_on_it_and_nothing_else(finished):
    assert planned(finished, "table1") == {}
    jobs = planned(finished, "table1", "--config", "tuning={rank: 4}")
    assert jobs == {"run_arm": 1, "collect_scores": 1, "paper_table": 1, "table1": 1, "total": 4}


def test_what_cannot_alter_a_result_reruns_nothing(finished, tmp_path):
    copy = tmp_path / "checkout"
    for name in ("rules", "schemas", "resources", "profiles", "presets", "envs", "workflow_scripts"):
        shutil.copytree(WORKFLOW / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(WORKFLOW / name, copy)

    def edit(name, old, new):
        path = copy / "workflow_scripts" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def plan(*settings):
        options = {"workflow": copy, "env": os.environ | {"PYTHONPATH": str(copy / "workflow_scripts")}}
        return planned(finished, "table1", "--config", "device=cpu", "compile=false", *settings, **options)

    edit("pretrain/pretrain.py", "with logged", "# A comment.\nwith logged")
    edit("knowstfm/models/catalog.py", '    "kernelnet":', '    "unused": ("NanoTabPFN", {}),\n    "kernelnet":')
    edit("knowstfm/pretrain/recipes.py", '    "paper":', '    "unused": Recipe(steps=1),\n    "paper":')
    edit("knowstfm/pretrain/loop.py", "Lower the learning rate", "Try a lower learning rate")
    assert plan().keys() <= {"collect_scores", "paper_table", "table1", "total"}
    edit(
        "knowstfm/models/catalog.py", '"nanotabpfn-small": ("NanoTabPFN", {', '"nanotabpfn-small": ("NanoTabPFN", {1: 1'
    )
    assert plan().keys() >= {"pretrain", "run_arm"}


def test_stored_scores_alone_give_the_same_table(finished, tmp_path):
    (tmp_path / "results/demo").mkdir(parents=True)
    for name in ("tiny.yaml", "results/demo/scores.parquet"):
        shutil.copy(finished / name, tmp_path / name)
    snakemake(tmp_path, "table1", "--config", "stored=true")
    for suffix in ("md", "csv", "tex"):
        name = f"results/demo/tables/table1.{suffix}"
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()
    for folder in (".snakemake", "results/demo/parts"):  # as in a fresh clone, whose tables must not pass for a run
        shutil.rmtree(tmp_path / folder)
    assert planned(tmp_path, "table1").keys() >= {"run_arm", "run_untuned"}


def test_a_killed_fine_tuning_resumes_to_the_same_scores(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    (tmp_path / TUNED).unlink()
    journal = (tmp_path / TUNED).with_suffix(".journal.json")
    with subprocess.Popen(command(tmp_path, TUNED), stderr=subprocess.DEVNULL, start_new_session=True) as run:
        while not journal.exists():
            assert run.poll() is None
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
    assert not (tmp_path / TUNED).exists()
    snakemake(tmp_path, TUNED, "--rerun-incomplete", "--nolock")
    assert ", 0 from the journal" not in (tmp_path / TUNED.replace("runs", "logs/runs")).with_suffix(".log").read_text()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / TUNED)[SCORED], pd.read_parquet(finished / TUNED)[SCORED])


def test_a_bad_panel_or_checkpoint_is_named_and_retried_with_more_and_loses_no_work(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    weights = (tmp_path / "results/demo/models/nanotabicl-demo.safetensors").read_bytes()
    for name, content in {
        "downloads/panels/cut.parquet": (tmp_path / "results/demo/data/simulated-0.parquet").read_bytes()[:999],
        "downloads/annotation/hgnc.tsv": b"symbol\nTP53\n",
        "rotten.safetensors": weights[:-4] + b"flip",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    panels = {"datasets": ["simulated-0", "cut"], "models": ["nanotabicl-demo", "rotten"]}
    panels["exceptions"] = [{"models": ["rotten"], "arms": ["knowstfm"], "seeds": []}]
    more = {
        "models": {"rotten": {"weights": "rotten.safetensors"}},
        "panels": panels,
        "baselines": ["logistic", "forest"],
    }
    (tmp_path / "with_faults.yaml").write_text(yaml.safe_dump(more))

    output = snakemake(tmp_path, "table1", "--retries", "1", succeeds=False)
    assert "cut.parquet is not a whole Parquet file" in output
    assert "rotten.safetensors is damaged" in output
    attempts = re.findall(r"rule prepare_panel:\n(?:    .*\n)*?    resources: (.*)", output)
    asked = [[int(re.search(rf"{name}=(\d+)", each)[1]) for name in ("mem_mb", "runtime")] for each in attempts]
    assert asked == [[4000, 10], [8000, 20]]

    before, after = (pd.read_parquet(folder / "results/demo/scores.parquet") for folder in (finished, tmp_path))
    assert set(after["model"]) == {"nanotabicl-demo", "logistic", "forest"}
    pd.testing.assert_frame_equal(after.query("model != 'forest'").reset_index(drop=True), before)
    table = (tmp_path / "results/demo/tables/table1.md").read_text()
    assert "in no mean: cut." in table and "Not run: rotten" in table
    assert not list(tmp_path.glob("results/demo/runs/*/*/rotten/*.parquet"))

    # The next run tries the failed cell again. Its batch succeeds, and the run still fails.
    (tmp_path / "with_faults.yaml").write_text(
        yaml.safe_dump(more | {"panels": panels | {"datasets": ["simulated-0"]}})
    )
    output = snakemake(tmp_path, "table1", "--attempt", "2", succeeds=False)
    assert "A cell failed. Its cause is in results/demo/logs/runs/simulated-0/top15_rnd15/rotten/" in output
    assert "Error in rule" not in output
    assert planned(tmp_path, "results/demo/tables/table1.md")["run_untuned_ready"] == 1


def test_an_arm_reads_a_graph_file_and_follows_its_edits(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    genes = [f"SIM{gene:04d}" for gene in range(400)]
    (graph := tmp_path / "my.tsv").write_text("source\ttarget\n" + "".join(f"{genes[0]}\t{gene}\n" for gene in genes))
    graph.write_text(graph.read_text() + "".join(f"{a}\t{b}\n" for a, b in combinations(genes[:200], 2)))
    arm = {"adaptation": "knowstfm", "graph": "my.tsv", "max_steps": 2}
    (tmp_path / "with_mine.yaml").write_text(yaml.safe_dump({"arms": {"mine": arm}, "panels": {"arms": ["mine"]}}))
    snakemake(tmp_path, run := TUNED.replace("knowstfm", "mine"))
    assert pd.read_parquet(tmp_path / run)["graph_density"].between(0.1, 0.9).all()
    graph.write_text("source\ttarget\nSIM0001\tSIM0002\n")
    assert planned(tmp_path, run) == {"index_graph_file": 1, "run_arm_apart": 1, "total": 2}


def test_check_forecasts_and_compares_each_gpu_rule_with_the_cpu(finished, tmp_path):
    shutil.copy(finished / "tiny.yaml", tmp_path)
    output = snakemake(tmp_path, "check", "--config", "general={datasets: [glass], models: [default]}")
    assert "downloads/xdomain/: 1 ('glass.csv')" in output
    assert re.search(r"Wikidata's graphs: set GEMINI_API_KEY.*\n +2 cells stay empty", output)
    assert re.findall(r"(\w+): ran on .*, and agrees", output) == ["pretrain", "run_arm", "attention_maps"]
    assert {path.parts[len(tmp_path.parts) + 2] for path in tmp_path.glob("results/**/*.*")} == {"logs", "provenance"}


def test_a_misspelt_key_stops_the_run_before_any_job(tmp_path):
    assert "unknown key 'seedz'" in snakemake(tmp_path, "--config", "seedz=[1]", succeeds=False)
    assert not (tmp_path / "results").exists()


def test_a_qid_file_is_used_offline_and_outlives_every_output(tmp_path):
    """The items are placeholders, and the edge is the user's own."""
    columns = dict.fromkeys(sheets()["glass"].columns) | {"Na": "Q1", "K": "Q2"}
    text = yaml.safe_dump({"columns": columns, "edges": {"found": [{"a": "Q1", "b": "Q2", "policy": "direct"}]}})
    (qids := tmp_path / "resources/qids/glass.yaml").parent.mkdir(parents=True)
    qids.write_text(text)
    settings = ["--config", "general={datasets: [glass]}"]
    assert "LLM-direct graphs: set GEMINI_API_KEY" in snakemake(tmp_path, "table31", *settings)
    row = pd.read_csv(tmp_path / "results/demo/tables/table31.csv").iloc[0]
    assert (row["Mapped (%)"], row["Direct"], row["Union density (%)"], row["LLM-direct"]) == (22.2, 1, 2.8, "not run")
    assert planned(tmp_path, "table31", *settings) == {}
    qids.write_text(text := text.replace("direct", "one_hop"))
    assert "link_columns" in planned(tmp_path, "table31", *settings)
    snakemake(tmp_path, "table31", "--delete-all-output", *settings)
    assert not (tmp_path / "results/demo/graphs/glass/qids.yaml").exists()
    assert qids.read_text() == text


def test_both_papers_plan_on_slurm_as_forecast_and_fetch_has_all_their_downloads(tmp_path, configure):
    """With two panels in place of 42, which take a minute to plan. test_cluster.py holds the forecast for all."""
    (tmp_path / "own/xdomain").mkdir(parents=True)
    (tmp_path / "own/xdomain/stroke.csv").touch()
    chosen = {"data_dir": str(tmp_path / "own"), "panels": {"datasets": list(panel_sources())[:2]}}
    (tmp_path / "two.yaml").write_text(yaml.safe_dump(chosen))
    profile = ["--profile", str(WORKFLOW / "slurm")]
    output = snakemake(tmp_path, "--dry-run", *profile, presets=())
    jobs = counted(output)
    assert (jobs["download_panel"], jobs["pretrain"], jobs["paper_table"], jobs["paper_figure"]) == (2, 8, 31, 5)

    available = Availability(Grid(configure(**chosen)))
    forecast = submissions(knowstfm_jobs(available) + prior_study_jobs(available.config), Cluster.from_command(profile))
    alone = [rule for rule in re.findall(r"^rule (\w+):", output, re.MULTILINE) if rule in SUBMITTED_ALONE]
    assert output.count("] Group job ") + len(alone) == forecast
    requests = re.findall(r"rule (\w+):\n(?: .*\n)*? +resources: (.*)", output)
    on_gpus = {rule for rule, resources in requests if "gpu=1" in resources}
    assert on_gpus == {
        "pretrain",
        "pretrain_trial",
        "pretrain_fold",
        "run_arm",
        "run_arm_apart",
        "run_arm_without_graph",
    }

    fetched = planned(tmp_path, "fetch", presets=())
    assert {rule: count for rule, count in jobs.items() if "download" in rule}.items() <= fetched.items()
    assert fetched["download_tabarena"] == 38
