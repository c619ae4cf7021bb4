"""The table of quark actions. The tests of jobs, refusals, keys and chains run for every row.

To add an action, write a module like clover.py and list its row here.
"""

import pytest

from . import clover, mobius

ACTIONS = [clover.ACTION, mobius.ACTION]

each_action = pytest.mark.parametrize("action", ACTIONS, ids=str)


def each(column, names):
    """Gives a test every `action` with each case in that column, as the arguments in `names`."""
    names = names.split(", ")
    cases = [
        pytest.param(action, *(case if len(names) > 1 else [case]), id=f"{action}-{number}")
        for action in ACTIONS
        for number, case in enumerate(getattr(action, column))
    ]
    return pytest.mark.parametrize(("action", *names), cases)
