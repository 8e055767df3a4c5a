"""Which values of a sheet's column mean that the event happened, and which that follow-up ended without it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from knowstfm.cohort.cells import NO, YES, without_unknowns
from knowstfm.cohort.labels import value_key, value_keys
from knowstfm.cohort.table import Table
from knowstfm.data.names import words_of
from knowstfm.io.messages import listed

_MOST_VALUES = 12
_CODED = re.compile(r"(\d) ?[:=] ?(.+)")  # cBioPortal's 1:DECEASED
_CENSORED = "censored"
_DEATH = r"dead|deceased|died|death|expired"
_RELAPSE = r"relapsed?|recurred|recurrence|recurrent|progressed|progression|metastasis|metastases"
# What a value says, by its words. A column may hold one kind of event: a death need not count as a relapse.
_MEANINGS = {
    _CENSORED: re.compile(
        rf"(alive|living)( (with|without|no|tumou?r|disease)\b.*)?|(right )?censor(ed)?|ned|awd|survived|survivor"
        rf"|lost to follow ?up|(no|not|non) ?(event|{_DEATH}|{_RELAPSE})|(event|disease|tumou?r|{_RELAPSE}) ?free"
    ),
    "death": re.compile(rf"({_DEATH})( (of|from|with) (disease|cancer|tumou?r))?|dod"),
    "relapse": re.compile(rf"({_RELAPSE})( (or )?({_RELAPSE}))?"),
    "event": re.compile(r"event|uncensored|not censored|failure|failed"),
}
# Under such a title, 1 or "yes" may well mean that there was no event.
_TURNS_FLAGS = re.compile(r"(right|is|un)?cens\w*|cnsr|alive|living|surviv(ed|or|ing)|free|remission")


def read_events(table: Table, column: int, chosen: Sequence[str], notes: list[str]) -> np.ndarray:
    """1 for an event, 0 for a censored time and NaN for a gap. `chosen` are the values of --event-value."""
    table = without_unknowns(table.columns([column]))
    name, keys = table.header[0], value_keys(table, 0)
    spelt = dict(sorted((key, text) for key, text in zip(keys, table.text(0), strict=True) if key))
    if not spelt:
        raise ValueError(f"--event {name!r} is empty. It should say whether the event happened.")
    if len(spelt) > _MOST_VALUES:
        raise ValueError(
            f"--event {name!r} has {len(spelt):,} different values, such as {listed(list(spelt.values())[:3])}. It "
            "should say whether the event happened. Are --time and --event the wrong way round?"
        )
    events = _chosen(name, spelt, chosen) if chosen else _guessed(name, spelt)
    counts = Counter(keys)
    sides = (
        ", ".join(f"{spelt[key]!r} ({counts[key]:,})" for key in spelt if (key in events) == side) or "no value"
        for side in (True, False)
    )
    notes.append("In {!r}, the event is {}, and censored is {} (--event-value).".format(name, *sides))
    return np.array([float(key in events) if key else np.nan for key in keys])


def _chosen(name: str, spelt: dict[str, str], chosen: Sequence[str]) -> set[str]:
    def spellings(key: str) -> set[str]:
        coded = _CODED.fullmatch(key)
        return {key, value_key(spelt[key]), *(coded.groups() if coded else ())}

    found = {text: {key for key in spelt if value_key(text) in spellings(key)} for text in chosen}
    if unknown := [text for text in chosen if not found[text]]:
        raise ValueError(f"--event-value names {listed(unknown)}, but {name!r} holds {listed(spelt.values())}.")
    return set().union(*found.values())


def _guessed(name: str, spelt: dict[str, str]) -> set[str]:
    meanings = {key: _meaning(key, _flags_mean_events(name)) for key in spelt}
    kinds = set(meanings.values()) - {_CENSORED, "event"}
    if None in kinds or len(kinds) > 1:
        raise ValueError(
            f"--event {name!r} holds {listed(spelt.values())}, and it is unclear which of these mean that the event "
            "happened. Name them with --event-value. All other values then count as censored."
        )
    return {key for key in spelt if meanings[key] != _CENSORED}


def _meaning(key: str, trusts_flags: bool) -> str | None:
    coded = _CODED.fullmatch(key)
    flag, text = coded.groups() if coded else (key, key)
    for meaning, pattern in _MEANINGS.items():
        if pattern.fullmatch(" ".join(words_of(text))):
            return meaning
    if trusts_flags and flag in YES | NO:
        return "event" if flag in YES else _CENSORED
    return None


def _flags_mean_events(name: str) -> bool:
    """True for `os_event` and `relapse_free_survival_status`; false for `censored`, `alive` and `survival`."""
    title = re.sub(r"\w+ free survival|survival(?= (event|status))", "", " ".join(words_of(name)))
    return not any(_TURNS_FLAGS.fullmatch(word) or word == "survival" for word in title.split())
