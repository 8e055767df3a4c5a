"""The tables that describe models, priors, data and graphs: 6 to 10, and 31. Each takes its facts by name."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from knowstfm.papers.knowstfm.availability import advice
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.report.captions import slot_count
from knowstfm.papers.table import NOT_APPLICABLE, NOT_RUN, Entry, Number, PaperTable

type FactsByName = Mapping[str, dict[str, Any] | None]  # None where the job has not run
_PAPER_POOLS = (
    "The paper's Table 6 has pools of 1,000 and 2,000, and so 12 and 6 passes. Its section 3.1 and Table 8 give those "
    "numbers as batches, which hold 4,000 and 8,000 tables and take 3 and 1.5 passes."
)


def pretraining(grid: Grid, facts: FactsByName, target: str) -> PaperTable:
    def row(name: str, fact: dict[str, Any]) -> list[Entry]:
        recipe, pool = fact["recipe"], (fact["prior"].get("dump") or {}).get("tables")
        batch = recipe["batch"] * recipe["accumulate"]
        seen = recipe["steps"] * batch
        passes = Number(seen / pool, format=".1f") if pool else NOT_APPLICABLE
        optimiser = "Muon and AdamW" if recipe["muon_learning_rate"] else "AdamW"
        settings = [f"{optimiser}, {recipe['learning_rate']:g}", recipe["seed"], recipe["steps"], batch, seen]
        return [grid.config["models"][name]["prior"], *settings, pool or "on the fly", passes, round(fact["seconds"])]

    header = ["Model", "Prior", "Optimiser", "Seed", "Steps", "Batch", "Tasks seen", "Prior pool", "Passes", "Wall (s)"]
    caption = (
        "Pretraining of each checkpoint. Batch, tasks seen and prior pool count tables. Wall time is that of the last "
        "start, and so short after a resume."
    )
    table = _table(grid, facts, target, caption, header, row, grid.label)
    used = {name: fact["prior"] for name, fact in facts.items() if fact and fact["prior"].get("dump")}
    notes = [
        f"{grid.label(name)} was pretrained on {note}"
        for name, prior in used.items()
        if (note := _other_size(grid, grid.config["models"][name]["prior"], prior["dump"]["tables"]))
    ]
    if any(prior["generator"] == "tabicl" for prior in used.values()):
        notes.append(_PAPER_POOLS)
    return replace(table, notes=[*table.notes, *notes])


def backbones(grid: Grid, facts: FactsByName, target: str) -> PaperTable:
    def row(name: str, fact: dict[str, Any]) -> list[Entry]:
        settings = ", ".join(f"{key} {value}" for key, value in fact["settings"].items() if value is not False)
        entry = grid.config["models"][name]
        prior = entry.get("prior") or ("shipped weights" if entry["weights"] == "default" else "given weights")
        slots = slot_count(entry | {"settings": fact["settings"]})
        return [prior, settings, fact["parameters"], NOT_APPLICABLE if slots is None else slots]

    header = ["Model", "Prior", "Architecture", "Parameters", "Graph slots"]
    return _table(grid, facts, target, "The models, with their parameters as counted.", header, row, grid.label)


def priors(grid: Grid, facts: FactsByName, target: str) -> PaperTable:
    def row(name: str, fact: dict[str, Any]) -> list[Entry]:
        size = Number(fact["bytes"] / 1e6, format=".1f")
        batches = math.ceil(fact["tables"] / grid.config["priors"][name]["dump"]["batch"])
        columns = "–".join(map(str, fact["columns"]))
        return [fact["generator"], size, batches, fact["tables"], columns, fact["rows"], fact["classes"]]

    header = ["Prior", "Generator", "Size (MB)", "Batches", "Tables", "Columns", "Most rows", "Most classes"]
    table = _table(grid, facts, target, "The synthetic priors, as read from their dumps.", header, row)
    sizes = [_other_size(grid, name, fact["tables"]) for name, fact in facts.items() if fact]
    return replace(table, notes=[*table.notes, *(f"The dump described here held {note}" for note in sizes if note)])


def datasets(grid: Grid, facts: FactsByName, target: str, track: str) -> PaperTable:
    def row(name: str, fact: dict[str, Any]) -> list[Entry]:
        return [fact["rows"], fact["columns"], fact["classes"], Number(100 * fact["majority"], format=".1f")]

    kept = "before any selection of columns" if track == "panels" else "with all columns and at most 1,000 rows"
    caption = f"The {grid.config[track]['label']}, as prepared, {kept}."
    return _table(grid, facts, target, caption, ["Data set", "Rows", "Columns", "Classes", "Majority (%)"], row)


def mappings(grid: Grid, facts: FactsByName, target: str) -> PaperTable:
    def row(name: str, fact: dict[str, Any]) -> list[Entry]:
        figures = fact["statistics"] | {"columns": len(fact["columns"])}
        shares = {key: Number(100 * figures[key], format=".1f") for key in figures if "%" in titles.get(key, "")}
        return [(figures | shares).get(key, NOT_RUN) for key in titles]

    titles = {"columns": "Columns", "coverage": "Mapped (%)", "direct": "Direct", "one_hop": "1-hop"}
    titles |= {"ancestor": "Ancestor", "density": "Union density (%)", "llm_edges": "LLM-direct"}
    titles |= {"llm_density": "LLM density (%)", "jaccard": "Jaccard (%)"}
    header = ["Data set", *titles.values()]
    caption = "Wikidata's coverage of each table, its raw edge counts by policy, and the LLM-direct graph."
    table = _table(grid, facts, target, caption, header, row, sources=("union", "llm"))
    present = [fact for fact in facts.values() if fact]
    body = [cells[1:] for cells, fact in zip(table.rows, facts.values(), strict=True) if fact]
    means = [[f"Mean of {len(body)}", *map(_mean, zip(*body, strict=True))]] * bool(body)
    authors = sorted({fact["llm_author"] for fact in present if "llm" in fact["edges"]})
    notes = [*table.notes, *[f"The LLM-direct graphs were written by {', '.join(authors)}."] * bool(authors)]
    return PaperTable(caption, header, [*table.rows, *means], notes)


def _table(
    grid: Grid,
    facts: FactsByName,
    target: str,
    caption: str,
    header: list[str],
    row: Callable[[str, dict[str, Any]], list[Entry]],
    label: Callable[[str], str] = str,
    sources: Sequence[str] = (),
) -> PaperTable:
    rows = [
        [label(name), *(row(name, fact) if fact else [NOT_RUN] * (len(header) - 1))] for name, fact in facts.items()
    ]
    absent = [name for name, fact in facts.items() if not fact]
    lacking = [source for source in sources for fact in facts.values() if fact and source not in fact["edges"]]
    return PaperTable(caption, header, rows, [advice(grid, target, absent, [], lacking)] if absent or lacking else [])


def _other_size(grid: Grid, prior: str, tables: int) -> str | None:
    """The end of a sentence, if a stored fact comes from a dump of another size than the configured one."""
    configured = (grid.config["priors"][prior].get("dump") or {}).get("tables", tables)
    return (
        None if tables == configured else f"{tables:,} tables of {prior}, where the configuration has {configured:,}."
    )


def _mean(cells: Sequence[Entry]) -> Entry:
    values = [cell.value if isinstance(cell, Number) else cell for cell in cells if not isinstance(cell, str)]
    mark = f"({len(values)}/{len(cells)})" * (len(values) < len(cells))
    return Number(fmean(values), mark=mark, format=".1f") if values else NOT_RUN
