"""Comparing the names that people type, and telling what a column's name says about it."""

import re
import unicodedata
from functools import lru_cache

_ID_WORDS = {"id", "identifier", "barcode", "accession", "mrn", "uuid"}
_PERSON = (
    r"(bcr|study|unique|anon(ymi[sz]ed)?)?(patient|subject|donor|participant|individual|person|animal|mouse|rat)s?"
    r"(id(entifier)?|no|nr|number|name|code|barcode|uuid)?"
    r"|(case|pat|pt|subj|usubj|(cases?)?submitter)(id(entifier)?|no|nr|number|barcode|uuid)|mrn|pid"
)
_ROW = r"(sample|specimen|record|case|row|run)s?(ids?|no|nr|number|names?|code)?|name|index|unnamed\d+|"
_PERSONAL = (
    r"(patient|subject|participant)?((full|first|last|given|family|sur|fore|middle|maiden)?names?|initials"
    r"|(home|street|email)address|email|(tele)?phonenumber|ssn|nhsnumber|dob|dateofbirth|birthdate)"
)
# Words of the columns that say how a sample was handled, and not what it is.
_HANDLING = re.compile(
    r"(\w*batch|plate|run|lane|flowcell|chip|slide|array|scanner|instrument|sequencer|machine|platform|kit|protocol"
    r"|library|operator|technician|lab|laboratory|site|cent(re|er)|hospital|institution|cohort|study|dataset|series"
    r"|date|year)\d*"
)
# Words of the columns that describe a patient, and of those that may hold the outcome. Among genes, neither is a gene.
_CLINICAL = re.compile(r"age|sex|gender|bmi|weight|height|stage|grade|ecog|smok(er|ing)|dose|treatment|purity")
_OUTCOME = re.compile(
    r"time(point)?|days|months|survival|event|status|outcome|response|label|class|group|batch|plate|visit|replicate"
)


@lru_cache(maxsize=2**18)  # a wide header is searched several times
def fold(name: str) -> str:
    """The form in which two spellings of one name are equal: case, spacing and Unicode form do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=2**18)
def squeeze(name: str) -> str:
    """`fold` without separators, for column names: `Patient ID` is `patient_id`."""
    return re.sub(r"[\s_.\-]", "", fold(name))


def counting_order(name: str) -> str:
    """A sort key under which S2 comes before S10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


@lru_cache(maxsize=2**18)
def words_of(column: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


@lru_cache(maxsize=2**18)
def names_a_person(column: str) -> bool:
    """True for `patient`, `case_id` and `bcr_patient_barcode`; false for `patient_age` and `case_control`."""
    return re.fullmatch(_PERSON, squeeze(column).lstrip("#")) is not None


def names_personal_data(column: str) -> bool:
    """True for `full_name`, `Surname` and `e-mail`."""
    return re.fullmatch(_PERSONAL, squeeze(column)) is not None


@lru_cache(maxsize=2**18)
def names_an_id(column: str) -> bool:
    """True for `PassengerId`, `sample_name` or no name at all; false for `lipid` and the genes `ID1` and `IDS`."""
    words = words_of(column)
    at_either_end = {*words[-1:], *words[:1]} & {"id"} or {*words[-1:]} & _ID_WORDS
    return bool(at_either_end or names_a_person(column) or re.fullmatch(_ROW, squeeze(column)))


def names_handling(column: str) -> bool:
    """True for `batch`, `Sequencing run` and `scan_date`."""
    return any(map(_HANDLING.fullmatch, words_of(column)))


@lru_cache(maxsize=2**18)
def names_a_clinical_value(column: str) -> bool:
    """True for `AGE`, `Tumour stage` and `os_time`."""
    return any(map(_CLINICAL.fullmatch, words_of(column))) or names_outcome_or_design(column)


@lru_cache(maxsize=2**18)
def names_outcome_or_design(column: str) -> bool:
    """True for `os_time`, `Vital status` and `batch`, which a model should not be given unasked."""
    return any(map(_OUTCOME.fullmatch, words_of(column)))
