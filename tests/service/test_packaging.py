"""hmcd installed outside the checkout in every way, by the commands of docs/install.md.

The system stays as it is: the .deb is unpacked, and apt only simulates.
"""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import jsonschema
import pytest
from harness import BIN, ENVIRONMENT, LIGHT, ROOT, run_program, two_flavour
from test_examples import ENSEMBLES, PAGES

BUILD = BIN.parent
if not (BUILD / "CPackConfig.cmake").exists():
    pytest.skip(f"{BUILD} is not a build directory", allow_module_level=True)

SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGES["install"], re.DOTALL | re.M))
EXAMPLES = {
    heading: "".join(re.findall(r"```\w+\n(.*?)```", text, re.DOTALL))
    for heading, text in SECTIONS.items()
}
VARIABLES = {
    **{name: value for name, value in ENVIRONMENT.items() if name not in ("HMCD_BIN", "MANPATH")},
    "OMP_NUM_THREADS": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "MANWIDTH": "80",
    "LC_ALL": "C.UTF-8",
    # pip stays off the network, and builds with the setuptools that is there.
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one the wrong way round
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
BUILD_TIMEOUT = 800


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def shell(script, folder, **variables):
    env = {**VARIABLES, **{name: str(value) for name, value in variables.items()}}
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=BUILD_TIMEOUT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def path_with(*prefixes):
    return os.pathsep.join([*(str(prefix / "bin") for prefix in prefixes), VARIABLES["PATH"]])


def listing(prefix):
    return {path.relative_to(prefix) for path in prefix.rglob("*")}


def try_it(prefix, folder):
    """The record of the demo's first trajectory, as the hmcd under `prefix` makes it."""
    need("help2man", "man")
    shown = shell(EXAMPLES["Trying it"], folder, PREFIX=prefix, PATH=path_with(prefix))
    assert re.findall(r"^(HMC\S+) .* \1$", shown, re.M) == [
        "HMCD(1)",
        "HMCCTL(1)",
        "HMCD-ENSEMBLE(5)",
    ]
    links = shell(f"{prefix}/bin/hmcctl --json verify demo/checkpoints/links.1.nersc", folder)
    record = json.loads((folder / "demo" / "history.jsonl").read_text())
    assert json.loads(links)["plaquette"] == pytest.approx(record["plaquette"])
    return record


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Stands for a checkout with a finished build."""
    folder = tmp_path_factory.mktemp("checkout")
    (folder / "build").symlink_to(BUILD)
    return folder


@pytest.fixture(scope="module")
def prefix(checkout):
    shell(EXAMPLES["Into a prefix"], checkout, PREFIX=checkout / "first place")
    return (checkout / "first place").rename(checkout / "moved")


@pytest.fixture(scope="module")
def packages(checkout):
    shell("umask 077\n" + EXAMPLES["Making packages"], checkout)
    return checkout / "packages"


@pytest.fixture(scope="module")
def deb(packages):
    need("dpkg-shlibdeps")
    (file,) = packages.glob("*.deb")
    return file


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree, so that what is tested need not be committed."""
    need("git")
    folder = tmp_path_factory.mktemp("repository")
    script = """
        git init --quiet
        git --work-tree "$ROOT" add --all
        git -c user.name=test -c user.email= commit --quiet --message snapshot
    """
    shell(script, folder, ROOT=ROOT, GIT_CONFIG_GLOBAL=os.devnull)
    return folder.as_uri()


@pytest.fixture(scope="module")
def first_record(prefix, tmp_path_factory):
    return try_it(prefix, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def schema(prefix):
    document = json.loads((prefix / "share/hmcd/ensemble.schema.json").read_text())
    validator = jsonschema.validators.validator_for(document, default=None)
    validator.check_schema(document)
    return validator(document)


def test_moved_prefix_runs_this_build(first_record):
    assert run_program("hmcd", "--version").stdout.split() == ["hmcd", first_record["build"]]


def test_nothing_leads_back_to_the_checkout(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(prefix)
    libraries = shell("readelf --dynamic bin/hmcd bin/hmcctl", prefix)
    assert "NEEDED" in libraries and "libcuda" not in libraries
    assert str(BUILD) not in libraries and str(ROOT) not in libraries


def test_hmcctl_is_small_and_has_no_kernel_and_no_mpi(prefix):
    libraries = shell("ldd bin/hmcctl", prefix)
    assert "libcjson" in libraries and not re.search("mpi|cuda|gomp|lapack", libraries)
    assert not re.search(r" (MPI_|GOMP_|cuda|device_|comm_)", shell("nm bin/hmcctl", prefix))
    # The sanitizers multiply the size.
    assert "libasan" in libraries or (prefix / "bin/hmcctl").stat().st_size < 2_000_000


def test_examples_and_docs_are_installed(prefix):
    assert {path.name for path in (prefix / "bin").iterdir()} == {"hmcd", "hmcctl", "hmcd-bench"}
    for folder in (
        "etc",
        "client/examples",
        "deploy/prometheus",
        "deploy/slurm",
        "deploy/snakemake",
    ):
        files = [path for path in (ROOT / folder).glob("[!.]*") if path.is_file()]
        assert files, folder
        for file in files:
            installed = prefix / "share/hmcd" / folder / file.name
            assert installed.read_bytes() == file.read_bytes()
            assert os.access(installed, os.X_OK) or not os.access(file, os.X_OK)
    pages = list((prefix / "share/doc/hmcd").glob("**/*.md"))
    assert {page.stem for page in pages} >= set(PAGES)
    for page in pages:
        for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_destdir(prefix, checkout, tmp_path):
    shell(
        EXAMPLES["Into a prefix"], checkout, PREFIX=tmp_path / "final", DESTDIR=tmp_path / "stage"
    )
    assert listing(Path(f"{tmp_path}/stage{tmp_path}/final")) == listing(prefix)
    assert not (tmp_path / "final").exists()


def test_tarball(packages, prefix, first_record, tmp_path):
    shell(EXAMPLES["From the tarball"], packages.parent, PREFIX=tmp_path / "unpacked")
    assert listing(tmp_path / "unpacked") == listing(prefix)
    assert try_it(tmp_path / "unpacked", tmp_path)["checksum"] == first_record["checksum"]


def test_deb(deb, prefix, first_record, tmp_path):
    shell(f"dpkg-deb --extract {deb} .", tmp_path)
    assert listing(tmp_path / "usr") == listing(prefix)
    assert try_it(tmp_path / "usr", tmp_path)["checksum"] == first_record["checksum"]
    for entry in shell(f"dpkg-deb --contents {deb}", tmp_path).splitlines():
        assert re.match(r"(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) root/root ", entry)


def test_deb_depends_on_what_it_uses(deb, checkout):
    depends = shell(f"dpkg-deb --field {deb} Depends", checkout).strip()
    launcher = shell('dpkg-query --search "$(realpath "$(command -v mpirun)")"', checkout)
    assert launcher.split(":")[0] in depends.split(", ")
    for library in ("libc6", "libuv1", "libcjson1", "libexpat1", "zlib1g"):
        assert library in depends
    assert not re.search("cuda|nvidia", depends)
    shell(f"dpkg-checkbuilddeps -I -d '{depends}' -c '' /dev/null", checkout)

    # Without the lists of other packages, apt is quick, and has only what is installed.
    sudo = (
        'sudo() { "$@" --simulate --reinstall -o Dir::Etc::SourceList=- -o Dir::Etc::SourceParts=-'
    )
    sudo += " -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=; }\n"
    plan = shell(sudo + EXAMPLES["From the .deb"], checkout)
    assert re.findall(r"^Inst (\S+)", plan, re.M) == ["hmcd"]


def rendered(prefix, page):
    """A manual page as man shows it, and then with its words on one line."""
    need("help2man", "man")
    command = f"man --warnings --no-hyphenation --manpath share/man {page} 2>&1"
    shown = shell(command, prefix)
    assert "warning" not in shown.split("NAME")[0] and max(map(len, shown.splitlines())) <= 80
    assert shown.splitlines()[-1].startswith("hmcd ")
    return shown, " ".join(shown.split())


@pytest.mark.parametrize("program", ["hmcd", "hmcctl"])
def test_manual_page_has_the_help(prefix, program):
    shown, words = rendered(prefix, program)
    headings = {"NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "SEE ALSO"}
    assert headings <= set(shown.splitlines())
    for line in run_program(program, "--help").stdout.splitlines():
        assert (
            " ".join(re.sub("^([Uu]sage| +or|Options|Exit status):|:$", "", line).split()) in words
        )


def test_each_command_takes_the_options_of_its_own_help():
    def options(*command):
        shown = run_program("hmcctl", *command, "--help").stdout
        assert max(map(len, shown.splitlines())) <= 80
        return set(re.findall(r"^ {6}(--[\w-]+=?)", shown, re.M))

    listed = run_program("hmcctl", "--help").stdout.split("\nOptions:")[0]
    commands = re.findall(r"^  ([a-z]+) ", listed, re.M)
    assert set().union(*map(options, commands)) == options()
    assert options("run") - options("status") == {"--until=", "--async", "--key="}
    for option in options() - options("history"):
        done = run_program("hmcctl", "--dir", "run", "history", option.replace("=", "=1"))
        assert done.returncode == 2 and f"does not take {option.rstrip('=')}" in done.stderr


def test_manual_page_has_the_keys(prefix):
    _, words = rendered(prefix, "hmcd-ensemble")
    keys = re.findall(
        r"(\w+): (.*)\n +\((.*); (.*)\)", run_program("hmcctl", "help", "ensemble").stdout
    )
    assert len(keys) > 30
    for name, meaning, value, default in keys:
        assert f"{name} ({default}) {meaning} Value: {value}" in words


def test_schema_example(prefix):
    shell(
        '"$PYTHON" -c "$CODE"',
        prefix,
        PYTHON=sys.executable,
        CODE=EXAMPLES["The schema"],
        PREFIX=prefix,
    )


def test_schema_accepts_the_examples(schema):
    stored = [path.read_text() for path in ROOT.glob("tests/data/run-*/ensemble.json")]
    for text in [*ENSEMBLES.values(), *stored]:
        assert not list(schema.iter_errors(json.loads(text)))


def quark(**changes):
    return {"quarks": [{**LIGHT, **changes}]}


REFUSED_BY_BOTH = [
    {"Seed": 1},
    {"$schema": "ensemble.schema.json"},
    {"gauge": {}},
    {"gauge": {"beta": "6"}},
    {"gauge": {"beta": -1}},
    {"gauge": {"beta": 6, "action": "iwasake"}},
    {"lattice": [4, 4, 4]},
    {"lattice": [4, 4, 0, 4]},
    {"lattice": [4, 4, 4.5, 4]},
    {"seed": -1},
    {"seed": 1.5},
    {"seed": "one"},
    {"name": "../up"},
    {"name": "n" * 64},
    {"start": "warm"},
    {"start": {"trajectory": 5}},
    {"start": {"file": ""}},
    {"tolerance": {"force": 1}},
    {"save": {"precision": 40}},
    {"save": {"format": "hirep"}},
    {"trajectory": {"levels": []}},
    {"trajectory": {"levels": [{"steps": 0}]}},
    quark(kappa=0),
    quark(name="u.d"),
    quark(solver="gmres"),
    quark(chronological=17),
    quark(stout={"rho": 0.1}),
]
REFUSED_BY_HMCD = [
    {"lattice": [4, 4, 5, 4]},
    {"seed": str(2**64)},
    {"start": {"file": "/" + "é" * 2048}},
    {"trajectory": {"levels": [{"terms": ["light"]}]}},
    quark(mass=0.1),
    quark(ls=8),
    quark(flavours=33),
    quark(hasenbusch=[0.2, 0.1]),
    quark(stout={"steps": 1}),
]
REFUSED_BY_SCHEMA = [{"gauge": {"beta": 2, "action": "Iwasaki"}}]
ACCEPTED = [{}, {"seed": str(2**64 - 1), "warmup": 3.0}, {"name": "n" * 63}]
ACCEPTED += [quark(flavours=3, stout={"steps": 1, "rho": 0.1}, hasenbusch=[0.1], chronological=2)]


@pytest.mark.parametrize(
    ("cases", "schema_accepts", "hmcd_status"),
    [
        (ACCEPTED, True, 0),
        (REFUSED_BY_BOTH, False, 2),
        (REFUSED_BY_HMCD, True, 2),
        (REFUSED_BY_SCHEMA, False, 0),
    ],
)
def test_schema_and_hmcd_differ_as_documented(schema, tmp_path, cases, schema_accepts, hmcd_status):
    for changes in cases:
        (file := tmp_path / "ensemble.json").write_text(json.dumps(two_flavour(**changes)))
        assert schema.is_valid(two_flavour(**changes)) == schema_accepts, changes
        assert run_program("hmcd", file, "--check").returncode == hmcd_status, changes


DRIVER = """
import hmcd, sys
with hmcd.launch(sys.argv[1], "run") as client:
    print(hmcd.__file__, client.call("hmc.run", until=1)["checksum"])
"""


@pytest.mark.parametrize("command", EXAMPLES["The Python package"].splitlines())
def test_python_package_drives_the_installed_daemon(command, url, prefix, first_record, tmp_path):
    venv.create(environment := tmp_path / "venv", symlinks=True)
    # pip, setuptools and NumPy are lent to it, since they cannot be downloaded.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "lent.pth").write_text("\n".join(site.getsitepackages()))
    path = path_with(environment, prefix)
    shell(f"git clone --quiet {url} clone; cd clone; {command}", tmp_path, URL=url, PATH=path)
    shutil.rmtree(tmp_path / "clone")

    script = f'python3 -I -c "$DRIVER" {prefix}/share/hmcd/etc/demo.json'
    shown = shell(script, tmp_path, DRIVER=DRIVER, PATH=path)
    assert shown.split() == [str(packages / "hmcd" / "__init__.py"), first_record["checksum"]]


@pytest.mark.skipif("HMCD_TEST_LONG" not in os.environ, reason="ctest runs it as long.clone")
def test_build_from_a_clone(url, prefix, first_record, tmp_path):
    script = EXAMPLES["From source"] + EXAMPLES["Into a prefix"]
    # Unoptimised and without a CUDA compiler, to be quick.
    quick = {"CMAKE_BUILD_TYPE": "None", "CUDACXX": shutil.which("false")}
    shell(script, tmp_path, URL=url, PREFIX=tmp_path / "installed", **quick)
    shutil.rmtree(tmp_path / "hmcd")
    assert listing(tmp_path / "installed") == listing(prefix)
    record = try_it(tmp_path / "installed", tmp_path)
    assert record["plaquette"] == pytest.approx(first_record["plaquette"], rel=1e-6)


def back_ends(folder, *options, cards=None):
    """What cmake says it will build, on a machine whose nvidia-smi prints `cards`."""
    (program := folder / "bin/nvidia-smi").parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho '{cards or 'No devices were found'}'\n")
    program.chmod(0o755)
    command = f'unset CUDAARCHS; cmake -S "$ROOT" -B build {" ".join(options)}'
    shown = shell(command, folder, ROOT=ROOT, PATH=path_with(folder))
    return re.search(r"hmcd: CPU (.*)", shown)[1]


def test_build_for_this_machine_spoils_no_full_build(tmp_path):
    need("nvcc")
    here = "-DHMCD_THIS_MACHINE=ON"
    assert "has no card" in back_ends(tmp_path, here)
    assert "has no card" in back_ends(tmp_path, here, cards="7.5")
    assert "(architectures 80-real)" in back_ends(tmp_path, here, cards="8.9\n8.0")
    assert "(architectures 90-real;90-virtual)" in back_ends(tmp_path, here, cards="9.0\n12.0")
    assert "(architectures 80-real;90)" in back_ends(tmp_path)
    assert "(architectures 80-real;90)" in back_ends(tmp_path, here)


@pytest.mark.skipif("HMCD_TEST_LONG" not in os.environ, reason="ctest runs it as long.clone")
def test_demo_from_a_clone_reports_and_installs(url, prefix, tmp_path):
    script = 'git clone --quiet "$URL" hmcd; cd hmcd; deploy/demo\n' + EXAMPLES["Into a prefix"]
    shown = shell(script, tmp_path, URL=url, PREFIX=tmp_path / "installed", BUILD_DIR="")
    (page,) = re.findall(r"^Open the report in a browser: (.*)", shown, re.M)
    assert "<svg" in Path(page).read_text()
    assert listing(tmp_path / "installed") == listing(prefix)
