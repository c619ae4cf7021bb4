"""The numbers of a report on several runs: replicas combined at each point, and the scan."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np

from ..analysis import FEWEST_SAMPLES, chi2_probability
from .action import Action, is_number
from .axis import Axis, as_keys, key_of, varied_paths
from .files import FORMAT_VERSION, Json
from .fits import RefusalError, chi2_of_constant
from .matching import QuarkNames, keep_usual_definitions, split_by_valence
from .measurements import OF_LINKS, OF_QUARKS
from .members import Member, Members
from .results import Inputs, Results, kind_of, result_names
from .text import with_error
from .weights import Sample

# The other results follow from these, or have errors that a short replica gets wrong.
COMPARED = {"plaquette", "pion_mass", "pcac_mass", "residual_mass", "t0", "w0", "condensate"}
COMPARED |= {"polyakov_loop", "charge_susceptibility"}
DISAGREEMENT = 1e-3  # the chance of a false alarm at one point
SUSCEPTIBILITIES = ("polyakov_susceptibility", "condensate_susceptibility", "charge_susceptibility")


def _agreement(members: list[Member], results: Results) -> Json:
    """Tests each result of the single replicas against a constant."""
    tests = {}
    for name, quantity in results.known.items():
        if kind_of(name) not in COMPARED or len(members) < 2:
            continue
        own = {members[i].name: part.estimate() for i, part in quantity.by_replica().items()}
        own = {k: e for k, e in own.items() if e["count"] >= FEWEST_SAMPLES and e["error"] > 0}
        if len(own) > 1:
            means = np.array([found["mean"] for found in own.values()])
            errors = np.array([found["error"] + found["error_of_error"] for found in own.values()])
            chi2 = chi2_of_constant(means, errors)
            probability = chi2_probability(chi2, len(own) - 1)
            tests[name] = {"chi2": chi2, "probability": probability, "replicas": own}
    return tests


def _disagreements(point: Json) -> Iterator[str]:
    for name, test in point["agreement"].items():
        if test["probability"] < DISAGREEMENT / len(point["agreement"]):
            ranked = sorted(test["replicas"].items(), key=lambda pair: pair[1]["mean"])
            low, high = (f"{with_error(e)} in {run}" for run, e in (ranked[0], ranked[-1]))
            yield (
                f"Replicas disagree in {name}: to first order it is {low} and {high} (probability "
                f"{test['probability']:.1g}). One may be unthermalised or stuck, so their mean "
                "cannot be trusted."
            )


def _without_weights(members: list[Member], sample: Sample) -> Iterator[str]:
    for member in members if sample.is_weighted and len(members) > 1 else []:
        if not len(sample.weights[member.run]):
            yield f"{member.name} enters no mean, since it lacks the signs or weights that they need."


def _shared_seeds(sets: list[list[Member]]) -> Iterator[str]:
    by_seed: dict[str, list[str]] = defaultdict(list)
    for members in sets:
        for seed, name in {member.seed: member.name for member in members}.items():
            by_seed[seed].append(name)
    for names in by_seed.values():
        if len(names) > 1:
            yield (
                f"{', '.join(names)} have one seed, so their noise may be correlated. The errors "
                "of targets and peaks assume that it is not."
            )


def _of_single_runs(members: list[Member]) -> Iterator[Json]:
    """Gives each kind of warning once, in the words of the first run that has it."""
    by_kind: dict[str, dict[str, str]] = defaultdict(dict)
    for member in members:
        for warning in member.report["warnings"]:
            by_kind[warning["kind"]].setdefault(member.name, warning["message"])
    for kind, messages in by_kind.items():
        first, *others = messages
        likewise = f" Likewise {', '.join(others)}." if others else ""
        yield {"kind": kind, "message": f"{first}: {messages[first]}{likewise}"}


def _rank(parameters: Json) -> list[tuple[list[float], str]]:
    """Orders points by parameters of any type, and by the size of numbers."""
    lists = [value if isinstance(value, list) else [value] for value in parameters.values()]
    return [(list(filter(is_number, items)), str(items)) for items in lists]


def _point(parameters: Json, members: list[Member], results: Results) -> Json:
    return {
        "parameters": parameters,
        "runs": [member.as_json() for member in members],
        **results.as_json(),
        "agreement": _agreement(members, results),
    }


class Several:
    """`report` is what `--json` gives. `members` and `results` have an item for each point."""

    def __init__(self, runs: list[Path], cut: int | None, inputs: Inputs) -> None:
        found = Members(runs, cut)
        sets = split_by_valence(*found.sets[0]) if len(found.sets) == 1 else found.sets
        model = sets[0][0] if sets else Action({})
        varied = varied_paths([action.parameters(model) for action, _ in sets])
        sets.sort(key=lambda pair: _rank(as_keys(varied, pair[0].parameters(model))))
        parameters = [action.parameters(model) for action, _ in sets]
        self.axis, self.obstacle = None, None
        try:
            self.axis = Axis(parameters)
        except RefusalError as refusal:
            self.obstacle = str(refusal)

        self.members = [members for _, members in sets]
        everyone = [member for members in self.members for member in members]
        other_definitions = list(keep_usual_definitions(everyone, OF_LINKS))
        names = QuarkNames(model, [action for action, _ in sets])
        for action, members in sets:
            names.rename(action, members)
            other_definitions += keep_usual_definitions(members, OF_QUARKS)
        samples = [Sample({each.run: each.cut for each in members}) for members in self.members]
        self.results = [Results(sample, inputs) for sample in samples]
        keys = [as_keys(varied, each) for each in parameters]
        points = list(map(_point, keys, self.members, self.results))
        messages = {
            "replicas_disagree": [message for each in points for message in _disagreements(each)],
            "other_definition": other_definitions,
            "unweighted_replica": [*chain(*map(_without_weights, self.members, samples))],
            "shared_seed": list(_shared_seeds(self.members)),
        }
        warnings = [{"kind": kind, "message": m} for kind in messages for m in messages[kind]]
        self.report: Json = {
            "format_version": FORMAT_VERSION,
            "inputs": asdict(inputs),
            "varied": [key_of(path, parameters[0]) for path in varied],
            "parameter": self.axis.key if self.axis else None,
            "obstacle": self.obstacle,
            "points": points,
            "valence_quarks": names.valence,
            "skipped": found.skipped,
            "target": None,
            "peak": None,
            "warnings": [*warnings, *_of_single_runs(everyone)],
        }
        self.report["peaks"] = self._evident_peaks()

    def _evident_peaks(self) -> Json:
        names = [name for name in result_names(self.report) if kind_of(name) in SUSCEPTIBILITIES]
        peaks = {name: self.locate(name) for name in names}
        return {name: peak for name, peak in peaks.items() if "refusal" not in peak}

    def _full_name(self, name: str) -> str:
        """Adds the quark to a result's name, if only one has it among those that the scan moves."""
        known = result_names(self.report)
        if name in known:
            return name
        options = [each for each in known if kind_of(each) == name]
        moved = [f"{name}.{key.partition('.')[0]}" for key in self.report["varied"]]
        if len(chosen := [each for each in options if each in moved] or options) == 1:
            return chosen[0]
        problem = "several quarks have it" if options else "the runs have no such result"
        raise RefusalError(f"{problem}; name one of {', '.join(options or known)}")

    def locate(self, name: str, goal: float | None = None) -> Json:
        """Finds where a result has the value `goal`, or else its peak, or says why it cannot."""
        results = [point["results"] for point in self.report["points"]]
        asked: Json = {"name": name} if goal is None else {"name": name, "goal": goal}
        try:
            if not self.axis:
                raise RefusalError(self.obstacle)
            asked["name"] = name = self._full_name(name)
            if goal is None:
                return {**asked, **self.axis.peak(name, results)}
            return {**asked, **self.axis.target(name, goal, results)}
        except RefusalError as refusal:
            reasons = [each[name]["reason"] for each in results if "reason" in each.get(name, {})]
            lack = f" ({reasons[0]} at {len(reasons)} of {len(results)} points)" if reasons else ""
            return {**asked, "value": math.nan, "error": math.nan, "refusal": f"{refusal}{lack}"}
