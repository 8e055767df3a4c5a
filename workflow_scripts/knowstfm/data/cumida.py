"""Where the paper's 42 CuMiDa panels come from. Light enough for the Snakefile to import."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import yaml


class PanelSource(NamedTuple):
    url: str
    platform: str
    checksum: str | None


def read_cumida_sheet(path: str | PathLike[str]) -> dict[str, PanelSource]:
    """Read resources/cumida.yaml into a source per panel, in the order of the paper's Table 9."""
    sheet = yaml.safe_load(Path(path).read_text(encoding="utf-8"))
    sources = {}
    for platform, panels in sheet["platforms"].items():
        for panel in panels:
            tissue, _, series = panel.partition("_")
            url = sheet["url"].format(tissue=tissue, series=series)
            sources[panel] = PanelSource(url, platform, sheet["checksums"].get(panel))
    return dict(sorted(sources.items()))
