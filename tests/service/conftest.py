import pytest

pytest.register_assert_rewrite("harness")

from harness import Launcher  # noqa: E402


@pytest.fixture
def hmcd(tmp_path):
    with Launcher(tmp_path) as launcher:
        yield launcher


@pytest.fixture(scope="module")
def module_hmcd(tmp_path_factory):
    with Launcher(tmp_path_factory.mktemp("module")) as launcher:
        yield launcher
