"""Compares random programs plain and with every function specialized. A seed fixes the program and its build."""

import argparse
import os
import random
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Thread

from differential import csmith, loops
from runs import (BUILD, STOCK_FLAGS, Failure, Json, Outcome, llvm_bin, output_of, packed_flags, preload,
                  reported_functions, require_same, run)
from same import reason_message

HERE = Path(__file__).resolve().parent
WORK = BUILD / "differential"
GENERATORS = {"loops": loops.generate, "csmith": csmith.generate}
OPTIONS = ",".join(filter(None, ["eager=true", os.environ.get("AUTOJIT_OPTIONS")]))

# The preloaded run ends QUIET seconds after its last clone, or PENDING seconds if a function still waits for its turn.
# With no clone it ends after PATIENCE.
QUIET, PENDING, PATIENCE, LONGEST = 0.06, 1, 4, 10
LEAST_SHARE_WITH_CLONES = 0.75


def generated(functions: list[Json]) -> list[Json]:
    """A clone of a helper beside them shows little."""
    return [function for function in functions if function["name"].startswith(("kernel_", "func_", "run_rounds"))]


def count_clones(functions: list[Json]) -> int:
    return sum(len(function["clones"]) for function in generated(functions))


def stop_when_settled(directory: Path, ended: Event) -> None:
    start = changed = time.monotonic()
    clones, pending = 0, reason_message("PENDING")
    try:
        while not ended.wait(0.03):
            now, functions = time.monotonic(), reported_functions(directory)
            if (seen := count_clones(functions)) != clones:
                clones, changed = seen, now
            waits = any(pending in function["reason"] for function in generated(functions))
            if now - changed > (PATIENCE if not clones else PENDING if waits else QUIET) or now - start > LONGEST:
                break
    finally:
        (directory / "stop").touch()


def build_and_run_plain(seed: int, kind: str, directory: Path) -> Outcome:
    choice = random.Random(seed)
    fat_flags = packed_flags() if seed // len(GENERATORS) % 2 else STOCK_FLAGS
    flags = [*fat_flags, choice.choice(["-O1", "-O2", "-O2", "-O3"]),
             *(flag for flag in ("-g", "-march=native", "-no-pie") if choice.random() < 0.25)]
    command = [str(llvm_bin() / "clang"), *flags, "-w", f"-I{HERE}", "prog.c", "../rounds.o", "-o", "prog", "-lm"]
    (directory / "command").write_text(" ".join(command) + "\n")
    for _ in range(20):
        (directory / "prog.c").write_text(GENERATORS[kind](choice, directory))
        output_of(command, cwd=directory)
        try:
            plain = run([directory / "prog", directory], {}, timeout=1)
            if plain.status and kind == "csmith":
                # Clang may turn an endless loop into a crash. That is ours only if it needs our flags.
                output_of([word for word in command if word not in fat_flags], cwd=directory)
                if run([directory / "prog", directory], {}, timeout=1).status:
                    continue
            return plain
        except Failure:
            continue  # Csmith does not promise that its programs end
    raise Failure("no program ended")


def check(seed: int) -> list[str]:
    """Returns what to count. The files of a seed that failed, or had a clone discarded, are kept."""
    kind, directory = list(GENERATORS)[seed % len(GENERATORS)], WORK / str(seed)
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    ended = Event()
    watcher = Thread(target=stop_when_settled, args=(directory, ended))
    try:
        plain = build_and_run_plain(seed, kind, directory)
        if plain.status:
            raise Failure(f"the plain run ended with status {plain.status}: {plain.stdout!r}")
        watcher.start()
        require_same(plain, run([directory / "prog", directory / "stop"],
                                preload(directory) | {"AUTOJIT_OPTIONS": OPTIONS}, timeout=LONGEST + 20))
    except Failure as failure:
        print(f"seed {seed} ({kind}, in {directory}): {failure}", flush=True)
        return [kind, "failed"]
    finally:
        ended.set()
    functions = reported_functions(directory)
    notes = [note for function in functions for note in function.get("notes", [])]
    if notes:
        print(f"seed {seed} ({kind}, in {directory}) matched, with notes: {'; '.join(notes)}", flush=True)
    else:
        shutil.rmtree(directory)
    reasons = [f"reason: {function['reason'].split(';')[0].split(' (')[0]}" for function in functions if function["reason"]]
    clones = count_clones(functions)
    return [kind, *[f"{kind} with clones"] * bool(clones), *["clones"] * clones, *reasons]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make differential", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="programs (default 100)")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default 0)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)) + 1)
    arguments = parser.parse_args()
    if arguments.count < 1 or arguments.jobs < 1:
        parser.error("the count and the jobs must be positive")
    WORK.mkdir(parents=True, exist_ok=True)
    output_of([llvm_bin() / "clang", "-O2", "-fPIE", "-c", HERE / "rounds.c", "-o", WORK / "rounds.o"])
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for done, counted in enumerate(pool.map(check, range(arguments.seed, arguments.seed + arguments.count)), 1):
            totals.update(counted)
            if done % 100 == 0:
                print(f"{done} programs, {totals['failed']} failed", flush=True)
    for what, count in sorted(totals.items()):
        print(f"{count:7} {what}")
    if totals["failed"]:
        raise Failure(f"{totals['failed']} of {arguments.count} programs failed")
    for kind in GENERATORS:
        if totals[f"{kind} with clones"] < totals[kind] * LEAST_SHARE_WITH_CLONES:
            raise Failure(f"too few {kind} programs had a live clone, so their matching shows little")
    print(f"All {arguments.count} programs matched.")


try:
    main()
except Failure as failure:
    sys.exit(f"differential: {failure}")
