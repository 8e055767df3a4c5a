"""Numbers as people write them: decimal commas, grouped thousands, typographic minus signs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPACERS = " \u00a0\u202f'’"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class Cells:
    """Text cells, to be matched against many patterns.

    Millions of numbers come in a few hundred shapes, such as `3.111` for `3.142`, so patterns are tried on those. A
    pattern may thus tell digits apart only where a run of them starts.
    """

    def __init__(self, text: pa.LargeStringArray) -> None:
        self.text = text
        _, offsets, data = text.buffers()
        characters = np.frombuffer(data or b"", np.uint8)
        is_digit = characters - ord("0") < 10  # unsigned, so smaller ones wrap around
        follows_digit = np.append(False, is_digit)
        follows_digit[np.frombuffer(offsets, np.int64)[text.offset :][: len(text)]] = False
        masked = pa.py_buffer(np.where(is_digit & follows_digit[:-1], np.uint8(ord("1")), characters))
        shapes = pa.LargeStringArray.from_buffers(len(text), offsets, masked, offset=text.offset).dictionary_encode()
        self._shapes, self._shape_of = shapes.dictionary, shapes.indices.to_numpy()

    def like(self, pattern: str) -> np.ndarray:
        found = pc.match_substring_regex(self._shapes, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
        return found[self._shape_of] if found.any() else np.zeros(len(self.text), bool)


def _pattern(decimal: str) -> str:
    mark, grouping = (r"\.", ",") if decimal == "point" else (",", ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}{_SPACERS}]\d{{3}})+)"
    return rf"^[+\-−]?(({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?|inf(inity)?)$"


def guess_decimal(cells: Cells, width: int, semicolons: bool, flag: str) -> str:
    """The mark under which more cells are numbers. `1,234` fits both, so it counts for neither."""
    point, comma = (cells.like(_pattern(mark)) for mark in ("point", "comma"))
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if for_point or for_comma:
        return "comma" if for_comma > for_point else "point"
    ambiguous = cells.like(_AMBIGUOUS).reshape(-1, width)
    if not ambiguous.any():
        return "point"
    # Grouped thousands leave smaller whole numbers in the same column, and three fixed decimals do not.
    whole = cells.like(r"^[+-]?[1-9]\d{1,2}$").reshape(-1, width)
    mixed = ambiguous[:, whole.any(axis=0)].sum()
    example = cells.text[int(ambiguous.argmax())].as_py()
    as_decimal, as_thousands = ("point", "comma") if "." in example else ("comma", "point")
    if not mixed and ("." in example or semicolons):
        return as_decimal
    if mixed >= 100:  # a writer that shortens 12.000 to 12 would have shortened one in ten of these to two decimals
        return as_thousands
    raise ValueError(
        f"{example!r} could have three decimals or grouped thousands, and no other number in the file settles it. "
        f"Pass {flag} {as_decimal} for decimals, or {flag} {as_thousands} for thousands."
    )


def parse_numbers(cells: Cells, decimal: str) -> np.ndarray:
    """Each cell's value, with NaN for whatever is not a number."""
    numeric = cells.like(_pattern(decimal))
    digits = cells.text.filter(numeric)
    plainer = dict.fromkeys(f"{',' if decimal == 'point' else '.'}{_SPACERS}+", "") | {"−": "-"}
    for mark, replacement in (plainer | ({",": "."} if decimal == "comma" else {})).items():
        if (cells.like(f"[{mark}]") & numeric).any():
            digits = pc.replace_substring(digits, mark, replacement)
    values = np.full(len(numeric), np.nan)
    values[numeric] = digits.cast(pa.float64()).to_numpy()
    return values
