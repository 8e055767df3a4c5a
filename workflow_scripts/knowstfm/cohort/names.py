"""Comparing and quoting the names that people type."""

import re
import unicodedata
from functools import lru_cache

_ID_WORDS = {"id", "identifier", "barcode", "accession", "mrn", "uuid"}
_PERSON = r"(patient|subject|donor|participant|individual|animal|mouse)s?(id|no|nr|number|name|code)?"
_ROW = r"(sample|specimen|record|case|row|run)s?(ids?|no|nr|number|names?|code)?|name|index|unnamed\d+|pid|"


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal: case, spacing and Unicode form do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=2**18)  # a wide header is searched several times
def squeeze(name: str) -> str:
    """`fold` without separators, for column names: `Patient ID` is `patient_id`."""
    return re.sub(r"[\s_.\-]", "", fold(name))


def counting_order(name: str) -> str:
    """A sort key under which S2 comes before S10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def names_a_person(column: str) -> bool:
    return re.fullmatch(_PERSON, squeeze(column)) is not None


def words_of(column: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())


def names_an_id(column: str) -> bool:
    """True for `PassengerId`, `sample_name` or no name at all; false for `lipid` and the genes `ID1` and `IDS`."""
    words = words_of(column)
    at_either_end = {*words[-1:], *words[:1]} & {"id"} or {*words[-1:]} & _ID_WORDS
    return bool(at_either_end or names_a_person(column) or re.fullmatch(_ROW, squeeze(column)))
