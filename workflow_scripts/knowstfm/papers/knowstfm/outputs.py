"""What each of the paper's tables and figures is made from."""

from typing import Any

from knowstfm.papers.knowstfm.grid import ALL_COLUMNS, TRACKS, Grid, Part

TABLES = [f"table{number}" for number in range(1, 32)]
FIGURES = [f"figure{number}" for number in range(2, 7)]

EXTRA_TABLES = ["all_genes"]  # not in the paper

SELECTION_TABLES = {"table11": "top100", "table12": "top50_rnd50", "table13": "top25_rnd75", "table14": "rnd100"}
SELECTION_TABLES["all_genes"] = ALL_COLUMNS
_IN_ORDER = (
    "QSAR-biodeg SPECT automobile cirrhosis dermatology diabetes_pima glass glioma heart-h heart-statlog hepatitis "
    "steel-plates-fault stroke"
)
DATASET_TABLES = {f"table{number}": name for number, name in enumerate(_IN_ORDER.split(), 17)}


def parts_behind(output: str, grid: Grid) -> list[Part]:
    """The scores that it shows."""
    panels = [Part("panels", selection) for selection in grid.selections("panels")]
    if output in SELECTION_TABLES:
        return [part for part in panels if part.selection == SELECTION_TABLES[output]]
    if output in DATASET_TABLES:
        return [part._replace(dataset=DATASET_TABLES[output]) for part in grid.parts("general")]
    if output in ("table3", "table30"):
        return grid.parts("general")
    return {
        "table1": panels[:1],
        "table2": panels,
        "table4": [Part("general")],
        "table5": [Part("networks")],
        "table15": panels,
        "table16": [part for part in grid.parts("general") if part.sweep == "knowstfm_sweep"],
        "figure2": panels[:1],
        "figure3": panels,
    }.get(output, [])


def facts_behind(output: str, grid: Grid) -> list[tuple[str, str]]:
    """The records that it shows, as the folder under `facts/` and the name in it."""
    entries = grid.config["models"]
    models = [name for name in grid.models() if "prior" in entries[name]]
    priors = dict.fromkeys(entries[name]["prior"] for name in models)
    built_here = [name for name in grid.models() if "backbone" in entries[name] and "package" not in entries[name]]
    kind, names = {
        "table6": ("pretraining", models),
        "table7": ("backbones", built_here),
        "table8": ("priors", [prior for prior in priors if grid.config["priors"][prior].get("dump")]),
        "table9": ("datasets", grid.datasets("panels")),
        "table10": ("datasets", grid.datasets("general")),
        "table31": ("graphs", grid.datasets("general")),
        "figure4": ("graphs", grid.datasets("general")),
        "figure5": ("graphs", grid.datasets("networks")),
        "figure6": ("attention", [grid.config["attention"]["dataset"]]),
    }.get(output, ("", []))
    return [(kind, name) for name in names]


def layout(output: str, grid: Grid) -> dict[str, Any]:
    """The settings that shape it, besides those that reach it through its scores and facts."""
    config = grid.config
    tracks = [part.track for part in parts_behind(output, grid)] or TRACKS
    keys = ("command", "metric", "seeds", "folds", "baselines", "comparisons", "tie_margin", "qids", "llm_graphs")
    shared = {key: config[key] for key in keys}
    labels = {name: grid.label(name) for name in (*config["models"], *config["arms"])}
    return (
        shared
        | {"labels": labels, "attention": output == "figure6" and config["attention"]}
        | {track: config[track] for track in tracks}
    )
