"""The lit suite; docs/testing.md lists the substitutions."""

import os
import sys
from pathlib import Path
from typing import Any

import lit.formats

config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]
tests = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(tests))

import runs
from suite import END_TO_END, parallelism_group

tools = runs.llvm_bin()

config.name = "autojit"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".f90", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests / "lit")
config.test_exec_root = str(runs.BUILD / "tests/lit")
config.parallelism_group = parallelism_group
lit_config.parallelism_groups[END_TO_END] = 1

config.environment.update(
    PATH=f"{tools}{os.pathsep}{os.environ['PATH']}",
    PYTHONPATH=str(tests),
    BUILD=str(runs.BUILD),
    LLVM_CONFIG=str(tools / "llvm-config"),
)
# scripts/distributions.sh links every program to another glibc through this.
if overrides := os.environ.get("CCC_OVERRIDE_OPTIONS"):
    config.environment["CCC_OVERRIDE_OPTIONS"] = overrides
config.substitutions += [
    (rf"%{name}\b", str(text))
    for name, text in {
        "cc": tools / "clang",
        "cxx": tools / "clang++",
        "fc": tools / "flang",
        "autojit": runs.AUTOJIT,
        "lib": runs.LIBRARY,
        "build": runs.BUILD,
        "root": runs.ROOT,
        "python": sys.executable,
        "same": f"{sys.executable} {tests}/same.py",
        "stock": " ".join(runs.STOCK_FLAGS),
        "packed": f"-O2 $({runs.AUTOJIT} cflags)",
        "cases": tests / "lit/cases",
    }.items()
]
