"""Compares random programs plain and with every function specialized. A seed fixes the program and its build."""

import argparse
import os
import random
import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from threading import Event, Thread

from differential import csmith, files, loops, nests, rings
from differential.kernels import Sources
from runs import (BUILD, STOCK_FLAGS, Failure, Json, Outcome, llvm_bin, output_of, packed_flags, preload,
                  reported_functions, require_same, run)
from same import reason_message

HERE = Path(__file__).resolve().parent
WORK = BUILD / "differential"
LLVM_BIN = llvm_bin()
DRIVER = ("rounds", "arrays")
GENERATORS = {"loops": loops.generate, "csmith": csmith.generate, "nests": nests.generate, "rings": rings.generate,
              "files": files.generate}
# Each with the share of the programs that get it.
FLAGS = {"-g": 0.25, "-march=native": 0.25, "-no-pie": 0.25, "-fno-math-errno": 0.2, "-ffp-contract=fast": 0.1}
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MADE_NAN = 3  # as in arrays.h
OPTIONS = ",".join(filter(None, ["eager=true", os.environ.get("AUTOJIT_OPTIONS")]))

# The preloaded run ends QUIET seconds after its last clone, or PENDING seconds if a function still waits for its turn.
# With no clone it ends after PATIENCE.
QUIET, PENDING, PATIENCE, LONGEST = 0.06, 2, 4, 10
TIMEOUT = LONGEST + 20
LEAST_SHARE_WITH_CLONES = 0.75


def generated(functions: list[Json]) -> list[Json]:
    """A clone of a helper beside them shows little."""
    return [function for function in functions if function["name"].startswith(("kernel_", "func_", "run_rounds"))]


def count_clones(functions: list[Json]) -> int:
    return sum(len(function["clones"]) for function in generated(functions))


def kernels_in(sources: Sources) -> set[str]:
    """Those that stay functions of their own."""
    return set(re.findall(r"^(?!.*always_inline).*W (kernel_\d)\(", "".join(sources.values()), re.MULTILINE))


def among(kernels: set[str], functions: Iterable[Json]) -> set[str]:
    return {kernel for function in functions for kernel in kernels if function["name"].startswith(kernel)}


def stop_when_settled(directory: Path, kernels: set[str], ended: Event) -> None:
    start = changed = time.monotonic()
    clones, pending = 0, reason_message("PENDING")
    try:
        while not ended.wait(0.03):
            now, functions = time.monotonic(), reported_functions(directory)
            if (seen := count_clones(functions)) != clones:
                clones, changed = seen, now
            waits = any(pending in function["reason"] for function in generated(functions)) or kernels != among(
                kernels, (function for function in functions if function["clones"] or function["reason"]))
            if now - changed > (PATIENCE if not clones else PENDING if waits else QUIET) or now - start > LONGEST:
                break
    finally:
        (directory / "stop").touch()


@cache
def fat_flags(packed: bool) -> list[str]:
    return packed_flags() if packed else STOCK_FLAGS


def build(directory: Path, names: Iterable[str], flags: list[str], output: str = "prog") -> None:
    """Leaves the commands in a file. A source named calls.* gets no IR."""
    sources = [name for name in names if not name.endswith(".h")]
    is_cxx = any(name.endswith(".cpp") for name in sources)
    compiler = [str(LLVM_BIN / ("clang++" if is_cxx else "clang")), "-w", f"-I{HERE}"]
    commands = [[*compiler, "-c", name] for name in sources if name.startswith("calls.")]
    inputs = [word for name in sources for word in
              (["calls.o"] if name.startswith("calls.") else ["-xc", name, "-xnone"] if name.endswith(".c") else [name])]
    commands.append([*compiler, *flags, *inputs, *(f"../{name}.o" for name in DRIVER), "-o", output, "-lm"])
    (directory / f"{output}.command").write_text("".join(" ".join(command) + "\n" for command in commands))
    for command in commands:
        output_of(command, cwd=directory)


def run_plain(directory: Path, program: str = "prog", timeout: float = TIMEOUT) -> Outcome:
    return run([directory / program, directory], {"ASAN_OPTIONS": "detect_leaks=0"}, timeout)


