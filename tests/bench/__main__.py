"""Prints each program's speed against -O2 in each build, and writes every measurement as JSON."""

import argparse
import json
import re
import statistics
import sys
from itertools import groupby
from pathlib import Path

from bench.builds import BASELINE, BUILDS
from bench.overheads import OVERHEADS
from bench.programs import WORK, Program, read_programs
from bench.timing import time_program
from runs import Failure, Json


def parse_arguments(programs: list[Program]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    groups = [*dict.fromkeys(program.group for program in programs), *OVERHEADS]
    parser.add_argument("--only", default=" ".join(groups), help=f"programs, or the groups {' '.join(groups)}")
    parser.add_argument("--builds", default=" ".join(BUILDS), help=f"some of {' '.join(BUILDS)}")
    parser.add_argument("--runs", type=int, default=3, help="runs of each build (default 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each program's work (default 1)")
    parser.add_argument("--json", type=Path, default=WORK / "results.json")
    arguments = parser.parse_args()
    for key, known in ("only", groups + [program.name for program in programs]), ("builds", list(BUILDS)):
        setattr(arguments, key, getattr(arguments, key).replace(",", " ").split())
        if unknown := [word for word in getattr(arguments, key) if word not in known]:
            parser.error(f"unknown: {' '.join(unknown)}; choose from {' '.join(known)}")
    if arguments.runs < 1 or not 0 < arguments.scale < 1e6:
        parser.error("the runs and the scale must be positive")
    arguments.builds = [name for name in BUILDS if name == BASELINE or name in arguments.builds]
    return arguments


def print_row(label: str, *cells: str) -> None:
    print(f"{label:<20}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def mean_ratio(rows: list[dict[str, Json]], key: str, over: str, under: str) -> float | None:
    """None unless every program has both figures, so that a failure cannot raise a mean."""
    if not all(key in row.get(build, {}) for row in rows for build in (over, under)):
        return None
    return statistics.geometric_mean(row[over][key] / row[under][key] for row in rows)


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def time_group(group: str, programs: list[Program], arguments: argparse.Namespace) -> Json:
    others = [name for name in arguments.builds[1:] if BUILDS[name].applies_to(group)]
    preloaded = [name for name in others if BUILDS[name].preloaded]
    print()
    print_row(group, BASELINE, *others, *(["   first clone: " + ", ".join(preloaded)] if preloaded else []))
    results = {}
    for program in programs:
        row = results[program.name] = time_program(program, [BASELINE, *others], arguments.runs, arguments.scale)
        first = [row[name].get("first_clone_ms") for name in preloaded]
        print_row(program.name, f"{statistics.median(row[BASELINE]['seconds']):.3f} s",
                  *("WRONG" if "error" in row[name] else times(row[name]["speedup"]) for name in others),
                  *("-" if ms is None else f"{ms:.0f} ms" for ms in first))
    rows = list(results.values())
    means = {name: mean_ratio(rows, "speedup", name, BASELINE) for name in others}
    print_row("geometric mean", "", *map(times, means.values()))
    if "packed" in others:
        print_row("packed against it", "", *(times(mean_ratio(rows, "speedup", "packed", name)) for name in others))
        print(f"packed: {times(mean_ratio(rows, 'build_seconds', 'packed', BASELINE))} the build time of {BASELINE}, "
              f"{times(mean_ratio(rows, 'bytes', 'packed', 'stock'))} the size of stock")
    return {"programs": results, "geometric_means": means}


def main() -> None:
    programs = read_programs()
    arguments = parse_arguments(programs)
    WORK.mkdir(parents=True, exist_ok=True)
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    results: Json = {"cpu": cpu[0], "cores": len(cpu), "runs": arguments.runs, "scale": arguments.scale, "groups": {}}
    print(f"Speed against -O2, whole process, medians of {arguments.runs}; {cpu[0]}, {len(cpu)} cores")
    chosen = [program for program in programs if {program.name, program.group} & set(arguments.only)]
    try:
        for group, members in groupby(chosen, lambda program: program.group):
            results["groups"][group] = time_group(group, list(members), arguments)
        for name in filter(OVERHEADS.__contains__, arguments.only):
            results[name] = OVERHEADS[name](arguments.runs, arguments.scale)
            print(f"\n{name}")
            for key, value in results[name].items():
                print_row(key, str(value))
    finally:
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    errors = [f"{program}, {name}: {result['error']}" for group in results["groups"].values()
              for program, row in group["programs"].items() for name, result in row.items() if "error" in result]
    if errors:
        raise Failure("\n".join(errors))
    print(f"\nEvery output matched. The measurements are in {arguments.json}")


try:
    main()
except Failure as failure:
    sys.exit(f"bench: {failure}")
