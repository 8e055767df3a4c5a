"""What a run asks of a cluster, and what it says beforehand. A shell script stands in for sinfo."""

import os
from pathlib import Path

import pytest
import torch
import yaml
from knowstfm.data.retries import ServiceError
from knowstfm.models.checkpoint import load_backbone
from knowstfm.models.frontier import weights
from knowstfm.papers.knowstfm import availability
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.grid import Cell, Grid
from knowstfm.papers.knowstfm.outputs import parts_behind
from knowstfm.papers.knowstfm.resources import sheet_for_values, sheets
from knowstfm.papers.planning import rehearsal
from knowstfm.papers.planning.check import (
    downloads,
    knowstfm_jobs,
    missing_inputs,
    prior_study_jobs,
    submissions,
    verdict,
)
from knowstfm.papers.planning.jobs import (
    GROUPS,
    TRIAL_SCORES,
    TRIALS,
    Work,
    batch_of,
    cell_work,
    minutes_to_ask,
    pretraining_work,
)
from knowstfm.pipeline.cluster import Cluster, job_device, machine_settings, user_profile
from knowstfm.pipeline.config import ConfigError
from knowstfm.pipeline.failures import forget_saves
from knowstfm.pipeline.location import WORKFLOW
from knowstfm.pretrain.loop import pretrain_backbone

