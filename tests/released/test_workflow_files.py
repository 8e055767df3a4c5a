"""The files that commit 6f4f8da's jobs handed to one another open whole."""

import json
from pathlib import Path

import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort
from knowstfm.graphs.records import read_link_file
from knowstfm.io.storage import read_record
from knowstfm.papers.knowstfm.scores import read_scores
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.draw import Draw
from knowstfm.study.outcomes import Outcomes

FILES = Path(__file__).parent / "files"
EXPECTED = json.loads((FILES / "expected.json").read_text())


def test_a_prior_dump():
    episode = build_prior({"generator": "file", "path": FILES / "prior.h5"})(Draw(0, 0, 1, 2))
    expected = EXPECTED["prior.h5"]
    assert (list(episode.task.support.shape), episode.answers.tolist()) == (expected["support"], expected["answers"])
    assert float(episode.task.support.abs().sum()) == pytest.approx(expected["sum"])


def test_a_score_file():
    scores = read_scores(FILES / "scores.parquet")
    assert scores["balanced_accuracy"].tolist() == EXPECTED["scores.parquet"]
    assert set(pd.read_parquet(FILES / "scores.parquet")) <= set(scores)


def test_a_qid_file():
    record = read_link_file(FILES / "qids.yaml")
    assert record["columns"] == {"age": {"qid": "Q1", "label": "placeholder"}, "glucose": "Q2", "stage": None}
    assert record["edges"]["found"] == [{"a": "Q1", "b": "Q2", "policy": "ancestor", "via": ["Q3"]}]


def test_a_studys_intermediate_files():
    cohort, sheet = Cohort.load(FILES / "cohort.npz"), pd.read_csv(FILES / "sheet.csv", index_col=0)
    assert cohort.labels == sheet["response"].tolist()
    assert cohort.features["glucose"].equals(sheet["glucose"])
    assert cohort.features["stage"].tolist() == sheet["stage"].str.lower().tolist()
    outcomes = Outcomes.load(FILES / "outcomes.npz")
    assert {arm: each.shape for arm, each in outcomes.probabilities.items()} == dict.fromkeys(
        ["model", "logistic", "forest"], (1, 30, 2)
    )
    assert read_record(FILES / "permutations.json") == {"scores": [0.5, 0.25]}
