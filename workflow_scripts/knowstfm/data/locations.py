"""Where downloads come from, and where they and parsed graphs are kept between runs."""

import os
import re
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

HGNC_URL = "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt"
PRIMEKG_URL = "https://dataverse.harvard.edu/api/access/datafile/6180620"  # kg.csv of version 2.1
PRIMEKG_COLUMNS = ("relation", "x_type", "x_source", "x_id", "x_name", "y_type", "y_source", "y_id", "y_name")
PRIMEKG_CHECKSUM = "md5:aac8191d4fbc5bf09cdf8c3c78b4e75f"


def annotation_url(platform: str) -> str:
    """Where GEO keeps a platform's annotation, filed by thousands: GPLnnn/GPL570, GPL8nnn/GPL8300."""
    if not re.fullmatch(r"GPL\d+", platform):
        raise ValueError(f"platform={platform!r} is not a GEO platform. Give an accession such as 'GPL570'.")
    folder = re.sub(r"\d{1,3}$", "nnn", platform)
    return f"https://ftp.ncbi.nlm.nih.gov/geo/platforms/{folder}/{platform}/annot/{platform}.annot.gz"


def cache_dir() -> Path:
    """The user's cache folder, or the one that KNOWSTFM_CACHE names. With a read-only home, one for this run alone."""
    if chosen := os.environ.get("KNOWSTFM_CACHE"):
        return Path(chosen)
    usual = user_cache_path("knowstfm")
    return usual if usual.is_dir() or can_write_in(usual) else Path(_passing_folder().name)


def can_write_in(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def _passing_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="knowstfm-")
