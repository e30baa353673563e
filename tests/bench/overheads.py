"""What autojit costs a program without IR, and one with a great deal of it."""

import contextlib
import os
import random
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bench.programs import HERE, WORK
from bench.timing import TIMEOUT, observe
from runs import AUTOJIT, STOCK_FLAGS, Json, llvm_bin, output_of, preload, require_same, run

LARGE_IR_MB = 50


def without_ir(runs: int, _: float) -> Json:
    program = WORK / "own_usage"
    output_of([llvm_bin() / "clang", "-O2", HERE / "footprint/own_usage.c", "-o", program])

    def sample(environment: dict[str, str]) -> list[float]:
        start = time.perf_counter()
        os.waitpid(os.posix_spawn(program, [program.name, "idle"], environment), 0)
        return [(time.perf_counter() - start) * 1e3, *map(int, output_of([program], env=environment).split())]

    plain, preloaded = zip(*((sample({}), sample(preload())) for _ in range(200 * runs)))
    added = [statistics.median(after) - statistics.median(before) for before, after in zip(zip(*plain), zip(*preloaded))]
    return {"added_ms": round(added[0], 3), "added_resident_kb": added[1], "added_private_kb": added[2],
            "has_child": any(usage[3] for usage in preloaded)}


def cold_source(functions: int) -> str:
    choice = random.Random(1)

    def statement() -> str:
        a, b, c = (choice.randrange(1, 64) for _ in range(3))
        return choice.choice([f"v[{a}] += v[{b}] * n + {c};", f"if (v[{a}] > {b}) v[{c}] = n / (v[{b}] | 1);",
                              f"for (long i = 0; i < n; i += {a}) v[i] ^= v[v[i] & {b}] >> {c % 8};"])

    return "".join(f"void cold00000_{index}(long *v, long n) {{ {' '.join(statement() for _ in range(12))} }}\n"
                   for index in range(functions))


def large_binary(megabytes: int) -> Path:
    """One cold module is compiled, and copied with its symbols renamed in the object and in its IR alike."""
    directory = WORK / f"large{megabytes}"
    program, cold, compiler = directory / "prog", directory / "cold.o", llvm_bin() / "clang"
    if not program.exists():
        directory.mkdir(exist_ok=True)
        output_of([compiler, *STOCK_FLAGS, "-c", "-xc", "-", "-o", cold], input=cold_source(200))
        sections = output_of([llvm_bin() / "llvm-size", "-A", cold]).split()
        count = -(-megabytes * 1_000_000 // int(sections[sections.index(".llvmbc") + 1]))
        copies = [directory / f"{index}.o" for index in range(count)]
        for index, copy in enumerate(copies):
            copy.write_bytes(cold.read_bytes().replace(b"cold00000_", b"cold%05d_" % index))
        output_of([compiler, *STOCK_FLAGS, "-fuse-ld=lld", *copies[::2], HERE / "workloads/fem.c", *copies[1::2],
                   "-o", program])
        for copy in copies:
            copy.unlink()
    return program


def descendants(pid: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]


def peak_mb(pid: int) -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return 0


def peaks(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """The peak resident memory of the application, and of the largest of autojit's own processes."""
    application = compiler = 0.0
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.005)
            application = max(application, peak_mb(process.pid))
            for pid in descendants(process.pid):
                with contextlib.suppress(OSError):  # workers come and go
                    if os.readlink(f"/proc/{pid}/exe") == str(AUTOJIT.resolve()):
                        compiler = max(compiler, peak_mb(pid))
    return application, compiler


def large_ir(runs: int, scale: float) -> Json:
    megabytes = max(1, round(LARGE_IR_MB * scale))
    command = [str(large_binary(megabytes)), "3", "4", "54000"]
    plain, preloaded = run(command, {}, TIMEOUT), run(command, preload(), TIMEOUT)
    require_same(plain, preloaded)
    first = [observe(lambda reports: run(command, preload(reports), TIMEOUT))["first_clone_ms"] for _ in range(runs)]
    application, compiler = peaks(command, preload())
    return {"ir_mb": megabytes, "speedup": round(plain.seconds / preloaded.seconds, 2),
            "first_clone_ms": None if None in first else statistics.median(first), "compiler_peak_mb": compiler,
            "added_resident_mb": round(application - peaks(command, {})[0], 2)}


OVERHEADS = {"no-ir": without_ir, "large-ir": large_ir}
