"""Tables as instruments, pipelines and portals lay them out give the same cohort as a plain matrix."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

LABELS = ["no", "yes", "yes"] * 4


PER_SAMPLE = {
    "{}.htseq.txt": lambda counts: counts.to_csv(sep="\t", header=False) + "__no_feature\t900000\n",
    "{}_ReadsPerGene.out.tab": lambda counts: (
        "N_unmapped\t9\t9\t9\n" + pd.concat([counts, 0 * counts, counts + 1], axis=1).to_csv(sep="\t", header=False)
    ),
    "{}.featureCounts": lambda counts: (
        "# Program:featureCounts\n"
        + pd.DataFrame(dict.fromkeys(["Chr", "Start", "End", "Strand", "Length"], 1) | {"x.bam": counts}).to_csv(
            sep="\t", index_label="Geneid"
        )
    ),
    "{}/quant.sf": lambda counts: pd.DataFrame({"Length": 9, "TPM": 1.5, "NumReads": counts}).to_csv(
        sep="\t", index_label="Name"
    ),
}


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("layout", PER_SAMPLE)
def test_one_file_of_counts_for_each_sample(read, matrix, assert_clean, layout, packing):
    counts = (2**matrix).astype(int)
    counts.to_csv("x.csv")
    for sample, row in counts.iterrows():
        path = Path("counts", layout.format(sample))
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(PER_SAMPLE[layout](row))
        path.with_name(f"{sample}.log").write_text("done\n")
    assert_clean(
        read(shutil.make_archive("packed", packing, ".", "counts") if packing else "counts"), read("x.csv").features
    )


def test_a_samples_file_that_is_cut_off_is_named(read, matrix):
    Path("counts").mkdir()
    for sample, row in (2**matrix).astype(int).iterrows():
        row[: 4 if sample == "S-7" else None].to_csv(f"counts/{sample}.txt", sep="\t", header=False)
    with pytest.raises(ValueError, match=r"S-7\.txt and S-1\.txt list different genes"):
        read("counts")


def test_a_portals_comment_lines_are_not_the_header(read, matrix, assert_clean):
    matrix.T.to_csv("x.csv")
    rows = [f"P{n // 2}\t{sample}\t{label}" for n, (sample, label) in enumerate(zip(matrix.index, LABELS, strict=True))]
    comments = ["#Patient Identifier\tSample\tBest response", "#STRING\tSTRING\tSTRING", "#1\t1\t1"]
    Path("portal.txt").write_text("\n".join([*comments, "PATIENT_ID\tSAMPLE_ID\tRESPONSE", *rows]))
    Path("same titles.txt").write_text(Path("portal.txt").read_text().replace("Best response", "Response"))
    for sheet, label in [("portal.txt", "response"), ("portal.txt", "Best response"), ("same titles.txt", "Response")]:
        cohort = read("x.csv", samples=sheet, label=label)
        assert_clean(cohort, matrix)
        assert list(cohort.group_codes) == sorted([*range(6)] * 2)


@pytest.mark.parametrize("sheet", [None, "clinical.csv"])
def test_a_long_table_is_widened(read, matrix, assert_clean, sheet):
    long = matrix.assign(response=LABELS).reset_index().melt(["sample", "response"], var_name="Assay", value_name="NPX")
    long.assign(LOD=np.arange(72) / 9).to_csv("x.csv", index=False)
    assert_clean(read("x.csv", samples=sheet), matrix)
    long.rename(columns={"NPX": "a"}).assign(b=np.arange(72) / 9).to_csv("x.csv", index=False)
    with pytest.raises(ValueError, match=r"one of 'a', 'b'.*--value-column"):
        read("x.csv", samples=sheet)
    assert_clean(read("x.csv", samples=sheet, value_column="a"), matrix)


def test_visits_of_patients_are_samples_and_no_long_table(read):
    table = pd.DataFrame({"patient": np.arange(30) // 3, "visit": list("abc") * 10, "glucose": np.arange(30) / 7})
    table.assign(response=table["patient"] % 2).to_csv("x.csv", index=False)
    assert read("x.csv", samples=None).features.shape == (30, 2)


def test_maxquants_table_gives_true_proteins_with_gaps(read, matrix):
    intensities = (2 ** (matrix + 15)).round().T
    intensities.iloc[0, :3] = 0
    table = pd.concat(
        [intensities.add_prefix(f"{kind} ") * k for k, kind in enumerate(["LFQ intensity", "Intensity", "iBAQ"], 1)],
        axis=1,
    )
    table = pd.concat([table, table[:3].set_axis(["REV__P1", "CON__P2", "P3"])]).rename_axis("Protein IDs")
    table.assign(**{"Potential contaminant": [""] * 8 + ["+"], "Peptides": 7}).to_csv("x.txt", sep="\t")
    cohort = read("x.txt")
    assert (list(cohort.features), cohort.labels) == (list(matrix), LABELS)
    np.testing.assert_allclose(cohort.features, np.log2(intensities.T.replace(0, np.nan)), atol=1e-4)


@pytest.mark.parametrize("codes", [LABELS, ["0", "1", "1"] * 4, ["b", "a", "a"] * 4])
def test_gct_with_cls(read, matrix, assert_clean, codes):
    table = matrix.T.rename_axis("Name")
    table.insert(0, "Description", "na")
    Path("x.gct").write_text("#1.2\n6\t12\n" + table.to_csv(sep="\t"))
    Path("x.cls").write_text("12 2 1\n# no yes\n" + " ".join(codes))
    assert_clean(read("x.gct", samples="x.cls", label=None), matrix)
    Path("x.cls").write_text("11 2 1\n# no yes\n" + " ".join(codes[:-1]))
    with pytest.raises(ValueError, match="labels 11 samples, but the data hold 12"):
        read("x.gct", samples="x.cls")


def test_gct_1_3_carries_its_labels(read, matrix, assert_clean):
    header, *rows = matrix.T.rename_axis("id").to_csv(sep="\t").splitlines()
    Path("x.gct").write_text("\n".join(["#1.3", "6\t12\t0\t1", header, "\t".join(["response", *LABELS]), *rows]))
    assert_clean(read("x.gct", samples=None), matrix)


def test_anndata(read, matrix, assert_clean):
    import anndata

    obs = pd.DataFrame({"response": pd.Categorical(LABELS)}, matrix.index)
    data = anndata.AnnData(sparse.csr_matrix(matrix.to_numpy()), obs, pd.DataFrame(index=matrix.columns))
    data.layers["halved"] = matrix.to_numpy() / 2
    data.write_h5ad("x.h5ad")
    assert_clean(read("x.h5ad", samples=None), matrix)
    assert_clean(read("x.h5ad", samples=None, sheet="halved"), matrix / 2)


def series_matrix(matrix, with_rows=True):
    def line(field, cells):
        return "\t".join([field, *(f'"{cell}"' for cell in cells)])

    # The first sample lacks its substage, so GEO moves its response up a line.
    first = ["response: no", *["substage: b"] * 11]
    second = ["", *(f"response: {label}" for label in LABELS[1:])]
    table = matrix.T.rename_axis("ID_REF")[: None if with_rows else 0].to_csv(sep="\t").splitlines()
    lines = [
        line("!Series_title", ["A study"]),
        line("!Series_supplementary_file", ["GSE1_counts.tsv.gz"]),
        "",
        line("!Sample_geo_accession", matrix.index),
        line("!Sample_characteristics_ch1", first),
        line("!Sample_characteristics_ch1", second),
    ]
    return "\n".join([*lines, "!series_matrix_table_begin", *table, "!series_matrix_table_end"])


def test_ragged_geo_characteristics_are_read_by_key(read, matrix, assert_clean):
    Path("GSE1_series_matrix.txt.gz").write_bytes(gzip.compress(series_matrix(matrix).encode()))
    assert_clean(read("GSE1_series_matrix.txt.gz", samples=None), matrix)


def test_a_series_matrix_without_rows_points_to_its_supplement_and_serves_as_a_sheet(read, matrix, assert_clean):
    Path("GSE1.txt").write_text(series_matrix(matrix, with_rows=False))
    with pytest.raises(ValueError, match=r"no data rows.*supplementary files \(GSE1_counts\.tsv\.gz\)"):
        read("GSE1.txt", samples=None)
    matrix.T.to_csv("x.csv")
    assert_clean(read("x.csv", samples="GSE1.txt"), matrix)
