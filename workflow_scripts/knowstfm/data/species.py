"""Whether a list of names may be read with HGNC's table, which knows human genes alone.

Reading other names with it is a silent error: the mouse's Hc is a human alias of CLTC, and row 1 is Entrez's A1BG.
"""

import re
from collections.abc import Collection, Hashable
from itertools import islice

_RODENT_SPELLING = re.compile(r"(mt-)?[A-Z]\d*[a-z][a-z0-9]*([-.][A-Za-z0-9]+)*")  # Trp53, A1bg, Nkx2-1
_HUMAN_READING_FRAME = re.compile(r"C[\dXY]+orf\d+.*")
# These give a rodent away even in capitals, as GSEA writes them.
_RODENT_ONLY = re.compile(r"(?i)\w\d{6}[A-Z]\d\dRik|Gm\d{4,5}|Olfr\d+|H2-[A-Z]\w*|Trp53\w*|RT1-\w+|ENS(MUS|RNO)G.*")
_SIMULATED = re.compile(r"SIM\d{4,}")  # the real SIM1 and SIM2 are shorter
_FEWEST_RODENT_ONLY = 0.003  # as a share of the names
_NAMES_LOOKED_AT = 2000
_FEWEST_RUNNING = 4
_MOST_ENTREZ_DENSITY = 0.92  # even the lowest Entrez ids leave more gaps than this


def look_like_rodent_genes(names: Collection[Hashable]) -> bool:
    spaced = islice(names, 0, None, max(1, len(names) // _NAMES_LOOKED_AT))
    some = [name.strip() for name in spaced if isinstance(name, str)]
    spelt = sum(bool(_RODENT_SPELLING.fullmatch(name)) and not _HUMAN_READING_FRAME.fullmatch(name) for name in some)
    telltales = sum(bool(_RODENT_ONLY.fullmatch(name)) for name in some)
    return spelt > len(some) / 2 or telltales > max(1, _FEWEST_RODENT_ONLY * len(some))


def are_running_numbers(names: Collection[Hashable]) -> bool:
    """Whether they count rows or nodes, as 1, 2, 3 do."""
    numbers = {int(name) for name in map(str, names) if name.isascii() and name.isdigit() and len(name) < 20}
    if len(numbers) < max(_FEWEST_RUNNING, len(set(names)) / 2):
        return False
    return 0 in numbers or len(numbers) > _MOST_ENTREZ_DENSITY * (max(numbers) - min(numbers) + 1)


def are_simulated(names: Collection[Hashable]) -> bool:
    """Whether they are the made-up genes of the example or the demo, for which nothing need be downloaded."""
    return sum(bool(_SIMULATED.fullmatch(str(name))) for name in names) > len(names) / 2
