"""Evidence that is given in Python, and how any evidence meets a cohort's genes and classes."""

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier
from knowstfm.data import genes as gene_module
from knowstfm.data.genes import read_hgnc
from knowstfm.evidence import matching
from knowstfm.evidence.sources import load_evidence
from sklearn.base import clone

GENES = ["ESR1", "GATA3", "FOXC1", "KRT5", "ACTB"]
EFFECTS = pd.Series([2.0, -1.5], ["ESR1", "KRT5"])
HGNC = """symbol\tentrez_id\tensembl_gene_id\talias_symbol
ESR1\t2099\tENSG00000091831\tERA|X
KRT5\t3852\tENSG00000186081\tHC|X
"""


@pytest.mark.parametrize(
    ("titles", "classes"),
    [
        ((0, 1), (0, 1)),
        ((0, 1), ("0", "1")),
        (("0", "1"), (0.0, 1.0)),
        ((0, 1), (False, True)),
        (("Normal", "tumor"), ("normal", "tumour")),
        (("B", "T"), ("B", "T")),
        (("F", "M"), ("F", "M")),
        (("LR", "HR"), ("LR", "HR")),
        (("ER-", "ER+"), ("ER-", "ER+")),
        (("down", "up"), ("down", "up")),
        (("no change", "change"), ("no change", "change")),
        (("inv(16)", "t(8;21)"), ("inv(16)", "t(8;21)")),
        (("lower", "upper"), ("lower", "upper")),
        (("HR-positive", "HR-negative"), ("HR-positive", "HR-negative")),
    ],
)
def test_a_frames_columns_are_matched_to_the_classes_by_name(read, titles, classes):
    frame = pd.DataFrame({titles[1]: EFFECTS, titles[0]: -EFFECTS})
    assert read(frame, classes=classes) == ("stated", [4, 0, 0, -3, 0])
    assert read(np.sign(frame), classes=classes) == ("stated", [2, 0, 0, -2, 0])


def test_a_frame_may_cover_some_classes_and_hold_others():
    evidence = load_evidence(pd.DataFrame({"b": EFFECTS, "z": -EFFECTS}), hgnc="none")
    assert evidence.findings(["KRT5"], ["a", "b", "c"])[0].effects.tolist() == [[0, -1.5, 0]]
    assert "No class is called 'z'" in evidence.describe(["KRT5"], ["a", "b", "c"])[0]


def test_other_forms_in_python(read):
    signed = [2, 0, 0, -1.5, 0]
    assert read(EFFECTS) == read(EFFECTS.to_dict()) == ("learnt", signed)
    assert read(EFFECTS.rename("tumour")) == read(EFFECTS, higher_in="tumour") == ("stated", signed)
    assert read(EFFECTS, higher_in=0, classes=[1, 0]) == ("stated", signed)
    assert read(load_evidence(EFFECTS), higher_in=0, classes=[1, 0]) == ("stated", signed)
    assert read(pd.DataFrame({"case": EFFECTS, "control": -EFFECTS})) == ("learnt", [4, 0, 0, -3, 0])
    assert read(pd.DataFrame({"Unnamed: 0": EFFECTS.index, "stat": EFFECTS.to_numpy()})) == ("learnt", signed)
    assert read({"up": ["ESR1"], "down": ["KRT5"]}) == ("learnt", [1, 0, 0, -1, 0])
    for names in (["ESR1", "KRT5"], {"ESR1", "KRT5"}, EFFECTS.index, pd.Series(EFFECTS.index), [["ESR1", "KRT5"]]):
        assert read(names) == ("unsigned", [1, 0, 0, 1, 0])


def test_an_endpoint_has_a_high_and_a_low_end(read):
    assert read(pd.DataFrame({"logFC": EFFECTS, "t": EFFECTS}), classes=None)[0] == "learnt"
    assert read(EFFECTS, classes=None) == ("stated", [2, 0, 0, -1.5, 0])
    assert read(EFFECTS, classes=None, higher_in="low") == ("stated", [-2, 0, 0, 1.5, 0])


