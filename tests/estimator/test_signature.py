"""A linear model of a few genes. All data are simulated."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival, Signature, load_model
from knowstfm.estimator.signature_sheet import INCOMPLETE, OTHER_SCALE, is_unused_spreadsheet
from numpy.testing import assert_allclose
from scipy.special import expit

KINDS = ["two classes", "three classes", "number", "survival"]
MARKERS = {"g0", "g1", "g2"}


def cohort(kind, rows=260, genes=120, seed=0):
    """The outcome follows the `MARKERS`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, genes)) + rng.uniform(4, 10, genes)).add_prefix("g")
    markers = X.iloc[:, :3] - X.iloc[:, :3].mean()
    level = markers.sum(axis=1).to_numpy()
    if kind == "number":
        return KnowsTFMRegressor(), X, pd.Series(50 + 10 * level + 5 * rng.normal(size=rows), name="age")
    if kind == "survival":
        times = rng.exponential(np.exp(-2 * level))
        return KnowsTFMSurvival(), X, pd.DataFrame({"time": times.clip(max=9), "event": times < 9})
    labels = np.array(["no", "yes"])[(level > 0) * 1] if kind == "two classes" else markers.idxmax(axis=1)
    return KnowsTFMClassifier(), X, pd.Series(labels)


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    model, X, y = cohort(request.param)
    return model.fit(X[:120], y[:120]).signature(3), X[120:], y[120:]


def answers(signature, X):
    return signature.predict_proba(X) if hasattr(signature, "classes_") else signature.predict(X)


def test_it_finds_the_markers_and_needs_no_other_gene(case):
    signature, X, y = case
    target, few = signature.target_, X[["g2", "g0", "g1"]]
    assert set(signature.selected_features_) == MARKERS
    assert target.score(answers(signature, few)[None], target.learn(y)[1]).value > 0.8
    assert_allclose(answers(signature, few), answers(signature, X))
    assert_allclose(answers(signature, X[signature.selected_features_].to_numpy()[:1]), answers(signature, X)[:1])
    with pytest.raises(ValueError, match="lacks the signature's 'g1'"):
        signature.predict(X.drop(columns="g1"))


def test_the_printed_formula_is_the_whole_model(case):
    signature, X, _ = case
    formulas = [line.split(" = ")[1] for line in signature.formula.replace("\n  ", " ").splitlines()]
    scores = np.column_stack([X.eval(formula) for formula in formulas])
    if not hasattr(signature, "classes_"):
        assert_allclose(scores[:, 0], signature.predict(X), atol=1e-9)
    elif len(signature.classes_) == 2:
        assert_allclose(expit(scores[:, 0]), signature.predict_proba(X)[:, 1])
    else:
        assert (signature.classes_[scores.argmax(axis=1)] == signature.predict(X)).all()


def calculate(sheet, place):
    """A cell's value, by the few functions that the spreadsheet uses."""
    cell = sheet[place.replace("$", "")]
    if isinstance(cell, tuple):
        return np.array([calculate(sheet, each.coordinate) for each in cell[0]], object)
    if cell.data_type != "f":
        return np.nan if cell.value is None else cell.value
    functions = {
        "IF": lambda condition, yes, no: yes if condition else no,
        "OR": lambda *conditions: any(conditions),
        "COUNT": lambda cells: pd.notna(cells).sum(),
        "COUNTA": lambda cells: pd.notna(cells).sum(),
        "SUMPRODUCT": lambda *ranges: np.prod(ranges, axis=0).sum(),
        "INDEX": lambda cells, row, column: cells[column - 1],
        "MATCH": lambda value, cells, exact: list(cells).index(value) + 1,
        "EXP": np.exp,
        "SQRT": np.sqrt,
        "MIN": min,
        "MAX": max,
        "at": lambda place: calculate(sheet, place),
    }
    code = re.sub(r"\$[A-Z]+\$?\d+(:\$[A-Z]+\$?\d+)?", r"at('\g<0>')", cell.value[1:])
    code = code.replace("=", "==").replace("^", "**")
    if lazy := re.fullmatch(r'IF\((OR\(.*?"\)),(.*),""\)', code):
        code = f"({lazy[2]}) if {lazy[1]} else ''"
    return eval(code, functions)


def test_the_spreadsheet_computes_what_the_model_does(case):
    signature, X, _ = case
    signature.to_spreadsheet("lab.xlsx")
    assert is_unused_spreadsheet("lab.xlsx")
    book = openpyxl.load_workbook("lab.xlsx")
    sheet, values = book.active, X[signature.selected_features_].iloc[0]
    header = next(row for row in sheet.iter_rows() if row[0].value == "sample")
    for below, typed in enumerate([values, 2**values, values[:2]], 1):
        for column, value in enumerate(typed, 2):
            sheet.cell(header[0].row + below, column, value)

    def result(title, below=1):
        column = [cell.column_letter for cell in header if cell.value == title][-1]
        return calculate(sheet, f"{column}{header[0].row + below}")

    titles = list(getattr(signature, "classes_", signature.intercepts_.index))
    assert_allclose([result(title) for title in titles], np.ravel(answers(signature, X[:1])))
    if hasattr(signature, "classes_"):
        assert result("prediction") == signature.predict(X[:1])[0]
    assert [result("check", below) for below in (1, 2, 3, 4)] == ["ok", OTHER_SCALE, INCOMPLETE, ""]
    assert [result(titles[0], below) for below in (2, 3, 4)] == [""] * 3
    book.save("lab.xlsx")
    assert not is_unused_spreadsheet("lab.xlsx")


