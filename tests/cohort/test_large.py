"""A large file is read in blocks, and gives what it would give whole."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort import expression, matrix, scales
from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.matrix import Matrix
from knowstfm.cohort.options import CohortOptions, TableOptions
from knowstfm.cohort.parsing import from_rows
from knowstfm.cohort.reading import read_cohort
from knowstfm.features.normalisation import guess_scale, zeros_are_gaps


def read(data, **options):
    return read_cohort(CohortOptions.from_flat({"data": data, "label": "label", "hgnc": "none", **options}))


def counts(rows, genes):
    rng = np.random.default_rng(0)
    ids = pd.Index([f"s{row}" for row in rng.permutation(rows)], name="sample")
    table = pd.DataFrame(rng.poisson(rng.exponential(200, genes), (rows, genes)), ids).add_prefix("G")
    return table, pd.DataFrame({"label": np.resize(["a", "b"], rows), "age": rng.normal(60, 9, rows)}, ids)


@pytest.mark.parametrize("seed", range(10))
def test_a_matrix_is_rearranged_as_an_array_is(seed):
    rng = np.random.default_rng(seed)
    array = rng.normal(size=(7, 9))
    lazy = Matrix.of(array)
    for step in rng.integers(4, size=8):
        rows, columns = (rng.integers(size, size=rng.integers(1, 9)) for size in array.shape)
        other = rng.normal(size=(len(array), 2))
        array, lazy = [
            (array[rows], lazy.rows(rows)),
            (array[:, columns], lazy.columns(columns)),
            (array.T, lazy.transposed()),
            (np.hstack([array, other]), lazy.joined(Matrix.of(other))),
        ][step]
        np.testing.assert_array_equal(lazy.read(), array)
        np.testing.assert_array_equal(lazy.column(array.shape[1] - 1), array[:, -1])


def test_the_last_block_may_decide_how_the_first_is_read(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 1)
    header = ["id", "dose", "er"]
    rows = [["Title"], [], header, ["007", "1.250", "-"], header, ["b", "2,5", "+"]]
    table = from_rows(rows, TableOptions(), [])
    assert [table.text(column) for column in range(3)] == [["007", "b"], ["1250", "2.5"], ["-", "+"]]


@pytest.mark.parametrize(("usual", "odd"), [(500, 0.5), (500, -3), (5000.5, 0), (500, np.nan)])
def test_one_cell_of_many_still_decides_the_scale(monkeypatch, usual, odd):
    monkeypatch.setattr(scales, "MOST_TELLING_CELLS", 500)
    values = usual + np.random.default_rng(0).integers(900, size=(200, 50)).astype(float)
    values[137, 3] = odd
    telling = scales.telling_rows(Matrix.of(values))
    assert len(telling) < 20
    assert (guess_scale(telling), zeros_are_gaps(telling)) == (guess_scale(values), zeros_are_gaps(values))


def test_a_large_cohort_is_in_float32_but_not_its_covariates(monkeypatch):
    genes, sheet = counts(30, 300)
    genes.rename(columns={"G7": "G3"}).T.to_csv("x.tsv", sep="\t")
    sheet.assign(stage=np.resize(["I", "II", "III"], 30)).to_csv("sheet.csv")
    options = {"samples": "sheet.csv", "covariates": ["stage", "age"]}
    whole = read("x.tsv", **options)
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(expression, "MOST_DOUBLE_CELLS", 1000)
    large = read("x.tsv", **options)
    assert large.notes == whole.notes
    assert large.features.dtypes.astype(str).tolist() == ["float32"] * 299 + ["object", "float64"]
    pd.testing.assert_frame_equal(large.features, whole.features, check_dtype=False, rtol=1e-6)
    large.save("cohort.npz")
    pd.testing.assert_frame_equal(Cohort.load("cohort.npz").features, large.features, check_exact=True)


def test_reading_holds_few_copies_of_the_values(monkeypatch):
    genes, sheet = counts(200, 1500)
    genes.to_csv("x.csv"), sheet.to_csv("sheet.csv")
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 5_000)
    monkeypatch.setattr(scales, "MOST_TELLING_CELLS", 5_000)
    monkeypatch.setattr("knowstfm.cohort.groups._MOST_COLUMNS", 200)
    monkeypatch.setattr("knowstfm.io.inputs._ENCODING_SAMPLE", 1000)
    read("x.csv", samples="sheet.csv")  # imports are no part of the reading

    tracemalloc.start()
    read("x.csv", samples="sheet.csv", covariates=["age"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * genes.size * 8
