"""The protein tables of MaxQuant and FragPipe, which hold several quantities for each sample and flag false hits."""

import re

import numpy as np

from knowstfm.cohort.matrix import Matrix
from knowstfm.cohort.table import Table
from knowstfm.data.names import squeeze

# The columns of one quantity, best first.
_QUANTITIES = [
    re.compile(r"LFQ[ .]intensity[ .].+|.+ MaxLFQ Intensity"),
    re.compile(r"Reporter[ .]intensity[ .]corrected[ .].+"),
    re.compile(r"Intensity[ .].+|.+(?<!Total|nique) Intensity"),
    re.compile(r"iBAQ[ .](?!peptides).+"),
]
_PROTEIN_IDS = ("proteinids", "majorityproteinids", "protein", "proteinid")
_GENE_NAMES = ("genenames", "gene")
_FLAGS = ("reverse", "potentialcontaminant", "contaminant", "onlyidentifiedbysite")
_FALSE_HIT = re.compile(r"(REV__|CON__|rev_|contam_).*")


def protein_intensities(table: Table, notes: list[str]) -> Table | None:
    """The true proteins' names and their best quantity in each sample, with gaps for zeros. None for other tables."""
    titles = [squeeze(name) for name in table.header]
    ids, genes, flags = (
        [titles.index(title) for title in known if title in titles] for known in (_PROTEIN_IDS, _GENE_NAMES, _FLAGS)
    )
    families = ([column for column, name in enumerate(table.header) if kind.fullmatch(name)] for kind in _QUANTITIES)
    samples = next(filter(None, families), [])
    if not samples or not ids + genes:
        return None
    is_false = np.array([bool(_FALSE_HIT.fullmatch(name)) for name in table.text((ids + genes)[0])])
    for flag in flags:
        is_false |= np.array(table.text(flag)) == "+"
    naming = genes[:1] + ids[:1]
    kept = table.rows(np.flatnonzero(~is_false)).columns(naming + samples)
    numbers = kept.numbers.read()
    numbers[numbers == 0] = np.nan
    notes.append(
        f"The samples are the {len(samples):,} columns such as {table.header[samples[0]]!r}, where 0 means not "
        f"measured. {is_false.sum():,} decoys and contaminants were left out."
    )
    return Table(kept.header, Matrix.of(numbers), kept.words)