def build_and_run_plain(seed: int, kind: str, directory: Path) -> tuple[Sources, Outcome]:
    choice = random.Random(seed)
    flags = [choice.choice(["-O1", "-O2", "-O2", "-O3"]),
             *(flag for flag, share in FLAGS.items() if choice.random() < share)]
    for _ in range(20):
        sources = GENERATORS[kind](choice, directory)
        for file in filter(Path.is_file, directory.iterdir()):
            file.unlink()
        for name, text in sources.items():
            (directory / name).write_text(text)
        build(directory, sources, [*fat_flags(bool(seed // len(GENERATORS) % 2)), *flags])
        if kind != "csmith":
            if (plain := run_plain(directory)).status != MADE_NAN:
                return sources, plain
            continue
        with suppress(Failure):  # Csmith does not promise that its programs end
            if (plain := run_plain(directory, timeout=1)).status:
                # Clang may turn an endless loop into a crash. That is ours only if it needs our flags.
                build(directory, sources, flags, "lean")
                if run_plain(directory, "lean", timeout=1).status:
                    continue
            return sources, plain
    raise Failure("no program ended well")


def require_same_lines(plain: Outcome, other: Outcome, name: str) -> None:
    """Shows only the first line that differs, which names the kernel and the call at fault."""
    pairs = zip_longest(plain.stdout.split(b"\n"), other.stdout.split(b"\n"), fillvalue=b"(nothing)")
    expected, seen = next((pair for pair in pairs if pair[0] != pair[1]), (b"", b""))
    require_same(replace(plain, stdout=expected), replace(other, stdout=seen), name)


def validate(directory: Path, sources: Sources) -> None:
    """A program without undefined behaviour prints the same however it is compiled."""
    for name, flags in {"optimized": ["-O2"], "unoptimized": ["-O0"], "sanitized": SANITIZED}.items():
        build(directory, sources, flags, name)
        outcome = run_plain(directory, name)
        require_same_lines(run_plain(directory, "optimized"), outcome, name)


def compare(directory: Path, kernels: set[str], plain: Outcome) -> None:
    ended = Event()
    watcher = Thread(target=stop_when_settled, args=(directory, kernels, ended))
    watcher.start()
    try:
        environment = preload(directory) | {"AUTOJIT_OPTIONS": OPTIONS}
        require_same_lines(plain, run([directory / "prog", directory / "stop"], environment, TIMEOUT), "preloaded")
    finally:
        ended.set()
        watcher.join()


def tally(kind: str, kernels: set[str], functions: list[Json]) -> list[str]:
    clones = [clone for function in generated(functions) for clone in function["clones"]]
    loops = [clone["loops"] for clone in clones if clone.get("loops")]
    cloned = among(kernels, (function for function in functions if function["clones"]))
    return [*["kernels"] * len(kernels), *["kernels with clones"] * len(cloned),
            *[f"{kind} with clones"] * bool(clones), *["clones"] * len(clones), *["clones with loops"] * len(loops),
            *["clones with a transformed loop"] * sum(any(loop["transformed"] and "vectorized" not in loop["how"]
                                                           for loop in some) for some in loops),
            *(f"reason: {function['reason'].split(';')[0].split(' (')[0]}" for function in generated(functions)
              if function["reason"])]


def check(arguments: argparse.Namespace, seed: int) -> list[str]:
    """Returns what to count. The files of a seed that failed, or had a clone discarded, are kept."""
    kind = arguments.kind or list(GENERATORS)[seed % len(GENERATORS)]
    directory = WORK / f"{kind}-{seed}"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    kernels: set[str] = set()
    try:
        sources, plain = build_and_run_plain(seed, kind, directory)
        if plain.status:
            raise Failure(f"the plain run ended with status {plain.status}: {plain.stdout[-200:]!r}")
        if arguments.validate:
            validate(directory, sources)
        else:
            kernels = kernels_in(sources)
            compare(directory, kernels, plain)
            for function in reported_functions(directory):
                if reason_message("COMPILER_FAILED") in function["reason"]:
                    raise Failure(f"{function['name']}: {function['reason']}")
    except Failure as failure:
        print(f"seed {seed} ({kind}, in {directory}): {failure}", flush=True)
        return [kind, "failed", *tally(kind, kernels, reported_functions(directory))]
    functions = reported_functions(directory)
    if notes := [note for function in functions for note in function.get("notes", [])]:
        print(f"seed {seed} ({kind}, in {directory}) matched, with notes: {'; '.join(notes)}", flush=True)
    else:
        shutil.rmtree(directory)
    return [kind, *tally(kind, kernels, functions)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make differential", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="programs (default 100)")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default 0)")
    parser.add_argument("--kind", choices=GENERATORS, help="only this kind of program (default: each in turn)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)) + 1)
    parser.add_argument("--validate", action="store_true", help="check the programs themselves, without autojit")
    arguments = parser.parse_args()
    if arguments.count < 1 or arguments.jobs < 1:
        parser.error("the count and the jobs must be positive")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    WORK.mkdir(parents=True, exist_ok=True)
    for name in DRIVER:
        output_of([LLVM_BIN / "clang", "-O2", "-fPIE", "-c", HERE / f"{name}.c", "-o", WORK / f"{name}.o"])
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        seeds = range(arguments.seed, arguments.seed + arguments.count)
        for done, counted in enumerate(pool.map(partial(check, arguments), seeds), 1):
            totals.update(counted)
            if done % 100 == 0:
                print(f"{done} programs, {totals['failed']} failed", flush=True)
    for what, count in sorted(totals.items()):
        print(f"{count:7} {what}")
    clones = (f"{totals['clones']} clones, of which {totals['clones with loops']} list loops and "
              f"{totals['clones with a transformed loop']} transformed one")
    if totals["failed"]:
        raise Failure(f"{totals['failed']} of {arguments.count} programs failed, with {clones}")
    if arguments.validate:
        print(f"All {arguments.count} programs are valid.")
        return
    for kind in GENERATORS:
        if totals[f"{kind} with clones"] < totals[kind] * LEAST_SHARE_WITH_CLONES:
            raise Failure(f"too few {kind} programs had a live clone, so their matching shows little")
    print(f"All {arguments.count} programs matched, with {clones}.")


try:
    main()
except Failure as failure:
    sys.exit(f"differential: {failure}")
