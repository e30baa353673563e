"""Runs a program plain or preloaded, and reads its report. Shared by the tests and the benchmarks."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
LIBRARY = BUILD / "libautojit.so"
AUTOJIT = BUILD / "autojit"
STOCK_FLAGS = ["-O2", "-fembed-bitcode"]

Json = dict[str, Any]


class Failure(Exception):
    """A check did not hold; the message is for the user."""


@dataclass(frozen=True)
class Outcome:
    stdout: bytes
    stderr: bytes
    status: int  # minus the signal, if one ended the program
    seconds: float = field(compare=False)


def output_of(command: Sequence[str | Path], **options: Any) -> str:
    """Runs a tool that has to succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if result.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return str(result.stdout).strip()


def llvm_bin() -> Path:
    return Path(output_of([os.environ.get("LLVM_CONFIG", "llvm-config-22"), "--bindir"]))


def packed_flags() -> list[str]:
    return ["-O2", *output_of([AUTOJIT, "cflags"]).split()]


def run(command: Sequence[str | Path], environment: Mapping[str, str], timeout: float) -> Outcome:
    """Waits for the end of the program's output too, so a process that keeps its pipes open counts as a hang."""
    start = time.perf_counter()
    with subprocess.Popen(command, env={**os.environ, **environment}, start_new_session=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, KeyboardInterrupt):
                raise
            how = "preloaded" if "LD_PRELOAD" in environment else "plain"
            raise Failure(f"the {how} run of {command[0]} did not end within {timeout:g} s") from None
    return Outcome(stdout, stderr, process.returncode, time.perf_counter() - start)


def preload(reports: Path | None = None) -> dict[str, str]:
    """The environment of a preloaded run; each of its processes leaves a report in the directory `reports`."""
    if not LIBRARY.exists():
        raise Failure(f"{LIBRARY} is missing; run make")
    return {"LD_PRELOAD": str(LIBRARY)} | ({"AUTOJIT_REPORT": str(reports / "%p.json")} if reports else {})


def reported_functions(reports: Path) -> list[Json]:
    return [entry for file in sorted(reports.glob("*.json")) for entry in json.loads(file.read_bytes())["functions"]]


def require_same(plain: Outcome, other: Outcome, name: str = "preloaded") -> None:
    differences = [f"{part} differs\n  plain: {getattr(plain, part)!r:.2000}\n  {name}: {getattr(other, part)!r:.2000}"
                   for part in ("stdout", "stderr", "status") if getattr(plain, part) != getattr(other, part)]
    if differences:
        raise Failure("\n".join(differences))
