import pytest

pytest.register_assert_rewrite("harness", "field_support", "crash_support")

from cluster_support import Clock, FileSystem  # noqa: E402
from field_support import ENSEMBLE, GRIDS  # noqa: E402
from harness import Launcher, two_flavour  # noqa: E402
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
def started(module_hmcd):
    return Daemons(module_hmcd, ENSEMBLE, GRIDS)


@pytest.fixture
def daemons(started):
    return started.reset()


@pytest.fixture(scope="module")
def started_small(module_hmcd):
    return Daemons(module_hmcd, two_flavour(lattice=[2, 4, 2, 6]), [(1, 2, 1, 1)])


@pytest.fixture
def small(started_small):
    return started_small.reset()
