"""The real Snakefile, run from outside the checkout on a tiny simulated experiment."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import yaml
from knowstfm.experiment.resources import sheets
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
    "panels": {"models": ["nanotabicl-demo"], "arms": ["zero_shot", "knowstfm"]},
}
TUNED = "results/demo/runs/simulated-0/top15_rnd15/nanotabicl-demo/knowstfm.parquet"
SCORED = ["dataset", "selection", "model", "arm", "seed", "fold", "balanced_accuracy", "roc_auc", "log_loss"]


def command(folder, *arguments, presets=("demo",)):
    files = [WORKFLOW / "presets" / f"{preset}.yaml" for preset in presets] + sorted(folder.glob("*.yaml"))
    options = ["--snakefile", WORKFLOW / "Snakefile", "--directory", folder, "--cores", "1"]
    return [sys.executable, "-m", "snakemake", *arguments, *options, *(["--configfile", *files] if files else [])]


def snakemake(folder, *arguments, succeeds=True, **options):
    done = subprocess.run(command(folder, *arguments, **options), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def planned(folder, *arguments, **options):
    """Rule -> its number of jobs in a dry run."""
    output = snakemake(folder, *arguments, "--dry-run", "--quiet", "rules", **options)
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
    assert '"trees": 10' in next((finished / "results/demo/provenance").iterdir()).read_text()


def test_a_changed_setting_reruns_what_depends_on_it_and_nothing_else(finished):
    assert planned(finished, "table1") == {}
    jobs = planned(finished, "table1", "--config", "tuning={rank: 4}")
    assert jobs == {"run_arm": 1, "collect_scores": 1, "paper_table": 1, "table1": 1, "total": 4}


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
    assert planned(tmp_path, "table1")["run_arm"] == 2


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

    output = snakemake(tmp_path, "table1", "--keep-going", "--retries", "1", succeeds=False)
    assert "cut.parquet is not a whole Parquet file" in output
    assert "rotten.safetensors is damaged" in output
    attempts = re.findall(r"rule prepare_panel:\n(?:    .*\n)*?    resources: (.*)", output)
    asked = [[int(re.search(rf"{name}=(\d+)", each)[1]) for name in ("mem_mb", "runtime")] for each in attempts]
    assert asked == [[4000, 10], [8000, 20]]

    snakemake(tmp_path, "table1", "--forceall", "--config", "stored=true")
    before, after = (pd.read_parquet(folder / "results/demo/scores.parquet") for folder in (finished, tmp_path))
    assert set(after["model"]) == {"nanotabicl-demo", "logistic", "forest"}
    pd.testing.assert_frame_equal(after.query("model != 'forest'").reset_index(drop=True), before)
    assert "Not run, and so in no mean: cut." in (tmp_path / "results/demo/tables/table1.md").read_text()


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
    snakemake(tmp_path, "table31", "--delete-all-output", *settings)
    assert not (tmp_path / "results/demo/graphs/glass/qids.yaml").exists()
    assert qids.read_text() == text


def test_both_papers_plan_on_slurm_with_nothing_supplied_and_fetch_has_all_their_downloads(tmp_path):
    jobs = planned(tmp_path, "--profile", WORKFLOW / "slurm", presets=())
    assert (jobs["download_panel"], jobs["pretrain"], jobs["paper_table"], jobs["paper_figure"]) == (42, 8, 31, 5)
    assert jobs["total"] < 11_000
    fetched = planned(tmp_path, "fetch", presets=())
    assert {rule: count for rule, count in jobs.items() if "download" in rule}.items() <= fetched.items()
