"""Ranks on two hosts, which need not see the same files."""

import shutil

import gauge_formats as formats
import pytest
from cluster_support import TwoHosts, contents, flip_a_bit
from harness import DATA, SYSTEM, quenched, run_program, stored_chain

# The lattice is large enough for two ranks to write.
ENSEMBLE = quenched(lattice=[8, 8, 8, 8], save={"every": 1})


@pytest.fixture
def hosts(tmp_path):
    with TwoHosts(tmp_path) as hosts:
        yield hosts


@pytest.fixture(scope="module")
def undisturbed(module_hmcd):
    return stored_chain(module_hmcd.run(ENSEMBLE, 3).dir)


def test_the_chain_and_its_files_are_those_of_one_rank(hmcd, hosts, undisturbed):
    first = hmcd.run(ENSEMBLE, 1, "--grid", "2,1,1,1", **hosts.options)
    assert "rank 0 on first" in first.log and "rank 1 on second" in first.log
    assert stored_chain(hmcd.run(ENSEMBLE, 3, **hosts.options).dir) == undisturbed


def on_hosts(hosts, *names):
    """Returns the options that start a rank on each of these hosts in turn."""
    launcher = [*hosts.enter("first"), "mpirun", "--host", ",".join(names), "--map-by", "seq"]
    return {**hosts.options, "ranks": len(names), "launcher": launcher}


def test_the_largest_faces_stay_on_a_host_and_change_no_bit(hmcd, hosts):
    ensemble = quenched(
        lattice=[8, 4, 4, 8],
        start={"file": str(DATA / "small.3x3.nersc"), "tile": True},
        quarks=[{"name": "light", "mass": 0.5, "csw": 1, "solver": "multigrid"}],
        trajectory={"length": 0.05, "levels": [{"integrator": "leapfrog", "steps": 1}]},
        tolerance={"force": 1e-3, "action": 1e-6},
        save={"every": 1, "format": "openqcd"},
    )
    # The faces across z are twice those across x, so ranks in their own order would send 67%.
    blocks = on_hosts(hosts, "first", "first", "second", "second")
    assert "nodes 2: 33% of the halo" in hmcd.run(ensemble, 1, "--grid", "2,1,2,1", **blocks).log
    # The fuller host takes the first places, so rank 0 does not hold the origin.
    uneven = on_hosts(hosts, "first", "second", "second", "second")
    resumed = hmcd.run(ensemble, 2, **uneven)
    assert "nodes 2: 50% of the halo" in resumed.log
    assert stored_chain(resumed.dir) == stored_chain(hmcd.run(ensemble, 2, dir="alone").dir)


def test_ranks_that_alternate_between_the_hosts(hmcd, hosts, undisturbed):
    cyclic = on_hosts(hosts, "first", "second", "first", "second")
    daemon = hmcd.run(ENSEMBLE, 3, "--grid", "1,1,1,4", **cyclic)
    assert "rank 1 on second" in daemon.log and "nodes 2: 50% of the halo" in daemon.log
    assert stored_chain(daemon.dir) == undisturbed


def test_a_directory_that_is_not_shared_names_the_host(hmcd, hosts):
    (hmcd.folder / "run").mkdir()
    hosts.run("second", "mount", "-t", "tmpfs", "tmpfs", hmcd.folder / "run")
    message = hmcd.launch(ENSEMBLE, **hosts.options).failure(1)
    assert "rank 1 on second" in message and "do not share" in message


def make_older(view, older):
    shutil.rmtree(view)
    shutil.copytree(older, view)


def hide_links(view, _):
    (view / "checkpoints" / "links.2.nersc").unlink()


def change_links(view, _):
    flip_a_bit(view / "checkpoints" / "links.2.nersc")


@pytest.mark.parametrize(
    ("host", "change"),
    [
        ("second", make_older),
        ("second", hide_links),
        ("second", change_links),
        ("first", make_older),
        ("first", hide_links),
    ],
)
def test_a_host_with_another_view_changes_nothing(hmcd, hosts, undisturbed, host, change):
    older = shutil.copytree(hmcd.run(ENSEMBLE, 1).dir, hmcd.folder / "older")
    run = hmcd.run(ENSEMBLE, 2).dir
    change(view := shutil.copytree(run, hmcd.folder / "view"), older)
    hosts.run(host, "mount", "--bind", view, run)
    before = contents(run), contents(view)
    message = hmcd.launch(ENSEMBLE, **hosts.options).failure(1)
    assert f" on {host}" in message and "older state" in message and "damaged" not in message
    assert (contents(run), contents(view)) == before
    hosts.run(host, "umount", run)
    assert stored_chain(hmcd.run(ENSEMBLE, 3, **hosts.options).dir) == undisturbed


def test_damage_that_both_hosts_see_is_damage(hmcd, hosts, undisturbed):
    change_links(hmcd.run(ENSEMBLE, 2).dir, None)
    daemon = hmcd.run(ENSEMBLE, 3, **hosts.options)
    assert "goes back to the previous one" in daemon.log and stored_chain(daemon.dir) == undisturbed


def test_a_job_names_the_host_that_lacks_its_file(hmcd, hosts):
    (local := hmcd.folder / "local").mkdir()
    hosts.run("second", "mount", "-t", "tmpfs", "tmpfs", local)
    (local / "given").write_bytes(formats.nersc_file(formats.random_links(ENSEMBLE["lattice"])))
    daemon = hmcd.serve(ENSEMBLE, **hosts.options)
    assert "rank 1 on second" in daemon.refusal(SYSTEM, "gauge.load", file="local/given", into="u")
    assert "rank 1 on second" in daemon.refusal(SYSTEM, "gauge.save", file="local/new")
    assert [path.name for path in local.iterdir()] == ["given"]
    assert "on first" in hmcd.launch(ENSEMBLE, **hosts.alone_on("second")).failure(1)
    assert run_program("hmcctl", "--dir", daemon.dir, "stop").returncode == 0
