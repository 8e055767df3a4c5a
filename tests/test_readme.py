"""The README's commands and snippets, run as printed. `.ci/run` has its `make` commands; the rest need a cluster."""

import re
import shlex
from pathlib import Path

import pandas as pd
from knowstfm.cli import main

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
# `make demo` runs the same study at its full size.
SHORTER = ["--repeats", "1", "--shuffles", "3", "--permutations", "19"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_commands_and_snippets_run_as_printed(monkeypatch, capsys):
    for line in "".join(blocks("bash")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "knowstfm":
            assert main(arguments + SHORTER * (arguments[0] == "study")) == 0, line
        else:
            assert program in ("make", "pip", "snakemake", "$EDITOR")
    assert "download" not in capsys.readouterr().out
    for folder in ("study", "validation"):
        assert Path(folder, "report.html").is_file()
        assert "Yes" in Path(folder, "verdict.txt").read_text(encoding="utf-8").split("\n\n")[0]
    assert Path("model.signature.xlsx").is_file()

    truth = pd.read_csv("array_clinical.csv", index_col=0)["response"]
    assert (pd.read_csv("predictions.tsv", sep="\t", index_col=0)["prediction"] == truth).mean() > 0.7

    names = {}
    exec("".join(blocks("python")), names)
    assert (names["adapted"].classes_[names["probabilities"].argmax(axis=1)] == truth).mean() > 0.7
    assert names["reasons"].index.equals(truth.index)
