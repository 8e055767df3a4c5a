"""Probe-to-symbol maps of microarray platforms."""

import re
from itertools import chain
from os import PathLike

from knowstfm.data.download import cached_download
from knowstfm.data.locations import annotation_url
from knowstfm.data.retries import Retries
from knowstfm.io.delimited import split_rows
from knowstfm.io.inputs import input_file, reading
from knowstfm.io.missing import is_missing


def read_probes(path: str | PathLike[str]) -> dict[str, str]:
    """Read a GEO .annot file, a GEO platform table or a `probe`, `symbol` table.

    A probe of several genes keeps GEO's spelling, "A///B". Probes of no gene are left out.
    """
    with reading(path):
        lines = input_file(path).lines()
        for line in lines:
            if "symbol" in line.lower() and not line.startswith(("#", "!", "^")):  # these start GEO's notes
                _, rows = split_rows(chain([line], lines))
                titles = [re.sub(r"[^a-z]", "", cell.lower()) for cell in next(rows)]
                if found := [i for i, title in enumerate(titles) if i and title in ("genesymbol", "symbol")]:
                    pairs = ((row[0].strip('" '), row[found[0]].strip('" ')) for row in rows if len(row) > found[0])
                    return {probe: symbol for probe, symbol in pairs if not is_missing(symbol)}
    raise ValueError(f"{path} has no 'Gene symbol' or 'symbol' column after its column of probe ids.")


def load_probes(platform: str, retries: Retries | None = None) -> dict[str, str]:
    """A GEO platform's map, downloaded to the cache on first use."""
    return read_probes(cached_download(annotation_url(platform), f"{platform}.annot.gz", retries=retries))
