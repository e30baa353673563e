"""Runs several commands at once on one core. They take turns every few milliseconds, so a noisy host slows all alike."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from runs import Outcome, run

CPU_TIME = Path(__file__).with_name("cpu_time.py")


def run_together(runs: Sequence[tuple[list[str], Mapping[str, str]]], timeout: float) -> list[Outcome]:
    """An outcome's seconds are CPU time, with that of autojit's processes."""
    def run_one(command: list[str], environment: Mapping[str, str]) -> Outcome:
        with tempfile.NamedTemporaryFile("r") as seconds:
            outcome = run(["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), sys.executable, CPU_TIME, seconds.name,
                           "env", *(f"{key}={value}" for key, value in environment.items()), *command], {}, timeout)
            return replace(outcome, seconds=float(seconds.read()))

    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(lambda each: run_one(*each), runs))
