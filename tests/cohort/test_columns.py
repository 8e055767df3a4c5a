"""Which columns become features, and as what."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

LABELS = ["no", "yes", "yes"] * 4


@pytest.mark.parametrize("transposed", [False, True])
def test_the_label_may_be_in_the_matrix_and_is_never_a_feature(read, matrix, transposed):
    table = matrix.assign(response=[0, 1, 1] * 4)
    (table.T if transposed else table).to_csv("x.csv")
    for sheet, labels in [(None, ["0", "1", "1"] * 4), ("clinical.csv", LABELS)]:
        cohort = read("x.csv", samples=sheet)
        assert (list(cohort.features), cohort.labels) == (list(matrix), labels)


def test_genes_that_are_named_like_an_id_or_the_label_stay(read, matrix, change_sheet):
    matrix.rename(columns={"CD8A": "IDS", "ESR1": "ID1"}).to_csv("x.csv")
    change_sheet(TP53=["mutant", "wild type"] * 6)
    assert list(read("x.csv", label="TP53").features) == ["TP53", "ERBB2", "IDS", "BRCA1", "MKI67", "ID1"]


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


def test_a_gene_with_a_stray_word_is_refused_and_never_taken_for_a_group(read, matrix):
    table = pd.concat([matrix.round().add_prefix(str(copy), axis=0) for copy in range(3)]).astype(object)
    table["TP53"] = ["about 3", *(np.arange(35) // 3 * 10 + (np.arange(35) % 3 == 2))]
    table.assign(response=LABELS * 3).to_csv("x.csv")
    with pytest.raises(ValueError, match="'about 3', where a number belongs"):
        read("x.csv", samples=None, features="genes")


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
def test_case_tells_alleles_apart_and_nothing_else(read, matrix, change_sheet, values, levels):
    matrix[["TP53"]].assign(kind=values * 4).to_csv("x.csv")
    change_sheet(response=values * 4)
    cohort = read("x.csv")
    assert cohort.features["kind"].nunique() == len(cohort.classes) == levels
