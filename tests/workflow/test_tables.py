import io
import shutil
import subprocess

import pandas as pd
import pytest
from knowstfm.models.catalog import BACKBONES, build_backbone
from knowstfm.papers.graph_priors.facts import PriorStudyFacts
from knowstfm.papers.graph_priors.table import results_table
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.outputs import FIGURES, TABLES, facts_behind
from knowstfm.papers.knowstfm.report.captions import slot_count
from knowstfm.papers.knowstfm.report.figures import build_figure
from knowstfm.papers.knowstfm.report.paper_tables import build_table
from knowstfm.papers.knowstfm.resources import dataset_names
from knowstfm.papers.knowstfm.scores import read_parts
from knowstfm.papers.table import NOT_RUN, Number, PaperTable, to_csv, to_latex, to_markdown
from knowstfm.pipeline.location import WORKFLOW

PANELS = dataset_names("panels")[:12]
NANO = ["nanotabicl-big-base", "nanotabpfn-big-base"]
HOSTILE = PaperTable(
    "100% of a_b & `--c`", ["=name", "Δ"], [["=1+1", Number(-0.5, 0.1, "**")], ["[a|b] <i>#$_{~^\\", 3]]
)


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


def line(table, start):
    (found,) = (note for note in table.notes if note.startswith(start))
    return found


def test_table1_averages_folds_then_data_sets_and_calls_a_tie_a_tie(grid, scores):
    table = build_table("table1", grid, scores, {})
    mean = cells(table, "Mean of 2 nano checkpoints")
    assert (str(mean["KnowsTFM"]), str(mean["LoRA FT"])) == ("0.655 ± 0.036", "0.555 ± 0.036")
    assert [arm for arm, cell in mean.items() if getattr(cell, "bold", False)] == ["KnowsTFM", "Random graph"]
    assert str(cells(table, "Δ vs Vanilla FT")["KnowsTFM"]) == "+0.100"
    assert line(table, "Default model: KnowsTFM − Vanilla FT").endswith(": better.")
    assert line(table, "Default model: KnowsTFM − Random graph").endswith(": a tie.")
    assert "within ±0.02." in line(table, "Tests are paired")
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


@pytest.mark.parametrize(
    ("gains", "margin", "verdict"),
    [
        ([0.3, -0.3] * 6, 0.02, "inconclusive"),
        ([0.01, -0.01] * 6, 0.02, "a tie"),
        ([0.01, -0.01] * 6, 0.005, "inconclusive"),
        ([-0.1, -0.11] * 6, 0.02, "worse"),
        ([0.1, 0.11, 0.12], 0.02, "inconclusive"),  # the interval leaves out 0, but three pairs prove nothing
    ],
)
def test_low_power_is_inconclusive_and_a_tie_follows_the_margin(configure, made_up_scores, gains, margin, verdict):
    panels = {"datasets": PANELS[: len(gains)], "models": ["default"], "arms": ["full", "knowstfm"]}
    grid = Grid(configure(seeds=[0], tie_margin=margin, panels=panels, general={"datasets": []}))
    gain = dict(zip(PANELS, gains, strict=False))
    scores = made_up_scores(grid, lambda cell, *_: 0.5 + gain.get(cell.dataset, 0) * (cell.arm == "knowstfm"))
    table = build_table("table1", grid, scores, {})
    assert line(table, "Default model: KnowsTFM − Vanilla FT").endswith(f": {verdict}.")
    assert f"within ±{margin}." in line(table, "Tests are paired")


def test_models_with_other_seeds_count_alike_and_a_difference_says_why_it_is_not_the_cells(configure, made_up_scores):
    panels = {"datasets": PANELS, "models": NANO, "exceptions": [{"models": NANO[:1], "seeds": [0]}]}
    grid = Grid(configure(panels=panels | {"selections": ["top50_rnd50"]}, general={"datasets": []}))
    levels = {NANO[0]: 0.4, NANO[1]: 0.6}
    scores = made_up_scores(grid, lambda cell, seed, _: levels.get(cell.model, 0.8 - 0.05 * seed))
    table = build_table("table1", grid, scores, {})
    assert cells(table, "Mean of 2 nano checkpoints")["KnowsTFM"].value == pytest.approx(0.5)
    assert cells(table, "Logistic regression")["Zero-shot"].value == pytest.approx(0.75)
    one_seed, all_seeds = (line(table, f"{grid.label(model)}: KnowsTFM − Logistic") for model in NANO)
    assert "= -0.400" in one_seed and "This is 0.400 − 0.800, on the splits that both ran" in one_seed
    assert "= -0.150" in all_seeds and "This is" not in all_seeds


