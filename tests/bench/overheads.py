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
HOT_CODE_MB = 5
HOT_PASSES = 30000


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


def module_source(functions: int) -> str:
    """A program that defines `enlist` can call them all."""
    choice = random.Random(1)

    def statement() -> str:
        a, b, c = (choice.randrange(1, 64) for _ in range(3))
        return choice.choice([f"v[{a}] += v[{b}] * n + {c};", f"if (v[{a}] > {b}) v[{c}] = n / (v[{b}] | 1);",
                              f"for (long i = 0; i < n; i += {a}) v[i] ^= v[v[i] & {b}] >> {c % 8};"])

    names = [f"copy00000_{index}" for index in range(functions)]
    return "".join(f"__attribute__((noinline)) void {name}(long *v, long n) "
                   f"{{ {' '.join(statement() for _ in range(12))} }}\n" for name in names) + f"""
        void copy00000_all(long *v, long n) {{ {' '.join(f'{name}(v, n);' for name in names)} }}
        __attribute__((weak)) void enlist(void (*)(long *, long));
        __attribute__((constructor)) void copy00000_start(void) {{ if (enlist) enlist(copy00000_all); }}"""


def large_binary(main: Path, section: str, megabytes: int) -> Path:
    """One module is compiled, and copied with its symbols renamed in the object and in its IR alike."""
    directory = WORK / f"{main.stem}{megabytes}"
    program, module, compiler = directory / "prog", directory / "module.o", llvm_bin() / "clang"
    if not program.exists():
        directory.mkdir(exist_ok=True)
        output_of([compiler, *STOCK_FLAGS, "-fwrapv", "-c", "-xc", "-", "-o", module], input=module_source(200))
        sections = output_of([llvm_bin() / "llvm-size", "-A", module]).split()
        count = -(-megabytes * 1_000_000 // int(sections[sections.index(section) + 1]))
        copies = [directory / f"{index}.o" for index in range(count)]
        for index, copy in enumerate(copies):
            copy.write_bytes(module.read_bytes().replace(b"copy00000_", b"copy%05d_" % index))
        output_of([compiler, *STOCK_FLAGS, "-fuse-ld=lld", *copies[::2], main, *copies[1::2], "-o", program])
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


def footprint(command: list[str], runs: int) -> Json:
    plain, preloaded = run(command, {}, TIMEOUT), run(command, preload(), TIMEOUT)
    require_same(plain, preloaded)
    first = [observe(lambda reports: run(command, preload(reports), TIMEOUT))["first_clone_ms"] for _ in range(runs)]
    application, compiler = peaks(command, preload())
    return {"speedup": round(plain.seconds / preloaded.seconds, 2),
            "first_clone_ms": None if None in first else statistics.median(first), "compiler_peak_mb": compiler,
            "added_resident_mb": round(application - peaks(command, {})[0], 2)}


def large_ir(runs: int, scale: float) -> Json:
    megabytes = max(1, round(LARGE_IR_MB * scale))
    program = large_binary(HERE / "workloads/fem.c", ".llvmbc", megabytes)
    return {"ir_mb": megabytes} | footprint([str(program), "3", "4", "54000"], runs)


def large_hot(runs: int, scale: float) -> Json:
    program = large_binary(HERE / "footprint/all_hot.c", ".text", HOT_CODE_MB)
    return {"hot_code_mb": HOT_CODE_MB} | footprint([str(program), str(round(HOT_PASSES * scale))], runs)


OVERHEADS = {"no-ir": without_ir, "large-ir": large_ir, "large-hot": large_hot}
