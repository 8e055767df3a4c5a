import json

import numpy as np
import pandas as pd
import pytest
import yaml
from knowstfm.papers.knowstfm.grid import TRACKS, Grid
from knowstfm.pipeline.location import WORKFLOW


def merged(base, override):
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: merged(base.get(key), value) for key, value in override.items()}


@pytest.fixture(scope="session")
def configure():
    """config.yaml, then a preset, then overrides, merged as Snakemake does it."""

    def build(preset=None, **overrides):
        config = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())
        if preset:
            config = merged(config, yaml.safe_load((WORKFLOW / "presets" / f"{preset}.yaml").read_bytes()))
        return json.loads(json.dumps(merged(config, overrides)))

    return build


@pytest.fixture(scope="session")
def made_up_scores():
    """A row for every run of a grid, with the score that `score(cell, seed, fold)` gives."""

    def build(grid: Grid, score):
        rows = []
        for track in TRACKS:
            for cell in (cell for part in grid.parts(track) for cell in grid.cells(part)):
                settings = grid.settings(track, cell.model, cell.arm) if cell.arm != "baseline" else {}
                for seed in grid.seeds(track, *cell[1:]):
                    for fold in range(grid.config["folds"]):
                        chosen = {"rank": 8 if fold else 32, "learning_rate": 0.002, "schedule": ["soft", "hard"]}
                        run = {"seed": seed, "fold": fold, "balanced_accuracy": score(cell, seed, fold)}
                        about = {"settings": json.dumps(settings), "chosen": json.dumps(chosen), "parameters": 848_770}
                        rows.append(cell._asdict() | run | about)
        return pd.DataFrame(rows)

    return build


@pytest.fixture
def panel():
    """30 rows of 40 genes, of which the first three tell the classes apart."""
    rng = np.random.default_rng(0)
    labels = np.arange(30) % 2
    values = rng.normal(size=(30, 40))
    values[:, :3] += 4 * labels[:, None]
    front = pd.DataFrame({"sample": [f"s{row}" for row in range(30)], "label": np.array(["a", "b"])[labels]})
    return pd.concat([front, pd.DataFrame(values, columns=[f"G{gene:02d}" for gene in range(40)])], axis=1)
