"""What a run needs from outside, whether this machine has it, and how a user gets it."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from knowstfm.graphs.settings import KEY_VARIABLES, has_key
from knowstfm.io.storage import checksum
from knowstfm.papers.knowstfm.grid import TRACKS, WIKIDATA, Cell, Grid, Part
from knowstfm.papers.knowstfm.resources import panel_sources, published, resource, sheets
from knowstfm.pipeline.config import ConfigError, data_folder
from knowstfm.pipeline.location import DOWNLOADS

PAID_GRAPHS = ("llm", *WIKIDATA)
SIMULATED = r"simulated-\d+"


class Availability:
    """A cell whose data, graph or model is missing is left out of the plan, and reads "not run" in the tables."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.config = grid, grid.config
        self.data_dir = data_folder(self.config)
        for source in [] if self.config["stored"] else grid.graph_files():
            if not Path(source).expanduser().is_file():
                raise ConfigError(f"An arm reads the graph {source!r}, but there is no such file in {Path.cwd()}.")
        # Asked for each of some 10,000 jobs, and the answers must not change during a run.
        self.local, self.has_dataset = cache(self._local), cache(self._dataset)
        self.has_graph, self.has_model = cache(self._graph), cache(self._model)

    def file(self, *names: str) -> str:
        """The first of these files that is at hand, or else where the first is downloaded to."""
        return self.local(*names) or f"{DOWNLOADS}/{names[0]}"

    def primekg(self) -> str:
        return self.file("kg/primekg-2.1.csv", "kg/kg.csv", "kg/kg.csv.gz")

    def hgnc(self) -> str:
        return self.file("annotation/hgnc_complete_set.txt", "annotation/hgnc.tsv.gz", "annotation/hgnc.tsv")

    def real_panels(self) -> list[str]:
        panels = self.grid.datasets("panels")
        return [name for name in panels if not re.fullmatch(SIMULATED, name) and self.has_dataset(name)]

    def panel_files(self, dataset: str) -> dict[str, str]:
        """A CuMiDa file with its platform's probes, or a Parquet panel that already has genes for columns."""
        if panel := self.local(f"panels/{dataset}.parquet"):
            return {"panel": panel, "hgnc": self.hgnc()}
        platform = panel_sources()[dataset].platform
        probes = self.file(f"annotation/{platform}.annot.gz", f"annotation/{platform}.tsv.gz")
        return {"panel": self.file(f"panels/{dataset}.csv"), "probes": probes, "hgnc": self.hgnc()}

    def table_file(self, dataset: str) -> str:
        if self.grid.tracks[dataset] == "networks":
            return self.file(f"networks/{dataset}.bif.gz", f"networks/{dataset}.bif")
        return self.file(f"xdomain/{dataset}.csv")

    def sources(self) -> list[str]:
        """The raw files of the three tracks, whether at hand or still to download."""
        files = [path for name in self.real_panels() for path in self.panel_files(name).values()]
        graphs = {self.grid.source("panels", arm) for arm in self.config["panels"]["arms"]}
        files += [self.primekg(), self.hgnc()] if "primekg" in graphs and self.grid.datasets("panels") else []
        tables = [*self.grid.datasets("general"), *self.grid.datasets("networks")]
        return list(dict.fromkeys(files + [self.table_file(name) for name in tables if self.has_dataset(name)]))

    def cache_file(self, dataset: str, source: str | None) -> Path:
        """Where a graph that Gemini had a hand in is kept. It is no rule's output, so Snakemake never deletes it."""
        return resource(f"{self.config['llm_graphs' if source == 'llm' else 'qids']}/{dataset}.yaml")

    def asks_gemini(self, dataset: str, source: str | None) -> bool:
        """Whether the graph's file is missing, and may be paid for."""
        may_pay = source in PAID_GRAPHS and self.config["paid_calls"] and has_key()
        return may_pay and not self.cache_file(dataset, source).exists()

    def frontier_weights(self) -> list[str]:
        """The weights to fetch: those of the models in use whose package is installed."""
        entries = [self.config["models"][name] for name in self.grid.models()]
        return [self.file(entry["weights"]) for entry in entries if "package" in entry and find_spec(entry["package"])]

    def cells(self, part: Part) -> list[Cell]:
        return [cell for cell in self.grid.cells(part) if self.can_run(cell)]

    def all_cells(self) -> list[Cell]:
        return [cell for track in TRACKS for part in self.grid.parts(track) for cell in self.cells(part)]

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
        return self.causes([cell for part in parts for cell in self.grid.cells(part) if not self.can_run(cell)])

    def causes(self, cells: list[Cell]) -> list[str]:
        sources = {(cell.dataset, self.grid.source(self.grid.tracks[cell.dataset], cell.arm)) for cell in cells}
        return self.remedies(
            [cell.dataset for cell in cells if not self.has_dataset(cell.dataset)],
            [cell.model for cell in cells if not self.has_model(cell.model)],
            [source for dataset, source in sources if not self.has_graph(dataset, source)],
        )

    def remedies(self, datasets: Iterable[str], models: list[str], sources: list[str | None]) -> list[str]:
        """`remedies`, without the steps that have been taken on this machine."""
        entries = self.config["models"]
        installed = {name for name in set(models) if find_spec(entries[name]["package"])}
        lines = remedies(self.grid, datasets, set(models) - installed, [] if self.config["paid_calls"] else sources)
        for name in sorted(installed):
            lines.append(f"{self.grid.label(name)}: its weights are absent. Run `{command(self.grid, 'fetch')}`.")
        if self.config["paid_calls"] and sources:
            lines.append(f"Wikidata's and LLM-direct graphs: paid_calls is true, but {KEY_VARIABLES[0]} is not set.")
        return lines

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
        is_free = source not in PAID_GRAPHS
        return is_free or self.cache_file(dataset, source).exists() or self.asks_gemini(dataset, source)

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
