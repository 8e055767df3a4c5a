import io
import shutil
import subprocess

import pandas as pd
import pytest
from knowstfm.experiment.grid import Grid
from knowstfm.experiment.outputs import FIGURES, TABLES, facts_behind
from knowstfm.experiment.resources import dataset_names
from knowstfm.experiment.scores import read_parts
from knowstfm.report.figures import build_figure
from knowstfm.report.paper_tables import build_table
from knowstfm.report.table import NOT_RUN, Number, Table, to_csv, to_latex, to_markdown

PANELS = dataset_names("panels")[:12]
NANO = ["nanotabicl-big-base", "nanotabpfn-big-base"]
HOSTILE = Table("100% of a_b & `--c`", ["=name", "Δ"], [["=1+1", Number(-0.5, 0.1, "**")], ["[a|b] <i>#$_{~^\\", 3]])


@pytest.fixture(scope="module")
def grid(configure):
    panels = {"datasets": PANELS, "models": [*NANO, "default"], "selections": ["top50_rnd50", "rnd100"]}
    return Grid(configure(seeds=[0], panels=panels, general={"datasets": ["glass", "stroke"]}))


@pytest.fixture(scope="module")
def scores(grid, made_up_scores):
    """KnowsTFM and its random control lead all others by 0.1. The panels range from 0.50 to 0.61."""

    def score(cell, seed, fold):
        level = 0.5 + 0.01 * PANELS.index(cell.dataset) if cell.dataset in PANELS else 0.5
        return level + 0.01 * (fold - 1) + 0.1 * (cell.arm in ("knowstfm", "random_graph"))

    return made_up_scores(grid, score)


def cells(table, row):
    return dict(zip(table.header, next(cells for cells in table.rows if cells[0] == row), strict=True))


def test_table1_averages_folds_then_data_sets_and_calls_a_tie_a_tie(grid, scores):
    table = build_table("table1", grid, scores, {})
    mean = cells(table, "Mean of 2 nano checkpoints")
    assert (str(mean["KnowsTFM"]), str(mean["LoRA FT"])) == ("0.655 ± 0.036", "0.555 ± 0.036")
    assert [arm for arm, cell in mean.items() if getattr(cell, "bold", False)] == ["KnowsTFM", "Random graph"]
    assert str(cells(table, "Δ vs Vanilla FT")["KnowsTFM"]) == "+0.100"
    verdicts = {note.split(" = ")[0]: note.rpartition(": ")[2] for note in table.notes}
    assert verdicts["Default model: KnowsTFM − Vanilla FT"] == "better."
    assert verdicts["Default model: KnowsTFM − Random graph"] == "a tie."
    assert not any(note.startswith("Not run") for note in table.notes)


def test_table15_ranks_the_arms(grid, scores):
    table = build_table("table15", grid, scores, {})
    assert [str(cell) for cell in table.rows[1][2:7]] == ["4.00", "4.00", "4.00", "1.50", "1.50"]
    assert table.rows[0][6].mark == "**"


def test_table16_shows_the_most_frequent_winner(grid, scores):
    row = build_table("table16", grid, scores, {}).rows[0]
    assert [*row[2:6], row[7]] == [8, "0.002", "SH", "2 of 3", 2]


def test_a_missing_fold_takes_its_data_set_out_of_that_cell_and_says_so(grid, scores):
    lost = scores.query("dataset == @PANELS[0] and model == @NANO[0] and arm == 'knowstfm' and fold == 2").index
    table = build_table("table1", grid, scores.drop(lost), {})
    for row in (grid.label(NANO[0]), "Mean of 2 nano checkpoints"):
        assert str(cells(table, row)["KnowsTFM"]) == "0.660 ± 0.033 (11/12)"
        assert not cells(table, row)["KnowsTFM"].bold
    assert str(cells(table, "Δ vs Vanilla FT")["KnowsTFM"]) == "+0.100 (11/12)"
    assert PANELS[0] in table.notes[0]


def test_a_table_says_what_it_lacks_and_how_to_fill_it(grid, scores):
    table = build_table("table4", grid, scores.query("dataset != 'stroke' and arm != 'knowstfm'"), {})
    assert cells(table, "Default model")["KnowsTFM"] == NOT_RUN
    text = to_markdown(table)
    assert all(words in text for words in ("on 1 of 2", "snakemake table4", "paid_calls=true", "xdomain/stroke.csv"))


def test_the_caption_reports_the_budget_that_the_rows_ran_with(grid, scores):
    short = scores.assign(settings='{"max_steps": 30, "pretraining_steps": 300}')
    assert "steps" not in build_table("table1", grid, scores, {}).caption
    assert (
        "at most 30, where the paper has 500. Nano pretraining steps: 300"
        in build_table("table1", grid, short, {}).caption
    )


def test_text_stays_text_and_numbers_stay_numbers():
    frame = pd.read_csv(io.StringIO(to_csv(HOSTILE)))
    assert frame.iloc[0, :4].to_dict() == {"'=name": "'=1+1", "Δ": -0.5, "Δ sd": 0.1, "Δ mark": "**"}
    assert r"[a\|b] \<i>" in to_markdown(HOSTILE)


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_with_nothing_behind_it_says_so(grid, name):
    figure = build_figure(name, grid, read_parts([]), {key: None for _, key in facts_behind(name, grid)})
    assert f"snakemake {name}" in " ".join(figure.get_supxlabel().split())


def test_every_table_builds_with_and_without_results_and_its_latex_compiles(grid, scores, tmp_path):
    tables = [HOSTILE]
    for name in TABLES:
        facts = {key: None for _, key in facts_behind(name, grid)}
        tables += [build_table(name, grid, scores, facts), empty := build_table(name, grid, read_parts([]), facts)]
        assert f"snakemake {name} " in to_markdown(empty)
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    body = "\\clearpage\n".join(map(to_latex, tables))
    document = (
        f"\\documentclass{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    latex = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, text=True, input=""
    )
    assert latex.returncode == 0, latex.stdout[-2000:]
