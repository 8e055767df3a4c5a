"""What a study says of its evidence. All cohorts here are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.writing import write_table
from knowstfm.evidence.sources import load_evidence
from knowstfm.features.normalisation import Measurement
from knowstfm.study.evidence import measure_agreement
from knowstfm.study.evidence_export import fingerprint, passed_on
from knowstfm.study.figures.style import styled
from scipy.stats import ttest_ind

GENES = [f"G{number}" for number in range(1000)]
TRUTH = pd.Series(np.r_[np.tile([1.0, -1.0], 25), np.zeros(950)], GENES)


def simulate(seed, strength, samples=40):
    rng, in_tumour = np.random.default_rng(seed), np.arange(samples) % 2
    values = rng.normal(size=(samples, len(GENES))) + strength * np.outer(in_tumour, TRUTH)
    ids, labels = [f"S{n}" for n in range(samples)], np.array(["normal", "tumour"])[in_tumour].tolist()
    return Cohort(pd.DataFrame(values, ids, GENES), labels, ids, "tissue", None, Measurement("genes"), [])


def results(cohort, rows=slice(None)):
    """The forms in which a study of these rows might publish what it found."""
    values, in_tumour = cohort.features[rows], cohort.codes[rows] == 1
    t = pd.Series(ttest_ind(values[in_tumour], values[~in_tumour]).statistic, GENES, name="t")
    best = t.abs().nlargest(80).index
    return {
        "t": t,
        "fold changes": (values[in_tumour].mean() - values[~in_tumour].mean()).rename("logFC"),
        "sizes": t.abs(),
        "ranked list": list(best),
        "signed list": np.sign(t[best]).sort_index(),
        "alphabetical list": sorted(best),
    }


def agreement(cohort, given, **options):
    return measure_agreement(cohort, load_evidence(given, hgnc="none", **options))


@pytest.mark.parametrize("strength", [0, 0.7])
def test_a_cohorts_own_results_are_a_leak_in_every_form(strength):
    cohort = simulate(0, strength)
    assert [form for form, given in results(cohort).items() if not agreement(cohort, given).leak] == []
    assert "many of them" in agreement(cohort, results(cohort, slice(32))["t"]).leak


@pytest.mark.parametrize("strength", [0, 1, 4])
def test_other_samples_and_even_the_truth_are_no_leak(strength):
    cohort, honest = simulate(0, strength), results(simulate(1, strength, 200))
    honest |= {"truth": TRUTH, "true list": GENES[:50]}
    assert [form for form, given in honest.items() if agreement(cohort, given).leak] == []


def test_the_truth_is_no_leak_where_pairing_cancels_most_noise():
    cohort = simulate(0, 1)
    patients = np.repeat(3 * np.random.default_rng(5).normal(size=(20, len(GENES))), 2, axis=0)
    paired = replace(cohort, features=cohort.features + patients, groups=[f"P{n // 2}" for n in range(40)])
    assert agreement(paired, results(simulate(1, 1, 200))["t"]).leak is None


def test_a_leak_is_found_for_three_classes_and_for_endpoints():
    cohort = simulate(0, 0, 42)
    three = replace(cohort, labels=list("abc") * 14)
    means = three.features.groupby(three.labels).mean().T
    assert agreement(three, means.sub(means.mean(axis=1), axis=0)).leak
    assert agreement(three, sorted(means.var(axis=1).nlargest(80).index)).leak
    ages = np.random.default_rng(1).uniform(30, 80, 42)
    numeric = replace(cohort, labels=[], endpoint="continuous", numbers=ages.tolist())
    assert agreement(numeric, cohort.features.corrwith(pd.Series(ages, cohort.features.index))).leak
    survival = replace(numeric, endpoint="survival", event_name="dead", numbers=[[age, age % 1 < 0.7] for age in ages])
    assert agreement(survival, passed_on(survival).drop(columns="cohort")).leak
    assert not agreement(survival, passed_on(replace(survival, features=simulate(1, 0, 42).features))).leak


def test_genes_tsv_passes_on_its_effects_and_gives_its_own_cohort_away(tmp_path):
    cohort = simulate(0, 2)
    write_table(passed_on(cohort).head(5).rename_axis("gene").reset_index(), tmp_path / "genes.tsv")
    assert "these very samples" in agreement(cohort, tmp_path).leak
    later = agreement(simulate(1, 2), tmp_path / "genes.tsv")
    assert later.leak is None and not later.is_learnt and later.columns["agrees"].tolist() == ["yes"] * 5
    renamed = replace(simulate(1, 2), labels=["a", "b"] * 20)
    assert agreement(renamed, tmp_path).is_learnt
    assert set(agreement(renamed, tmp_path, effect="effect_in_tumour", higher_in="a").columns["agrees"]) == {"no"}
    reordered = cohort.features.iloc[::-1, ::-1].reset_index(drop=True)
    assert fingerprint(replace(cohort, features=reordered)) == fingerprint(cohort) != fingerprint(simulate(1, 2))


def test_the_agreement_is_counted_and_drawn():
    cohort = simulate(0, 2)
    right, wrong = (agreement(cohort, TRUTH, higher_in=name) for name in ("tumour", "normal"))
    assert "50 strongest genes, 50 go the same way" in right.summary and "genes, 0 go the same way" in wrong.summary
    plain = agreement(cohort, GENES[:8])
    assert "same way" not in plain.summary and list(plain.columns) == ["evidence"]
    with styled():
        assert [len(each.figure().axes[1].patches) for each in (right, plain)] == [20, 8]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("given", [["sex"], ["sex", "G0"], TRUTH[:3]])
def test_a_general_table_with_categories_gaps_and_batches(given):
    cohort = simulate(0, 2)
    features = cohort.features[GENES[:4]].assign(sex=np.array(list("FFMM") * 10, object), empty=np.nan, constant=1.0)
    features.iloc[0, 0] = np.nan
    general = replace(cohort, features=features, measurement=Measurement("general"), batches=list("aabb") * 10)
    found = agreement(general, given)
    with styled():
        assert found.leak is None and len(found.figure().axes[1].patches) == len(set(found.best) - {"sex"})
    assert passed_on(general)["effect_in_tumour"].head(2).round().tolist() == [1, -1]
