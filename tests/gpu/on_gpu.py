"""Runs the tests, or the benchmarks, from the folder that pack.py has made. It needs a GPU."""

import argparse
import functools
import json
import os
import re
import shlex
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PACK = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(PACK / "tests"))
os.environ["BUILD"] = "build"
os.environ["LD_LIBRARY_PATH"] = f"{PACK}/build/lib:{os.environ.get('LD_LIBRARY_PATH', '')}"

from runs import AUTOJIT, Failure, output_of, preload, require_same, run

LIVE = "--state specialized"
SMOOTH = f"--function smooth {LIVE} --guard 'arg4 == 5' --guard 'blockDim == (256, 1, 1)'"
# A program and its case, and what same.py expects of it.
TESTS = [
    ("cases plain", SMOOTH),
    ("cases changes", f"{SMOOTH} --guard 'arg4 == 3'"),
    ("cases cycle", f"{SMOOTH} --guard 'arg4 == 3' --guard 'arg4 == 4'"),
    ("cases fields", f"--function by_struct {LIVE} --guard 'arg1 at byte 28 == 4' --no-guard arg2"),
    ("cases variables", f"--function with_variables {LIVE}"),
    ("cases indexes", f"--function gather {LIVE}"),
    ("cases errors", f"{SMOOTH} --function with_large_tile {LIVE}"),
    ("cases graphs", SMOOTH),
    ("cases threads", SMOOTH),
    ("cases spinning", SMOOTH),
    ("cases resets", SMOOTH),
    ("cases expressions",
     "--options eager=true " + " ".join(f"--function 'expression<{seed}, *' {LIVE}" for seed in range(16))),
    ("cases library", f"--function library {LIVE}"),
    ("cases approximations", f"--function approximations {LIVE} --guard 'arg3 == 6' --guard 'arg3 == 41'"),
    ("cases pointers", "--function through_table --reason STRAYS --clones 0"),
    ("cases atomics", "--function atomic_sum --reason VARIES --clones 0"),
    ("cases atomics", f"--options fast-math=true --function atomic_sum {LIVE}"),
    ("cases hoisted", "--function hoisted --reason LOOSE_FUSION --clones 0"),
    ("cases plain", "--options inject=wrong-all --function smooth --reason DIFFERS --clones 0"),
    ("cases zeros", "--options inject=wrong-nonzero --function smooth --reason DIFFERS --clones 0"),
    ("cases plain", "--options inject=slow --function smooth --state reverted --reason NOT_FASTER"),
    ("cases plain", "--options inject=crash --function smooth --reason COMPILER_FAILED"),
    ("cases-other hoisted", f"--function hoisted {LIVE}"),
    ("cases-other changes", f"{SMOOTH} --guard 'arg4 == 3'"),
    ("cases-other variables", f"--function with_variables {LIVE}"),
]
# How many launches take a few seconds. The last two have nothing to gain.
BENCHMARKS = {"elements": 2500, "products": 5000, "stencil": 10000, "convolution": 10000, "bodies": 300,
              "divisors": 5000, "stream": 20000, "tiny": 1500000}
GAINING = 6


def command(words: str) -> list[str]:
    return [str(PACK / words.split()[0]), *words.split()[1:]]


def same(words: str, expectation: str, **variables: str) -> None:
    # Other tests share the GPU, so a trial cannot be trusted unless it is the subject.
    arguments = shlex.split(expectation)
    options = [] if "inject=slow" in arguments else ["trial=false"]
    if "--options" in arguments:
        options.append(arguments.pop(arguments.index("--options") + 1))
        arguments.remove("--options")
    output_of([sys.executable, PACK / "tests/same.py", f"--options={','.join(options)}", *arguments, "--",
               *command(words)], env=os.environ | variables)


def plugin_changes_no_result() -> None:
    for case in "indexes", "hoisted":
        require_same(run(command(f"cases-thin {case}"), {}, 60), run(command(f"cases {case}"), {}, 60), "fat")