def test_each_checkpoint_has_its_tests_and_published_figures_whatever_the_others_lack(configure, made_up_scores):
    models = ["nanotabicl-small-small", "nanotabpfn-small-small", "nanotabpfn-big-base"]
    grid = Grid(configure(seeds=[0], panels={"datasets": PANELS, "models": models}, general={"datasets": []}))
    scores = made_up_scores(grid, lambda cell, *_: 0.5 + (cell.arm == "knowstfm") * (0.1 + small_spread(cell.dataset)))
    lost = (scores["model"] == models[2]) | (scores["model"] == models[0]) & ~scores["dataset"].isin(PANELS[:2])
    partial = scores[~lost]
    table, claim = build_table("table1", grid, partial, {}), "NanoTabPFN small-prior, small: KnowsTFM − Vanilla FT"
    assert line(table, claim) == line(build_table("table1", grid, scores, {}), claim)
    assert line(table, claim).endswith("better. The published +0.063 is outside the interval.")
    assert "KnowsTFM 0.767" in line(table, "Published balanced accuracy on CuMiDa-42, for NanoTabPFN small-prior")
    assert not any("for NanoTabPFN big-prior" in note for note in table.notes)
    assert cells(table, "Mean of 2 nano checkpoints")["KnowsTFM"].mark == "(2/12)"
    assert f"on any but {PANELS[0]}, {PANELS[1]}," in line(table, "Not run: NanoTabICL")
    assert line(table, "NanoTabICL small-prior, small has 1 graph slot").endswith("as (hard), with no soft slot.")
    assert line(table, "NanoTabPFN small-prior, small has 3 graph slots").endswith("runs as it stands.")


def small_spread(dataset):
    return 0.001 * (PANELS.index(dataset) if dataset in PANELS else 0)


@pytest.mark.parametrize("backbone", [name for name in BACKBONES if "-v2" not in name])
def test_the_tables_count_the_slots_that_a_model_has(backbone):
    deeper = {"nanotabicl": {"row_blocks": 4}, "nanotabpfn": {"layers": 2}}.get(backbone.split("-")[0], {"rounds": 2})
    for settings in {}, deeper:
        slots = build_backbone(backbone, **settings).graph_slots()
        assert slot_count({"backbone": backbone, "settings": settings}) == len(slots)


def test_a_caption_names_only_the_graphs_that_its_cells_used(grid, scores):
    assert "Wikidata's three policies (KnowsTFM)" in build_table("table4", grid, scores, {}).caption
    unlinked = scores.query("arm != 'knowstfm'").copy()
    unlinked.loc[unlinked["arm"] == "random_graph", "settings"] = '{"origin": "borrowed"}'
    table = build_table("table4", grid, unlinked, {})
    assert "Graphs: a random graph (Random graph); a language model's own edges (LLM-direct graph)." in table.caption
    assert "Wikidata" not in table.caption and cells(table, "Δ vs Vanilla FT")["KnowsTFM"] == NOT_RUN


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")  # autorank, on constant scores
def test_an_arm_added_in_the_config_is_shown_and_tested(configure, made_up_scores):
    arms, mine = ["zero_shot", "full", "knowstfm", "mine"], {"label": "My arm", "adaptation": "lora", "rank": 2}
    panels = {"datasets": PANELS, "models": NANO[:1], "arms": arms, "selections": ["top50_rnd50"]}
    tracks = {"panels": panels, "general": {"models": NANO[:1], "arms": arms}, "networks": {"arms": arms}}
    grid = Grid(configure(seeds=[0], arms={"mine": mine}, comparisons={"mine": ["full"]}, **tracks))
    scores = made_up_scores(grid, lambda cell, *_: 0.5 + 0.1 * (cell.arm == "mine"))
    for name in ("table1", "table2", "table3", "table4", "table5", "table12", "table15", "table30"):
        table = build_table(name, grid, scores, {})
        assert "My arm" in [*table.header, *(row[0] for row in table.rows)]
        assert "= +0.100" in line(table, f"{grid.label(NANO[0])}: My arm − Vanilla FT")
    assert "My arm − Vanilla FT: +0.100" in build_figure("figure3", grid, scores, {}).axes[0].get_title()


def test_tables_6_and_8_count_tables_and_batches_and_point_out_another_pool(grid):
    def pretraining(tables):
        recipe = {"steps": 3000, "batch": 4, "accumulate": 1, "seed": 0, "learning_rate": 1e-4}
        prior = {"generator": "tabicl", "dump": {"tables": tables}}
        return {"recipe": recipe | {"muon_learning_rate": None}, "prior": prior, "seconds": 1}

    table = build_table("table6", grid, read_parts([]), {NANO[0]: pretraining(8000), NANO[1]: pretraining(2000)})
    assert [str(cells(table, grid.label(model))["Passes"]) for model in NANO] == ["1.5", "6.0"]
    assert table.notes[0].startswith(f"{grid.label(NANO[1])} was pretrained on 2,000 tables") and len(table.notes) == 2
    dump = {"generator": "tabicl", "bytes": 1, "tables": 8000, "columns": [40, 200], "rows": 300, "classes": 8}
    table = build_table("table8", grid, read_parts([]), {"tabicl_big": dump})
    assert [cells(table, "tabicl_big")[key] for key in ("Batches", "Tables")] == [2000, 8000] and not table.notes


def test_the_study_of_priors_calls_a_tie_only_inside_the_margin():
    facts = PriorStudyFacts.read(WORKFLOW / "results/laptop/facts/graph_priors")
    for margin, verdict in [(0.02, "inconclusive"), (0.5, "tie")]:
        assert cells(results_table(facts, margin), "Uniform mixture")["Verdict"] == verdict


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
