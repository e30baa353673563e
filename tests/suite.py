"""The parts of lit's configuration that its worker processes have to import."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test
import lit.TestRunner

from runs import ROOT, Failure
from same import UNMET

END_TO_END = "end-to-end"
CASES = ROOT / "tests/lit/cases"
FORMATS = ("stock", "plugin")
# A busy machine may compile too late. A case whose only fault is in the report runs again with this many times the work.
STRETCHES = (1, 4, 16)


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
    in_unit: bool = False  # only cases with an `expect in unit` line have this build

    @property
    def format(self) -> str:
        return "plugin" if "%packed" in self.flags else "stock"


class Case(lit.Test.Test):  # type: ignore[misc]
    """One program in one build; the build's name is the last part of the test's path."""

    def getSourcePath(self) -> str:
        return str(self.suite.getSourcePath(self.path_in_suite[:-1]))


def build_script(source: Path) -> Path | None:
    script = source.with_name("build")
    return script if script.exists() else None


def marks(source: Path, name: str) -> list[str]:
    return re.findall(rf"^// {name}: (.*)", source.read_text(), re.MULTILINE)


def report_checks(expectation: str) -> str:
    """The options of %same for one `// expect:` line."""
    match expectation.split():
        case ["specialized", *function] if len(function) <= 1:
            return f"--specialized '{''.join(function) or 'hot_*'}'"
        case ["refused", reason, *function] if len(function) <= 1:
            return f"--function '{''.join(function) or 'hot_*'}' --reason {reason}"
        case ["stands", "down"]:
            return "--no-clones"
    raise Failure(f"'{expectation}' is none of: specialized [FUNCTION], refused REASON [FUNCTION], stands down")


def commands(source: Path, build: Build, stretch: int) -> list[str]:
    if not set(marks(source, "format")) <= set(FORMATS):
        raise Failure(f"the format must be one of: {', '.join(FORMATS)}")
    expectations = marks(source, "expect in unit" if build.in_unit else f"expect(?: in {build.format})?")
    if not expectations:
        raise Failure("the case has no `// expect:` line, so it would pass with an idle JIT")
    flags, same = f"{build.flags} -DSTRETCH={stretch}", f"%same --timeout {60 + 10 * stretch}"
    same += " --options unit=first,trial=false" * build.in_unit
    if script := build_script(source):
        compile_it = f'CC={build.cc} CXX={build.cxx} FATFLAGS="{flags}" SRC=%S {script}'
    else:
        compiler = build.cxx if source.suffix == ".cpp" else build.cc
        compile_it = f"{compiler} {flags} {' '.join(marks(source, 'flags'))} %s -o prog -lm -pthread"
    checks = [report_checks(expectation) for expectation in expectations]
    control = [f"{build.cc} {flags} %cases/Inputs/control.c -o control", f"{same} --specialized 'hot_*' -- ./control"]
    return ["rm -rf %t && mkdir %t && cd %t", compile_it, f"{same} {' '.join(checks)} -- ./prog",
            *(control if "--no-clones" in checks else [])]


class Cases(lit.formats.ShTest):  # type: ignore[misc]
    """Compares each program, in each of several builds, plain and preloaded. docs/testing.md has the layout."""

    def __init__(self, builds: dict[str, Build]) -> None:
        super().__init__(execute_external=True)
        self.builds = builds

    def getTestsForPath(self, suite: Any, path: tuple[str, ...], _: Any, config: Any) -> Iterator[Case]:
        source = Path(suite.getSourcePath(path))
        if source.suffix in (".c", ".cpp") and (source.stem == "main" or not build_script(source)):
            formats = set(marks(source, "format")) & set(FORMATS) or FORMATS
            yield from (Case(suite, (*path, name), config) for name, build in self.builds.items()
                        if build.format in formats and (not build.in_unit or marks(source, "expect in unit")))

    def execute(self, test: Case, lit_config: Any) -> Any:
        source, build = Path(test.getSourcePath()), self.builds[test.path_in_suite[-1]]
        for stretch in STRETCHES:
            try:
                script = commands(source, build, stretch)
            except Failure as failure:
                return lit.Test.Result(lit.Test.FAIL, f"{source}: {failure}")
            result = lit.TestRunner.executeShTest(test, lit_config, True, preamble_commands=script)
            if result.code != lit.Test.FAIL or UNMET not in result.output:
                break
        return result
