"""Times one program in each of its builds."""

import math
import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.builds import BASELINE, BUILDS
from bench.programs import Program
from runs import Failure, Json, preload, reported_functions, require_same, run

TIMEOUT = 600
# Shorter programs get more runs, so that each build is timed for about as long.
LEAST_SECONDS_A_RUN = 0.3


@contextmanager
def cores_for(program: Program) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    if program.group == "one-core":
        os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def environment(build: str, reports: Path | None = None) -> dict[str, str]:
    options = {"AUTOJIT_OPTIONS": BUILDS[build].options} if BUILDS[build].options else {}
    return preload(reports) | options if BUILDS[build].preloaded else {}


def observe(build: str, command: Sequence[str | Path]) -> Json:
    """What autojit does, from a run of its own: asking for a report turns counting on."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as reports:
        run(command, environment(build, Path(reports)), TIMEOUT)
        functions = reported_functions(Path(reports))
    live = [clone["live_at_ms"] for function in functions for clone in function["clones"]]
    return {"first_clone_ms": min(live, default=None),
            "functions": [{key: function[key] for key in ("name", "state", "reason")} for function in functions]}


def time_program(program: Program, builds: list[str], runs: int, scale: float) -> dict[str, Json]:
    """A build that fails, or prints another result, has an "error" and no "speedup"."""
    results: dict[str, Json] = {}
    for name in builds:
        binary = BUILDS[name].make(program)
        results[name] = {"binary": str(binary.path), "bytes": binary.path.stat().st_size,
                         "build_seconds": binary.build_seconds, "seconds": []}
    arguments = program.arguments(scale)
    with cores_for(program):
        reference = run([results[BASELINE]["binary"], *arguments], {}, TIMEOUT)
        if reference.status or not reference.stdout:
            raise Failure(f"{program.name} ended with status {reference.status}: {reference.stderr!r}")
        results[BASELINE]["seconds"].append(reference.seconds)
        for turn in range(runs * math.ceil(LEAST_SECONDS_A_RUN / reference.seconds)):
            for name, result in list(results.items())[::-1 if turn % 2 else 1]:
                if "error" in result or len(result["seconds"]) > turn:
                    continue
                try:
                    outcome = run([result["binary"], *arguments], environment(name), TIMEOUT)
                    require_same(reference, outcome, name)
                    result["seconds"].append(outcome.seconds)
                except Failure as failure:
                    result["error"] = str(failure)
        for name, result in results.items():
            if "error" not in result:
                result["median"] = statistics.median(result["seconds"])
                result["speedup"] = statistics.median(results[BASELINE]["seconds"]) / result["median"]
                if BUILDS[name].preloaded:
                    result |= observe(name, [result["binary"], *program.arguments(min(scale, 1))])
    return results
