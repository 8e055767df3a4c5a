"""`snakemake table1` from the raw files: the published computation in stock float32 PyTorch, against the defaults."""

from collections.abc import Iterator
from pathlib import Path

from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import load_backbone, save_backbone
from knowstfm.models.nano.plain import plain_twin
from knowstfm.papers.knowstfm.scores import read_scores
from timing import snakemake


def measure(
    folder: Path, data_dir: Path | None, panels: list[str], weights: Path | None, arms: list[str]
) -> Iterator[dict]:
    model = load_backbone(weights) if weights else build_backbone("nanotabpfn-small")
    track = {"datasets": panels, "models": ["timed"], "arms": arms, "exceptions": []}
    sides = {"plain": (plain_twin(model), {"precision": "float32", "compile": False}), "default": (model, {})}
    times, scores = {}, {}
    for name, (backbone, settings) in sides.items():
        save_backbone(backbone, folder / f"{name}.safetensors")
        preset = {
            "name": name,
            "data_dir": data_dir and str(data_dir.resolve()),
            "seeds": [0],
            "models": {"timed": {"weights": f"{name}.safetensors"}},
            "panels": track | ({} if data_dir else {"graph": "simulated"}),
        }
        times[name] = snakemake(folder, preset | settings, "table1")
        runs = read_scores(folder / f"results/{name}/scores.parquet").query("steps > 0")
        scores[name] = runs.set_index(["dataset", "selection", "arm", "seed", "fold"])["balanced_accuracy"]
        gaps = scores[name] - scores["plain"]
        yield {
            "path": name,
            "seconds": times[name],
            "ratio": round(times["plain"] / times[name], 1),
            "tuning steps": int(runs["steps"].sum()),
            "runs": len(runs),
            "balanced accuracy": f"{scores[name].mean():.3f}",
            "paired difference": f"{gaps.mean():+.3f} ± {gaps.sem():.3f}",
        }