def test_names_stay_text_in_the_spreadsheet():
    model, X, y = cohort("two classes", 60, 3)
    names = ["SEPT2", "=1+1", "2310009E13"]
    model.fit(X.set_axis(names, axis=1), y.replace("yes", '=A1&"')).signature(3).to_spreadsheet("lab.xlsx")
    cells = [cell for row in openpyxl.load_workbook("lab.xlsx").active.iter_rows() for cell in row]
    named = [cell for cell in cells if cell.value in (*names, '=A1&"')]
    assert len(named) == 7
    assert {(cell.data_type, cell.number_format) for cell in named} == {("s", "@")}
    assert not any("A1&" in cell.value for cell in cells if cell.data_type == "f")


def test_it_is_saved_whole_and_with_a_version(case, monkeypatch):
    signature, X, _ = case
    signature.save("few")
    loaded = load_model("few")
    assert (loaded.formula, loaded.label_names_) == (signature.formula, signature.label_names_)
    assert_allclose(answers(loaded, X), answers(signature, X))
    monkeypatch.setattr("knowstfm.estimator.signature_storage.FORMAT_VERSION", 1)
    with pytest.raises(ValueError, match="Upgrade knowstfm"):
        Signature.load("few")


@pytest.mark.parametrize("rescale", [np.exp2, lambda X: X * np.log10(2), lambda X: (X - X.mean()) / X.std()])
def test_another_scale_is_refused(case, rescale):
    signature, X, _ = case
    for rows in (rescale(X), rescale(X)[:1]):
        with pytest.raises(ValueError, match="another scale or platform"):
            signature.predict(rows)


def test_it_moves_to_another_cohort_when_asked(case):
    signature, X, y = case
    other, target = 3 * X + np.arange(X.shape[1]), signature.target_
    moved = signature.for_cohort(other)
    assert target.score(answers(moved, other)[None], target.learn(y)[1]).value > 0.75
    assert signature.unlike_training(other).all()
    assert moved.unlike_training(other).mean() < 0.05


def test_contributions_are_weights_times_departures(case):
    signature, X, _ = case
    reasons, predicted = signature.explain(X, baseline=True), answers(signature, X)
    if predicted.ndim == 2:
        assert_allclose(expit(reasons.sum(axis=1)), predicted.max(axis=1))
    else:
        departures = X[signature.selected_features_] - signature.training_data()[0].mean()
        assert_allclose(reasons.iloc[:, 1:], departures * signature.weights_.iloc[:, 0], atol=1e-9)
        assert_allclose(reasons.sum(axis=1), predicted)


def test_a_copy_of_a_chosen_gene_does_not_crowd_out_another_marker():
    model, X, y = cohort("number", genes=40)
    X = X.join(pd.DataFrame({f"copy{n}": X["g0"] + 0.01 * X[f"g{n + 5}"] for n in range(5)}))
    assert {"g1", "g2"} < set(model.fit(X, y + 4 * X["g0"]).signature(3).selected_features_)


def test_genes_that_were_chosen_from_noise_give_no_confidence():
    rng, sureness = np.random.default_rng(0), []
    for _ in range(5):
        X = rng.normal(size=(140, 500))
        signature = KnowsTFMClassifier().fit(X[:40], np.arange(40) % 2).signature(10)
        sureness.append(signature.predict_proba(X[40:]).max(axis=1).mean())
    assert np.mean(sureness) < 0.68


def test_intervals_and_survival_curves_suit_new_samples():
    model, X, y = cohort("number", 500)
    low, high = model.fit(X[:250], y[:250]).signature(5).predict_interval(X[250:], 0.8).T
    assert 0.7 < ((low < y[250:]) & (y[250:] < high)).mean() < 0.92
    model, X, y = cohort("survival", 500)
    chances = model.fit(X[:100], y[:100]).signature(3).predict_survival(X[100:], 1)
    assert (y["time"][100:][chances > 0.7] > 1).mean() > 0.7 > 0.3 > (y["time"][100:][chances < 0.3] > 1).mean()


def test_evidence_helps_to_choose_among_few_samples():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 500))).add_prefix("g")
    labels, true = np.array(["a", "b"] * 6), X.columns[:20]
    X.loc[labels == "b", true] += 1
    evidence = pd.DataFrame({"a": -1.0, "b": 1.0}, true)
    without, told = (KnowsTFMClassifier(evidence=each).fit(X, labels).signature(10) for each in (None, evidence))
    assert true.isin(told.selected_features_).sum() >= true.isin(without.selected_features_).sum() + 3


def test_covariates_come_on_top_and_a_category_is_a_term():
    _, X, y = cohort("number")
    X["stage"] = np.resize(["I", "II", "III"], len(X))
    signature = KnowsTFMRegressor(covariates=["stage"]).fit(X, y + 30 * (X["stage"] == "III")).signature(3)
    assert set(signature.selected_features_) == MARKERS | {"stage"}
    weights = signature.weights_.iloc[:, 0]
    assert weights["[stage is III]"] - weights["[stage is I]"] == pytest.approx(30, rel=0.25)


def test_class_weights_move_the_intercept():
    model, X, y = cohort("two classes", 60, 5)
    plain = model.fit(X, y).signature(2).intercepts_
    weighted = model.set_params(class_weight={"no": 1, "yes": 4}).fit(X, y).signature(2).intercepts_
    assert_allclose(weighted - plain, np.log(4), atol=1e-3)


@pytest.mark.parametrize("size", [0, 6, 2.5, True])
def test_an_impossible_size_is_refused(size):
    model, X, y = cohort("two classes", 20, 5)
    with pytest.raises(ValueError, match="the model has 5"):
        model.fit(X, y).signature(size)
