"""Numbers as people write them: decimal commas, grouped thousands, typographic minus signs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPACERS = " \u00a0\u202f'’"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern, ignore_case=True).to_numpy(zero_copy_only=False)


def _pattern(decimal: str) -> str:
    mark, grouping = (r"\.", ",") if decimal == "point" else (",", ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}{_SPACERS}]\d{{3}})+)"
    return rf"^[+\-−]?(({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?|inf(inity)?)$"


def guess_decimal(cells: pa.Array, width: int, semicolons: bool, flag: str) -> str:
    """The mark under which more cells are numbers. `1,234` fits both, so it counts for neither."""
    point, comma = (matches(cells, _pattern(mark)) for mark in ("point", "comma"))
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if for_point or for_comma:
        return "comma" if for_comma > for_point else "point"
    ambiguous = matches(cells, _AMBIGUOUS).reshape(-1, width)
    if not ambiguous.any():
        return "point"
    # Grouped thousands leave smaller whole numbers in the same column, and three fixed decimals do not.
    whole = matches(cells, r"^[+-]?[1-9]\d{1,2}$").reshape(-1, width)
    mixed = ambiguous[:, whole.any(axis=0)].sum()
    example = cells[int(ambiguous.argmax())].as_py()
    as_decimal, as_thousands = ("point", "comma") if "." in example else ("comma", "point")
    if not mixed and ("." in example or semicolons):
        return as_decimal
    if mixed >= 100:  # a writer that shortens 12.000 to 12 would have shortened one in ten of these to two decimals
        return as_thousands
    raise ValueError(
        f"{example!r} could have three decimals or grouped thousands, and no other number in the file settles it. "
        f"Pass {flag} {as_decimal} for decimals, or {flag} {as_thousands} for thousands."
    )


def parse_numbers(cells: pa.Array, decimal: str) -> np.ndarray:
    """Each cell's value, with NaN for whatever is not a number."""
    numeric = matches(cells, _pattern(decimal))
    digits = cells.filter(numeric)
    digits = pc.replace_substring_regex(digits, f"[{',' if decimal == 'point' else '.'}{_SPACERS}+]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
    values = np.full(len(cells), np.nan)
    values[numeric] = digits.cast(pa.float64()).to_numpy()
    return values
