"""Runs several commands at once on one core. They take turns every few milliseconds, so a noisy host slows all alike."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from runs import Outcome


def run_together(runs: Sequence[tuple[list[str], Mapping[str, str]]]) -> list[Outcome]:
    """An outcome's seconds are CPU time, with that of autojit's processes."""
    core = min(os.sched_getaffinity(0))
    outcomes = []
    with ExitStack() as stack:
        started = []
        for command, environment in runs:
            stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            process = stack.enter_context(subprocess.Popen(
                ["taskset", "--cpu-list", str(core), "env", *(f"{key}={value}" for key, value in environment.items()),
                 *command], stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr))
            started.append((process, stdout, stderr))
        for process, stdout, stderr in started:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            stdout.seek(0)
            stderr.seek(0)
            outcomes.append(Outcome(stdout.read(), stderr.read(), process.returncode, usage.ru_utime + usage.ru_stime))
    return outcomes
