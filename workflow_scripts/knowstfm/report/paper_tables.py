"""The paper's tables by number."""

from dataclasses import replace

import pandas as pd

from knowstfm.experiment.grid import Grid
from knowstfm.experiment.outputs import DATASET_TABLES, SELECTION_TABLES, TABLES
from knowstfm.report import fact_tables
from knowstfm.report.score_tables import arms_by_models, models_by_arms, selections_by_arms, sweep_winners
from knowstfm.report.sheet import Sheet
from knowstfm.report.table import Table


def build_table(name: str, grid: Grid, scores: pd.DataFrame, facts: fact_tables.Facts) -> Table:
    table = _from_facts(name, grid, facts) or _from_scores(name, grid, scores)
    number = f"Table {name.removeprefix('table')}. " * (name in TABLES)
    return replace(table, caption=number + table.caption)


def _from_facts(name: str, grid: Grid, facts: fact_tables.Facts) -> Table | None:
    match name:
        case "table6":
            return fact_tables.pretraining(grid, facts, name)
        case "table7":
            return fact_tables.backbones(grid, facts, name)
        case "table8":
            return fact_tables.priors(grid, facts, name)
        case "table9" | "table10":
            return fact_tables.datasets(grid, facts, name, "panels" if name == "table9" else "general")
        case "table31":
            return fact_tables.mappings(grid, facts, name)
    return None


def _from_scores(name: str, grid: Grid, scores: pd.DataFrame) -> Table:
    def sheet(track: str) -> Sheet:
        return Sheet(grid, scores, track, name, DATASET_TABLES.get(name))

    def without_sweeps(track: str) -> list[str]:
        return [arm for arm in grid.config[track]["arms"] if "sweep" not in grid.config["arms"][arm]]

    match name:
        case "table1" | "table11" | "table12" | "table13" | "table14":
            selection = SELECTION_TABLES.get(name, grid.selections("panels")[0])
            return models_by_arms(sheet("panels"), grid.config["panels"]["arms"], selection)
        case "all_genes":
            untuned = [arm for arm in grid.config["panels"]["arms"] if grid.config["arms"][arm]["adaptation"] == "none"]
            return models_by_arms(sheet("panels"), untuned, SELECTION_TABLES[name])
        case "table2":
            return selections_by_arms(sheet("panels"), ["zero_shot", "full", "knowstfm"])
        case "table15":
            return selections_by_arms(sheet("panels"), ["zero_shot", "full", "lora", "random_graph", "knowstfm"])
        case "table3":
            return arms_by_models(sheet("general"), ["zero_shot", "full", "full_sweep", "knowstfm", "knowstfm_sweep"])
        case "table4":
            return models_by_arms(sheet("general"), without_sweeps("general"))
        case "table5":
            return arms_by_models(sheet("networks"), grid.config["networks"]["arms"])
        case "table16":
            return sweep_winners(sheet("general"), "knowstfm_sweep")
    return models_by_arms(sheet("general"), grid.config["general"]["arms"])  # 17 to 29 on one data set, 30 on all
