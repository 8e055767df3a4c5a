"""Turning a column of a sample sheet into classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from knowstfm.cohort.cells import amounts
from knowstfm.cohort.table import Table
from knowstfm.data.names import fold, names_an_id
from knowstfm.io.messages import listed

_GENOTYPE = re.compile(r"(?i)(([a-z])[/|]?\2[ ;]?)+")
_ABBREVIATIONS = set("MFWYNTU")  # male, female, woman, yes, no, true, unknown


def value_key(text: str) -> str:
    """The form in which `Tumour`, ` tumour` and `tumour.` are one value."""
    return fold(text).rstrip(".")


def value_keys(table: Table, column: int, levels: Sequence[str] = ()) -> list[str]:
    """`value_key` of each cell, where `1` and `1.0` are one value too, and alleles keep their case.

    Given a fitted model's `levels`, a cell takes the spelling of the one that it means.
    """
    texts = table.text(column)
    spelt = {text: unicodedata.normalize("NFKC", text).rstrip(".") for text in set(texts)}
    exact = {*levels} if levels else _alleles(Counter(spelt[text] for text in texts if text))
    uses = Counter(map(value_key, levels))
    meant = {value_key(level): level for level in levels if uses[value_key(level)] == 1}

    def key(text: str) -> str:
        if spelt[text] in exact or uses[value_key(text)] > 1:
            return spelt[text]
        return meant.get(value_key(text), value_key(text))

    cells = zip(texts, table.numbers_in(column), strict=True)
    return [key(text) if np.isnan(number) or len(text) > 15 else f"{number:.15g}" for text, number in cells]


def _alleles(counts: Counter[str]) -> set[str]:
    """AA, Aa and aa are three values, and so are A and a where both are common. `No`, `NO` and `no` are one."""
    genotypes = set(filter(_GENOTYPE.fullmatch, counts))
    mixed = sum(counts[text] for text in genotypes if text not in (text.lower(), text.upper()))
    if mixed and (mixed > 1 or len(genotypes) == len(counts)):
        return genotypes
    letters = {text.upper() for text in counts if len(text) == 1} - _ABBREVIATIONS
    common = counts.total() / (4 * len(set(map(str.upper, counts))) or 1)
    both_cases = [
        letter for letter in letters if letter.isupper() and min(counts[letter], counts[letter.lower()]) > common
    ]
    return {spelling for letter in both_cases for spelling in (letter, letter.lower())}


def read_labels(table: Table, column: int, wanted: Sequence[str], notes: list[str], forced: bool) -> list[str]:
    """Each row's class in its commonest spelling, or "" if it has none or its class is not among those wanted.

    Unless it is `forced` to be classes, a column with too many values is refused.
    """
    name, keys = table.header[column], value_keys(table, column)
    spellings: dict[str, Counter[str]] = {}
    for key, text, number in zip(keys, table.text(column), table.numbers_in(column), strict=True):
        if key:
            spellings.setdefault(key, Counter())[text if np.isnan(number) else key] += 1
    wanted_keys = {text: text if text in spellings else value_key(text) for text in wanted}
    if unknown := [text for text, key in wanted_keys.items() if key not in spellings]:
        raise ValueError(f"--classes names {listed(unknown)}, but {name!r} holds {listed(spellings)}.")
    if wanted:
        spellings = {key: spellings[key] for key in wanted_keys.values()}
    elif not forced and _are_too_many(given := [key for key in keys if key]):
        raise ValueError(
            f"The label {name!r} has {len(spellings):,} different values in {len(given):,} samples, such as "
            f"{listed(given[:3])}, so it is an id, a date or free text. Choose a column of classes or numbers."
        )
    shown = {key: min(counts, key=lambda text: (-counts[text], text)) for key, counts in spellings.items()}
    for key, counts in spellings.items():
        if len(counts) > 1:
            notes.append(f"The labels {listed(counts)} were read as one class, {shown[key]!r}.")
    return [shown.get(key, "") for key in keys]


def holds_numbers(table: Table, column: int) -> bool:
    """Whether a label has too many different numbers for them to be codes of classes."""
    numbers, keys = table.numbers_in(column), [key for key in value_keys(table, column) if key]
    if names_an_id(table.header[column]):
        return False
    if _are_too_many(keys) and amounts(table.text(column)) is not None:
        return True
    values = np.unique(numbers[~np.isnan(numbers)])
    return len(values) > min(10 if (values % 1).any() else 20, max(4, len(keys) / 3))


def _are_too_many(keys: list[str]) -> bool:
    return len(set(keys)) > max(4, len(keys) / 2)
