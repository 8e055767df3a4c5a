"""One result of an earlier study, as it was read and before it has met a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

# The columns through which a study's genes.tsv passes on what it found.
CLASS_EFFECT, ENDPOINT_EFFECT, FINGERPRINT = "effect_in_", "effect_on_", "cohort"
FINGERPRINT_PREFIX, FORMAT_VERSION = "knowstfm-", 1
LIST = "a list"  # the `reading` of genes without effects


@dataclass(frozen=True, eq=False)
class Result:
    source: str  # the file, with its worksheet or gene set
    names: pd.DataFrame  # a row per gene in the file's order, and a column for each way in which the file names it
    effects: np.ndarray  # (genes, titles), with 0 for no effect
    titles: tuple[str, ...]  # each may name a class, or a comparison of two
    reading: str  # what the effects are, for the notes
    signed: bool = True  # if not, the effects are sizes
    is_list: bool = False  # sizes that become signed if a class is named: "these are higher in tumours"
    captions: tuple[str, ...] = ()
    higher_in: str | None = None  # as the user stated
    rises_with_outcome: bool = False  # as a hazard ratio does
    row_numbers: tuple[str, ...] = ()  # columns of `names` whose numbers are no Entrez ids
    half: int = 0  # 1 or -1, if these are only the genes that go up or down
    fingerprints: frozenset[str] = frozenset()  # of the cohort of the study that wrote it


def gene_list(source: str, names: Sequence[str], title: str = "", sense: int = 0) -> Result:
    """Genes without effects, which all go up, all go down, or have no direction."""
    genes, effects = pd.DataFrame({"": names}, dtype=object), np.full((len(names), 1), sense or 1.0, float)
    reading = "genes that go up or down" if sense else LIST
    return Result(source, genes, effects, (title,), reading, signed=bool(sense), is_list=not sense, half=sense)


def join_halves(results: Sequence[Result]) -> list[Result]:
    """The genes that go up and those that go down are one result, if their titles are otherwise the same."""
    joined: list[Result] = []
    for result in results:
        for place, other in enumerate(joined):
            if other.half * result.half < 0 and str(other.titles).lower() == str(result.titles).lower():
                joined[place] = replace(
                    other,
                    source=f"{other.source} and {result.source.partition(', ')[2]}",
                    names=pd.concat([other.names, result.names], ignore_index=True).fillna(""),
                    effects=np.vstack([other.effects, result.effects]),
                    half=0,
                )
                break
        else:
            joined.append(result)
    return joined
