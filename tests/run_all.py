"""Runs the cmocka programs named on the command line, then the lit suite, and ends with `N passed, N failed`."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from runs import BUILD, ROOT, Failure, llvm_bin, run

CORES = len(os.sched_getaffinity(0))
LIT = ROOT / "tests/lit"
# What `make check` runs, besides the unit tests and the cases that end as soon as their clone is live.
QUICK = ["ir/", "specializer/", "lifter/(?!cases)", "cli/(?!tutorial)", "header/", "fusion/", "plugin/(choose|outline|enter.c)",
         "preload/(?!toggle)", "cache/warm", "builtins/(levels|expanded)"]
Results = list[tuple[str, bool]]


def run_unit(program: str) -> Results:
    try:
        outcome = run([program], {"CMOCKA_MESSAGE_OUTPUT": "TAP"}, timeout=300)
    except Failure as failure:
        print(failure)
        return [(program, False)]
    output = (outcome.stdout + outcome.stderr).decode(errors="replace")
    results = [(f"{program}: {name}", verdict == "ok")
               for verdict, name in re.findall(r"^(ok|not ok) \d+ - (\S+)", output, re.MULTILINE)]
    if outcome.status or not results:
        print(f"{program} ended with status {outcome.status}:\n{output}")
        if all(passed for _, passed in results):
            results.append((program, False))
    return results


def quick_filter() -> str:
    cases = [f"{source.relative_to(LIT)}/packed" for source in sorted(LIT.glob("cases/**/*.c*"))
             if "late.h" in source.read_text()]
    return f"--filter= :: ({'|'.join(QUICK + cases)})"


def run_lit(*options: str) -> Results:
    """Tests that this machine cannot run, or that are known to fail, are in neither count; lit lists them."""
    file = BUILD / "tests/lit.json"
    file.unlink(missing_ok=True)
    file.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([llvm_bin() / "lit", "--succinct", "--verbose", "--no-progress-bar", "--show-unsupported", "--show-xfail",
                    f"--workers={CORES}", f"--output={file}", *options, LIT], check=False)
    if not file.exists():
        return [("lit", False)]
    return [(test["name"], test["code"] == "PASS") for test in json.loads(file.read_bytes())["tests"]
            if test["code"] not in ("UNSUPPORTED", "EXCLUDED", "XFAIL")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the lit tests that a change usually needs")
    parser.add_argument("units", nargs="*")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(CORES) as pool:
        results = [result for results in pool.map(run_unit, arguments.units) for result in results]
    print(f"Ran {len(results)} unit tests.", flush=True)
    results += run_lit(quick_filter()) if arguments.quick else run_lit()
    failed = [name for name, passed in results if not passed]
    for name in failed:
        print(f"FAILED {name}")
    print(f"{len(results) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
