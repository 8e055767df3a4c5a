"""What a run needs from outside, whether this machine has it, and how a user supplies it."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from knowstfm.experiment.grid import WIKIDATA, Cell, Grid, Part
from knowstfm.experiment.resources import panel_sources, published, resource, sheets
from knowstfm.pipeline.config import ConfigError
from knowstfm.pipeline.digest import checksum

DOWNLOADS = "downloads"
SIMULATED = r"simulated-\d+"


class Supplies:
    """A cell whose supplies are missing is left out of the plan, and reads "not run" in the tables."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.config = grid, grid.config
        self.data_dir = Path(self.config["data_dir"]).expanduser() if self.config["data_dir"] else None
        if self.data_dir and not self.data_dir.is_dir():
            raise ConfigError(f"data_dir is {str(self.data_dir)!r}, which is no folder. Correct it, or leave it out.")
        # Asked for each of some 10,000 jobs, and the answers must not change during a run.
        self.local, self.has_dataset = cache(self._local), cache(self._dataset)
        self.has_graph, self.has_model = cache(self._graph), cache(self._model)

    def file(self, *names: str) -> str:
        """The first of these files that is at hand, or else where the first is downloaded to."""
        return self.local(*names) or f"{DOWNLOADS}/{names[0]}"

    def cache_file(self, dataset: str, source: str) -> Path:
        """Where a graph that Gemini had a hand in is kept. It is no rule's output, so Snakemake never deletes it."""
        return resource(f"{self.config['llm_graphs' if source == 'llm' else 'qids']}/{dataset}.yaml")

    def frontier_weights(self) -> list[str]:
        """The weights to fetch: those of the models in use whose package is installed."""
        entries = [self.config["models"][name] for name in self.grid.models()]
        return [self.file(entry["weights"]) for entry in entries if "package" in entry and find_spec(entry["package"])]

    def cells(self, part: Part) -> list[Cell]:
        return [cell for cell in self.grid.cells(part) if self.can_run(cell)]

    def can_run(self, cell: Cell) -> bool:
        source = self.grid.source(self.grid.tracks[cell.dataset], cell.arm)
        graph = self.has_graph(cell.dataset, source) or self.borrowed_density(cell) is not None
        return self.has_dataset(cell.dataset) and self.has_model(cell.model) and graph

    def borrowed_density(self, cell: Cell) -> float | None:
        """The paper's density of Wikidata's union, for a random control whose graph is not at hand."""
        source = self.grid.source(self.grid.tracks[cell.dataset], cell.arm)
        if source != "union" or self.config["arms"][cell.arm].get("control") != "random":
            return None
        return None if self.has_graph(cell.dataset, source) else published()["union_density"].get(cell.dataset)

    def notices(self, parts: Iterable[Part]) -> list[str]:
        """What keeps any of these parts' cells from running."""
        cells = [cell for part in parts for cell in self.grid.cells(part) if not self.can_run(cell)]
        sources = {(cell.dataset, self.grid.source(self.grid.tracks[cell.dataset], cell.arm)) for cell in cells}
        return remedies(
            self.grid,
            [cell.dataset for cell in cells if not self.has_dataset(cell.dataset)],
            [cell.model for cell in cells if not self.has_model(cell.model)],
            [source for dataset, source in sources if not self.has_graph(dataset, source)],
        )

    def _local(self, *names: str) -> str | None:
        folders = filter(None, [self.data_dir, Path(DOWNLOADS)])
        return next((str(path) for folder in folders for name in names if (path := folder / name).exists()), None)

    def _dataset(self, name: str) -> bool:
        if name not in self.grid.tracks:  # such as Figure 6's panel, when the track does not list it
            return False
        if self.grid.tracks[name] == "panels":
            known = name in panel_sources() or re.fullmatch(SIMULATED, name)
            return bool(known or self.local(f"panels/{name}.parquet"))
        return "supplied" not in sheets()[name].source or bool(self.local(f"xdomain/{name}.csv"))

    def _graph(self, dataset: str, source: str | None) -> bool:
        if source is None or source not in ("llm", *WIKIDATA):
            return True
        return self.config["paid_calls"] or self.cache_file(dataset, source).exists()

    def _model(self, name: str) -> bool:
        entry = self.config["models"].get(name, {})
        return "package" not in entry or bool(find_spec(entry["package"]) and self.local(entry["weights"]))


def remedies(grid: Grid, datasets: Iterable[str], models: Iterable[str], sources: Iterable[str | None]) -> list[str]:
    """What these need beyond a plain run. The words depend on the configuration alone, never on the machine."""
    config, datasets, sources = grid.config, sorted(set(datasets)), set(sources)
    lines = []
    own = [name for name in datasets if grid.tracks.get(name) == "panels" and name not in panel_sources()]
    if own := [name for name in own if not re.fullmatch(SIMULATED, name)]:
        lines.append(f"{', '.join(own)}: set data_dir to a folder that holds `panels/NAME.parquet`.")
    for name in datasets:
        if name in sheets() and (supplied := sheets()[name].source.get("supplied")):
            lines.append(f"{name}: save {supplied} as `xdomain/{name}.csv` in data_dir or in {DOWNLOADS}.")
    for name in sorted(set(models)):
        if package := config["models"].get(name, {}).get("package"):
            lines.append(f"{grid.label(name)}: install the extra `{package}`, then run `{command(grid, 'fetch')}`.")
    for kind, folder, needed in [("Wikidata's graphs", "qids", WIKIDATA), ("LLM-direct graphs", "llm_graphs", ["llm"])]:
        if sources.intersection(needed):
            lines.append(
                f"{kind}: set GEMINI_API_KEY and add `paid_calls=true` to `--config`, "
                f"or write `{config[folder]}/NAME.yaml` yourself."
            )
    return lines


def advice(
    grid: Grid, target: str, datasets: Iterable[str], models: Iterable[str], sources: Iterable[str | None]
) -> str:
    """How to fill a table's gaps."""
    return " ".join([f"To fill in: `{command(grid, target)}`.", *remedies(grid, datasets, models, sources)])


def command(grid: Grid, target: str) -> str:
    return grid.config["command"].replace("TARGET", target)


def revision(cache_file: Path, copy: str, stamp: str) -> str:
    """A rule parameter that changes when a user edits a cache file, but not when the rule's own job fills it in.

    The job leaves a `copy` of the file as it ended up, and the revision that it ran under in `stamp`.
    """
    current = checksum(cache_file) if cache_file.exists() else ""
    unedited = Path(copy).exists() and Path(stamp).exists() and checksum(copy) == current
    return Path(stamp).read_text() if unedited else current
