"""Launchers that confine a program to some cores or to a CPU quota, or that start it as the ranks of an MPI job."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.programs import Program

PERIOD_US = 100_000
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]


class Unavailable(Exception):
    """This machine cannot confine a program in that way."""


def own_cgroup() -> Path:
    """This process's directory in the hierarchy that has the CPU controller, of version 1 or 2."""
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in rows:
        if "cpu" in controllers.split(","):
            return Path(f"/sys/fs/cgroup/{controllers}{path}")
    return Path(f"/sys/fs/cgroup{rows[-1][2]}")


@contextmanager
def quota(cores: float) -> Iterator[list[str]]:
    """The new cgroup lies below this process's own, so every limit that holds for the bench holds within it."""
    group, microseconds = own_cgroup() / f"autojit-bench-{os.getpid()}", round(cores * PERIOD_US)
    try:
        try:
            group.mkdir()
            if (group / "cpu.cfs_quota_us").exists():
                (group / "cpu.cfs_period_us").write_text(str(PERIOD_US))
                (group / "cpu.cfs_quota_us").write_text(str(microseconds))
            else:
                (group / "cpu.max").write_text(f"{microseconds} {PERIOD_US}")
        except OSError as error:
            raise Unavailable(f"no CPU quota can be set in {group.parent} ({error.strerror})") from None
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        # The compiler's processes may outlive the program for a moment.
        deadline = time.monotonic() + 5
        while group.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
            with suppress(OSError):
                group.rmdir()


@contextmanager
def launcher(program: Program) -> Iterator[list[str]]:
    """The words that go before the program's command."""
    ranks = [*MPIRUN, "--host", f"localhost:{program.ranks}", "-np", str(program.ranks)] if program.ranks > 1 else []
    if not program.cores:
        yield ranks
    elif program.cores.is_integer():
        cores = sorted(os.sched_getaffinity(0))[:int(program.cores)]
        yield ["taskset", "--cpu-list", ",".join(map(str, cores)), *ranks, *(["--bind-to", "none"] if ranks else [])]
    else:
        with quota(program.cores) as words:
            yield [*words, *ranks]
