"""The sheets in `resources/`: where data sets come from, and the paper's own figures."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from knowstfm.data.sheets import Sheet, read_sheet
from knowstfm.pipeline.location import WORKFLOW


class PanelSource(NamedTuple):
    url: str
    platform: str
    checksum: str | None


def resource(path: str) -> Path:
    """A file of the working directory, or else the workflow's own of that name, if it has one."""
    return WORKFLOW / path if not Path(path).exists() and (WORKFLOW / path).exists() else Path(path)


@cache
def panel_sources() -> dict[str, PanelSource]:
    """In the order of the paper's Table 9."""
    sheet = yaml.safe_load(resource("resources/cumida.yaml").read_bytes())
    sources = {}
    for platform, panels in sheet["platforms"].items():
        for panel in panels:
            tissue, _, series = panel.partition("_")
            url = sheet["url"].format(tissue=tissue, series=series)
            sources[panel] = PanelSource(url, platform, sheet["checksums"].get(panel))
    return dict(sorted(sources.items()))


@cache
def sheets() -> dict[str, Sheet]:
    """Of the general tables and the networks. The working directory may add its own."""
    paths = [*WORKFLOW.glob("resources/datasets/*.yaml"), *Path().glob("resources/datasets/*.yaml")]
    return {name: read_sheet(path) for name, path in sorted({path.stem: path for path in paths}.items())}


def sheet_for_values(name: str) -> dict[str, Any]:
    """The fields of a sheet that decide a table's values. An edit to its prose then reruns nothing."""
    sheet = sheets()[name]
    return vars(sheet) | {"description": "", "columns": dict.fromkeys(sheet.columns, ""), "source": {}, "credit": ""}


def sheet_for_linking(name: str) -> dict[str, Any]:
    return {key: getattr(sheets()[name], key) for key in ("name", "description", "columns")}


def dataset_names(track: str) -> list[str]:
    """What `datasets: all` stands for."""
    if track == "panels":
        return list(panel_sources())
    return [name for name, sheet in sheets().items() if ("network" in sheet.source) == (track == "networks")]


@cache
def published() -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "resources" / "published.yaml").read_bytes())
