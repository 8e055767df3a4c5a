"""The study, from its cross-validation to the command that runs it through Snakemake."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import fields, replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from knowstfm.cli import build_parser, main
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.graphs.sources import load_graph
from knowstfm.pipeline.config import schema
from knowstfm.study import folds, steps
from knowstfm.study.crossvalidation import compare_arms
from knowstfm.study.design import Design, permutation_blocks
from knowstfm.study.launch import study_settings
from knowstfm.study.permutations import permuted_scores
from knowstfm.study.report import write_report
from sklearn.metrics import balanced_accuracy_score

DESIGN = Design(model="default", adaptation="auto", folds=3, seed=0)
FILES = ["matrix.tsv", "--samples", "clinical.csv", "--label", "response", "--hgnc", "none"]


@pytest.fixture
def cohort(panel):
    settings = {"data": "matrix.tsv", "samples": "clinical.csv", "label": "response", "hgnc": "none"}
    return read_cohort(CohortOptions.from_flat(settings))


def test_held_out_samples_reach_no_fit(cohort, monkeypatch):
    graph = load_graph("kg.csv")
    before = compare_arms(cohort, graph, DESIGN, repeats=1, shuffles=1)
    monkeypatch.setattr(folds.Fitter, "assign", lambda *arguments: before.folds[0])
    kept, *changed = np.flatnonzero(before.folds[0] == 0)
    features, labels = cohort.features.copy(), np.array(cohort.labels)
    features.iloc[changed] = np.random.default_rng(0).normal(0, 50, (len(changed), features.shape[1]))
    labels[changed] = labels[changed][::-1]
    after = compare_arms(replace(cohort, features=features, labels=list(labels)), graph, DESIGN, 1, 1)
    np.testing.assert_array_equal(after.importances[0], before.importances[0])
    for arm, probabilities in before.predictions.items():
        np.testing.assert_allclose(after.predictions[arm][0, kept], probabilities[0, kept], atol=1e-5)


def test_selection_among_many_noise_genes_finds_nothing(cohort):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3000)), cohort.features.index).add_prefix("G")
    assert np.mean(permuted_scores(replace(cohort, features=noise), None, DESIGN, range(1, 7))) < 0.6


def test_users_names_stay_text_everywhere(cohort):
    gene, odd_class = "<script>alert(1)</script>$x_{$", '=HYPERLINK("x")<b>'
    names = [gene + name for name in cohort.features]
    cohort = replace(
        cohort,
        features=cohort.features.set_axis(names, axis=1).rename(index="@{}".format),
        labels=[odd_class if label == "class-0" else "_other" for label in cohort.labels],
        label_name="<i>response",
        notes=["<iframe>"],
    )
    graph = load_graph(nx.path_graph(names))
    outcomes = compare_arms(cohort, graph, DESIGN, repeats=1, shuffles=1)
    write_report(Path("out"), cohort, outcomes, np.full(19, 0.5), DESIGN, graph, ["/private/<u>.csv"])

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append((tag, dict(attributes))), texts.append
    page.feed(Path("out/report.html").read_text())
    assert not {tag for tag, _ in tags} & {"script", "iframe", "i", "u", "link", "a"}
    assert [attributes["src"][:5] for _, attributes in tags if "src" in attributes] == ["data:"] * 9
    assert any(text.startswith(gene) for text in texts)
    assert "private" not in "".join(texts)
    assert gene in "".join(ElementTree.parse("out/figures/heat_map.svg").getroot().itertext())
    assert "_other" in "".join(ElementTree.parse("out/figures/roc.svg").getroot().itertext())
    assert set(nx.read_graphml("out/subnetwork.graphml")) <= set(names)
    predictions = pd.read_csv("out/predictions.tsv", sep="\t")
    assert set(predictions["label"]) == {f"'{odd_class}", "_other"}
    assert predictions["sample"].str.startswith("'@").all()


def test_the_command_writes_a_report_and_resumes(panel, capfd):
    Path("kg.csv").rename("kg {2}.csv")
    command = ["study", *FILES, "--graph", "kg {2}.csv", "--out", "my study", "--folds", "3", "--repeats", "2"]
    command += ["--shuffles", "3", "--permutations", "19", "--cores", "2"]
    assert main(command) == 0
    printed = capfd.readouterr()
    assert "Can “response” be predicted? Yes" in printed.out
    assert "Building DAG" not in printed.out + printed.err

    predictions = pd.read_csv("my study/predictions.tsv", sep="\t")
    assert list(predictions["label"]) == list(panel["label"][predictions["sample"]])
    assert predictions.groupby(["repeat", "group"])["fold"].nunique().eq(1).all()
    assert predictions["group"].nunique() == 20
    scores = pd.read_csv("my study/scores.tsv", sep="\t")
    recomputed = balanced_accuracy_score(predictions["label"], predictions["prediction"])
    assert scores["balanced_accuracy"][0] == pytest.approx(recomputed)
    best = pd.read_csv("my study/genes.tsv", sep="\t").iloc[0]
    assert best["direction"] == f"higher in {panel.groupby('label')[best['gene']].mean().idxmax()}"
    assert best["effect_size"] > 1

    fits = {path: path.stat().st_mtime_ns for path in Path("my study/intermediate").iterdir()}
    page = Path("my study/report.html").read_text()
    Path("my study/report.html").unlink()
    assert main(command) == 0
    assert Path("my study/report.html").read_text() == page
    assert {path: path.stat().st_mtime_ns for path in fits} == fits

    # A copy lacks Snakemake's records. The new sheet has the old one's size and time, and two labels swapped.
    shutil.copytree("my study", "copy", ignore=shutil.ignore_patterns(".*"))
    Path("copy/figures/mine.svg").write_text("mine")
    state, sheet = Path("clinical.csv").stat(), pd.read_csv("clinical.csv")
    sheet.assign(response=np.random.default_rng(0).permutation(sheet["response"])).to_csv("clinical.csv", index=False)
    os.utime("clinical.csv", ns=(state.st_atime_ns, state.st_mtime_ns))
    assert main(["study", *FILES, "--folds", "3", "--repeats", "1", "--out", "copy"]) == 0
    assert "No better than chance" in Path("copy/verdict.txt").read_text()
    assert Path("copy/figures/mine.svg").read_text() == "mine"
    assert not Path("copy/figures/subnetwork.svg").exists()

    Path("my study/genes.tsv").write_text("with my notes")
    assert main(command) == 1
    assert "'genes.tsv' changed since the study wrote its report" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["study.yaml", "figures/roc.svg", "logs/report.log"])
def test_another_file_of_a_products_name_is_never_replaced(panel, capsys, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("name: mine")
    assert main(["study", *FILES, "--out", "out"]) == 1
    assert f"would overwrite {name}" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_killing_the_command_stops_its_jobs_even_with_a_read_only_home(panel, monkeypatch, number):
    for name in ("KNOWSTFM_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(Path("matrix.tsv").absolute()))  # not even root can write below a file
    command = [sys.executable, "-c", "import sys, knowstfm.cli; sys.exit(knowstfm.cli.main())", "study", *FILES]
    with psutil.Popen([*command, "--permutations", "9999", "--cores", "1"]) as study:
        while not list(Path("study/logs").glob("permutations*")):
            assert study.poll() is None
            time.sleep(0.1)
        started = study.children(recursive=True)
        study.send_signal(number)
    deadline = time.monotonic() + 20
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(started) > 1 and not any(map(is_running, started))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_checkpoints_study_follows_the_code_of_every_backbone(monkeypatch):
    asked = []
    monkeypatch.setattr(steps, "model_code", lambda script, backbone, without: asked.append(backbone))
    for model in ("default", "nano.safetensors"):
        steps.StudySteps(study_settings({"data": "x.csv", "model": model}), {}).fingerprint("arms")
    assert asked == ["kernelnet"] * 2 + [None] * 2


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--permutations", "5"], "study.permutations: 5 is less than the minimum of 19"),
        (["--group", "response"], "3 or more different values of 'response' in each class"),
        (["--graph", "other.tsv"], "The graph links none of the genes"),
        (["--graph", "absent.csv"], "no graph file at absent.csv"),
        (["--out", "."], "would overwrite genes.tsv"),
    ],
)
def test_a_mistake_stops_the_study_before_any_job(panel, capsys, extra, message):
    Path("other.tsv").write_text("A1\tB1\nB1\tC1\n")
    Path("genes.tsv").write_text("mine")
    assert main(["study", *FILES, *extra]) == 1
    assert message in capsys.readouterr().err
    assert not Path("study").exists()


def test_every_option_is_a_config_key():
    study = build_parser()._subparsers._group_actions[0].choices["study"]
    options = {action.dest for action in study._actions} - {"help", "cores", "profile", "snakemake"}
    assert options == set(schema()["properties"]["study"]["properties"]) >= {field.name for field in fields(Design)}


def test_more_permutations_keep_the_finished_jobs():
    assert permutation_blocks(199, DESIGN) == ["1-199"]
    assert permutation_blocks(450, DESIGN) == [*permutation_blocks(400, DESIGN), "401-450"]
    assert permutation_blocks(45, replace(DESIGN, adaptation="lora")) == ["1-40", "41-45"]


def test_help_imports_nothing_heavy():
    code = "import sys; from knowstfm.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "knowstfm.cli" in loaded
    assert not {"numpy", "pandas", "torch", "snakemake"} & set(loaded)