def test_several_may_be_given_and_each_must_match(write):
    path = write("GATA3\nFOXC1\n")
    both = load_evidence([EFFECTS, path], higher_in=["tumour", "auto"], hgnc="none")
    assert [each.signed for each in both.findings(GENES, ["normal", "tumour"])] == [True, False]
    with pytest.raises(ValueError, match=r"No gene of evidence\.txt"):
        both.findings(["ESR1"], ["normal", "tumour"])
    with pytest.raises(FileNotFoundError, match=r"missing\.csv"):
        load_evidence([str(path), "missing.csv"])


@pytest.mark.parametrize(
    "names",
    [
        ("ENSG00000091831.24", "ENSG00000186081"),
        (2099, 3852),
        ("ERA", "HC"),
        ("Esr1", "Krt5"),
        ("ESR1|2099", "KRT5|3852"),
    ],
)
def test_names_resolve_on_either_side(read, write, names):
    hgnc = write(HGNC, "hgnc.tsv")
    assert read(EFFECTS.set_axis(names), hgnc=hgnc) == ("learnt", [2, 0, 0, -1.5, 0])
    assert read(EFFECTS, names, hgnc=hgnc) == ("learnt", [2, -1.5])


def test_names_that_must_not_resolve(read, write):
    hgnc = read_hgnc(write(HGNC, "hgnc.tsv"))
    assert read(["GATA3", "X"], hgnc=hgnc) == ("unsigned", [0, 1, 0, 0, 0])  # ambiguous
    assert read(["Gata3", "Hc", "Trp53"], hgnc=hgnc) == ("unsigned", [0, 1, 0, 0, 0])  # the mouse's
    row_names = write('"","gene","t"\n"2099","GATA3",1.5\n"3852","MYB",-2\n')
    assert read(row_names, hgnc=hgnc) == ("learnt", [0, 1.5, 0, 0, 0])


def test_only_ids_call_for_a_download(read, write, monkeypatch):
    asked = []
    monkeypatch.setattr(matching, "gene_names", lambda hgnc: asked.append(hgnc) or gene_module.read_hgnc(write(HGNC)))
    assert read(["ESR1", "MYB"], hgnc=None) == ("unsigned", [1, 0, 0, 0, 0]) and not asked
    assert read([2099], hgnc=None) == ("unsigned", [1, 0, 0, 0, 0]) and asked == [None]


@pytest.mark.parametrize("seed", range(3))
def test_order_does_not_count_and_a_shuffle_keeps_the_effects(read, seed):
    rng, genes = np.random.default_rng(seed), [f"G{number}" for number in range(60)]
    frame = pd.DataFrame({"tumour": rng.normal(size=20)}, rng.choice(genes, 20, replace=False))
    kind, effects = read(frame, genes)
    assert read(frame.sample(frac=1, random_state=seed), genes[::-1]) == (kind, effects[::-1])
    control = load_evidence(frame, hgnc="none").shuffled(genes, seed)
    assert read(control, genes) == read(control, genes) != (kind, effects)
    assert (read(control, genes)[0], sorted(read(control, genes)[1])) == (kind, sorted(effects))


def test_a_fit_says_what_it_read_and_learnt():
    rng, y = np.random.default_rng(0), np.repeat(["normal", "tumour"], 6)
    x = pd.DataFrame(rng.normal(size=(12, 5)) + np.outer(y == "normal", [4, 0, 0, -4, 0]), columns=GENES)
    evidence = load_evidence(pd.DataFrame({"logFC": EFFECTS / 2, "t": EFFECTS}), hgnc="none")
    (note,) = clone(KnowsTFMClassifier(evidence=evidence)).fit(x, y).evidence_notes_
    assert "read 't'" in note and "learnt from the training samples: a positive effect is higher in 'normal'" in note
