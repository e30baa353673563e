"""Prints each program's speed against -O2 in each build, and writes every measurement as JSON."""

import argparse
import json
import re
import statistics
import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from bench.builds import BASELINE, BUILDS
from bench.confinement import Unavailable
from bench.overheads import OVERHEADS
from bench.programs import WORK, Program, read_programs
from bench.ratios import Ratio, geometric_mean, paired
from bench.timing import Row, time_program
from runs import Failure, Json


def parse_arguments(programs: list[Program]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    groups = [*dict.fromkeys(program.group for program in programs), *OVERHEADS]
    parser.add_argument("--only", default=" ".join(groups), help=f"programs, or the groups {' '.join(groups)}")
    parser.add_argument("--builds", default=" ".join(BUILDS), help=f"some of {' '.join(BUILDS)}")
    parser.add_argument("--runs", type=int, default=3, help="runs of each build (default 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each program's work (default 1)")
    parser.add_argument("--cores", type=float, help="confines every program to so many cores; a fraction is a quota")
    parser.add_argument("--together", type=int, choices=[0, 1], default=0,
                        help="runs all builds at once on one core, and compares their CPU times")
    parser.add_argument("--json", type=Path, default=WORK / "results.json")
    arguments = parser.parse_args()
    for key, known in ("only", groups + [program.name for program in programs]), ("builds", list(BUILDS)):
        setattr(arguments, key, getattr(arguments, key).replace(",", " ").split())
        if unknown := [word for word in getattr(arguments, key) if word not in known]:
            parser.error(f"unknown: {' '.join(unknown)}; choose from {' '.join(known)}")
    if arguments.runs < 1 or not 0 < arguments.scale < 1e6 or arguments.cores is not None and arguments.cores <= 0:
        parser.error("the runs, the scale and the cores must be positive")
    arguments.builds = [name for name in BUILDS if name == BASELINE or name in arguments.builds]
    return arguments


def print_row(label: str, *cells: str) -> None:
    print(f"{label:<22}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def mean_speed(rows: list[Row], build: str, against: str) -> Ratio | None:
    """Over the programs that have both builds; None if one of them failed, so that a failure cannot raise a mean."""
    pairs = [(row[against], row[build]) for row in rows if build in row and against in row]
    if not pairs or any("error" in result for pair in pairs for result in pair):
        return None
    return geometric_mean([paired(slower["seconds"], faster["seconds"]) for slower, faster in pairs])


def mean_cost(rows: list[Row], key: str, against: str) -> str:
    ratios = [row["packed"][key] / row[against][key] for row in rows
              if key in row["packed"] and key in row.get(against, {})]
    return f"{statistics.geometric_mean(ratios):.2f}x" if ratios else "-"


def describe_clones(result: Json) -> str:
    if not result.get("cloned"):
        return "none"
    return f"{result['cloned']} at {result['first_clone_ms']:.0f}" + (
        f" to {result['last_clone_ms']:.0f} ms" if result["cloned"] > 1 else " ms")


def time_group(group: str, programs: list[Program], arguments: argparse.Namespace) -> Json:
    others = [name for name in arguments.builds[1:] if any(map(BUILDS[name].applies_to, programs))]
    watched = ["packed"] if "packed" in others else [name for name in others if BUILDS[name].preloaded][:1]
    watched = [] if arguments.together else watched
    print()
    print_row(group, BASELINE, *others, *(f"   clones of {name}" for name in watched))
    results = {}
    for program in programs:
        builds = [name for name in arguments.builds if BUILDS[name].applies_to(program)]
        try:
            row = results[program.name] = time_program(program, builds, arguments.runs, arguments.scale,
                                                       arguments.together)
        except Unavailable as reason:
            print_row(program.name, f"left out: {reason}")
            continue
        print_row(program.name, f"{statistics.median(row[BASELINE]['seconds']):.3f} s",
                  *("FAILED" if "error" in row.get(name, {}) else str(mean_speed([row], name, BASELINE) or "-")
                    for name in others),
                  *(f"   {describe_clones(row.get(name, {}))}".ljust(15) for name in watched))
    rows = list(results.values())
    means = {name: mean_speed(rows, name, BASELINE) for name in others}
    print_row("geometric mean", "", *(str(mean or "-") for mean in means.values()))
    print_row("by the fastest runs", "", *(
        f"{statistics.geometric_mean(row[name]['fastest'] for row in rows if name in row):.2f}x" if mean else "-"
        for name, mean in means.items()))
    if "packed" in others:
        print_row("packed against it", "", *(str(name != "packed" and mean_speed(rows, "packed", name) or "-")
                                             for name in others))
        print(f"packed: {mean_cost(rows, 'build_seconds', BASELINE)} the build time of {BASELINE}, "
              f"{mean_cost(rows, 'bytes', 'stock')} the size of stock")
    return {"programs": results, "geometric_means": {name: mean and mean.value for name, mean in means.items()},
            "intervals": {name: mean and mean.interval for name, mean in means.items()}}


def main() -> None:
    programs = read_programs()
    arguments = parse_arguments(programs)
    WORK.mkdir(parents=True, exist_ok=True)
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    results: Json = {"cpu": cpu[0], "cores": len(cpu), "runs": arguments.runs, "scale": arguments.scale, "groups": {}}
    print(f"Speed against -O2, whole process, {arguments.runs} paired runs, with 95% confidence intervals; "
          f"{cpu[0]}, {len(cpu)} cores")
    chosen = [replace(program, cores=arguments.cores or program.cores) for program in programs
              if {program.name, program.group} & set(arguments.only)]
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
