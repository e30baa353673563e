"""Times one program in each of its builds."""

import math
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.builds import BASELINE, BUILDS
from bench.confinement import Unavailable, launcher
from bench.programs import Program
from bench.ratios import paired
from bench.together import run_together
from runs import Failure, Json, Outcome, preload, reported_functions, require_same, run

TIMEOUT = 600
# Shorter programs get more runs, so that each build is timed for about as long.
LEAST_SECONDS_A_RUN = 0.3
# The first run stores the clones of single functions, which leaves the second the time for a unit.
FILLING_RUNS = 2

Row = dict[str, Json]  # a program's result in each build


@dataclass(frozen=True)
class Runner:
    program: Program
    row: Row
    launcher: list[str]
    cache: str

    def environment(self, name: str, reports: Path | None) -> dict[str, str]:
        build = BUILDS[name]
        if not build.preloaded:
            return {}
        options = ",".join(filter(None, [os.environ.get("AUTOJIT_OPTIONS"), self.program.options, build.options]))
        return (preload(reports) | ({"AUTOJIT_OPTIONS": options} if options else {})
                | ({"AUTOJIT_CACHE": self.cache} if build.cached else {}))

    def command(self, name: str, scale: float) -> list[str]:
        return [self.row[name]["binary"], *self.program.arguments(scale)]

    def run(self, name: str, scale: float, reports: Path | None = None) -> Outcome:
        command, environment = self.command(name, scale), self.environment(name, reports)
        if not self.launcher:
            return run(command, environment, TIMEOUT)
        # Only the program may load the library, and not its launcher.
        return run([*self.launcher, "env", *(f"{key}={value}" for key, value in environment.items()), *command], {},
                   TIMEOUT)

    def mpirun_seconds(self) -> float:
        """What mpirun itself takes, which is no part of a rank's time."""
        if self.program.ranks == 1:
            return 0
        return min(run([*self.launcher, "true"], {}, TIMEOUT).seconds for _ in range(5))


def observe(run_with_reports: Callable[[Path], Outcome]) -> Json:
    """What autojit does, from a run of its own: asking for a report turns counting on."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as reports:
        run_with_reports(Path(reports))
        functions = reported_functions(Path(reports))
    live = [min(clone["live_at_ms"] for clone in function["clones"]) for function in functions if function["clones"]]
    return {"cloned": len(live), "first_clone_ms": min(live, default=None), "last_clone_ms": max(live, default=None),
            "functions": [{key: function[key] for key in ("name", "state", "reason")} for function in functions]}


@contextmanager
def noting_failure(result: Json) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        result["error"] = str(failure)


def sound(row: Row) -> list[tuple[str, Json]]:
    return [(name, result) for name, result in row.items() if "error" not in result]


def fill_cache(runner: Runner, scale: float) -> None:
    for name, result in sound(runner.row):
        with noting_failure(result):
            for _ in range(FILLING_RUNS if BUILDS[name].cached else 0):
                runner.run(name, scale)


def require_success(runner: Runner, reference: Outcome) -> None:
    if reference.status or not reference.stdout:
        raise Failure(f"{runner.program.name} ended with status {reference.status}: {reference.stderr!r}")


def share_core(runner: Runner, runs: int, scale: float) -> None:
    for _ in range(runs):
        builds = sound(runner.row)
        outcomes = run_together([(runner.command(name, scale), runner.environment(name, None)) for name, _ in builds],
                                TIMEOUT)
        require_success(runner, outcomes[0])
        for (name, result), outcome in zip(builds, outcomes, strict=True):
            with noting_failure(result):
                require_same(outcomes[0], outcome, name)
                result["seconds"].append(outcome.seconds)


def take_turns(runner: Runner, runs: int, scale: float) -> None:
    """Every other turn goes backwards, so that no build always runs early or late."""
    row, launch = runner.row, runner.mpirun_seconds()
    reference = runner.run(BASELINE, scale)
    require_success(runner, reference)
    for turn in range(runs * math.ceil(LEAST_SECONDS_A_RUN / reference.seconds)):
        for name, result in sound(row)[::-1 if turn % 2 else 1]:
            with noting_failure(result):
                outcome = reference if (turn, name) == (0, BASELINE) else runner.run(name, scale)
                require_same(reference, outcome, name)
                result["seconds"].append(outcome.seconds - launch)


def time_program(program: Program, builds: list[str], runs: int, scale: float, together: bool) -> Row:
    """A build that fails, or prints another result, has an "error" and no "speedup"."""
    def require_baseline() -> None:
        if "error" in row[BASELINE]:
            raise Failure(f"{program.name}: {row[BASELINE]['error']}")

    if together and (program.ranks > 1 or program.cores not in (None, 1)):
        raise Unavailable("builds that run together share one whole core")
    row: Row = {name: {"seconds": []} for name in builds}
    with launcher(program) as words, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        for name, result in row.items():
            with noting_failure(result):
                binary = BUILDS[name].make(program)
                result |= {"binary": str(binary.path), "arguments": program.arguments(scale),
                           "bytes": binary.path.stat().st_size, "build_seconds": binary.build_seconds}
            require_baseline()
        runner = Runner(program, row, words, cache)
        fill_cache(runner, scale)
        (share_core if together else take_turns)(runner, runs, scale)
        require_baseline()
        for name, result in sound(row):
            ratio = paired(row[BASELINE]["seconds"], result["seconds"])
            result |= {"median": statistics.median(result["seconds"]), "speedup": ratio.value, "interval": ratio.interval,
                       "fastest": min(row[BASELINE]["seconds"]) / min(result["seconds"])}
            if BUILDS[name].preloaded and not together:
                with noting_failure(result):
                    result |= observe(partial(runner.run, name, min(scale, 1)))
    return row
