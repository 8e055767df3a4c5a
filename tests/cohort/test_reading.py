"""What the cells mean: samples, labels, groups, genes and scales."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.data.retries import ServiceError

LABELS = ["no", "yes", "yes"] * 4
HGNC = (
    "symbol\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id\n"
    "TP53\tp53\t\t7157\tENSG00000141510\n"
    "ERBB2\tHER2|NEU\tNGL\t2064\tENSG00000141736\n"
    "CD8A\t\tCD8\t925\tENSG00000153563\n"
)


def said(cohort):
    return "\n".join(cohort.notes)


def change_sheet(**columns):
    pd.read_csv("clinical.csv")[::-1].assign(**columns).to_csv("clinical.csv", index=False)


def test_samples_join_by_id_and_those_left_out_are_named(read, matrix):
    matrix.drop("S-12").T.to_csv("x.csv")
    sheet = pd.read_csv("clinical.csv")
    sheet[sheet["sample"] != "S-1"].to_csv("clinical.csv", index=False)
    cohort = read("x.csv")
    assert list(cohort.features.index) == list(matrix.index[1:-1])
    assert cohort.labels == LABELS[1:-1]
    assert "not in the sheet: 'S-1'" in said(cohort)
    assert "not in the data: 'S-12'" in said(cohort)


@pytest.mark.parametrize(
    ("in_data", "in_sheet"),
    [
        ("S.{}", "s-{} "),
        ("X{}", "{}"),
        ("{:03}", "{}"),
        ("bams/S{}.bam", "S{}"),
        ("{}", "{}.0"),
        ("S{}.sorted.bam", "S{}"),
        ("out/S{}_Aligned.sortedByCoord.out.bam", "S{}"),
        ("LFQ intensity S{}", "S{}"),
        ("S{}", "run7_S{}_L001"),
        ("Sample_{}", "{}"),
        ("TCGA-A1-{:04}-01A-11R-A144-07", "TCGA-A1-{:04}"),
        ("TCGA.A1.{:04}.01A", "TCGA-A1-{:04}-01"),
    ],
)
def test_ids_that_a_tool_respelt_still_join(read, matrix, in_data, in_sheet):
    matrix.set_axis([in_data.format(number) for number in range(1, 13)]).T.to_csv("x.csv")
    change_sheet(sample=[in_sheet.format(number) for number in range(1, 13)])
    cohort = read("x.csv")
    assert cohort.labels == LABELS
    assert cohort.features.index[0] == in_data.format(1)


def test_row_counts_never_join_two_files(read, matrix):
    matrix.reset_index(drop=True).to_csv("x.csv")
    pd.read_csv("clinical.csv").to_csv("clinical.csv")
    with pytest.raises(ValueError, match="share no ids"):
        read("x.csv")


def test_one_id_with_two_labels_or_two_profiles_is_refused(read, matrix):
    matrix.rename({"S-2": "S-1"}).T.to_csv("twice.csv")
    with pytest.raises(ValueError, match="distinct, but these are not: 'S-1'"):
        read("twice.csv")
    matrix.to_csv("x.csv")
    Path("clinical.csv").write_text(Path("clinical.csv").read_text() + "S-1,40,yes\n")
    with pytest.raises(ValueError, match="'S-1' more than once, with different labels"):
        read("x.csv")


def test_stray_case_and_spaces_in_labels_make_no_classes(read, matrix):
    matrix.to_csv("x.csv")
    change_sheet(response=[" NO", "Yes ", "yes.", "no", "yes", "yes", "no", "yes", "yes", "no", "yes", "n/a"])
    cohort = read("x.csv", label=" Response")
    assert cohort.labels == LABELS[:-1]
    assert "without a class: 'S-12'" in said(cohort)


def test_a_dash_is_a_class_only_beside_a_plus(read, matrix):
    matrix.to_csv("x.csv")
    change_sheet(response=["no", "yes", "-"] * 4, ER=["-", "+", "++"] * 4)
    assert read("x.csv").classes == ["no", "yes"]
    assert read("x.csv", label="ER").classes == ["+", "++", "-"]


def test_a_repeated_average_is_a_value_and_no_summary_row(read, matrix):
    matrix.set_axis(pd.Index(["Average", "Good"] * 6, name="response")).to_csv("x.csv")
    assert read("x.csv", samples=None).labels == ["Average", "Good"] * 6


def test_none_is_a_class_and_classes_can_be_chosen(read, matrix):
    matrix.to_csv("x.csv")
    change_sheet(response=["None", "Partial", "Full"] * 4)
    assert read("x.csv").classes == ["Full", "None", "Partial"]
    assert read("x.csv", classes=["none", "full"]).labels == ["None", "Full"] * 4


@pytest.mark.parametrize(
    ("label", "message"),
    [("sample", "'sample' has 12 different"), ("outcome", "not a column.*'response'")],
)
def test_a_label_that_holds_no_classes_is_refused_by_name(read, matrix, label, message):
    matrix.to_csv("x.csv")
    with pytest.raises(ValueError, match=message):
        read("x.csv", label=label)


@pytest.mark.parametrize("transposed", [False, True])
def test_the_label_may_be_in_the_matrix_and_is_never_a_feature(read, matrix, transposed):
    table = matrix.assign(response=[0, 1, 1] * 4)
    (table.T if transposed else table).to_csv("x.csv")
    for sheet, labels in [(None, ["0", "1", "1"] * 4), ("clinical.csv", LABELS)]:
        cohort = read("x.csv", samples=sheet)
        assert (list(cohort.features), cohort.labels) == (list(matrix), labels)


def test_genes_that_are_named_like_an_id_or_the_label_stay(read, matrix):
    matrix.rename(columns={"CD8A": "IDS", "ESR1": "ID1"}).to_csv("x.csv")
    change_sheet(TP53=["mutant", "wild type"] * 6)
    assert list(read("x.csv", label="TP53").features) == ["TP53", "ERBB2", "IDS", "BRCA1", "MKI67", "ID1"]


def test_repeated_patients_are_grouped_unasked(read, matrix):
    matrix.to_csv("x.csv")
    change_sheet(**{"Patient ID": [name for number in range(6) for name in (f"P{number}", f" p{number}")]})
    assert list(read("x.csv").group_codes) == sorted([*range(6)] * 2)
    assert len(set(read("x.csv", group="none").groups)) == 12


def test_copies_of_one_profile_share_a_group(read, matrix):
    values = np.random.default_rng(0).normal(size=(12, 200))
    values[7] = values[2]
    pd.DataFrame(values, matrix.index).add_prefix("G").to_csv("x.csv")
    assert list(read("x.csv").group_codes) == [0, 1, 2, 3, 4, 5, 6, 2, 7, 8, 9, 10]


def test_ids_never_become_features_of_a_general_table(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "PassengerId": rng.permutation(30) * 7,
            "n": range(30),
            "ticket": [f"T{number}x" for number in range(30)],
            "lipid": rng.normal(size=30),
            "dose": [f"{number / 4} mg" for number in range(30)],
            "AST": [*rng.integers(20, 900, 29), "?"],
            "sex": ["F", "m", " f"] * 10,
            "response": ["no", "yes"] * 15,
        }
    )
    table.to_csv("x.csv", index=False)
    features = read("x.csv", samples=None).features.loc[table["PassengerId"].astype(str)]
    assert list(features) == ["lipid", "dose", "AST", "sex"]
    assert list(features["dose"]) == [number / 4 for number in range(30)]
    np.testing.assert_array_equal(features["AST"], [*table["AST"][:29], np.nan])
    assert set(features["sex"]) == {"f", "m"}
    assert list(read("x.csv", samples=None, keep=["n"], drop=["sex"]).features) == ["n", "lipid", "dose", "AST"]


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "serial"])
def test_a_date_is_no_feature_however_it_is_saved(read, style):
    days = np.random.default_rng(0).permutation(30) * 9 + 44_000
    dates = days if style == "serial" else pd.to_datetime(days, unit="D", origin="1899-12-30").strftime(style)
    table = {"visitDate": dates, "platelets": days + 1, "days to date": days % 400, "response": ["no", "yes"] * 15}
    pd.DataFrame(table).to_csv("x.csv", index=False)
    assert list(read("x.csv", samples=None).features) == ["platelets", "days to date"]


@pytest.mark.parametrize("negative", ["({})", "{}-"])
def test_a_ledgers_negative_numbers_are_refused_and_never_become_categories(read, negative):
    change = [negative.format(number / 4) if number % 4 else number / 4 for number in range(20)]
    table = pd.DataFrame({"grade": ["1-", "2-", "1", "2"] * 5, "change": change, "response": ["no", "yes"] * 10})
    table.to_csv("x.csv", index=False)
    with pytest.raises(ValueError, match=r"'change' .* where a number belongs"):
        read("x.csv", samples=None)
    assert set(read("x.csv", samples=None, drop=["change"]).features["grade"]) == {"1-", "2-", "1", "2"}


def test_a_row_of_units_is_refused_by_name(read):
    rows = [f"{40 + number * 1.5},{number % 7 + 0.5},{'yes' if number % 2 else 'no'}" for number in range(20)]
    Path("x.csv").write_text("\n".join(["weight,glucose,response", "kg,mmol/l,class", *rows]))
    with pytest.raises(ValueError, match=r"'weight' .* is 'kg'.* row of units"):
        read("x.csv", samples=None)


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


def test_spreadsheet_dates_become_genes_unless_ambiguous(read, matrix):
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
def test_names_of_one_gene_are_averaged_under_its_symbol(read, matrix, names):
    Path("hgnc.tsv").write_text(HGNC)
    matrix.set_axis(names, axis=1).T.to_csv("x.csv")
    cohort = read("x.csv", hgnc=str(Path("hgnc.tsv").resolve()))
    assert list(cohort.features) == ["TP53", "ERBB2", "CD8A"]
    np.testing.assert_allclose(cohort.features, matrix.to_numpy().reshape(12, 3, 2).mean(axis=2))
    assert "averaged within each sample: 'TP53', 'ERBB2', 'CD8A'" in said(cohort)


def test_a_probe_of_two_genes_is_left_out(read, matrix):
    matrix.set_axis([f"{number}_at" for number in range(6)], axis=1).to_csv("x.csv")
    Path("gpl.tsv").write_text("ID\tGene Symbol\n0_at\tTP53\n1_at\tDDR1 /// MIR4640\n2_at\tCD8A\n")
    cohort = read("x.csv", platform="gpl.tsv")
    assert list(cohort.features) == ["TP53", "CD8A"]
    assert "1_at: DDR1 or MIR4640" in said(cohort)


def test_symbols_work_when_hgnc_is_out_of_reach(read, matrix, monkeypatch):
    def unreachable(retries):
        raise ServiceError("offline")

    monkeypatch.setattr("knowstfm.data.genes.load_hgnc", unreachable)
    matrix.to_csv("x.csv")
    cohort = read("x.csv", hgnc=None)
    assert list(cohort.features) == list(matrix)
    assert "could not be downloaded" in said(cohort)


def test_a_patients_row_serves_the_tumours_aliquots_and_not_the_normal_tissue(read, matrix):
    patients = [f"TCGA-A1-{number:04}" for number in range(12)]
    extra = matrix[:2].set_axis([f"{patients[0]}-01B", f"{patients[1]}-11A"]) + 1
    pd.concat([matrix.set_axis([f"{patient}-01A" for patient in patients]), extra]).T.to_csv("x.csv")
    change_sheet(sample=patients)
    cohort = read("x.csv")
    assert (cohort.labels, list(cohort.group_codes)) == (["no", *LABELS], [0, *range(12)])
    assert "normal tissue of a patient in the sheet: 'TCGA-A1-0001-11A'" in said(cohort)


def test_two_quantities_of_one_sample_are_not_taken_for_two_samples(read, matrix):
    pd.concat([matrix.T.add_suffix("_count"), matrix.T.add_suffix("_FPKM")], axis=1).to_csv("x.csv")
    with pytest.raises(ValueError, match="'S-1' fits several samples: 'S-1_FPKM', 'S-1_count'"):
        read("x.csv")


def test_a_sheet_from_r_is_said_to_be_joined_by_its_first_column(read, matrix):
    matrix.to_csv("x.csv")
    pd.read_csv("clinical.csv", index_col=0).rename_axis("").to_csv("clinical.csv")
    assert "joined to the sheet by column 1" in said(read("x.csv"))


@pytest.mark.parametrize("title", ["case_id", "bcr_patient_barcode", "Subject No", "USUBJID", "Full name", "source_id"])
def test_a_column_of_patients_is_found_under_its_many_titles(read, matrix, title):
    matrix.to_csv("x.csv")
    change_sheet(**{"patient_sex": ["f", "m", "x"] * 4, title: [f"P{number // 2}" for number in range(12)]})
    assert list(read("x.csv").group_codes) == sorted([*range(6)] * 2)


@pytest.mark.parametrize(("columns", "noise"), [(2000, 0.3), (2000, 1), (20, 0.1)])
@pytest.mark.parametrize("copies", [1, 2, 3])
def test_replicates_are_found_from_the_profiles_and_unrelated_samples_are_not(read, columns, noise, copies):
    rng, patients = np.random.default_rng(copies), np.arange(24).repeat(copies)
    profiles = 8 + rng.normal(size=(24, columns)) + np.outer(np.arange(24) % 2, rng.normal(size=columns))
    table = pd.DataFrame(profiles[patients] + rng.normal(0, noise, (len(patients), columns))).add_prefix("G")
    table.assign(response=patients % 2).rename_axis("sample").to_csv("x.csv")
    assert list(read("x.csv", samples=None).group_codes) == list(patients)
    assert len(set(read("x.csv", samples=None, group="none").groups)) == len(patients)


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


def test_a_gene_with_a_stray_word_is_refused_and_never_taken_for_a_group(read, matrix):
    table = pd.concat([matrix.round().add_prefix(str(copy), axis=0) for copy in range(3)]).astype(object)
    table["TP53"] = ["about 3", *(np.arange(35) // 3 * 10 + (np.arange(35) % 3 == 2))]
    table.assign(response=LABELS * 3).to_csv("x.csv")
    with pytest.raises(ValueError, match="'about 3', where a number belongs"):
        read("x.csv", samples=None, features="genes")


def test_a_kept_column_is_not_normalised_with_the_genes(read, matrix):
    counts = (2**matrix).astype(int)
    counts.to_csv("clean.csv")
    counts.assign(bmi=np.arange(12) + 20).to_csv("x.csv")
    expected = read("clean.csv").features.assign(bmi=np.arange(12) + 20.0, age=np.arange(40, 64, 2.0))
    pd.testing.assert_frame_equal(read("x.csv", keep=["bmi", "age"]).features, expected)
    pd.testing.assert_frame_equal(read("x.csv").features, expected.drop(columns="age"))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["nosuch"]}, "--keep 'nosuch' is not a column"),
        ({"drop": ["nosuch"]}, "--drop 'nosuch' is not a column"),
        ({"keep": ["response"]}, "is the label"),
        ({"sheet": "Sheet1"}, "no sheet to choose"),
        ({"value_column": "TP53"}, "--value-column is for"),
        ({"features": "general", "scale": "counts"}, "--scale and --platform are for genes"),
        ({"samples": None, "samples_sheet": "a"}, "are for a sample sheet"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(read, matrix, options, message, transposed):
    (matrix.T if transposed else matrix).to_csv("x.csv")
    with pytest.raises(ValueError, match=message):
        read("x.csv", **options)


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


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["AA", "Aa", "aa"], 3),
        (["A/A", "A/a", "a/a"], 3),
        (["A", "a", "A"], 2),
        (["Aa.", "aa", "none"], 3),
        (["II", "ii", "I"], 2),
        (["No", "NO", "yes"], 2),
    ],
)
def test_case_tells_alleles_apart_and_nothing_else(read, matrix, values, levels):
    matrix[["TP53"]].assign(kind=values * 4).to_csv("x.csv")
    change_sheet(response=values * 4)
    cohort = read("x.csv")
    assert cohort.features["kind"].nunique() == len(cohort.classes) == levels