SHIPPED = ["--profile", str(WORKFLOW / "slurm")]


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in (*availability.KEY_VARIABLES, "SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sinfo(tmp_path, monkeypatch):
    (script := tmp_path / "sinfo").write_text(
        "#!/bin/sh\necho 'short|30:00|(null)'; echo 'a100|1-12:00:00|(null)'; echo 'a100|1-12:00:00|gpu:a100:4'\n"
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def edited(**content):
    (user_profile("slurm") / "partitions.yaml").write_text(yaml.safe_dump(content))
    return Cluster.from_command(["table1", "--profile=slurm"])


def test_the_profile_is_copied_out_once_and_the_users_edit_is_read(tmp_path):
    cluster = edited(partitions={"short": {"max_runtime": 30}}, gres="gpu:1")
    assert user_profile("slurm") == tmp_path / "slurm"
    assert (cluster.has_gpus, cluster.gres, cluster.longest_minutes(gpu=False)) == (False, "gpu:1", 30)
    assert Cluster.from_command(SHIPPED).has_gpus and not Cluster.from_command(["--cores", "2"]).submits
    with pytest.raises(ConfigError, match="should list `partitions`"):
        edited(short={})


def test_shared_submissions_are_refused_without_the_turn_that_keeps_them_to_one_gpu():
    assert Cluster.from_command([*SHIPPED, "--resources", "gpu=4", "turn=1"]).submits
    with pytest.raises(ConfigError, match="needs `turn=1` too"):
        Cluster.from_command([*SHIPPED, "--resources", "gpu=4"])


def test_unknown_partitions_are_refused_with_lines_that_pass(sinfo):
    with pytest.raises(ConfigError, match="no partition 'cpu'; there is no partition 'gpu'") as error:
        Cluster.from_command(SHIPPED).check_partitions(gpu=True)
    offered = yaml.safe_load(str(error.value).partition("\n\n")[2])
    assert offered["partitions"] == {
        "short": {"max_runtime": 30, "max_gpu": 0},
        "a100": {"max_runtime": 2160, "max_gpu": 1},
    }
    edited(**offered).check_partitions(gpu=True)
    with pytest.raises(ConfigError, match="'short' has no GPUs"):
        edited(partitions={"short": {"max_gpu": 1}}).check_partitions(gpu=True)


def test_a_job_that_was_given_a_gpu_never_falls_back(monkeypatch):
    assert job_device("auto", {"gpu": 1}) == "auto"  # on a laptop, the tag gives nothing
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    assert [job_device("auto", asked) for asked in ({"gpu": 1}, {"gres": "gpu:1"}, {})] == ["cuda", "cuda", "cpu"]
    if not torch.cuda.is_available():
        config = {"device": "auto", "compile": "auto"}
        record = rehearsal.rehearse("pretrain", {}, lambda: machine_settings(config, {"gpu": 1}))
        lines, passed = verdict({"pretrain": record})
        assert not passed and "pretrain: FAILED. ValueError" in lines[1] and "cuda" in lines[1].lower()


@pytest.mark.parametrize("difference", [0.2, float("nan")])
def test_a_result_that_differs_from_the_cpus_fails_the_check(difference):
    record = {"device": "a card", "differences": {"near": 0.001, "far": difference}, "tolerance": 0.05}
    lines, passed = verdict({"run_arm": record})
    assert not passed and "DIFFERS: far by" in lines[1] and "near" not in lines[1]


def test_the_fullest_run_takes_under_2000_submissions(configure, monkeypatch):
    for name in ("xdomain/stroke.csv", "models/tabicl-v2.safetensors", "models/tabpfn-v2.6.safetensors"):
        (path := Path("downloads", name)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setenv("GEMINI_API_KEY", "never used")
    monkeypatch.setattr(availability, "find_spec", lambda name: True)
    everything, cluster = Availability(Grid(configure(paid_calls=True))), Cluster.from_command(SHIPPED)
    assert not everything.notices(part for track in ("panels", "general") for part in everything.grid.parts(track))
    jobs = knowstfm_jobs(everything) + prior_study_jobs(everything.config)
    assert len(jobs) > 10_000 and submissions(jobs, cluster) <= 2000
    assert cluster.batch_sizes.keys() == {*GROUPS.values(), TRIALS, TRIAL_SCORES}
    assert "Paid calls to Gemini, for the graphs of 16 tables" in downloads(everything)[-1]


def test_cells_share_a_submission_only_if_they_wait_for_the_same_things(configure):
    grid, needs = (planned := Availability(Grid(configure()))).grid, {}
    for cell in planned.all_cells():
        pretrained = "prior" in grid.config["models"].get(cell.model, {}) and cell.model
        waits = cell.dataset, pretrained, grid.source(grid.tracks[cell.dataset], cell.arm), cell_work(grid, cell).trains
        assert needs.setdefault(batch_of(grid, cell), waits) == waits


def test_time_follows_the_work_and_fits_the_partition(configure):
    config, cluster = configure(), Cluster.from_command(SHIPPED)
    final = pretraining_work(config["graph_priors"]["recipe"])
    assert 6 * 60 < minutes_to_ask(final, cluster, gpu=True, attempt=1) < 24 * 60
    assert minutes_to_ask(final, cluster, gpu=False, attempt=1) == 2880
    assert minutes_to_ask(Work(10**6, trains=True), cluster, gpu=True, attempt=3, batch_size=4) == 720
    untuned = cell_work(Grid(config), Cell("glass", "all", "default", "zero_shot"))
    assert not untuned.trains and minutes_to_ask(untuned, cluster, gpu=True, attempt=1) <= 5


def test_the_prior_study_plans_the_published_15_million_steps(configure):
    config = configure()
    tables = sum(job.work.table_steps for job in prior_study_jobs(config) if job.work.trains)
    assert tables / config["graph_priors"]["recipe"]["batch"] == 15_000_000


def test_a_table_plans_only_the_sweeps_and_data_sets_that_it_shows(configure):
    grid = Grid(configure())

    def cells(table):
        return [cell for part in parts_behind(table, grid) for cell in grid.cells(part)]

    assert {cell.arm for cell in cells("table16")} == {"knowstfm_sweep"}
    assert {cell.dataset for cell in cells("table18")} == {"SPECT"}


def test_a_missing_key_or_weights_are_named_as_what_they_are(configure, monkeypatch):
    monkeypatch.setattr(availability, "find_spec", lambda name: name == "tabicl")
    keyless = Availability(Grid(configure(paid_calls=True)))
    assert not keyless.can_run(Cell("glass", "all", "default", "knowstfm"))
    text = "\n".join(missing_inputs(keyless))
    assert "paid_calls is true, but GEMINI_API_KEY is not set" in text
    assert "TabICL v2: its weights are absent" in text and "TabPFN v2.6: install the extra" in text


def test_what_data_dir_holds_is_not_downloaded_however_it_is_spelt(configure, tmp_path):
    for name in ("xdomain/glass.csv", "tabarena/anneal.parquet", "kg/kg.csv"):
        (path := tmp_path / "own" / name).parent.mkdir(parents=True)
        path.touch()
    relative, absolute = (
        Availability(Grid(configure(data_dir=name))) for name in ("own/../own", str(tmp_path / "own"))
    )
    assert relative.sources() == absolute.sources()
    counts = dict(line.split()[:2] for line in downloads(relative))
    assert (counts["downloads/xdomain/:"], counts["downloads/tabarena/:"]) == ("11", "37")
    assert "downloads/kg/:" not in counts


def test_a_sheets_prose_reaches_no_job_that_prepares_values():
    sheet = sheets()["glass"]
    assert sheet.credit and sheet.description
    assert not any(text in str(sheet_for_values("glass")) for text in (sheet.credit, sheet.description))


def test_a_trial_whose_batch_failed_is_not_trained_again(tmp_path, monkeypatch):
    def trial():
        shape, recipe = {"width": 8, "heads": 2, "hidden": 8, "layers": 1}, {"name": "fast", "steps": 2, "averaged": 1}
        pretrain_backbone("nanotabpfn-small", shape, rehearsal.PRIOR, recipe, "1.safetensors", "1.csv", keep_state=True)
        weights = load_backbone("1.safetensors").state_dict()
        Path("1.safetensors").unlink()
        return weights

    first = trial()
    monkeypatch.setattr("knowstfm.pretrain.loop._train_step", None)
    torch.testing.assert_close(trial(), first, rtol=0, atol=0)
    forget_saves("1.safetensors")
    assert not list(tmp_path.glob("*.resume"))


def test_tabpfn_is_never_let_to_prompt(monkeypatch, tmp_path):
    loading = pytest.importorskip("tabpfn.model_loading")
    monkeypatch.delenv(weights.NO_LOGIN, raising=False)
    monkeypatch.setattr(loading, "download_model", lambda *_, **__: [RuntimeError(os.environ["TABPFN_NO_BROWSER"])])
    with pytest.raises(ServiceError, match="The cause: 1"):
        weights.download_weights("tabpfn-v2.6", tmp_path)
    assert weights.NO_LOGIN not in os.environ
