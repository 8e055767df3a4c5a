"""What each step of a study is handed, and a fingerprint of all that decides its result."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from knowstfm.cohort.options import GraphOptions, qid_file
from knowstfm.data.locations import cache_dir
from knowstfm.io.storage import checksum
from knowstfm.models.catalog import DEFAULT_WEIGHTS
from knowstfm.pipeline.digest import code, model_code
from knowstfm.pipeline.location import LIBRARY

_DESIGN = ("model", "adaptation", "folds", "seed")
_SIZES = ("repeats", "shuffles", "permutations", "horizon", "signature")
_DRAWING = ("knowstfm.study.figures",)  # which the endpoints import, but the jobs that fit never run
_GRAPH = tuple(field.name for field in fields(GraphOptions))


@dataclass(frozen=True)
class StudySteps:
    settings: dict[str, Any]  # the config's `study`
    linking: dict[str, Any]

    @property
    def reading(self) -> dict[str, Any]:
        return self._pick(*self.settings.keys() - {*_DESIGN, *_SIZES, *_GRAPH, "out", "device"})

    @property
    def graph(self) -> dict[str, Any]:
        return self._pick(*_GRAPH, "data", "hgnc")

    @property
    def design(self) -> dict[str, Any]:
        return self._pick(*_DESIGN)

    @property
    def sources(self) -> list[str]:
        files = [self.settings[key] for key in ("data", "samples", "graph")]
        return [*filter(None, files), *self.settings.get("evidence", ())]

    def fingerprint(self, step: str) -> str:
        """Of the step's code, its settings and the content of the user's files. Times of files do not count."""
        if not self.settings["data"]:
            return "none"
        return hashlib.sha256(json.dumps(self._ingredients[step], sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def _ingredients(self) -> dict[str, list]:
        settings, is_shipped = self.settings, self.settings["model"] == "default"
        weights = _contents(DEFAULT_WEIGHTS if is_shipped else settings["model"])
        given = map(Path, settings.get("evidence", ()))
        evidence = _contents(*(path / "genes.tsv" if path.is_dir() else path for path in given))  # of an earlier study
        fits = [self.design, weights, bool(settings["graph"]), evidence]
        backbone = "kernelnet" if is_shipped else None  # a checkpoint may hold any
        data = _contents(settings["data"], settings["samples"], settings.get("platform"))
        # Names that stayed as they were while HGNC's table was out of reach are resolved once it is there.
        names = _contents(settings.get("hgnc") or cache_dir() / "hgnc_complete_set.txt")
        graph = Path(settings["graph"] or "")
        links = _contents(
            settings["graph"], settings.get("descriptions"), qid_file(settings), *graph.parent.glob("*protein.info*")
        )
        return {
            "cohort": [code("study/study_cohort.py"), self.reading, data, names],
            "graph": [code("study/study_graph.py"), self.graph, self.linking, links],
            "arms": [
                model_code("study/study_arms.py", backbone, _DRAWING),
                *fits,
                self._pick("repeats", "shuffles", "horizon"),
            ],
            "permutations": [model_code("study/study_permutations.py", backbone, _DRAWING), *fits],
            "report": [
                code("study/study_report.py"),
                _contents(*sorted(LIBRARY.glob("study/*.jinja"))),
                self.sources,
                self._pick("permutations", "signature"),
            ],
        }

    def _pick(self, *keys: str) -> dict[str, Any]:
        return {key: self.settings[key] for key in sorted(keys) if key in self.settings}


def _contents(*paths: str | Path | None) -> list[list[str]]:
    """The name and checksum of each of these files, and of each file in these folders."""
    given = [Path(path) for path in paths if path]
    files = [file for path in given for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return [[file.parent.name, file.name, checksum(file)] for file in files if file.is_file()]
