"""Turning a column of a sample sheet into classes."""

from collections import Counter

import numpy as np

from knowstfm.cohort.names import fold
from knowstfm.cohort.table import Table
from knowstfm.messages import listed


def value_key(text: str) -> str:
    """The form in which `Tumour`, ` tumour` and `tumour.` are one value."""
    return fold(text).rstrip(".")


def value_keys(table: Table, column: int) -> list[str]:
    """`value_key` of each cell, where `1` and `1.0` are one value too."""
    cells = zip(table.text(column), table.numbers[:, column], strict=True)
    return [value_key(text) if np.isnan(number) or len(text) > 15 else f"{number:.15g}" for text, number in cells]


def read_labels(table: Table, column: int, wanted: tuple[str, ...], notes: list[str]) -> list[str]:
    """Each row's class in its commonest spelling, or "" if it has none or its class is not among those wanted."""
    name, keys = table.header[column], value_keys(table, column)
    spellings: dict[str, Counter[str]] = {}
    for key, text, number in zip(keys, table.text(column), table.numbers[:, column], strict=True):
        if key:
            spellings.setdefault(key, Counter())[text if np.isnan(number) else key] += 1
    if unknown := [text for text in wanted if value_key(text) not in spellings]:
        raise ValueError(f"--classes names {listed(unknown)}, but {name!r} holds {listed(spellings)}.")
    if wanted:
        spellings = {key: spellings[key] for key in map(value_key, wanted)}
    else:
        _refuse_unless_classes(name, table.numbers[:, column], [key for key in keys if key])
    shown = {key: min(counts, key=lambda text: (-counts[text], text)) for key, counts in spellings.items()}
    for key, counts in spellings.items():
        if len(counts) > 1:
            notes.append(f"The labels {listed(counts)} were read as one class, {shown[key]!r}.")
    return [shown.get(key, "") for key in keys]


def _refuse_unless_classes(name: str, numbers: np.ndarray, keys: list[str]) -> None:
    values = np.unique(numbers[~np.isnan(numbers)])
    distinct, most = len(set(keys)), 10 if (values % 1).any() else 20
    if len(values) > min(most, max(4, len(keys) / 3)):
        raise ValueError(
            f"The label {name!r} is continuous: it has {len(values):,} different numbers, from {values[0]:g} to "
            f"{values[-1]:g}. Only classes can be predicted, not regression targets or survival times. "
            "Add a column that bins it, or name its values with --classes if they are class codes."
        )
    if distinct > max(4, len(keys) / 2):
        raise ValueError(
            f"The label {name!r} has {distinct:,} different values in {len(keys):,} samples, such as "
            f"{listed(keys[:3])}, so it is an id, a date or free text. Choose a column of classes."
        )
