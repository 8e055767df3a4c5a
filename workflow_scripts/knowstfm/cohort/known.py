"""What a new cohort's sheet says of the outcome that a fitted model predicts, and which samples are controls."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from knowstfm.cohort.cells import NO, YES
from knowstfm.cohort.labels import value_key, value_keys
from knowstfm.cohort.new_samples import NewSamples
from knowstfm.cohort.table import column_among
from knowstfm.data.names import squeeze, words_of
from knowstfm.io.messages import listed

_POSITIVE, _NEGATIVE = re.compile(r"(\w+ )?pos(itive)?|\w* ?\+"), re.compile(r"(\w+ )?neg(ative)?|\w* ?[-−–]")
_SPELLINGS = {"our": "or", "aem": "em", "oes": "es", "female": "f", "male": "m"}
_MARKS_A_CONTROL = {"control", "controls", "reference", "x", *YES}
_DAYS = {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25}
_OTHER_UNIT = 6  # times longer or shorter follow-up than in training; a week has 7 days


def in_model_spelling(
    labels: np.ndarray, classes: Sequence[str], renames: Sequence[str], are_chosen: bool, notes: list[str]
) -> tuple[np.ndarray, dict[str, int]]:
    """Each label as the model spells it, or "" if it has no such class; and the sizes of those other classes.

    `renames` are the values of --class-names. `are_chosen` says that the user has named the classes to use.
    """
    sizes = Counter(filter(None, labels))
    meant = _renamed(list(sizes), classes, renames)
    for form in (str, value_key, _plain):
        uses = Counter(map(form, classes))
        known = {form(name): name for name in classes if uses[form(name)] == 1}
        meant = {label: known[form(label)] for label in sizes if form(label) in known} | meant
    signs = {_sign(name): name for name in classes}
    are_tissues = any({"t", "n"} <= set(map(value_key, names)) for names in (classes, sizes))  # tumour and normal
    are_signed = signs.keys() == {True, False} and len(classes) == 2 and not are_tissues
    if are_signed and None not in map(_sign, sizes.keys() - meant.keys()):
        meant = {label: signs[_sign(label)] for label in sizes.keys() - meant.keys()} | meant
    others = {label: size for label, size in sorted(sizes.items()) if label not in meant}
    absent = [name for name in classes if name not in meant.values()]
    if others and absent and not (are_chosen and meant):
        raise ValueError(
            f"The sheet has {listed(others)}, which the model does not know, and lacks its {listed(absent)}. If they "
            f'are spelt otherwise, pair them, as in --class-names "{next(iter(others))}={absent[0]}". If they are '
            "other classes, list those to use with --classes."
        )
    if changed := [f"{label} → {name}" for label, name in sorted(meant.items()) if label != name]:
        notes.append(f"These labels were read as the model's classes (--class-names): {listed(changed)}.")
    if others:
        notes.append(f"The model has no such class: {listed(f'{label}: {size}' for label, size in others.items())}.")
    return np.array([meant.get(label, "") for label in labels], object), others


def time_factor(names: tuple[str, str], times: tuple[np.ndarray, np.ndarray], notes: list[str]) -> float:
    """What brings a new cohort's times to the unit of the training times. Each pair is (new, training)."""
    new, trained = ([days for unit, days in _DAYS.items() if {unit, f"{unit}s"} & {*words_of(name)}] for name in names)
    if len(new) == len(trained) == 1:
        if new != trained:
            notes.append(f"{names[0]!r} was converted to the unit of {names[1]!r} (--time-factor).")
        return new[0] / trained[0]
    now, before = (float(np.nanmean(each)) for each in times)
    if max(now, before) > _OTHER_UNIT * min(now, before):
        raise ValueError(
            f"{names[0]!r} is {now:.4g} on average, and the training times {before:.4g}, so they seem to be in "
            "different units. Give what to multiply the new times by with --time-factor: 0.03285 from days to months, "
            "12 from years to months, or 1 if the unit is the same."
        )
    return 1.0


def find_controls(new: NewSamples, asked: Sequence[str], outcome_names: Sequence[str]) -> np.ndarray:
    """Which samples --controls names: by their ids, or by a column that marks them."""
    if not asked:
        return np.zeros(len(new.ids), bool)
    if len(asked) == 1 and any(table.find(asked[0]) is not None for table in new.tables):
        keys = value_keys(*column_among(new.tables, asked[0], "--controls"))
        values = set(keys) - {""}
        is_outcome = squeeze(asked[0]) in map(squeeze, outcome_names)
        marks = values if is_outcome or (len(values) == 1 and values - NO) else values & _MARKS_A_CONTROL
        if not marks or ("1" in marks and not is_outcome and values - YES - NO):
            raise ValueError(
                f"--controls {asked[0]!r} holds {listed(sorted(values)) or 'nothing'}. Write 'yes' or 'control' there "
                "for each control. If that column holds the controls' known outcome, name it with --label too."
            )
        return np.isin(keys, list(marks))
    if unknown := [name for name in asked if name not in {*new.ids, *new.relatives}]:
        raise ValueError(
            f"--controls names {listed(unknown)}, which is neither a sample nor a column of the sheet. The samples "
            f"are {listed(new.ids, 3)}, and the columns {listed(new.tables[0].header)}."
        )
    return np.isin(new.ids, asked) | np.isin(new.relatives, asked)


def _renamed(labels: list[str], classes: Sequence[str], renames: Sequence[str]) -> dict[str, str]:
    meant: dict[str, str] = {}
    for rename in renames:
        # A class may itself hold the sign, as ">=3" does.
        cuts = [(rename[: found.start()], rename[found.end() :]) for found in re.finditer("=", rename)]
        pairs = [(label, name) for ours, its in cuts for label in _named(ours, labels) for name in _named(its, classes)]
        if len(pairs) != 1:
            raise ValueError(
                f"--class-names {rename!r} should be a class of the sheet ({listed(labels)}), then =, then a class of "
                f"the model ({listed(classes)})."
            )
        meant.update(pairs)
    return meant


def _named(typed: str, names: Sequence[str]) -> list[str]:
    return [typed] if typed in names else [name for name in names if value_key(name) == value_key(typed)]


def _plain(name: str) -> str:
    """The form in which `no_TB` is `No TB`, and `tumour` is `tumor`. The signs of `ER-` and `-1` stay."""
    plain = re.sub(r"[\s_]+|(?<=[a-z])-(?=[a-z])|(?<=\d)\.0$", "", value_key(name))
    for spelling, other in _SPELLINGS.items():
        plain = plain.replace(spelling, other)
    return plain


def _sign(name: str) -> bool | None:
    """True for `yes`, `1` and `ER+`, false for their opposites, and None for any other class."""
    key = value_key(name).replace("_", " ").removesuffix(".0")
    if key in YES or _POSITIVE.fullmatch(key):
        return True
    return False if key in NO or _NEGATIVE.fullmatch(key) else None
