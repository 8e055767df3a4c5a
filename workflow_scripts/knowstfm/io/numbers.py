"""Numbers as people write them: decimal commas, grouped thousands, typographic minus signs."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPACERS = " \u00a0\u202f'’"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SMALL_WHOLE = r"^[+-]?[1-9]\d{1,2}$"


class Cells:
    """Text cells, to be matched against many patterns.

    Millions of numbers come in a few hundred shapes, such as `3.111` for `3.142`, so patterns are tried on those. A
    pattern may thus tell digits apart only where a run of them starts.
    """

    def __init__(self, text: pa.LargeStringArray) -> None:
        self.text = text
        _, offsets, data = text.buffers()
        starts = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
        characters = np.frombuffer(data or b"", np.uint8)
        is_digit = characters - ord("0") < 10  # unsigned, so smaller ones wrap around
        follows_digit = np.append(False, is_digit)
        follows_digit[starts] = False
        masked = pa.py_buffer(characters - (is_digit & follows_digit[:-1]) * (characters - ord("1")))
        shapes = pa.LargeStringArray.from_buffers(len(text), offsets, masked, offset=text.offset)
        encoded = shapes.dictionary_encode()
        self._shapes, self._characters = encoded.dictionary, characters[starts[0] : starts[-1]].copy()
        self._shape_of = encoded.indices.to_numpy().astype(np.min_scalar_type(len(self._shapes)))

    def __len__(self) -> int:
        return len(self._shape_of)

    @cached_property
    def text(self) -> pa.LargeStringArray:
        """`del cells.text` leaves them no larger than in their file, until this is asked for again."""
        lengths = pc.binary_length(self._shapes).to_numpy().take(self._shape_of)
        offsets = pa.py_buffer(np.append(0, lengths.cumsum()))
        return pa.LargeStringArray.from_buffers(len(self), offsets, pa.py_buffer(self._characters))

    def like(self, pattern: str) -> np.ndarray:
        found = pc.match_substring_regex(self._shapes, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
        return found.take(self._shape_of) if found.any() else np.zeros(len(self), bool)


def _pattern(decimal: str) -> str:
    mark, grouping = (r"\.", ",") if decimal == "point" else (",", ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}{_SPACERS}]\d{{3}})+)"
    return rf"^[+\-−]?(({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?|inf(inity)?)$"


def guess_decimal(cells: Cells, width: int, semicolons: bool, flag: str) -> str:
    votes = DecimalVotes()
    votes.add(cells, width)
    return votes.mark(semicolons, flag)


@dataclass
class DecimalVotes:
    """What a table's rows, a few at a time, say of its decimal mark. `1,234` fits both, so it counts for neither."""

    point: int = 0
    comma: int = 0
    example: str | None = None  # of a number that fits both
    ambiguous: Counter[int] = field(default_factory=Counter)  # how many of those each column has
    with_whole: set[int] = field(default_factory=set)  # the columns that have whole numbers below a thousand

    def add(self, cells: Cells, width: int) -> None:
        point, comma = (cells.like(_pattern(mark)) for mark in ("point", "comma"))
        self.point += int(np.count_nonzero(point & ~comma))
        self.comma += int(np.count_nonzero(comma & ~point))
        if self.point or self.comma:
            return
        if (ambiguous := cells.like(_AMBIGUOUS).reshape(-1, width)).any():
            self.example = self.example or cells.text[int(ambiguous.argmax())].as_py()
            self.ambiguous.update(dict(enumerate(ambiguous.sum(axis=0).tolist())))
        self.with_whole.update(np.flatnonzero(cells.like(_SMALL_WHOLE).reshape(-1, width).any(axis=0)).tolist())

    def mark(self, semicolons: bool, flag: str) -> str:
        """The one under which more cells are numbers."""
        if self.example is None or self.point or self.comma:
            return "comma" if self.comma > self.point else "point"
        # Grouped thousands leave smaller whole numbers in the same column, and three fixed decimals do not.
        example, mixed = self.example, sum(self.ambiguous[column] for column in self.with_whole)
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
