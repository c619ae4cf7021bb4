import contextlib
import json

import pytest

pytest.register_assert_rewrite("harness", "field_support", "crash_support")

from cluster_support import Clock, FileSystem  # noqa: E402
from field_support import ENSEMBLE, GRIDS  # noqa: E402
from harness import Launcher, run_program, two_flavour  # noqa: E402
from numpy_lattice import Daemons  # noqa: E402


@pytest.fixture
def hmcd(tmp_path):
    with Launcher(tmp_path) as launcher:
        yield launcher


@pytest.fixture
def file_system(tmp_path):
    return FileSystem(tmp_path)


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture(scope="module")
def module_hmcd(tmp_path_factory):
    with Launcher(tmp_path_factory.mktemp("module")) as launcher:
        yield launcher


@pytest.fixture(scope="module")
def daemons_of(tmp_path_factory):
    """Returns a function that gives the Daemons of an ensemble and its grids, without fields.

    They are started once, and the tests of a module share them.
    """
    started = {}

    def find(ensemble, grids):
        if (key := repr((ensemble, grids))) not in started:
            launcher = stack.enter_context(Launcher(tmp_path_factory.mktemp("daemons")))
            started[key] = Daemons(launcher, ensemble, grids)
        return started[key].reset()

    with contextlib.ExitStack() as stack:
        yield find


@pytest.fixture
def daemons(daemons_of):
    return daemons_of(ENSEMBLE, GRIDS)


@pytest.fixture
def small(daemons_of):
    return daemons_of(two_flavour(lattice=[2, 4, 2, 6]), [(1, 2, 1, 1)])


@pytest.fixture
def check(tmp_path):
    """Returns a function that runs hmcd --check, and gives its plan or its message."""

    def run(content, *flags, status=0):
        path = tmp_path / "ensemble.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        result = run_program("hmcd", path, "--check", *flags)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run
