"""Matches the measurements of several runs, so that one name stands for one observable."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .action import Action, is_same, operator_of
from .files import Json
from .measurements import OF_LINKS, OF_QUARKS, Measurement
from .members import Member


def keep_usual_definitions(members: list[Member]) -> Iterator[str]:
    """Drops flows and gauge measurements that most runs define otherwise, and says so."""
    for kind in OF_LINKS:
        having = [member for member in members if (kind, "") in member.run.measurements]
        definitions = [member.run.measurements[kind, ""].definition for member in having]
        usual = max(definitions, key=definitions.count, default=None)
        for member, definition in zip(having, definitions):
            if not is_same(definition, usual):
                del member.run.measurements[kind, ""]
                yield (
                    f"The {kind} measurements of {member.name} are left out: they have "
                    f"{json.dumps(definition)}, and others have {json.dumps(usual)}."
                )


class QuarkNames:
    """Names measured quarks by what they are. A sea quark keeps its name as a scan moves it."""

    def __init__(self, model: Action) -> None:
        self.model = model
        self.sea = set(model.quarks)
        self.valence: dict[str, Json] = {}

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
                    labels = labels or [self._of_valence(name, operator)]
                for label in labels:  # Degenerate sea quarks share their measurements.
                    renamed.setdefault((kind, label), measurement)
            member.run.measurements = renamed
