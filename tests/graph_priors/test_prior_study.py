from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm.io.storage import write_record
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import load_backbone, save_backbone
from knowstfm.papers.figure import write_figure
from knowstfm.papers.graph_priors import figures, plan
from knowstfm.papers.graph_priors.evaluate import pooled_probabilities, predict, validation_aucs
from knowstfm.papers.graph_priors.facts import PriorStudyFacts, gather_facts
from knowstfm.papers.graph_priors.search import chosen_settings, read_trials
from knowstfm.papers.graph_priors.table import SeedNoise, results_table
from knowstfm.papers.graph_priors.tasks import (
    SplitSettings,
    download_task,
    read_tasks,
    split_task,
    try_downloads,
    write_arrays,
    write_tasks,
)
from knowstfm.pipeline.config import ConfigError
from knowstfm.targets.class_metrics import resampled_auc, roc_auc
from sklearn.metrics import roc_auc_score

PROTOCOL = SplitSettings(max_rows=200, max_columns=6, folds=2, validation=0.2, seed=0)
STUDY = {
    "priors": ["erdos_renyi", "uniform_mixture"],
    "entries": {
        "erdos_renyi": {"generator": "graph", "weights": {"erdos_renyi": 1}},
        "uniform_mixture": {"generator": "graph", "weights": {"erdos_renyi": 1, "feedback": 1, "ba_random": 0}},
    },
    "seeds": [0, 1, 2],
    "local": True,
    "min_minority": 10,
    "protocol": vars(PROTOCOL),
    "backbone": "nanotabpfn-small",
    "settings": {},
    "recipe": {"name": "fast", "steps": 10, "batch": 2},
    "shape": {"nodes": [5, 6], "node_columns": [1, 2], "support_rows": [20, 20]},
    "search": {"trials": 2, "steps": 5, "seed": 0},
}


def simulated_table(rows=400, columns=3, minority=0.3):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    colour = rng.choice(np.array(["red", "green", None]), rows)
    return table.assign(colour=colour, label=np.where(np.arange(rows) < minority * rows, "yes", "no"))


@pytest.fixture
def checkpoints(tmp_path):
    for seed in range(2):
        torch.manual_seed(seed)
        save_backbone(build_backbone("nanotabpfn-small", width=16, heads=2, hidden=16, layers=2), tmp_path / f"{seed}")
    return [tmp_path / "0", tmp_path / "1"]


def write_trials(folder, scores):
    """`scores[family][trial]` has a validation AUC per fold."""
    for family, trials in scores.items():
        for trial, aucs in enumerate(trials):
            record = {"family": family, "trial": trial, "settings": plan.trial_settings(family, trial, 0)}
            write_record(record | {"validation_auc": aucs}, folder / f"{family}{trial}.json")
    return read_trials(sorted(folder.glob("*.json")))


def test_splits_are_cut_stratified_and_nested():
    task = split_task(simulated_table(columns=9), PROTOCOL)
    assert task.rows.shape == (200, 6) and task.labels.sum() == 60 and task.minority == 30
    assert (task.test.sum(0) == 1).all() and not (task.test & task.validation).any()
    assert task.validation.sum(1).tolist() == [20, 20]
    for outer, inner in zip(task.outer, task.inner, strict=True):
        assert sorted(inner.train + inner.test) == outer.train and len(inner.test) == 20


def test_a_download_is_split_like_a_local_table(tmp_path, monkeypatch):
    table = simulated_table()
    served = table.drop(columns="label").astype({"colour": "category"}), table["label"].astype("category")
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda data_id, **_: {46921: served}[data_id])
    download_task(plan.tabarena_tasks()["diabetes"], tmp_path / "fetched.parquet")
    table.to_parquet(tmp_path / "local.parquet")
    write_tasks(tmp_path.glob("*.parquet"), PROTOCOL, tmp_path / "splits.h5")
    tasks = read_tasks(tmp_path / "splits.h5")
    np.testing.assert_equal(vars(tasks["fetched"]), vars(tasks["local"]))
    np.testing.assert_equal(np.unique(tasks["local"].rows[:, tasks["local"].categorical]), [0, 1, np.nan])


def test_a_task_that_cannot_be_fetched_or_split_costs_only_itself(tmp_path, monkeypatch):
    table = simulated_table()
    (own := tmp_path / "own/tabarena").mkdir(parents=True)
    table.drop(columns="label").to_parquet(own / "bare.parquet")
    table.to_parquet(own / "anneal.parquet")
    asked = []

    def openml(data_id, **_):
        asked.append(data_id)
        if data_id != plan.tabarena_tasks()["diabetes"]:
            raise OSError("HTTP 404")
        return table.drop(columns="label"), table["label"]

    monkeypatch.setattr("sklearn.datasets.fetch_openml", openml)
    files = plan.task_files({"data_dir": "own", "graph_priors": {"tasks": None}})
    try_downloads(files, plan.tabarena_tasks())
    assert len(files) == 39 and len(asked) == 37
    left_out = write_tasks(files.values(), PROTOCOL, tmp_path / "splits.h5")
    assert set(read_tasks(tmp_path / "splits.h5")) == {"anneal", "diabetes"} == files.keys() - left_out.keys()
    assert "bare.parquet: it needs a column `label`" in left_out["bare"]
    assert "Could not download" in left_out["Amazon_employee_access"]
    with pytest.raises(ValueError, match=r"no task.*bare\.parquet"):
        write_tasks([own / "bare.parquet"], PROTOCOL, tmp_path / "splits.h5")


