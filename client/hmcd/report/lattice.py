"""The extents of a run's lattice, and its boundary in time."""

from __future__ import annotations

import math

from .files import Json


def central_slices(extent: int) -> range:
    """Returns the time slices that count as far from both open boundaries."""
    return range(extent // 4, extent - extent // 4)


class Lattice:
    def __init__(self, ensemble: Json) -> None:
        self.is_known = "lattice" in ensemble  # A run without a checkpoint does not state it.
        *self.space, self.slices = map(int, ensemble.get("lattice", [0] * 4))
        self.has_open_boundary: bool = ensemble.get("boundary", {}).get("time") == "open"
        self.slice_sites = math.prod(self.space)
        # The gauge field is averaged over the bulk.
        self.bulk = central_slices(self.slices) if self.has_open_boundary else range(self.slices)
        self.bulk_sites = self.slice_sites * len(self.bulk)
        self.quark_sites = self.slice_sites * (self.slices - 2 * self.has_open_boundary)
