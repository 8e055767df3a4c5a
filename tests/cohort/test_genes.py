"""Genes' names, and the scales of their values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.data.retries import ServiceError

HGNC = (
    "symbol\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id\n"
    "TP53\tp53\t\t7157\tENSG00000141510\n"
    "ERBB2\tHER2|NEU\tNGL\t2064\tENSG00000141736\n"
    "CD8A\t\tCD8\t925\tENSG00000153563\n"
)


def test_an_empty_gene_column_is_refused(read, matrix):
    matrix.T.set_axis([""] * matrix.shape[1]).rename_axis("gene").to_csv("x.csv")
    with pytest.raises(ValueError, match="--gene-column"):
        read("x.csv")


@pytest.mark.parametrize(("pattern", "kind"), [("Trp{}", "genes"), ("gene_{}", "genes"), ("fr_ring_{}", "general")])
def test_a_wide_table_is_normalised_only_if_it_holds_genes(read, matrix, pattern, kind):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(50, (12, 300)), matrix.index).rename(columns=pattern.format)
    counts.to_csv("x.csv")
    cohort = read("x.csv")
    assert cohort.measurement.kind == kind
    assert np.array_equal(cohort.features, counts) == (kind == "general")


def test_counts_are_normalised_within_each_sample(read, matrix):
    counts = (2**matrix).astype(int)
    deeper = counts.mul(range(1, 13), axis=0).assign(__no_feature=10**6).T
    deeper.insert(0, "Length", 1500)
    deeper.insert(0, "Chr", "chr1")
    deeper.rename_axis("Geneid").to_csv("x.tsv", sep="\t")
    cohort = read("x.tsv")
    np.testing.assert_allclose(cohort.features, np.log2(counts.div(counts.sum(axis=1), axis=0) * 1e6 + 1))
    assert cohort.measurement.scale == "counts"


def test_intensities_are_logged_and_logs_are_left(read, matrix):
    (2**matrix - 1).to_csv("linear.csv")
    np.testing.assert_allclose(read("linear.csv").features, matrix)
    matrix.iloc[0, 0] = 9999
    matrix.to_csv("log.csv")
    np.testing.assert_allclose(read("log.csv").features, matrix)


def test_spreadsheet_dates_become_genes_unless_ambiguous(read, matrix, said):
    matrix.set_axis(["TP53", "2-Sep", "7-Mar", "1-Mar", "1-Mar", "ESR1"], axis=1).T.to_csv("x.csv")
    cohort = read("x.csv")
    assert list(cohort.features) == ["TP53", "SEPTIN2", "MARCHF7", "ESR1"]
    assert "'2-Sep → SEPTIN2', '7-Mar → MARCHF7'" in said(cohort)
    assert "not guessed: '1-Mar: MARCHF1 or MTARC1'" in said(cohort)


def test_a_date_cell_in_a_workbook_becomes_its_gene(read, matrix):
    matrix.rename(columns={"CD8A": pd.Timestamp("2021-09-02")}).T.to_excel("x.xlsx")
    np.testing.assert_array_equal(read("x.xlsx").features["SEPTIN2"], matrix["CD8A"])


@pytest.mark.parametrize(
    "names",
    [
        ["TP53", "TP53", "HER2", "ERBB2", "CD8", "CD8A"],
        ["TP53", "TP53.1", "ERBB2|2064", "NEU", "CD8A (925)", "cd8a"],
        ["7157", "7157", "2064", "2064", "925", "925"],
        [f"ENSG00000{gene}.{version}" for gene in (141510, 141736, 153563) for version in (1, 12)],
    ],
)
def test_names_of_one_gene_are_averaged_under_its_symbol(read, matrix, said, names):
    Path("hgnc.tsv").write_text(HGNC)
    matrix.set_axis(names, axis=1).T.to_csv("x.csv")
    cohort = read("x.csv", hgnc=str(Path("hgnc.tsv").resolve()))
    assert list(cohort.features) == ["TP53", "ERBB2", "CD8A"]
    np.testing.assert_allclose(cohort.features, matrix.to_numpy().reshape(12, 3, 2).mean(axis=2))
    assert "averaged within each sample: 'TP53', 'ERBB2', 'CD8A'" in said(cohort)


def test_a_probe_of_two_genes_is_left_out(read, matrix, said):
    matrix.set_axis([f"{number}_at" for number in range(6)], axis=1).to_csv("x.csv")
    Path("gpl.tsv").write_text("ID\tGene Symbol\n0_at\tTP53\n1_at\tDDR1 /// MIR4640\n2_at\tCD8A\n")
    cohort = read("x.csv", platform="gpl.tsv")
    assert list(cohort.features) == ["TP53", "CD8A"]
    assert "1_at: DDR1 or MIR4640" in said(cohort)


def test_symbols_work_when_hgnc_is_out_of_reach(read, matrix, said, monkeypatch):
    def unreachable(retries):
        raise ServiceError("offline")

    monkeypatch.setattr("knowstfm.data.genes.load_hgnc", unreachable)
    matrix.to_csv("x.csv")
    cohort = read("x.csv", hgnc=None)
    assert list(cohort.features) == list(matrix)
    assert "could not be downloaded" in said(cohort)


@pytest.mark.parametrize(
    "names",
    [
        ["Hc", "Cltc", "Mup1", "Slc25a19", "Cd8a", "Neu"],
        ["HC", "CLTC", "TRP53", "GM10073", "CD8", "NEU"],
        list("123456"),
    ],
)
def test_other_species_and_running_numbers_keep_their_names(read, matrix, names):
    Path("hgnc.tsv").write_text(HGNC + "CLTC\tHc\t\t1\t\nSLC25A19\tMUP1\t\t2\t\n")
    matrix.set_axis(names, axis=1).T.rename_axis("gene").to_csv("x.csv")
    features = read("x.csv", hgnc=str(Path("hgnc.tsv").resolve())).features
    pd.testing.assert_frame_equal(features, matrix.set_axis(names, axis=1), check_names=False)


@pytest.mark.parametrize(
    "name",
    ["no_feature", "alignment_not_unique", "Unassigned_NoFeatures", "ERCC-00002", "REV__P1", "batch", "OS_MONTHS"],
)
def test_what_is_no_gene_is_neither_a_feature_nor_in_the_library_size(read, matrix, name):
    counts = (2**matrix).astype(int)
    counts.to_csv("clean.csv")
    for table in (counts.assign(**{name: np.arange(12) * 99 + 5}), counts.assign(**{name: np.arange(12) * 99 + 5}).T):
        table.to_csv("x.csv")
        pd.testing.assert_frame_equal(read("x.csv").features, read("clean.csv").features)


def test_a_kept_column_is_not_normalised_with_the_genes(read, matrix):
    counts = (2**matrix).astype(int)
    counts.to_csv("clean.csv")
    counts.assign(bmi=np.arange(12) + 20).to_csv("x.csv")
    expected = read("clean.csv").features.assign(bmi=np.arange(12) + 20.0, age=np.arange(40, 64, 2.0))
    pd.testing.assert_frame_equal(read("x.csv", keep=["bmi", "age"]).features, expected)
    pd.testing.assert_frame_equal(read("x.csv").features, expected.drop(columns="age"))


@pytest.mark.parametrize(
    "change", [lambda x: 42 - x, lambda x: x + 26, lambda x: (x - 8) * 100], ids=["Ct", "log2 LFQ", "signed"]
)
def test_values_that_are_logs_or_signed_are_not_logged(read, matrix, change):
    change(matrix).T.to_csv("x.csv")
    np.testing.assert_allclose(read("x.csv").features, change(matrix))


@pytest.mark.parametrize("whole", [1, 100])
def test_proportions_give_the_result_of_their_counts(read, matrix, whole):
    counts = (2**matrix).astype(int)
    counts.to_csv("counts.csv")
    (whole * counts.div(counts.sum(axis=1), axis=0)).to_csv("x.csv")
    pd.testing.assert_frame_equal(read("x.csv").features, read("counts.csv").features)


def test_numbered_columns_are_no_genes(read, matrix):
    table = pd.DataFrame(np.random.default_rng(0).integers(-600, 600, (12, 300)), matrix.index).add_prefix("V")
    table.to_csv("x.csv")
    cohort = read("x.csv")
    assert cohort.measurement.kind == "general"
    np.testing.assert_array_equal(cohort.features, table)
