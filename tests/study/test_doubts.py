"""A verdict says no more than the data support. All data here are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.study.crossvalidation import compare_arms
from knowstfm.study.design import Design
from knowstfm.study.preselection import explained_share, look_preselected
from knowstfm.study.report import write_report

DESIGN = Design(model="default", adaptation="auto", folds=3, seed=0)
CODES = np.arange(40) % 2


def noise(columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(8, 1, (40, columns))).add_prefix("G")


def verdict(features, **sheet):
    """The text of verdict.txt, with permutations that all scored at chance."""
    features.rename("S{}".format).to_csv("x.csv")
    pd.DataFrame({"response": CODES, **sheet}).rename("S{}".format).to_csv("sheet.csv")
    cohort = read_cohort(
        CohortOptions.from_flat({"data": "x.csv", "samples": "sheet.csv", "label": "response", "hgnc": "none"})
    )
    write_report(Path("out"), cohort, compare_arms(cohort, None, DESIGN, 1, 0), np.full(19, 0.5), DESIGN, None, [])
    return Path("out/verdict.txt").read_text()


def best(table, count, codes=CODES):
    return table.iloc[:, np.argsort(-explained_share(table.to_numpy(), np.eye(codes.max() + 1)[codes]))[:count]]


def test_noise_that_was_chosen_on_the_labels_gets_no_yes():
    text = verdict(best(noise(10_000), 200))
    assert "the columns look preselected" in text
    assert "Yes" not in text


@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_is_told_from_real_effects(seed):
    table, rng, codes = noise(5000, seed), np.random.default_rng(seed), np.arange(40) % (2 + seed % 2)
    classes = np.eye(codes.max() + 1)[codes]
    assert look_preselected(np.hstack([best(table, 50, codes), table.iloc[:, :50]]), classes)
    for count in (25, 100, 1000):
        assert look_preselected(best(table, count, codes).to_numpy(), classes)
        for effect in (0, 0.6, 3):
            shared = rng.normal(size=(40, 1)) * seed / 2
            assert not look_preselected(table.to_numpy()[:, :count] + shared + effect * (codes == 1)[:, None], classes)


@pytest.mark.parametrize(
    "copy",
    [CODES, np.array(["kept", "lost"])[CODES], np.where(CODES, np.arange(40) / 7, np.nan)],
    ids=["number", "text", "gaps"],
)
def test_a_copy_of_the_label_is_named_with_its_score(copy):
    text = verdict(noise(4).set_axis(list("abcd"), axis=1).assign(relapse=copy))
    assert "Unclear: “relapse” may be a copy of the label, and alone scores 100%" in text
    assert "Yes" not in text


def test_an_outcome_among_the_genes_is_no_feature_and_is_named():
    text = verdict(noise(300).assign(os_status=CODES))
    assert "better than chance" in text and "“os_status”, which the model did not see, predicts" in text


@pytest.mark.parametrize("name", ["G7", "marker"])
def test_a_lone_perfect_column_among_noise_never_gets_a_no(name):
    text = verdict(noise(300).assign(**{name: CODES}))
    assert f"“{name}” may be a copy of the label, and alone scores 100%" in text
    assert "No better than chance" not in text


def test_a_batch_that_follows_the_label_is_named_and_one_that_crosses_it_is_not():
    genes = noise(50) + np.outer(CODES, np.linspace(0, 2, 50))
    text = verdict(genes, batch=CODES + 1, plate=np.arange(40) // 2 % 2)
    assert "Unclear: “batch” follows the label, and alone scores 100%" in text
    assert "plate" not in text and "Yes" not in text
    text = verdict(genes, diagnosis=np.array(["cured", "ill"])[CODES], plate=np.arange(40) // 2 % 2)
    assert "Yes, with" in text and "“diagnosis”, which the model did not see, predicts" in text
