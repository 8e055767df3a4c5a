"""Which samples a cohort has: their ids, labels and groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

LABELS = ["no", "yes", "yes"] * 4


def test_samples_join_by_id_and_those_left_out_are_named(read, matrix, said):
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
def test_ids_that_a_tool_respelt_still_join(read, matrix, change_sheet, in_data, in_sheet):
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


def test_stray_case_and_spaces_in_labels_make_no_classes(read, matrix, said, change_sheet):
    matrix.to_csv("x.csv")
    change_sheet(response=[" NO", "Yes ", "yes.", "no", "yes", "yes", "no", "yes", "yes", "no", "yes", "n/a"])
    cohort = read("x.csv", label=" Response")
    assert cohort.labels == LABELS[:-1]
    assert "without a class: 'S-12'" in said(cohort)


def test_a_dash_is_a_class_only_beside_a_plus(read, matrix, change_sheet):
    matrix.to_csv("x.csv")
    change_sheet(response=["no", "yes", "-"] * 4, ER=["-", "+", "++"] * 4)
    assert read("x.csv").classes == ["no", "yes"]
    assert read("x.csv", label="ER").classes == ["+", "++", "-"]


def test_a_repeated_average_is_a_value_and_no_summary_row(read, matrix):
    matrix.set_axis(pd.Index(["Average", "Good"] * 6, name="response")).to_csv("x.csv")
    assert read("x.csv", samples=None).labels == ["Average", "Good"] * 6


def test_none_is_a_class_and_classes_can_be_chosen(read, matrix, change_sheet):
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


def test_repeated_patients_are_grouped_unasked(read, matrix, change_sheet):
    matrix.to_csv("x.csv")
    change_sheet(**{"Patient ID": [name for number in range(6) for name in (f"P{number}", f" p{number}")]})
    assert list(read("x.csv").group_codes) == sorted([*range(6)] * 2)
    assert len(set(read("x.csv", group="none").groups)) == 12


def test_copies_of_one_profile_share_a_group(read, matrix):
    values = np.random.default_rng(0).normal(size=(12, 200))
    values[7] = values[2]
    pd.DataFrame(values, matrix.index).add_prefix("G").to_csv("x.csv")
    assert list(read("x.csv").group_codes) == [0, 1, 2, 3, 4, 5, 6, 2, 7, 8, 9, 10]


def test_a_patients_row_serves_the_tumours_aliquots_and_not_the_normal_tissue(read, matrix, said, change_sheet):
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


def test_a_sheet_from_r_is_said_to_be_joined_by_its_first_column(read, matrix, said):
    matrix.to_csv("x.csv")
    pd.read_csv("clinical.csv", index_col=0).rename_axis("").to_csv("clinical.csv")
    assert "joined to the sheet by column 1" in said(read("x.csv"))


@pytest.mark.parametrize("title", ["case_id", "bcr_patient_barcode", "Subject No", "USUBJID", "Full name", "source_id"])
def test_a_column_of_patients_is_found_under_its_many_titles(read, matrix, change_sheet, title):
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
