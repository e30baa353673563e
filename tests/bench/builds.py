"""The ways in which a program is built and run. A binary is rebuilt only when its flags or inputs change."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.programs import HERE, WORK, Program, debian_source
from runs import STOCK_FLAGS, llvm_bin, output_of, packed_flags

# Contraction is off so that every build prints the same result.
NATIVE = ["-O3", "-march=native", "-ffp-contract=off"]
LTO = ["-flto", "-fuse-ld=lld"]
POLLY = ["-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"]
TRAINING_SCALE = 0.25
FORTRAN = (".f90", ".F90")


@dataclass(frozen=True)
class Binary:
    path: Path
    build_seconds: float


def fingerprint(program: Program, flags: list[str]) -> str:
    """Covers the files that flags name too: the plugin and the profile."""
    named = [Path(path) for path in re.findall(r"[=,](/[^ ,]+)", " ".join(flags))]
    digest = hashlib.sha256(repr((flags, program.flags, llvm_bin())).encode())
    for file in [*program.files(), *sorted(HERE.glob("*/*.h")), *filter(Path.is_file, named)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def compile_program(program: Program, name: str, flags: list[str]) -> Binary:
    directory = WORK / program.source.relative_to(HERE) / name
    stamp, wanted = directory / "stamp.json", fingerprint(program, flags)
    if not stamp.exists() or json.loads(stamp.read_bytes())["inputs"] != wanted:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        variables = {"CC": f"{llvm_bin()}/clang", "CXX": f"{llvm_bin()}/clang++", "FC": f"{llvm_bin()}/flang",
                     "CFLAGS": " ".join(flags), "SRC": str(program.source)}
        if (package := program.source / "debian-source").exists():
            variables["UPSTREAM"] = str(debian_source(package.read_text().strip()))
        sources = [str(file) for file in program.files() if file.suffix in (".c", ".cpp", *FORTRAN)]
        compiler = variables["FC" if program.has(*FORTRAN) else "CXX" if program.has(".cpp") else "CC"]
        script = program.source / "build"
        command = [str(script)] if script.exists() else [compiler, *flags, *program.flags, *sources, "-o", "prog", "-lm"]
        start = time.perf_counter()
        output_of(command, cwd=directory, env=os.environ | variables)
        stamp.write_text(json.dumps({"inputs": wanted, "seconds": time.perf_counter() - start}))
    return Binary(directory / "prog", json.loads(stamp.read_bytes())["seconds"])


def profile_guided(program: Program) -> Binary:
    flags = NATIVE + LTO
    trainer = compile_program(program, "training", [*flags, "-fprofile-generate"]).path
    raw, profile = trainer.with_suffix(".profraw"), trainer.with_suffix(".profdata")
    if not profile.exists():
        output_of([trainer, *program.arguments(TRAINING_SCALE)], env=os.environ | {"LLVM_PROFILE_FILE": str(raw)})
        output_of([llvm_bin() / "llvm-profdata", "merge", raw, "-o", profile])
    return compile_program(program, "pgo", [*flags, f"-fprofile-use={profile}"])


def by_hand(program: Program, name: str, *extra: str) -> Binary:
    constants = [f"-DARG{position}={word}" for position, word in enumerate(program.words, 1)]
    across_files = LTO if program.source.is_dir() else []
    return compile_program(program, name, [*NATIVE, *across_files, "-DHAND", *constants, *extra])


def packed(program: Program) -> Binary:
    return compile_program(program, "packed", packed_flags())


@dataclass(frozen=True)
class Build:
    make: Callable[[Program], Binary]
    groups: tuple[str, ...] = ()  # the only ones that it applies to
    preloaded: bool = False
    options: str = ""
    cached: bool = False
    fortran: bool = True

    def applies_to(self, program: Program) -> bool:
        return (not self.groups or program.group in self.groups) and (self.fortran or not program.has(*FORTRAN))


BASELINE = "O2"
NESTS = ("nests", "more-nests")
WITH_CONSTANTS = ("workloads", "breadth", "fortran", *NESTS)
REAL = ("real", "breadth-real", "science")
CLIFFS = ("cliffs", "more-cliffs")
BUILDS = {
    BASELINE: Build(lambda program: compile_program(program, BASELINE, ["-O2"])),
    "pgo": Build(profile_guided, (*WITH_CONSTANTS, *REAL)),
    "hand": Build(lambda program: by_hand(program, "hand"), (*WITH_CONSTANTS, "more-cliffs", "many-hot")),
    "polly": Build(lambda program: by_hand(program, "polly", *POLLY), ("workloads", *NESTS)),
    "tuned": Build(lambda program: by_hand(program, "tuned", "-DTUNED"), ("workloads", "breadth", "nests")),
    "stock": Build(lambda program: compile_program(program, "stock", STOCK_FLAGS), preloaded=True, fortran=False),
    "packed": Build(packed, preloaded=True),
    "v3": Build(packed, (*WITH_CONSTANTS, *REAL, *CLIFFS), preloaded=True, options="level=v3"),
    "cached": Build(packed, (*WITH_CONSTANTS, *REAL, "many-hot"), preloaded=True, cached=True),
    "unfused": Build(packed, ("fusion",), preloaded=True, options="fusion=false"),
    "no-preload": Build(packed, ("workloads", "breadth", *REAL)),
}