@pytest.mark.parametrize("classes", [2, 4])
def test_auc_matches_scikit_learn_with_ties_and_resampling(classes):
    rng = np.random.default_rng(classes)
    labels, votes = rng.integers(classes, size=80), rng.integers(1, 4, size=(80, classes))
    probabilities, drawn = votes / votes.sum(1, keepdims=True), rng.integers(80, size=80)
    theirs = probabilities[:, 1] if classes == 2 else probabilities
    assert roc_auc(probabilities[None], labels).value == pytest.approx(roc_auc_score(labels, theirs, multi_class="ovr"))
    ours = resampled_auc(probabilities, labels, np.bincount(drawn, minlength=80)[None])
    assert ours == pytest.approx([roc_auc_score(labels[drawn], theirs[drawn], multi_class="ovr")])


def test_auc_leaves_out_a_class_that_no_row_has():
    assert roc_auc(np.array([[[0.8, 0.1, 0.1], [0.6, 0.2, 0.2], [0.1, 0.1, 0.8]]]), np.array([0, 0, 2])).value == 1


def test_a_folds_test_rows_do_not_reach_its_validation_score(checkpoints):
    task = split_task(simulated_table(), PROTOCOL)
    test = task.test[0]
    spoilt = replace(task, rows=np.where(test[:, None], task.rows - 7.5, task.rows), labels=task.labels ^ test)
    before, after = (validation_aucs(checkpoints[0], {"task": each}) for each in (task, spoilt))
    assert before[0] == after[0] and before[1] != after[1]


def test_each_row_is_predicted_by_its_own_folds_model_without_its_label(checkpoints):
    task = split_task(simulated_table(), PROTOCOL)
    pooled = pooled_probabilities(list(map(load_backbone, checkpoints)), task)
    for checkpoint, test, split in zip(checkpoints, task.test, task.outer, strict=True):
        flipped = replace(task, labels=task.labels ^ test)
        np.testing.assert_array_equal(pooled[test], predict(load_backbone(checkpoint), flipped, split))


def test_a_category_of_one_test_row_changes_no_other_row(checkpoints):
    table, model = simulated_table(rows=200), load_backbone(checkpoints[0])
    plain = split_task(table, PROTOCOL)
    test = plain.test[0]
    table.loc[test.argmax(), "colour"] = "indigo"  # sorts between the other two
    before, after = (predict(model, task, plain.outer[0]) for task in (plain, split_task(table, PROTOCOL)))
    np.testing.assert_array_equal(before[1:], after[1:])


def test_each_fold_chooses_its_own_trial(tmp_path):
    trials = write_trials(tmp_path, {"erdos_renyi": [[0.9, 0.6], [0.5, 0.7]], "feedback": [[0.1, 0.2]]})
    for fold in range(2):
        best = {"erdos_renyi": fold, "feedback": 0}
        assert chosen_settings(trials, fold) == {name: plan.trial_settings(name, best[name], 0) for name in best}


def test_the_plan_gives_every_fold_its_seed_and_refuses_other_generators():
    assert [plan.final_recipe(STUDY, "erdos_renyi", r, f)["seed"] for r in (0, 1) for f in (0, 1)] == [0, 1, 2, 3]
    assert plan.final_recipe(STUDY, plan.UNTRAINED, 0, 0)["steps"] == 0
    assert plan.families_of(*STUDY["entries"].values()) == ["erdos_renyi", "feedback"]
    with pytest.raises(ConfigError, match="generator: graph"):
        plan.check_study(STUDY, STUDY["entries"] | {"erdos_renyi": {"generator": "tabicl"}})


def test_the_seed_test_raises_false_alarms_at_its_level():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(600):
        means = pd.DataFrame(rng.normal(size=(6, 2)) + 5 * rng.normal(size=2))
        alarms.append(SeedNoise.estimate(means).p((means.loc[1] - means.loc[0]).mean()) < 0.05)
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.02)


def test_a_planted_gain_reaches_the_table_and_the_figures(tmp_path):
    shares = {"a": 0.5, "b": 0.4, "c": 0.3, "rare": 0.05}
    tasks = {name: split_task(simulated_table(minority=share), PROTOCOL) for name, share in shares.items()}
    rng, paths = np.random.default_rng(0), []
    for strength in (0.7, 2.5, 0):
        for _ in STUDY["seeds"]:
            paths.append(tmp_path / f"{len(paths)}.h5")
            guesses = {n: strength * np.eye(2)[t.labels] + rng.normal(size=(200, 2)) for n, t in tasks.items()}
            write_arrays({name: {"probabilities": guess} for name, guess in guesses.items()}, paths[-1])
    trials = write_trials(tmp_path, {"erdos_renyi": [[0.6, 0.6]], "feedback": [[0.6, 0.6]]})
    gather_facts(STUDY, tasks, paths, trials).write(tmp_path / "facts")

    facts = PriorStudyFacts.read(tmp_path / "facts")
    table = results_table(facts, 0.02)
    _, mixture, untrained = (dict(zip(table.header, row, strict=True)) for row in table.rows)
    assert mixture["Δ (3 tasks)"].value == pytest.approx(0.27, abs=0.04)  # Φ(2.5 / √2) - Φ(0.7 / √2)
    assert mixture["Wins"] == "3 of 3" and mixture["Published AUC"].value == 0.736
    assert untrained["ROC AUC (4 tasks)"].value == pytest.approx(0.5, abs=0.05)
    assert "left out: rare" in table.notes[1] and "Uniform mixture (better)" in table.notes[3]
    one_seed = results_table(replace(facts, scores=facts.scores.query("seed == 0")), 0.02)
    assert one_seed.rows[1][5] == "not run"
    for plot in (figures.plot_differences, figures.plot_structure, figures.plot_gallery):
        write_figure(plot(facts), [tmp_path / f"{plot.__name__}.png"])
        assert (tmp_path / f"{plot.__name__}.png").stat().st_size > 10_000
