import numpy as np
import pandas as pd
import pytest
from knowstfm.evaluation.baselines import BASELINES, build_baseline
from knowstfm.papers.knowstfm.scores import collect, read_scores, write_scores
from knowstfm.papers.knowstfm.scoring import score_splits
from knowstfm.papers.knowstfm.splits import split_dataset
from knowstfm.targets.class_metrics import fold_scores
from knowstfm.targets.classes import ClassTarget
from sklearn.metrics import balanced_accuracy_score, roc_auc_score


@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    probabilities, answers = rng.dirichlet(np.ones(3), 40), rng.permutation(40) % 3
    found = fold_scores(probabilities, answers, np.arange(3))
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(answers, probabilities.argmax(1)))
    assert found["roc_auc"] == pytest.approx(roc_auc_score(answers, probabilities, multi_class="ovr"))
    assert found["log_loss"] == pytest.approx(-np.log(probabilities[np.arange(40), answers]).mean())


def test_dividing_the_prior_out_finds_the_rare_class():
    found = fold_scores(np.array([[0.95, 0.05], [0.7, 0.3]]), np.array([0, 1]), np.repeat([0, 1], [90, 10]))
    assert (found["balanced_accuracy"], found["prior_free_accuracy"]) == (0.5, 1.0)


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_take_gaps_text_and_unseen_categories(name):
    rows = pd.DataFrame({"stage": ["I", "II", None] * 6, "age": [50, np.nan, 60] * 6})
    fitted = build_baseline(name, ClassTarget(2), 0).fit(rows, [0, 1, 1] * 6)
    assert fitted.predict(rows).tolist() == [0, 1, 1] * 6
    assert np.isfinite(fitted.predict_proba(pd.DataFrame({"stage": ["IV"], "age": [np.nan]}))).all()


def test_an_interrupted_job_keeps_its_finished_splits_unless_its_settings_changed(panel, tmp_path):
    splits, fits = split_dataset(panel, [0], 3), []

    def run(journal, identity="same", stop_at=None):
        def fit(trainings):
            ((rows, labels, seed),) = trainings
            if len(fits) == stop_at:
                raise KeyboardInterrupt
            fits.append(len(rows))
            return [(build_baseline("logistic", ClassTarget(2), seed).fit(rows, labels), {})]

        fits.clear()
        return score_splits(panel, splits, fit, {"code": identity}, tmp_path / journal).drop(
            columns=["seconds", "finished"]
        )

    undisturbed = run("first")
    with pytest.raises(KeyboardInterrupt):
        run("second", stop_at=2)
    pd.testing.assert_frame_equal(run("second"), undisturbed)
    assert fits == [20]
    run("second", identity="other")
    assert fits == [20, 20, 20]


def write_run(path, arm, finished, seeds=(0,)):
    cell = {"dataset": "d", "selection": "all", "model": "m", "arm": arm, "fold": 0, "finished": finished}
    figures = dict.fromkeys(["balanced_accuracy", "roc_auc", "log_loss", "seconds", "prior_free_accuracy"], 0.5)
    write_scores(pd.DataFrame([cell | figures | {"seed": seed} for seed in seeds]), path)
    return path


def test_the_store_keeps_each_cells_latest_run_and_all_other_cells(tmp_path):
    store = tmp_path / "scores.parquet"
    old = write_run(tmp_path / "old", "lora", "2027-01", seeds=(0, 1))
    collect([old, write_run(tmp_path / "other", "full", "2027-01"), tmp_path / "absent"], store)
    collect([write_run(tmp_path / "new", "lora", "2027-02")], store)
    collect([old], store)
    assert read_scores(store)[["arm", "finished"]].to_numpy().tolist() == [["full", "2027-01"], ["lora", "2027-02"]]


def test_a_newer_or_damaged_score_file_is_refused_by_name(tmp_path):
    path = write_run(tmp_path / "run.parquet", "lora", "2027")
    newer = read_scores(path)
    newer.attrs["format_version"] = 99
    newer.to_parquet(path)
    with pytest.raises(ValueError, match="format version 99"):
        read_scores(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ValueError, match=r"run\.parquet is not a whole score file"):
        read_scores(path)
