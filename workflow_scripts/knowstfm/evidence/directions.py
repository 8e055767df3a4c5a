"""Which way an effect points, from words such as `down`, `higher in tumour` and `tumour vs normal`."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from knowstfm.data.names import fold

# An endpoint without classes has these two, of its value or its risk.
ENDS = ("low", "high")

_SENSES = {
    1: r"up|up ?regulat\w+|higher|increased?|over ?express\w+|induced|elevated",
    -1: r"down|dn|down ?regulat\w+|lower|decreased?|under ?express\w+|repressed|reduced",
}
_SIGNS = {**dict.fromkeys("+↑▲", 1), **dict.fromkeys("-−–↓▼", -1)}
_FILLERS = r"\b((supp\w* )?(table|sheet) ?s?\d+[a-z]?|s\d+[a-z]?$|genes?|degs?|regulated|list of|significantly)\b"
_AGAINST = re.compile(r" (?:vs|versus|over|against|than|compared (?:to|with)|relative to) ")
_POSITIVE_MEANS = re.compile(r"\bpositive\b[^.;]*?\b(?:higher|up\w*|increased)\b[^.;,]*?\bin ([^.;,]*)")
_NOT_THIS_CLASS = {"non", "no", "not", "without", "anti", "to", "from", "ref", "reference"}


def sense_of(text: str) -> tuple[int, str]:
    """1 for up, -1 for down or 0 for neither or both; and the rest of the text, which may name a class.

    >>> sense_of("Down-regulated genes"), sense_of("higher in ER+"), sense_of("A_VS_B_DN"), sense_of("up and down")
    ((-1, ''), (1, 'ER+'), (-1, 'A VS B'), (0, ''))
    """
    text = unicodedata.normalize("NFKC", text).strip("#:' ")
    if text in _SIGNS:
        return _SIGNS[text], ""
    if exact := re.fullmatch(r"(higher|lower) in (.+)", text):  # a class may itself be called "up"
        return 1 if exact[1] == "higher" else -1, exact[2]
    text = re.sub(r"_|(?<=[A-Za-z])-(?=[A-Za-z])", " ", text)
    found = [sense for sense, words in _SENSES.items() if re.search(rf"(?i)\b({words})\b", text)]
    if len(found) != 1:
        return 0, ""
    rest = re.sub(rf"(?i){_FILLERS}|\b({_SENSES[found[0]]})\b", " ", text)
    return found[0], re.sub(r"(?i)^in\b ?", "", " ".join(rest.split()).strip(" .:"))


def class_named(text: str, classes: Sequence[str]) -> int | None:
    """The class that is spelt like the text: exactly, as a number, or but for case and punctuation."""
    for form in (str, fold, _as_number, _words):
        found = [place for place, name in enumerate(classes) if form(name) == form(text)]
        if len(found) == 1:
            return found[0]
    return None


def direction_in_title(title: str, classes: Sequence[str]) -> np.ndarray | None:
    """(K,): 1 for the class in which a positive effect is higher, and -1 for the one that it is set against.

    >>> direction_in_title("log2FC (B vs C)", ["A", "B", "C"]), direction_in_title("logFC_A", ["A", "B"])
    (array([ 0.,  1., -1.]), array([1., 0.]))
    """
    if title in ("t", "moderated t", "Moderated t") and title not in classes:  # the statistic, and not T cells
        return None
    if (exact := class_named(title, classes)) is not None:
        return _contrast(exact, None, classes)
    words = _words(title.replace("/", " vs "))
    if _AGAINST.search(f" {words} "):
        return _comparison(words, classes)
    mentioned = sum(f" {_words(name)} " in f" {words} " for name in classes)
    last = _class_at_end(words, classes)
    is_safe = last is not None and mentioned == 1 and not str(classes[last]).isdigit()  # "log 2" names no class 2
    return _contrast(last, None, classes) if is_safe else None


def direction_in_captions(captions: Sequence[str], classes: Sequence[str]) -> tuple[np.ndarray, str] | None:
    """The direction that the text around a table gives to its effects, and that text. None if it gives two."""
    found = []
    for caption in captions:
        if explained := _POSITIVE_MEANS.search(fold(caption)):
            if (higher := _class_at_start(_words(explained[1]), classes)) is not None:
                return _contrast(higher, None, classes), caption  # type: ignore[return-value]
        elif (direction := _comparison(_words(caption), classes)) is not None:
            found.append((direction, caption))
    return found[0] if found and all((direction == found[0][0]).all() for direction, _ in found) else None


def _comparison(words: str, classes: Sequence[str]) -> np.ndarray | None:
    sides = _AGAINST.split(f" {words} ")
    if len(sides) != 2:
        return None
    before = re.sub(r" (samples|patients|tissues?|group|cells|cases)$", "", sides[0])
    higher = _class_at_end(sides[0], classes)
    higher = _class_at_end(before, classes) if higher is None else higher
    return _contrast(higher, _class_at_start(sides[1], classes), classes)


def _contrast(higher: int | None, lower: int | None, classes: Sequence[str]) -> np.ndarray | None:
    places = np.arange(len(classes))
    return None if higher == lower else (places == higher).astype(float) - (places == lower)


def _class_at_end(words: str, classes: Sequence[str]) -> int | None:
    for place, name in _longest_first(classes):
        if f" {words.strip()}".endswith(f" {name}"):
            before = words.strip().removesuffix(name).split()
            return None if _NOT_THIS_CLASS & set(before[-1:]) else place
    return None


def _class_at_start(words: str, classes: Sequence[str]) -> int | None:
    return next((place for place, name in _longest_first(classes) if f"{words.strip()} ".startswith(f"{name} ")), None)


def _longest_first(classes: Sequence[str]) -> list[tuple[int, str]]:
    return sorted(((place, _words(name)) for place, name in enumerate(classes)), key=lambda each: -len(each[1]))


def _words(text: str) -> str:
    """In lower case and without punctuation, but for the signs of ER+ and ER-."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("tumor", "tumour")
    return " ".join(re.findall(r"[^\W_]+|\+|(?<! )-(?![^\W_])|^-", text))


def _as_number(text: str) -> float | str:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text
