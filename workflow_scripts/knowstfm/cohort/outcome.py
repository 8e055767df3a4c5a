"""What is to be predicted, read from the sheet: classes, a number, or a time to an event."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knowstfm.cohort.cells import read_numbers
from knowstfm.cohort.events import read_events
from knowstfm.cohort.joining import name_left_out
from knowstfm.cohort.labels import holds_numbers, read_labels
from knowstfm.cohort.options import LabelOptions
from knowstfm.cohort.table import Table, column_among
from knowstfm.data.names import words_of
from knowstfm.io.messages import listed

CLASSES, CONTINUOUS, SURVIVAL = "classes", "continuous", "survival"
FEWEST_EVENTS = 3
_MOSTLY = 0.9
_FOLLOW_UP = re.compile(r"os|[dprem]fs|dmfs|dss|[pd]fi|ttp|surv(ival)?|survtime|death|vital|followup|futime|fustat")


@dataclass(frozen=True)
class Outcome:
    """A value for each sample. One that is not known is "" among classes, and NaN among numbers."""

    endpoint: str
    names: tuple[str, ...]  # of its columns: the label, or the time and the event
    values: np.ndarray  # (N,) text, (N,) numbers, or (N, 2) time and event

    @property
    def known(self) -> np.ndarray:
        if self.endpoint == CLASSES:
            return self.values != ""
        return ~np.isnan(self.values.reshape(len(self.values), -1)).any(axis=1)

    @property
    def noun(self) -> str:
        return {CLASSES: "a class", CONTINUOUS: "a value", SURVIVAL: "a time and a status"}[self.endpoint]

    @property
    def y(self) -> pd.Series | np.ndarray:
        """As the estimators take it. Survival is in scikit-survival's form, and an unknown one has the time NaN."""
        if self.endpoint == SURVIVAL:
            y = np.empty(len(self.values), [(self.names[1], bool), (self.names[0], float)])
            y[self.names[1]], y[self.names[0]] = self.values[:, 1] == 1, np.where(self.known, self.values[:, 0], np.nan)
            return y
        return pd.Series(self.values, name=self.names[0])

    def only(self, members: np.ndarray) -> Outcome:
        """With the outcomes of all other samples unknown."""
        values = self.values.copy()
        values[~members] = "" if self.endpoint == CLASSES else np.nan
        return replace(self, values=values)

    def rows(self, kept: Sequence[int] | np.ndarray) -> Outcome:
        return replace(self, values=self.values[np.asarray(kept, int)])


def read_outcome(tables: Sequence[Table], ids: list[str], asked: LabelOptions, notes: list[str]) -> Outcome:
    """From the first of the tables that has its columns."""
    if asked.time and asked.event:
        return _times_and_events(tables, ids, asked, notes)
    if asked.time or asked.event or asked.event_value:
        raise ValueError("Survival needs both --time and --event. For times without censoring, use --label.")
    if asked.label is None:
        raise ValueError(
            f"Name the column to predict with --label, or two with --time and --event: {listed(tables[0].header, 30)}."
        )
    table, column = column_among(tables, asked.label, "--label")
    name, chosen = table.header[column], "classes" if asked.classes else asked.label_type
    if chosen == "classes" or (chosen is None and not holds_numbers(table, column)):
        labels = read_labels(table, column, asked.classes, notes, forced=chosen is not None)
        if chosen is None and len(set(labels) - {""}) > 3 and not table.has_text[column]:
            notes.append(f"{name!r} holds only a few different numbers, which were read as classes (--label-type).")
        return Outcome(CLASSES, (name,), np.array(labels, object))
    if chosen is None:
        _refuse_follow_up(name, table.header)
        notes.append(f"{name!r} holds many different numbers, so it is predicted as a number (--label-type).")
    return Outcome(CONTINUOUS, (name,), read_numbers(table, column, ids, "--label"))


def require_learnable(outcome: Outcome, notes: list[str]) -> None:
    """Of the samples that are kept. It also says what they hold."""
    name, values = outcome.names[0], outcome.values
    if outcome.endpoint == CLASSES:
        counts = Counter(values)
        sizes = listed(f"{label}: {count}" for label, count in sorted(counts.items()))
        if len(counts) < 2:
            raise ValueError(f"The label {name!r} needs two classes or more, but the samples have {sizes or 'none'}.")
        notes.append(f"{len(values):,} samples have a label: {sizes}.")
    elif outcome.endpoint == CONTINUOUS:
        if len(set(values)) < 2:
            raise ValueError(f"The label {name!r} must vary, but the samples have {listed(set(values)) or 'none'}.")
        notes.append(f"{len(values):,} samples have a value of {name!r}, from {values.min():g} to {values.max():g}.")
    else:
        times, events = values[:, 0], int(values[:, 1].sum())
        if events < FEWEST_EVENTS:
            raise ValueError(
                f"{events} of the {len(times):,} samples had the event, and {FEWEST_EVENTS} or more are needed. Check "
                "--event and --event-value."
            )
        notes.append(
            f"{len(times):,} samples were followed, with {name!r} from {times.min():g} to {times.max():g}: "
            f"{events:,} had the event, and {len(times) - events:,} were censored."
        )


def names_follow_up(column: str) -> bool:
    """True for `OS_MONTHS`, `days_to_death` and `Last follow-up`; false for `days_to_birth`."""
    return any(map(_FOLLOW_UP.fullmatch, " ".join(words_of(column)).replace("follow up", "followup").split()))


def _refuse_follow_up(name: str, others: Sequence[str]) -> None:
    """As a plain number, the time of a patient who is still alive would count as a time of death."""
    events = [other for other in others if other != name and {"event", "status", "censored"} & set(words_of(other))]
    if events and (names_follow_up(name) or words_of(name) == ("time",)):
        raise ValueError(
            f"The label {name!r} looks like a survival time, and {listed(events, 3)} may say which times are "
            "censored. Name both with --time and --event, or pass --label-type numbers if none is censored."
        )


def _times_and_events(tables: Sequence[Table], ids: list[str], asked: LabelOptions, notes: list[str]) -> Outcome:
    columns = column_among(tables, asked.time or "", "--time"), column_among(tables, asked.event or "", "--event")
    time, event = names = tuple(table.header[column] for table, column in columns)
    events = read_events(*columns[1], asked.event_value, notes)
    times = read_numbers(*columns[0], ids, "--time")
    if len(seen := set(times[~np.isnan(times)])) < min(3, max(1, int(np.sum(~np.isnan(times))) // 2)):
        raise ValueError(f"--time {time!r} holds {listed(map('{:g}'.format, sorted(seen))) or 'nothing'}, not times.")
    lacking = {code: np.isnan(times[events == code]).sum() / max(1, np.sum(events == code)) for code in (0, 1)}
    if max(lacking.values()) > _MOSTLY and min(lacking.values()) < 1 - _MOSTLY:
        raise ValueError(
            f"{time!r} is empty for the samples {'without' if lacking[0] > lacking[1] else 'with'} an event in "
            f"{event!r}, and leaving them out would bias every result. Make one column that holds the time of the "
            "event where there was one, and of the last follow-up otherwise."
        )
    name_left_out([name for name, each in zip(ids, times, strict=True) if each < 0], "with a negative time", notes)
    return Outcome(SURVIVAL, names, np.column_stack([np.where(times < 0, np.nan, times), events]))
