"""A result on a cohort's columns and classes, and the sentence that says how it got there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowstfm.evidence.directions import ENDS, class_named, direction_in_captions, direction_in_title
from knowstfm.evidence.matching import Match
from knowstfm.evidence.pooling import Finding
from knowstfm.evidence.result import Result
from knowstfm.evidence.titles import option
from knowstfm.io.messages import listed

_NEARLY_ALL = 0.8
_LEARNT = "The file does not say in which class they are higher, so that is learnt from the training samples"


@dataclass(frozen=True)
class Placed:
    result: Result
    match: Match
    findings: list[Finding]
    direction: str  # for the notes
    names_a_class: bool = False


def place(result: Result, match: Match, width: int, class_names: Sequence[str] | None) -> Placed:
    """`width` is the number of the cohort's columns. An endpoint has no `class_names`."""
    classes = ENDS if class_names is None else class_names
    effects = np.zeros((width, len(result.titles)))
    effects[match.positions] = match.effects
    if not result.signed and not result.is_list:
        return Placed(result, match, [Finding(np.abs(effects).max(axis=1), signed=False)], "They have no direction")

    def placed(directions: np.ndarray, words: str, names_a_class: bool = True) -> Placed:
        return Placed(result, match, [Finding(effects @ directions)], words, names_a_class)

    def towards(direction: np.ndarray, reason: str) -> str:
        subject = "A positive effect is" if result.signed else "They are"
        return f"{subject} {describe_direction(direction, class_names)}, as {reason}"

    if len(result.titles) == 1:
        if result.higher_in is not None:
            direction = np.eye(len(classes))[_stated_class(result, classes)]
            return placed(direction[None], towards(direction, "you stated"), names_a_class=False)
        if (told := _told_direction(result, classes)) is not None:
            return placed(told[0][None], towards(told[0], f"{told[1][:80]!r} says"))
        if result.rises_with_outcome and class_names is None:
            return placed(np.eye(2)[1:], towards(np.eye(2)[1], "is usual for such effects"), names_a_class=False)
    else:
        found = {title: _told_by_title(result, title, classes) for title in result.titles}
        if used := [title for title, direction in found.items() if direction is not None]:
            directions = np.array([np.zeros(len(classes)) if found[t] is None else found[t] for t in result.titles])
            is_used = np.isin(result.titles, used)
            if _are_levels(effects[:, is_used | (len(used) == 1)]):  # the classes' means, of which differences count
                if len(used) == 1:
                    raise _no_effects(result, classes)
                effects -= effects[:, is_used].mean(axis=1, keepdims=True)
            unused = [title for title in found if title not in used]
            words = f"A positive effect is higher in the class that is named with it: {listed(used)}"
            return placed(directions, words + f". No class is called {listed(unused)}" * bool(unused))
    if not result.signed:
        return Placed(result, match, [Finding(np.abs(effects).max(axis=1), signed=False)], "They have no direction")
    return Placed(result, match, [Finding(each) for each in _contrasts(result, effects, classes)], _LEARNT)


def describe_direction(direction: np.ndarray, class_names: Sequence[str] | None) -> str:
    if class_names is None:
        return f"{'higher' if direction[1] > direction[0] else 'lower'} where the value or the risk is high"
    higher, lower = class_names[int(direction.argmax())], class_names[int(direction.argmin())]
    if direction.max() <= 0:
        return f"lower in {lower!r}"
    return f"higher in {higher!r}" + f" than in {lower!r}" * bool(direction.min() < 0)


def _stated_class(result: Result, classes: Sequence[str]) -> int:
    if (stated := class_named(str(result.higher_in), classes)) is None:
        raise ValueError(f"{option('higher_in')} names {result.higher_in!r}, but the choice is {listed(classes)}.")
    return stated


def _told_direction(result: Result, classes: Sequence[str]) -> tuple[np.ndarray, str] | None:
    if (direction := _told_by_title(result, result.titles[0], classes)) is not None:
        return direction, result.titles[0]
    return direction_in_captions(result.captions, classes) if result.signed else None


def _told_by_title(result: Result, title: str, classes: Sequence[str]) -> np.ndarray | None:
    # A list that is titled "A vs B" holds the genes of both directions.
    if title and (result.signed or class_named(title, classes) is not None):
        return direction_in_title(title, classes)
    return None


def _contrasts(result: Result, effects: np.ndarray, classes: Sequence[str]) -> list[np.ndarray]:
    """The effects whose directions are to be learnt, from columns that name no class."""
    if effects.shape[1] == 1:
        return [effects[:, 0]]
    if _are_levels(effects) or result.higher_in is not None:
        raise _no_effects(result, classes)
    if effects.shape[1] == 2 and effects[:, 0] @ effects[:, 1] <= 0:  # two classes under other names
        return [effects[:, 0] - effects[:, 1]]
    return [column for column in effects.T if column.any()]


def _are_levels(effects: np.ndarray) -> bool:
    """Whether a column is positive for nearly all genes, beside other columns that are set for the same genes."""
    named = effects[effects.any(axis=1)]
    is_level = ((named >= 0).all(axis=0) & ((named > 0).mean(axis=0) > _NEARLY_ALL)).any() and len(named) > 1
    return bool(is_level and (np.count_nonzero(named, axis=1) > 1).mean() > _NEARLY_ALL and not _cancel(named))


def _cancel(effects: np.ndarray) -> bool:
    """As a class's effects and those of the other classes do."""
    return bool((effects.min(axis=1) < 0).all())


def _no_effects(result: Result, classes: Sequence[str]) -> ValueError:
    return ValueError(
        f"{result.source}: {listed(result.titles)} are neither statistics nor all among the classes, which are "
        f"{listed(classes)}. Rename them, or name the column of effects with {option('effect')}."
    )
