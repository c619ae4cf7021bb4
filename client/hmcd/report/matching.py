"""Matches the measurements of several runs, so that one name stands for one observable."""

from __future__ import annotations

import copy
import json
from collections.abc import Container, Iterator

from .action import Action, is_same, operator_of
from .files import Json
from .measurements import OF_LINKS, OF_QUARKS, Measurement
from .members import Member


def _setup(kind: str, measurement: Measurement) -> Json:
    """Returns what must be equal in all runs. Quarks are told apart by their names instead."""
    return measurement.definition if kind in OF_LINKS else {"source time": measurement.source_time}


def keep_usual_definitions(members: list[Member], kinds: Container[str]) -> Iterator[str]:
    """Drops the measurements of those kinds that most runs define otherwise, and says so."""
    keys = dict.fromkeys(key for member in members for key in member.run.measurements)
    for key in (key for key in keys if key[0] in kinds):
        having = [member for member in members if key in member.run.measurements]
        setups = [_setup(key[0], member.run.measurements[key]) for member in having]
        usual = max(setups, key=setups.count)
        for member, setup in zip(having, setups):
            if not is_same(setup, usual):
                del member.run.measurements[key]
                yield (
                    f"The {key[0]} measurements of {member.name} are left out: they have "
                    f"{json.dumps(setup)}, and others have {json.dumps(usual)}."
                )


def split_by_valence(action: Action, members: list[Member]) -> list[tuple[Action, list[Member]]]:
    """Makes a scan of replicas in which a valence quark of one name differs.

    That quark then counts as a sea quark of no flavours.
    """
    valence = [
        {
            name: measurement.definition
            for (kind, name), measurement in member.run.measurements.items()
            if kind in OF_QUARKS and name not in Action(member.run.ensemble).quarks
        }
        for member in members
    ]
    shared = [name for name in valence[0] if all(own.get(name) for own in valence)]
    moved = [n for n in shared if not all(is_same(own[n], valence[0][n]) for own in valence)]
    sets: list[tuple[Action, list[Member]]] = []
    for member, own in zip(members, valence):
        extended = copy.copy(action)
        extended.quarks = {**{n: {**own[n], "flavours": 0} for n in moved}, **action.quarks}
        if same := [group for other, group in sets if is_same(other.quarks, extended.quarks)]:
            same[0].append(member)
        else:
            sets.append((extended, [member]))
    return sets


class QuarkNames:
    """Names measured quarks by what they are. A sea quark keeps its name as a scan moves it."""

    def __init__(self, model: Action, actions: list[Action]) -> None:
        self.model = model
        self.sea = set(model.quarks)
        self.valence: dict[str, Json] = {}
        self.seas = [list(map(operator_of, action.quarks.values())) for action in actions]

    def _is_valence(self, operator: Json) -> bool:
        """Says whether some sea lacks it. A scan that passes through it must not lose a point."""
        return not all(any(is_same(each, operator) for each in sea) for sea in self.seas)

    def _of_valence(self, name: str, operator: Json) -> str:
        for label, known in self.valence.items():
            if is_same(known, operator):
                return label
        label, number = name, 1
        while label in self.valence or label in self.sea:
            label = f"{name}#{(number := number + 1)}"
        self.valence[label] = operator
        return label

    def rename(self, action: Action, members: list[Member]) -> None:
        """Renames the quarks in the measurements of one action's replicas."""
        sea = {name: operator_of(quark) for name, quark in action.sea_as_in(self.model).items()}
        self.sea |= sea.keys()
        for member in members:
            own, measurements = Action(member.run.ensemble).quarks, member.run.measurements
            renamed: dict[tuple[str, str], Measurement] = {}
            for (kind, name), measurement in measurements.items():
                labels = [name]
                if kind in OF_QUARKS:
                    stated = operator_of(own[name]) if name in own else {"name": name}
                    operator = measurement.definition or stated
                    labels = [label for label in sea if is_same(sea[label], operator)]
                    if not labels or (name not in {*own, *sea} and self._is_valence(operator)):
                        labels.append(self._of_valence(name, operator))
                for label in labels:  # Degenerate sea quarks share their measurements.
                    renamed.setdefault((kind, label), measurement)
            member.run.measurements = renamed
