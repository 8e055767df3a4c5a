"""Where the public sources are. Light enough for the Snakefile to import."""

import re

HGNC_URL = "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt"
PRIMEKG_URL = "https://dataverse.harvard.edu/api/access/datafile/6180620"  # kg.csv of version 2.1
PRIMEKG_CHECKSUM = "md5:aac8191d4fbc5bf09cdf8c3c78b4e75f"


def annotation_url(platform: str) -> str:
    """Where GEO keeps a platform's annotation, filed by thousands: GPLnnn/GPL570, GPL8nnn/GPL8300."""
    if not re.fullmatch(r"GPL\d+", platform):
        raise ValueError(f"platform={platform!r} is not a GEO platform. Give an accession such as 'GPL570'.")
    folder = re.sub(r"\d{1,3}$", "nnn", platform)
    return f"https://ftp.ncbi.nlm.nih.gov/geo/platforms/{folder}/{platform}/annot/{platform}.annot.gz"
