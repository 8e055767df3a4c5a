"""Samples that are not independent. Split over folds, they let a model recognise the patient instead of the class."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.matrix import in_blocks
from knowstfm.cohort.outcome import CLASSES, Outcome
from knowstfm.cohort.table import Table, column_among
from knowstfm.data.names import names_a_person, names_an_id, names_personal_data, squeeze
from knowstfm.io.messages import listed

_MOST_PER_PERSON = 5  # samples on average, for a column that is not titled as a person's
_MOST_REPLICATES = 12  # of one profile
_WIDE = 100  # columns: from here on, a profile's own level and spread mean nothing
_FEWEST_COLUMNS = 4
_MOST_COLUMNS = 4000  # evenly spaced ones stand for all
_ROWS_AT_ONCE = 1000
# Replicates lie nearer to one another than to any other sample. The limits are ratios of those two distances, with
# how often chance gives such a ratio among few columns: one that convinces alone, and one that does if most share it.
_CLEAR_RATIO, _CLEAR_CHANCE = 0.8, 0.01
_COMMON_RATIO, _COMMON_CHANCE = 0.93, 0.2
_NEAR_COPY_RATIO = 0.3


def find_groups(
    tables: Sequence[Table], ids: list[str], outcome: Outcome, asked: str | None, batch: str | None, notes: list[str]
) -> tuple[str | None, list[str]]:
    """The column that --group names or that is guessed, and each sample's value there, or else its id."""
    if asked is None:
        labels = [str(value) for value in outcome.values.tolist()]
        asked = _guess_group(tables, {*map(squeeze, [*outcome.names, batch or ""])}, labels, notes)
    if asked is None or asked == "none":
        return None, ids
    return asked, value_keys(*column_among(tables, asked, "--group"))


def _guess_group(tables: Sequence[Table], taken: set[str], labels: list[str], notes: list[str]) -> str | None:
    """A column of patients with repeats: by its title, or else by small groups that each have one label."""
    found = []
    for table in tables:
        has_text = table.text_counts > 0.9 * len(table)
        for column, name in enumerate(table.header):
            is_person = names_a_person(name) or squeeze(name) in ("id", "case")
            if not name or squeeze(name) in taken or not (is_person or has_text[column] or names_an_id(name)):
                continue
            keys = value_keys(table, column)
            distinct = len(set(filter(None, keys)))
            if not 2 < distinct < sum(map(bool, keys)):
                continue
            if is_person:
                found.append((0, name))
            elif all(keys) and distinct > max(4, len(keys) / _MOST_PER_PERSON):
                has_one_label = len(set(zip(keys, labels, strict=True))) == distinct <= len(keys) - 5
                if names_personal_data(name) or names_an_id(name) or has_one_label:
                    found.append((2 - has_one_label, name))
    if not found:
        return None
    name = min(found, key=lambda entry: entry[0])[1]
    notes.append(f"Values of {name!r} repeat, so its samples stay together in a fold (--group).")
    return name


def join_related(
    groupings: Sequence[Sequence[str]],
    features: pd.DataFrame,
    outcome: Outcome,
    batches: Sequence[str] | None,
    near_copies: bool,
    notes: list[str],
) -> list[str]:
    """Each sample's group, by a name from the first grouping. Any grouping joins two samples, as like profiles do."""
    known = [pair for keys in groupings for pair in _same(keys)]
    is_text = (features.dtypes == np.dtype(object)).to_numpy()
    alike, values = list(_copies(features, is_text)), _compared_values(features, is_text)
    labels = outcome.values.astype(str) if outcome.endpoint == CLASSES else np.zeros(len(values))
    if batches is not None:  # the samples of a small batch are alike in its offset
        values = values - pd.DataFrame(values).groupby(np.array(batches)).transform("mean").to_numpy()
    alike += list(_replicates(values, labels)) if near_copies else []
    before, after = (_components(pairs, len(labels)) for pairs in (known, known + alike))
    if news := [(first, second) for first, second in alike if before[first] != before[second]]:
        pairs = list(dict.fromkeys(f"{features.index[min(pair)]} and {features.index[max(pair)]}" for pair in news))
        notes.append(f"These profiles look like replicates, and stay in one fold (--group none): {listed(pairs, 6)}.")
    first_rows = np.unique(after, return_index=True)[1]
    return [groupings[0][row] for row in first_rows[after]]


def _same(keys: Sequence[object]) -> Iterator[tuple[int, int]]:
    first: dict[object, int] = {}
    return ((first[key], row) for row, key in enumerate(keys) if first.setdefault(key, row) != row)


def _components(pairs: list[tuple[int, int]], samples: int) -> np.ndarray:
    ends = np.array(pairs, int).reshape(-1, 2).T
    return connected_components(sparse.coo_array((np.ones(len(pairs)), tuple(ends)), (samples, samples)), False)[1]


