import numpy as np
import pytest
from knowstfm.evaluation.splits import assign_folds
from knowstfm.papers.knowstfm.splits import cut_ranking, rank_columns, read_splits, split_dataset, write_splits


@pytest.mark.parametrize("seed", range(10))
def test_folds_are_stratified_and_keep_groups_together(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(3), rng.integers(8, 30, 3)))
    for label in range(3):
        assert np.ptp(np.bincount(assign_folds(labels, 3, seed)[labels == label])) <= 1
    groups = rng.integers(20, size=len(labels))
    folds = assign_folds(labels, 3, seed, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)


@pytest.mark.filterwarnings("ignore:The least populated")
def test_a_class_that_cannot_be_learnt_is_named():
    with pytest.raises(ValueError, match="class 'rare'"):
        assign_folds(["a"] * 6 + ["b"] * 6 + ["rare"], 3, 0)


def test_test_rows_and_their_labels_change_no_selection(panel):
    split = split_dataset(panel, [0], 3)[0]
    tampered = panel.copy()
    tampered.iloc[split.test, 2:] = 100.0
    tampered.iloc[split.test, 1] = "a"
    assert rank_columns(tampered, split, 20, 10) == rank_columns(panel, split, 20, 10)


def test_a_selection_is_the_best_columns_and_others_apart_from_them(panel, tmp_path):
    ranked = [rank_columns(panel, split, 50, 10) for split in split_dataset(panel, [0], 3)]
    chosen = [cut_ranking(split, top=3, random=7) for split in ranked]
    assert all(len(set(split.columns)) == 10 and {"G00", "G01", "G02"} <= set(split.columns) for split in chosen)
    assert chosen[0].columns != chosen[1].columns
    write_splits(chosen, tmp_path / "splits.json")
    assert read_splits(tmp_path / "splits.json") == chosen


def test_the_random_selection_owes_nothing_to_the_labels(panel):
    split = split_dataset(panel, [0], 3)[0]
    relabelled = panel.assign(label=panel["label"].sample(frac=1, random_state=0).to_numpy())
    first, second = (cut_ranking(rank_columns(table, split, 10, 10), 0, 10) for table in (panel, relabelled))
    assert first.columns == second.columns
