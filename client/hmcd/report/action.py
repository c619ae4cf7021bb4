"""Compares actions and Dirac operators by their meaning.

Any key that is not listed here counts as part of the action, so a new one separates runs.
"""

from __future__ import annotations

import math
from typing import Any

from .files import Json

# These keys change the algorithm or the output, and never the distribution of the links.
FREE_KEYS = {"name", "seed", "start", "warmup", "trajectory", "tolerance", "multigrid"}
FREE_KEYS |= {"save", "measure", "parent"}
FREE_QUARK_KEYS = {"name", "hasenbusch", "solver", "solver_precision", "chronological"}
FREE_QUARK_KEYS |= {"force_tolerances", "max_iterations", "multigrid_below", "force_filter"}
# These keys put another function in place of a quark's determinant, which reweighting corrects.
REWEIGHTED_KEYS = ("regulator", "rational")
QUARK_DEFAULTS: Json = {"kind": "clover", "flavours": 2}
ROUNDING = 1e-10  # covers a mass that was typed in place of its kappa


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def is_same(first: Any, second: Any) -> bool:
    if first == second:
        return True
    if is_number(first) and is_number(second):
        return math.isclose(first, second, rel_tol=ROUNDING, abs_tol=ROUNDING)
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_same(first[k], second[k]) for k in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(is_same, first, second))
    return False


def kappa_of(mass: float) -> float:
    return 0.5 / (mass + 4) if mass != -4 else math.nan


def operator_of(quark: Json) -> Json:
    """Returns the keys that define a quark's Dirac operator."""
    keys = {k: v for k, v in {**QUARK_DEFAULTS, **quark}.items() if k not in FREE_QUARK_KEYS}
    for key in ("flavours", *REWEIGHTED_KEYS):
        keys.pop(key, None)
    if is_number(kappa := keys.pop("kappa", None)) and kappa:
        keys["mass"] = 0.5 / kappa - 4
    stout = keys.get("stout") or {}
    if isinstance(stout, dict) and (not stout.get("steps") or stout.get("rho") == 0):
        keys["stout"] = {"steps": 0, "rho": 0}
    return keys


def is_reweighted(quark: Json) -> bool:
    return any(map(quark.get, REWEIGHTED_KEYS))


def determinant_of(quark: Json) -> Json:
    """Returns the keys that define a quark's factor in the distribution of the links."""
    changes = {key: quark[key] for key in REWEIGHTED_KEYS if quark.get(key)}
    flavours = quark.get("flavours", QUARK_DEFAULTS["flavours"])
    return {**operator_of(quark), "flavours": flavours, **changes}


def _factor(quark: Json) -> Json:
    """Returns what a determinant is a power of. A reweighted one depends on its flavours."""
    return quark if is_reweighted(quark) else operator_of(quark)


def leaves(value: object, path: str = "") -> Json:
    """Flattens nested settings, to keys such as trajectory.levels.0.steps."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path[1:]: value}
    return {k: v for key, item in value.items() for k, v in leaves(item, f"{path}.{key}").items()}


class Action:
    """The lattice, the gauge action and the sea quarks of an ensemble."""

    def __init__(self, ensemble: Json) -> None:
        self.links = {k: v for k, v in ensemble.items() if k not in FREE_KEYS and k != "quarks"}
        if isinstance(dsdr := self.links.get("dsdr"), dict):
            self.links["dsdr"] = {k: v for k, v in dsdr.items() if k not in FREE_QUARK_KEYS}
        self.quarks = {quark["name"]: determinant_of(quark) for quark in ensemble.get("quarks", [])}

    def _flavours(self, factor: Json) -> int:
        quarks = self.quarks.values()
        return sum(quark["flavours"] for quark in quarks if is_same(_factor(quark), factor))

    def equals(self, other: Action) -> bool:
        """Disregards how the flavours are named, ordered and shared out among equal quarks."""
        factors = map(_factor, [*self.quarks.values(), *other.quarks.values()])
        same_sea = all(self._flavours(each) == other._flavours(each) for each in factors)
        return same_sea and is_same(self.links, other.links)

    def _by_weight(self) -> list[str]:
        def order(name: str) -> tuple[int, float]:
            mass: Any = self.quarks[name].get("mass")
            return -self.quarks[name]["flavours"], mass if is_number(mass) else 0

        return sorted(self.quarks, key=order)

    def sea_as_in(self, model: Action) -> dict[str, Json]:
        """Returns the sea quarks under the names of their counterparts in another action."""
        if len(self.quarks) != len(model.quarks):
            return self.quarks

        def differences(sea: dict[str, Json]) -> int:
            pairs = [(quark, model.quarks[name]) for name, quark in sea.items()]
            return sum(not is_same(a.get(k), b.get(k)) for a, b in pairs for k in {*a, *b})

        options = [self.quarks] * (self.quarks.keys() == model.quarks.keys())
        ours = [self.quarks[name] for name in self._by_weight()]
        return min([*options, dict(zip(model._by_weight(), ours))], key=differences)

    def parameters(self, model: Action) -> Json:
        """Returns the keys as paths, such as gauge.beta and quarks.light.mass."""
        quarks = {  # A scan may move one phase, and hmcd omits phases that are all 0.
            name: {**quark, "theta": dict(enumerate(quark.get("theta", [0] * 4)))}
            for name, quark in self.sea_as_in(model).items()
        }
        return leaves({**self.links, "quarks": quarks})
