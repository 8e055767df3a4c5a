"""Every format, and every way of saving one, gives the clean file's cohort or names the cause."""

import gzip
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "name", ["x.csv", "x.tsv", "x.csv.gz", "x.tsv.bz2", "x.csv.xz", "x.csv.zip", "x.xlsx", "x.parquet"]
)
def test_formats_and_orientations(read, matrix, assert_clean, name, transposed):
    table = matrix.T.rename_axis("gene") if transposed else matrix
    if name.endswith("xlsx"):
        table.to_excel(name)
    elif name.endswith("parquet"):
        table.to_parquet(name)
    else:
        table.to_csv(name, sep="\t" if "tsv" in name else ",")
    assert_clean(read(name), matrix)


SAVED_AS = {
    "semicolons and decimal commas": lambda table: table.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda table: table.to_csv(decimal=","),
    "byte-order mark and CRLF": lambda table: "\ufeff" + table.to_csv(lineterminator="\r\n"),
    "title": lambda table: "Study 12, final\nExported by,the lab\n\n" + table.to_csv(),
    "comment": lambda table: "# made by a tool, version 2\n" + table.to_csv(sep="\t"),
    "blank rows": lambda table: table.to_csv().replace("\n", "\n\n,,,\n"),
    "trailing separators": lambda table: table.to_csv().replace("\n", ",\n"),
    "spaces": lambda table: table.to_csv().replace(",", " , "),
    "R's short header": lambda table: table.to_csv(sep="\t", index_label=False),
    "R's spaces": lambda table: table.to_csv(sep=" ", index_label=False),
    "pandas' row count": lambda table: table.reset_index().to_csv(),
    "total and footnote": lambda table: table.to_csv() + "Total" + ",99" * table.shape[1] + "\nSee the protocol\n",
}


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("style", SAVED_AS)
def test_files_as_people_save_them(read, matrix, assert_clean, style, transposed):
    Path("x.txt").write_bytes(SAVED_AS[style](matrix.T.rename_axis("gene") if transposed else matrix).encode())
    assert_clean(read("x.txt"), matrix)


@pytest.mark.parametrize("seed", range(20))
def test_any_spelling_of_numbers_is_read_back(read, matrix, assert_clean, seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=matrix.shape) * 10.0 ** rng.integers(0, 7, matrix.shape)).round(2)
    grouping, decimal = [(",", "."), (".", ","), ("\u00a0", ","), ("'", "."), ("", ",")][seed % 5]
    spelling = str.maketrans({",": grouping, ".": decimal, "-": rng.choice(["-", "−"])})
    expected = pd.DataFrame(values, matrix.index, matrix.columns)
    expected.map(lambda value: f"{value:,.2f}".translate(spelling)).to_csv("x.csv", sep=str(rng.choice([*";,\t"])))
    assert_clean(read("x.csv", scale="log"), expected)


def test_thousands_that_could_be_decimals_are_not_guessed(read, matrix, assert_clean):
    counts = (matrix * 120).astype(int)
    counts.map(lambda value: f"{value:,}".replace(",", ".")).to_csv("x.csv", sep=";")
    with pytest.raises(ValueError, match=r"'1\.\d\d\d' could have three decimals.*--decimal comma for thousands"):
        read("x.csv")
    assert_clean(read("x.csv", decimal="comma", scale="log"), counts.astype(float))


def test_many_grouped_thousands_speak_for_themselves(read, matrix, assert_clean):
    counts = pd.DataFrame(np.random.default_rng(0).integers(0, 3000, (12, 200)), matrix.index).add_prefix("G")
    counts.T.map("{:,}".format).to_csv("x.csv")
    assert_clean(read("x.csv", scale="log"), counts.astype(float))


def test_the_order_of_the_samples_in_the_file_changes_nothing(read, matrix, assert_clean):
    matrix.sample(frac=1, random_state=0).to_csv("x.csv")
    assert_clean(read("x.csv"), matrix)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_the_encodings_that_spreadsheets_write_need_no_option(read, matrix, encoding):
    matrix.to_csv("x.tsv", sep="\t", encoding=encoding)
    pd.read_csv("clinical.csv").replace("yes", "réponse").to_csv("sheet.csv", index=False, encoding=encoding)
    cohort = read("x.tsv", samples="sheet.csv")
    pd.testing.assert_frame_equal(cohort.features, matrix, check_names=False)
    assert cohort.classes == ["no", "réponse"]


def test_another_encoding_can_be_chosen_and_a_wrong_one_is_named(read, matrix):
    matrix.to_csv("x.csv")
    pd.read_csv("clinical.csv").replace("yes", "да").to_csv("sheet.csv", index=False, encoding="cp1251")
    assert read("x.csv", samples="sheet.csv", samples_encoding="cp1251").classes == ["no", "да"]
    with pytest.raises(ValueError, match=r"sheet\.csv: It is not text.*--samples-encoding"):
        read("x.csv", samples="sheet.csv", samples_encoding="utf-8")


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


