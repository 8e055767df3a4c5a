"""The paper's tables by number."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from knowstfm.papers.knowstfm.grid import ALL_COLUMNS, Grid
from knowstfm.papers.knowstfm.outputs import DATASET_TABLES, SELECTION_TABLES, TABLES
from knowstfm.papers.knowstfm.report import fact_tables
from knowstfm.papers.knowstfm.report.results import Results, own_arms
from knowstfm.papers.knowstfm.report.score_tables import (
    arms_by_models,
    models_by_arms,
    selections_by_arms,
    sweep_winners,
)
from knowstfm.papers.table import PaperTable

FROM_FACTS: dict[str, Callable[..., PaperTable]] = {
    "table6": fact_tables.pretraining,
    "table7": fact_tables.backbones,
    "table8": fact_tables.priors,
    "table9": partial(fact_tables.datasets, track="panels"),
    "table10": partial(fact_tables.datasets, track="general"),
    "table31": fact_tables.mappings,
}


def build_table(name: str, grid: Grid, scores: pd.DataFrame, facts: fact_tables.FactsByName) -> PaperTable:
    table = FROM_FACTS[name](grid, facts, name) if name in FROM_FACTS else _from_scores(name, grid, scores)
    number = f"Table {name.removeprefix('table')}. " * (name in TABLES)
    return replace(table, caption=number + table.caption)


def _from_scores(name: str, grid: Grid, scores: pd.DataFrame) -> PaperTable:
    def show(track: str, arms: list[str], selections: Sequence[str] = (ALL_COLUMNS,)) -> Results:
        return Results(grid, scores, track, arms, selections, only=DATASET_TABLES.get(name))

    entries, selections = grid.config["arms"], grid.selections("panels")
    panel_arms, general_arms = grid.config["panels"]["arms"], grid.config["general"]["arms"]
    match name:
        case "table1" | "table11" | "table12" | "table13" | "table14":
            return models_by_arms(show("panels", panel_arms, [SELECTION_TABLES.get(name, selections[0])]), name)
        case "all_genes":
            untuned = [arm for arm in panel_arms if entries[arm]["adaptation"] == "none"]
            return models_by_arms(show("panels", untuned, [SELECTION_TABLES[name]]), name)
        case "table2" | "table15":
            controls, own = ["lora", "random_graph"] if name == "table15" else [], own_arms(grid, "panels")
            arms = ["zero_shot", "full", *controls, "knowstfm", *own]
            return selections_by_arms(show("panels", arms, selections), name, own)
        case "table3":
            arms = ["zero_shot", "full", "full_sweep", "knowstfm", "knowstfm_sweep", *own_arms(grid, "general")]
            return arms_by_models(show("general", arms), name)
        case "table4":
            return models_by_arms(show("general", [arm for arm in general_arms if "sweep" not in entries[arm]]), name)
        case "table5":
            return arms_by_models(show("networks", grid.config["networks"]["arms"]), name)
        case "table16":
            return sweep_winners(Results(grid, scores, "general", ["knowstfm_sweep"], with_baselines=False), name)
    return models_by_arms(show("general", general_arms), name)  # 17 to 29 on one data set, 30 on all