def _copies(features: pd.DataFrame, is_text: np.ndarray) -> Iterator[tuple[int, int]]:
    """Equal rows, unless the columns are so few and coarse that different patients could have them."""
    if features.shape[1] < _WIDE:
        agreement = [np.sum(column.value_counts(normalize=True, dropna=False) ** 2) for _, column in features.items()]
        if len(features) * np.prod(agreement) > _CLEAR_CHANCE:
            return
    digests = [hashlib.sha256(row.tobytes()).digest() for block in _number_blocks(features, is_text) for row in block]
    text = features.iloc[:, is_text].to_numpy()
    yield from _same([(digest, *words) for digest, words in zip(digests, text, strict=True)])


def _number_blocks(features: pd.DataFrame, is_text: np.ndarray) -> Iterator[np.ndarray]:
    """The numeric columns, a few rows at a time."""
    for rows in in_blocks(*features.shape):
        some = features.iloc[rows[0] : rows[-1] + 1]
        yield (some.iloc[:, ~is_text] if is_text.any() else some).to_numpy(float)


def _compared_values(features: pd.DataFrame, is_text: np.ndarray) -> np.ndarray:
    """The numeric columns or, of very many, evenly spaced ones among those that vary."""
    ends = [(np.fmin.reduce(block), np.fmax.reduce(block)) for block in _number_blocks(features, is_text)]
    lowest, highest = zip(*ends, strict=True)
    varying = np.flatnonzero(~is_text)[np.fmin.reduce(lowest) < np.fmax.reduce(highest)]
    return features.iloc[:, varying[:: max(1, len(varying) // _MOST_COLUMNS)]].to_numpy(float)


def _replicates(values: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs from small sets of samples that are all one another's nearest, with a gap before the next."""
    scores, most = _scores(values), min(_MOST_REPLICATES, len(values) // 3)
    if scores.shape[1] < _FEWEST_COLUMNS or most < 2:
        return
    distances, neighbours = _nearest(scores, most)
    ratios = (distances[:, :-1] + 1e-6) / (distances[:, 1:] + 1e-6)  # (samples, size of the set - 1)
    clear, common = (
        min(ratio, chance ** (2 / scores.shape[1]))
        for ratio, chance in [(_CLEAR_RATIO, _CLEAR_CHANCE), (_COMMON_RATIO, _COMMON_CHANCE)]
    )
    proposals: dict[frozenset[int], list[float]] = {}
    for row, last in np.argwhere(ratios < 1).tolist():
        proposals.setdefault(frozenset([row, *neighbours[row, : last + 1]]), []).append(ratios[row, last])
    sets = {members: float(np.mean(found)) for members, found in proposals.items() if len(found) == len(members)}
    sizes = Counter(labels.tolist())

    def is_a_class(members: frozenset[int]) -> bool:
        """Or much of one: its samples are alike for the very reason that the study is about."""
        held = Counter(labels[list(members)].tolist())
        share = max(count / sizes[name] for name, count in held.items())
        return len(held) == 1 and (share == 1 or (share > 1 / 3 and sets[members] > _NEAR_COPY_RATIO))

    sets = {members: ratio for members, ratio in sets.items() if ratio < common and not is_a_class(members)}
    most_have_some = len(frozenset().union(*sets)) > len(values) / 2
    grouped: set[int] = set()
    for members in sorted(sets, key=len):
        if sets[members] < clear or (most_have_some and grouped.isdisjoint(members)):
            grouped |= members
            yield from ((min(members), other) for other in sorted(members)[1:])


def _nearest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances and positions of each row's nearest others. Importing scikit-learn would take longer than this."""
    lengths, found = np.einsum("ij,ij->i", scores, scores), []
    for rows in np.array_split(np.arange(len(scores)), -(-len(scores) // _ROWS_AT_ONCE)):
        squared = lengths[rows, None] + lengths - 2 * (scores[rows[0] : rows[-1] + 1] @ scores.T)
        squared[np.arange(len(rows)), rows] = np.inf
        nearest = np.argpartition(squared, count - 1, axis=1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(squared, nearest, 1).argsort(axis=1), 1)
        found.append((np.sqrt(np.take_along_axis(squared, nearest, 1).clip(min=0)), nearest))
    distances, neighbours = map(np.vstack, zip(*found, strict=True))
    return distances, neighbours


def _scores(values: np.ndarray) -> np.ndarray:
    """The columns on one scale, with gaps at their mean. Codes and flags repeat by chance, and are left out."""
    ordered = np.sort(values, axis=0)
    distinct = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1
    is_wide = (distinct > 1).sum() >= _WIDE
    values = values[:, distinct > (1 if is_wide else min(10, len(values) / 4))]
    spread = np.nanstd(values, axis=0)
    scores = np.nan_to_num(values - np.nanmean(values, axis=0))
    if not is_wide:
        return scores / spread
    scores /= spread + np.median(spread)  # a gene that hardly varies is mostly noise
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / np.linalg.norm(scores, axis=1, keepdims=True).clip(min=1e-12)
