"""Finding a fitted model's columns among those of a new cohort."""

from collections import Counter
from collections.abc import Collection

from knowstfm.data.genes import GeneNames, name_key
from knowstfm.data.names import squeeze
from knowstfm.data.species import look_like_rodent_genes


def model_spellings(offered: Collection[str], wanted: Collection[str], genes: GeneNames | None) -> dict[str, str]:
    """The model's name for each offered column that it spells otherwise.

    Its gene symbols may be older than the cohort's, or have R's dots for dashes. No two columns get one name.
    """
    if genes is not None and (look_like_rodent_genes(offered) or look_like_rodent_genes(wanted)):
        genes = GeneNames()

    def key(name: str) -> str:
        return squeeze(name) if genes is None else name_key(genes.resolve(name) or name).replace(".", "-")

    def unmatched(names: Collection[str], others: Collection[str]) -> dict[str, str]:
        keys = {name: key(name) for name in set(names) - set(others)}
        uses = Counter(keys.values())
        return {spelling: name for name, spelling in keys.items() if uses[spelling] == 1}

    ours, theirs = unmatched(wanted, offered), unmatched(offered, wanted)
    return {theirs[spelling]: ours[spelling] for spelling in ours.keys() & theirs.keys()}
