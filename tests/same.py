"""Runs a program plain and preloaded, requires the same stdout, stderr and status, and checks the report.

Prints the program's stdout. Each --function or --specialized starts an expectation, which the options after it
narrow; some function in the report must meet all of it. AUTOJIT_* variables are passed on.

    %same --function 'hot_*' --state specialized --guard 'rounds == 4' -- %t ARGUMENTS
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from runs import ROOT, Failure, Json, preload, reported_functions, require_same, run

UNMET = "no function meets"


def reason_message(name: str) -> str:
    row = re.search(rf'X\({re.escape(name)}, "([^"]*)"', (ROOT / "common/protocol/reason_table.h").read_text())
    if not row:
        raise Failure(f"common/protocol/reason_table.h has no reason {name}")
    return row[1]


def matches(name: str, glob: str) -> bool:
    """A C++ function also matches without its scope and signature."""
    return any(fnmatchcase(name, pattern) for pattern in (glob, f"{glob}[(<]*", f"*[ :]{glob}[(<]*"))


def is_named(function: Json, glob: str) -> bool:
    return any(matches(function.get(key, ""), glob) for key in ("name", "symbol"))


def inlines(function: Json, glob: str) -> bool:
    return any(matches(name, glob) for clone in function["clones"] for name in clone["inlined"])


def guards(function: Json, text: str) -> bool:
    return any(text in guard for clone in function["clones"] for guard in clone["guards"])


STARTERS = ("function", "specialized")
CHECKS: dict[str, tuple[str, str, Callable[[Json, str], bool]]] = {
    "function": ("GLOB", "its name matches", is_named),
    "specialized": ("GLOB", "it has had a clone, and is this function or inlined it",
                    lambda function, glob: bool(function["clones"]) and is_named(function, glob)
                    or inlines(function, glob)),
    "state": ("STATE", "its last state", lambda function, state: bool(function["state"] == state)),
    "reason": ("NAME", "its reason, as common/protocol/reason_table.h names it",
               lambda function, name: reason_message(name) in function["reason"]),
    "guard": ("TEXT", "one of its guards contains this", guards),
    "no-guard": ("TEXT", "none of its guards contains this", lambda function, text: not guards(function, text)),
    "clones": ("N", "it has had exactly N clones", lambda function, n: len(function["clones"]) == int(n)),
    "min-clones": ("N", "it has had N clones or more", lambda function, n: len(function["clones"]) >= int(n)),
    "inlined": ("GLOB", "one of its clones inlined this", inlines),
    "not-inlined": ("GLOB", "none of its clones inlined this", lambda function, glob: not inlines(function, glob)),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, (value, meaning, _) in CHECKS.items():
        def tagged(text: str, name: str = name) -> tuple[str, str]:
            return name, text
        parser.add_argument(f"--{name}", metavar=value, help=meaning, dest="checks", action="append", type=tagged)
    parser.add_argument("--no-clones", action="store_true", help="no function has had a clone")
    parser.add_argument("--status", type=int, default=0, help="the plain run's status; minus a signal (default 0)")
    parser.add_argument("--options", help="AUTOJIT_OPTIONS for the preloaded run")
    parser.add_argument("--report", type=Path, help="keep the first process's report in this file")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each run (default 60)")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def check_report(functions: list[Json], checks: list[tuple[str, str]]) -> None:
    expectations: list[list[tuple[str, str]]] = []
    for check in checks:
        if check[0] in STARTERS or not expectations:
            expectations.append([])
        expectations[-1].append(check)
    for expectation in expectations:
        if not any(all(CHECKS[name][2](function, value) for name, value in expectation) for function in functions):
            wanted = " ".join(f"--{name} {value!r}" for name, value in expectation)
            raise Failure(f"{UNMET} {wanted} in the report:\n{json.dumps(functions, indent=1)}")


def compare(arguments: argparse.Namespace, reports: Path) -> None:
    plain = run(arguments.command, {}, arguments.timeout)
    sys.stdout.buffer.write(plain.stdout)
    if plain.status != arguments.status:
        raise Failure(f"the plain run ended with status {plain.status}: {plain.stderr!r}")
    options = {"AUTOJIT_OPTIONS": arguments.options} if arguments.options else {}
    require_same(plain, run(arguments.command, preload(reports) | options, arguments.timeout))
    if arguments.report:
        files = sorted(reports.glob("*.json"), key=lambda file: int(file.stem))
        if not files:
            raise Failure("the run left no report")
        shutil.copy(files[0], arguments.report)
    functions = reported_functions(reports)
    if arguments.no_clones and (cloned := [function["name"] for function in functions if function["clones"]]):
        raise Failure(f"no clone was expected, but there is one of {', '.join(cloned)}")
    check_report(functions, arguments.checks or [])


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            compare(parse_arguments(), Path(directory))
    except Failure as failure:
        sys.exit(f"same: {failure}")
