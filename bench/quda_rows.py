"""The rows that are compared with QUDA, and the settings of QUDA that may be its best in each."""

from dataclasses import dataclass
from typing import Any, Optional

Line = dict[str, Any]  # a result of hmcd-bench or of the driver

QUENCHED, TWO_FLAVOUR = "quenched", "two-flavour"
FORCES = "forces"  # This row has no time. It checks the forces of QUDA's trajectory.


@dataclass(frozen=True)
class Comparison:
    name: str
    extent: int
    hmcd_row: str
    jobs: tuple[str, ...]  # as quda/job.h describes them, with the likeliest winner first
    bits: Optional[int] = None  # of a kernel; for whole work each side takes its best
    links: str = QUENCHED


def keys_of(job: str) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in job.split(",")[1:])


def kernel(name: str, extent: int, settings: dict[int, list[str]]) -> list[Comparison]:
    """A precision is compared only if hmcd-bench has a row for it."""
    return [
        Comparison(name, extent, name, tuple(f"{name},bits={bits},{s}" for s in each), bits)
        for bits, each in settings.items()
    ]


def solve(name: str, extent: int, hmcd_row: str, *settings: str) -> Comparison:
    jobs = tuple(f"{name},{setting}" for setting in settings)
    return Comparison(name, extent, hmcd_row, jobs)


def trajectory(extent: int, *settings: str) -> Comparison:
    jobs = tuple(f"trajectory,{setting}" for setting in settings)
    return Comparison("trajectory", extent, "trajectory", jobs, links=TWO_FLAVOUR)


# `links` is the number of reals that QUDA stores of a link.
TWO_ROWS, ALL_ROWS = "links=12", "links=18"
CLOVER = {64: [TWO_ROWS], 32: ["links=8"], 16: [TWO_ROWS]}
ANY = {64: [TWO_ROWS], 32: [TWO_ROWS], 16: [TWO_ROWS]}
EITHER_STORAGE = {64: [TWO_ROWS, ALL_ROWS]}
ALL_ROWS_FIRST = {64: [ALL_ROWS, TWO_ROWS]}
ONE_STORAGE = {64: [TWO_ROWS]}
# HISQ's long links lie in U(3), so they need one real more, for a phase. Fat links have all 18.
LONG = ["links=13", "links=9", ALL_ROWS]

SYMMETRIC_16, SYMMETRIC_32 = "bits=16,symmetric=1", "bits=32,symmetric=1"
PIPELINED = ",pipeline=1"  # one sum an iteration, where latency binds

MULTIGRID = (
    "multigrid,setup=cg,setup_tolerance=5e-7,coarse_setup=200,batch=8",
    "multigrid,setup=cg,fine_setup=100,coarse_setup=50,batch=8,fine_smooth=8",
    "multigrid,setup=bicgstab,fine_smooth=8",
)

# Rows on the same links run together, and the links come in this order.
COMPARISONS = [
    Comparison(FORCES, 8, "trajectory", (f"{FORCES},bits=16",), links=TWO_FLAVOUR),
    trajectory(16, "bits=16,precise_links=18", "bits=16", "bits=32", "bits=16" + PIPELINED),
    trajectory(32, "bits=16,precise_links=18", "bits=16"),
    *kernel("wilson_hop", 32, CLOVER),
    *kernel("clover_schur", 32, CLOVER),
    solve("clover_cg", 32, "clover_cg_iteration", SYMMETRIC_16),
    solve("clover_cg_of_8", 32, "clover_cg_iteration_of_8", SYMMETRIC_16, SYMMETRIC_32),
    solve(
        "multishift",
        32,
        "multishift_12_solve",
        f"{SYMMETRIC_32},refine=16",
        "bits=32,refine=16",
        "bits=64,symmetric=1,refine=16",
    ),
    *kernel("gauge_force_plaq", 32, ALL_ROWS_FIRST),
    *kernel("gauge_force_rect", 32, ALL_ROWS_FIRST),
    *kernel("clover_force", 32, ALL_ROWS_FIRST),
    *kernel("link_update", 32, {64: [TWO_ROWS, f"{TWO_ROWS},exact=1"]}),
    *kernel("stout_step", 32, EITHER_STORAGE),
    *kernel("momentum_action", 32, ONE_STORAGE),
    *kernel("momentum_update", 32, ONE_STORAGE),
    *kernel("apply_u", 32, ONE_STORAGE),
    *kernel("sigma_trace", 32, ONE_STORAGE),
    *kernel("caxpy_8x8", 32, ANY),
    *kernel("axpy_bzpcx_8", 32, ANY),
    *kernel("caxpy_bxpz_8", 32, ANY),
    *kernel("prolong", 32, {32: [TWO_ROWS], 16: [TWO_ROWS]}),
    *kernel("restrict", 32, {32: [TWO_ROWS], 16: [TWO_ROWS]}),
    Comparison("multigrid_setup", 32, "multigrid_setup", MULTIGRID),
    Comparison("multigrid_solve", 32, "multigrid_solve", MULTIGRID),
    *kernel("hisq_hop", 32, {64: LONG, 32: LONG, 16: LONG}),
    solve(
        "hisq_multishift",
        32,
        "hisq_multishift_solve",
        "bits=32,refine=16,links=13",
        "bits=32,refine=16,links=9",
        "bits=32,refine=32,links=9",
        "bits=64,refine=16,links=13",
    ),
    *kernel("hisq_smearing", 32, {64: [ALL_ROWS]}),
    *kernel("hisq_force", 32, {64: ["links=13", ALL_ROWS]}),
    *(
        solve("clover_cg", n, "clover_cg_iteration", first, second, first + PIPELINED)
        for n, first, second in [(16, SYMMETRIC_32, SYMMETRIC_16), (8, SYMMETRIC_16, SYMMETRIC_32)]
    ),
    *kernel("dwf_hop", 24, ANY),
    *kernel("mobius_schur", 24, ANY),
    *kernel("eofa_schur", 24, ANY),
    *kernel("eofa_m5", 24, ANY),
    *kernel("eofa_m5inv", 24, ANY),
    solve("mobius_cg", 24, "mobius_cg_iteration", "bits=16,delta=0.01"),
    solve("eofa_cg", 24, "eofa_cg_iteration", "bits=16"),
]


def hmcd_lines(comparison: Comparison, lines: list[Line]) -> list[Line]:
    """Picks the comparison's results from those of hmcd-bench on its links."""
    return [
        line
        for line in lines
        if line["name"] == comparison.hmcd_row and comparison.bits in (None, line.get("precision"))
    ]


def completed(job: str, hmcd: Line) -> str:
    """Adds the parameters that hmcd-bench has chosen, and the probe that QUDA must reproduce."""
    if "probe" in hmcd:
        job += f",probe={hmcd['probe']}"
    if "shifts" in hmcd:
        return f"{job},shifts={':'.join(map(str, hmcd['shifts']))}"
    if job.startswith("trajectory"):
        return f"{job},steps={hmcd['steps']}"
    return job
