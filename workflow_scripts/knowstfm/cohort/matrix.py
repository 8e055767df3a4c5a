"""A table's numbers, whose rows and columns are chosen, joined and transposed without copying them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

BLOCK_CELLS = 500_000  # read at a time

Positions = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Matrix:
    """A file's values are held once, however often its table is rearranged.

    Examples
    --------
    >>> Matrix.of(np.arange(6.0).reshape(2, 3)).columns([2, 0]).transposed().rows([0]).read()
    array([[2., 5.]])
    """

    parts: tuple[tuple[np.ndarray, np.ndarray], ...]  # arrays that stand side by side, each with its chosen rows
    places: np.ndarray  # the chosen columns, among those of all parts

    @classmethod
    def of(cls, values: np.ndarray) -> Matrix:
        return cls(((values, np.arange(len(values))),), np.arange(values.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.parts[0][1]), len(self.places)

    def rows(self, kept: Positions) -> Matrix:
        return Matrix(tuple((values, rows[np.asarray(kept, int)]) for values, rows in self.parts), self.places)

    def columns(self, kept: Positions) -> Matrix:
        return Matrix(self.parts, self.places[np.asarray(kept, int)])

    def joined(self, other: Matrix) -> Matrix:
        width = sum(values.shape[1] for values, _ in self.parts)
        return Matrix(self.parts + other.parts, np.append(self.places, other.places + width))

    def transposed(self) -> Matrix:
        if len(self.parts) > 1:
            return Matrix.of(self.read().T)
        values, rows = self.parts[0]
        return Matrix(((values.T, self.places),), rows)

    def column(self, column: int) -> np.ndarray:
        place = self.places[column]
        for values, rows in self.parts:
            if place < values.shape[1]:
                return values[rows, place].astype(float)
            place -= values.shape[1]
        raise IndexError(column)

    def read(self) -> np.ndarray:
        """A float64 copy of it all. For a table that may be large, use `blocks`."""
        pieces, start = [], 0
        for values, rows in self.parts:
            is_own = (self.places >= start) & (self.places < start + values.shape[1])
            pieces.append((is_own, _take(values, rows, self.places[is_own] - start)))
            if is_own.all():
                return pieces[-1][1].astype(float, copy=False)
            start += values.shape[1]
        whole = np.empty(self.shape)
        for is_own, piece in pieces:
            whole[:, is_own] = piece
        return whole

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions and values of all rows, a few at a time."""
        rows, columns = self.shape
        for some in in_blocks(rows, columns):
            yield some, self.rows(some).read()


def in_blocks(count: int, cells_each: int) -> list[np.ndarray]:
    """The positions of so many rows or columns, in sets of about BLOCK_CELLS."""
    size = max(1, BLOCK_CELLS // max(cells_each, 1))
    return np.split(np.arange(count), range(size, count, size))


def _take(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Picking cells one by one is the slowest way, and is for a few columns only."""
    if len(columns) and (np.diff(columns) == 1).all():
        return values[rows, columns[0] : columns[-1] + 1]
    return values[rows].take(columns, axis=1) if 4 * len(columns) > values.shape[1] else values[np.ix_(rows, columns)]
