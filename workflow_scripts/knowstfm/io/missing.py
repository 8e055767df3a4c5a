"""How people and programs write "no value"."""

import re

# "None" is not among them: in a column of classes it is one. Where a number belongs, it is a gap.
MISSING = (
    r"^(|n\.?a\.?|n/a|nann?|nat|null|<na>|\?|\.|[-–—=_*]+|\[not (available|applicable|evaluated)\]"
    r"|#(n/a|div/0!|value!|ref!|num!|name\?|null!))$"
)
_MISSING = re.compile(MISSING, re.IGNORECASE)


def is_missing(text: str) -> bool:
    return _MISSING.match(text.strip()) is not None


def is_no_number(text: str) -> bool:
    """Whether a cell that should hold a number says that it has none."""
    return is_missing(text) or text.strip().lower() == "none"