@pytest.mark.parametrize("name", ["x.csv", "x.csv.gz", "x.xls", "x.xlsx", "x.zip", "x"])
def test_a_files_content_counts_and_not_its_name(read, matrix, assert_clean, name):
    matrix.to_excel("workbook.xlsx")
    text = matrix.to_csv().encode()
    folder = zipped(
        "folder", {"data/": "", "data/x.csv.gz": gzip.compress(text), "__MACOSX/data/._x": "\0", "README": ""}
    )
    for content in (
        text,
        gzip.compress(text),
        Path("workbook.xlsx").read_bytes(),
        matrix.to_parquet(),
        Path(folder).read_bytes(),
    ):
        Path(name).write_bytes(content)
        assert_clean(read(name), matrix)


def test_two_tables_in_one_file_are_never_read_as_the_first(read, matrix):
    with pytest.raises(ValueError, match=r"holds 2 files: 'a\.csv', 'b\.csv'"):
        read(zipped("x.zip", {"a.csv": matrix[:6].to_csv(), "b.csv": matrix[6:].to_csv()}))
    with pd.ExcelWriter("x.xlsx") as workbook:
        matrix[:8].to_excel(workbook, sheet_name="first")
        matrix[8:].to_excel(workbook, sheet_name="rest")
    with pytest.raises(ValueError, match=r"'first', 'rest' have the same header.*--sheet"):
        read("x.xlsx")


def test_one_huge_line_is_refused_before_it_is_held(read):
    with zipfile.ZipFile("x.zip", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("x.csv", "w") as member:
        for _ in range(300):
            member.write(b"1," * 500_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="Line 1 is longer than the limit"):
        read("x.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), r"R data file.*write\.csv"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), r"R data file.*write\.csv"),
        (b"^DATABASE = GeoMiame\n!Database_name = GEO\n", "GEO SOFT file.*series matrix"),
        (b"<html><table><tr><td>1", "web page"),
    ],
)
def test_a_format_that_is_not_read_is_refused_as_what_it_is(read, content, message):
    Path("x").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read("x")


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("seed", range(8))
def test_stray_quotes_lose_no_row(read, matrix, assert_clean, separator, seed):
    texts = np.random.default_rng(seed).choice(['"long form', 'short form 5"', "enzyme", '"quoted"'], 6)
    rows = [["gene", "description", *matrix.index]]
    rows += [[gene, text, *map(str, matrix[gene])] for gene, text in zip(matrix, texts, strict=True)]
    Path("x.txt").write_text("".join(separator.join(row) + "\n" for row in rows))
    assert_clean(read("x.txt"), matrix)


@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_cell_of_several_lines_is_one_cell(read, matrix, assert_clean, place):
    matrix.to_csv("x.csv")
    sheet = pd.read_csv("clinical.csv")
    sheet.insert(place, "Remarks\n(free text)", ["seen twice,\nonce at home", ""] * 6)
    sheet.to_csv("clinical.csv", index=False)
    assert_clean(read("x.csv"), matrix)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text.splitlines()[0], "no rows of data"),
        (lambda text: text[:-20], "Row 13 has 5 cells"),
        (lambda text: text.replace("S-3,", "S-3,0,"), "Row 4 has 8 cells"),
        (lambda text: text.replace("S-3,", "S-3,<"), "'TP53' in sample 'S-3' is '<"),
        (lambda text: text.replace("8.2515", "-Inf"), "'TP53' in sample 'S-1' is infinite"),
    ],
)
def test_damage_is_located(read, matrix, damage, message):
    Path("x.csv").write_text(damage(matrix.to_csv()))
    with pytest.raises(ValueError, match=message):
        read("x.csv")


def test_a_cut_off_archive_is_named(read, matrix):
    Path("x.csv.gz").write_bytes(gzip.compress(matrix.to_csv().encode())[:-30])
    with pytest.raises(ValueError, match=r"x\.csv\.gz: Compressed file ended"):
        read("x.csv.gz")


def test_an_oversized_table_is_refused_by_its_limit(read):
    Path("x.csv").write_text(",".join(["g"] * 250_001) + "\n")
    with pytest.raises(ValueError, match="limit is 10,000 samples by 250,000"):
        read("x.csv")


def test_the_worksheet_with_the_label_is_chosen(read, matrix, assert_clean):
    matrix.to_csv("x.csv")
    with pd.ExcelWriter("clinical.xlsx") as workbook:
        pd.DataFrame(np.ones((30, 8))).to_excel(workbook, sheet_name="Notes")
        pd.read_csv("clinical.csv").to_excel(workbook, sheet_name="Patients", startrow=2, startcol=1, index=False)
    assert_clean(read("x.csv", samples="clinical.xlsx"), matrix)


def test_a_cohort_survives_its_file_and_a_newer_file_is_refused(read, matrix, monkeypatch):
    matrix.assign(stage=["I", "II", None] * 4).to_csv("x.csv")
    cohort = read("x.csv", features="general")
    cohort.save("cohort.npz")
    loaded = Cohort.load("cohort.npz")
    pd.testing.assert_frame_equal(loaded.features, cohort.features)
    assert {**vars(loaded), "features": None} == {**vars(cohort), "features": None}
    monkeypatch.setattr("knowstfm.cohort.cohort.FORMAT_VERSION", 0)
    with pytest.raises(ValueError, match="Upgrade knowstfm"):
        Cohort.load("cohort.npz")
