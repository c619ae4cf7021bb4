"""Numbers by trajectory, and the compact tables that collect them."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from typing import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..analysis import Floats


@dataclass(frozen=True)
class Series:
    """Values, or rows of values, at rising trajectory numbers."""

    trajectories: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def after(self, cut: float) -> Series:
        start = int(np.searchsorted(self.trajectories, cut, side="right"))
        return self.part(slice(start, None))

    def part(self, rows: slice | NDArray[np.bool_]) -> Series:
        return Series(self.trajectories[rows], self.values[rows])

    def map(self, function: Callable[[Floats], Floats]) -> Series:
        return Series(self.trajectories, function(self.values)) if len(self) else self

    def between(self, first: float, last: float) -> Series:
        start, end = np.searchsorted(self.trajectories, [first, last + 1])
        return self.part(slice(start, end))

    def at(self, trajectories: Floats) -> Series:
        """Selects those of the trajectories that the series has."""
        return self.part(np.isin(self.trajectories, trajectories))


EMPTY = Series(np.empty(0), np.empty(0))


class Table:
    """Named columns that grow by rows, at 8 bytes a number. NaN stands for a missing value."""

    def __init__(self, *columns: str) -> None:
        self.columns = ("trajectory", *columns)
        self.cells = array("d")

    def append(self, trajectory: int, *values: float) -> None:
        self.cells.extend((trajectory, *values))

    def column(self, name: str) -> Floats:
        return np.frombuffer(self.cells)[self.columns.index(name) :: len(self.columns)]

    def series(self, name: str) -> Series:
        known = ~np.isnan(self.column(name))
        return Series(self.column("trajectory")[known], self.column(name)[known])


class Rows:
    """Lists of one length, or single numbers, one for each measurement."""

    def __init__(self) -> None:
        self.trajectories, self.cells = array("d"), array("d")
        self.shape: tuple[int, ...] = ()

    def append(self, trajectory: int, row: ArrayLike) -> None:
        values = np.asarray(row, dtype=np.float64)
        self.shape = values.shape
        self.trajectories.append(trajectory)
        self.cells.frombytes(values.tobytes())

    def series(self) -> Series:
        rows = np.frombuffer(self.cells).reshape(len(self.trajectories), *self.shape)
        return Series(np.frombuffer(self.trajectories), rows)