def config_file_is_followed() -> None:
    with tempfile.TemporaryDirectory() as directory:
        config = Path(directory, "config")
        config.write_text("[functions]\nnever = smooth\n")
        same("cases plain", "--function smooth --reason NEVER --clones 0", AUTOJIT_CONFIG=str(config))
        config.write_text("[functions]\nhot = smooth\n[options]\nonly-listed = true\n")
        same("cases-other errors", f"{SMOOTH} --function with_large_tile --reason NEVER", AUTOJIT_CONFIG=str(config))


def cache_and_report_serve_a_second_run() -> None:
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.json")
        for is_cached in False, True:
            require_same(run(command("cases variables"), {}, 60), run(command("cases variables"), preload() | {
                "AUTOJIT_CACHE": f"{directory}/cache", "AUTOJIT_REPORT": str(report)}, 60))
            kernel = next(entry for entry in json.loads(report.read_text())["functions"]
                          if entry["name"].startswith("with_variables"))
            clone = kernel["clones"][0]
            if not (kernel["launches"] == 900 and kernel["gpu_ms"] > 0 and clone["cached"] == is_cached
                    and clone["hits"] > 100 and clone["rehearsals"] == 2 and clone["gain"] > 1):
                raise Failure(f"the report is not as expected: {kernel}")
        table = output_of([AUTOJIT, "report", report])
        if not re.search(r"GPU +specialized .* with_variables", table):
            raise Failure(f"the table lacks the kernel:\n{table}")


def attempt(name: str, test: "functools.partial[None]") -> bool:
    try:
        test()
    except Failure as failure:
        print(f"FAILED {name}: {str(failure):.3000}", flush=True)
        return False
    return True


def test(only: str) -> int:
    tests = [(f"{words} {expectation}", functools.partial(same, words, expectation)) for words, expectation in TESTS]
    tests += [(check.__name__, functools.partial(check))
              for check in (plugin_changes_no_result, config_file_is_followed, cache_and_report_serve_a_second_run)]
    tests = [item for item in tests if re.search(only, item[0])]
    alone = [item for item in tests if re.search("slow|second_run|spinning", item[0])]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda item: attempt(*item), [item for item in tests if item not in alone]))
    results += [attempt(*item) for item in alone]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return not all(results)


def bench(only: str, runs: int, scale: float) -> int:
    print(output_of(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]))
    print(f"{'':12}{'plain':>8}{'autojit':>9}{'cached':>8}{'hand':>8}{'of hand':>9}")
    gains = []
    for name, launches in BENCHMARKS.items():
        if not re.search(only, name):
            continue
        with tempfile.TemporaryDirectory() as cache:
            arguments = f"{name} {int(launches * scale)}"
            # The driver keeps what it has compiled, which would hide the cost of a first run.
            ways: dict[str, tuple[str, dict[str, str]]] = {
                "plain": ("speed", {}), "autojit": ("speed", preload() | {"CUDA_CACHE_DISABLE": "1"}),
                "cached": ("speed", preload() | {"AUTOJIT_CACHE": cache}), "hand": ("speed-hand", {})}
            run(command(f"speed {arguments}"), ways["cached"][1], 120)
            outcomes = [{way: run(command(f"{program} {arguments}"), variables, 120)
                         for way, (program, variables) in list(ways.items())[::-1 if turn % 2 else 1]}
                        for turn in range(runs)]
        for outcome in outcomes:
            require_same(outcome["plain"], outcome["autojit"])
            require_same(outcome["plain"], outcome["cached"])
        plain, jit, cached, hand = (statistics.median(outcome[way].seconds for outcome in outcomes) for way in ways)
        print(f"{name:12}{plain:7.2f}s{plain / jit:8.2f}x{plain / cached:7.2f}x{plain / hand:7.2f}x{hand / jit:9.2f}",
              flush=True)
        gains += [plain / jit] if name in list(BENCHMARKS)[:GAINING] else []
    if gains:
        print(f"geometric mean of those that can gain: {statistics.geometric_mean(gains):.2f}x")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["test", "bench"])
    parser.add_argument("--only", default="", help="a regular expression for their names")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of the number of launches")
    wishes = parser.parse_args()
    sys.exit(test(wishes.only) if wishes.what == "test" else bench(wishes.only, wishes.runs, wishes.scale))
