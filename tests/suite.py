"""The parts of lit's configuration that its worker processes have to import."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test
import lit.TestRunner

END_TO_END = "end-to-end"


def parallelism_group(test: Any) -> str | None:
    """Tests that run the JIT go one at a time: their programs have to outlast its compiles."""
    source = Path(test.getSourcePath()).read_text(errors="replace")
    runs_jit = isinstance(test, Case) or re.search(r"%(same|lib|autojit run)\b|LD_PRELOAD|differential", source)
    return END_TO_END if runs_jit else None


@dataclass(frozen=True)
class Build:
    flags: str
    cc: str = "%cc"
    cxx: str = "%cxx"


class Case(lit.Test.Test):  # type: ignore[misc]
    """One program in one build; the build's name is the last part of the test's path."""

    def getSourcePath(self) -> str:
        return str(self.suite.getSourcePath(self.path_in_suite[:-1]))


def build_script(source: Path) -> Path | None:
    script = source.with_name("build")
    return script if script.exists() else None


class Cases(lit.formats.ShTest):  # type: ignore[misc]
    """Compares each program, in each of several builds, plain and preloaded. docs/testing.md has the layout."""

    def __init__(self, builds: dict[str, Build]) -> None:
        super().__init__(execute_external=True)
        self.builds = builds

    def getTestsForPath(self, suite: Any, path: tuple[str, ...], _: Any, config: Any) -> Iterator[Case]:
        source = Path(suite.getSourcePath(path))
        if source.suffix in (".c", ".cpp") and (source.stem == "main" or not build_script(source)):
            yield from (Case(suite, (*path, name), config) for name in self.builds)

    def execute(self, test: Case, lit_config: Any) -> Any:
        source, build = Path(test.getSourcePath()), self.builds[test.path_in_suite[-1]]
        marks = dict(re.findall(r"^// (flags|expect): (.*)", source.read_text(), re.MULTILINE))
        if script := build_script(source):
            compile_it = f'CC={build.cc} CXX={build.cxx} FATFLAGS="{build.flags}" SRC=%S {script}'
        else:
            compiler = build.cxx if source.suffix == ".cpp" else build.cc
            compile_it = f"{compiler} {build.flags} {marks.get('flags', '')} %s -o prog -lm -pthread"
        expectation = "--specialized 'hot_*'" if marks.get("expect") == "specialized" else ""
        commands = ["rm -rf %t && mkdir %t && cd %t", compile_it, f"%same {expectation} -- ./prog"]
        return lit.TestRunner.executeShTest(test, lit_config, True, preamble_commands=commands)
