"""Probe-to-symbol maps of microarray platforms."""

import csv
import re
from os import PathLike
from pathlib import Path

import smart_open

from knowstfm.data.addresses import annotation_url
from knowstfm.data.download import cached_download
from knowstfm.data.retries import Retries


def read_probes(path: str | PathLike[str]) -> dict[str, str]:
    """Read a GEO .annot file, a GEO platform table or a tab-separated `probe`, `symbol` table.

    A probe of several genes keeps GEO's spelling, "A///B". Probes of no gene are left out.
    """
    with smart_open.open(Path(path), encoding="utf-8-sig") as file:
        rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        for header in rows:
            titles = [re.sub(r"[^a-z]", "", cell.lower()) for cell in header]
            if found := [i for i, title in enumerate(titles) if i and title in ("genesymbol", "symbol")]:
                pairs = ((row[0].strip('" '), row[found[0]].strip('" ')) for row in rows if len(row) > found[0])
                return {probe: symbol for probe, symbol in pairs if symbol not in ("", "---", "NA")}
    raise ValueError(f"{path} has no tab-separated 'Gene symbol' or 'symbol' column after its column of probe ids.")


def load_probes(platform: str, retries: Retries | None = None) -> dict[str, str]:
    """A GEO platform's map, downloaded to the cache on first use."""
    return read_probes(cached_download(annotation_url(platform), f"{platform}.annot.gz", retries=retries))
