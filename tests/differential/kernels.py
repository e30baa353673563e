"""What the kinds `nests`, `rings` and `files` share: arithmetic, kernels, and the file without IR that calls them.

Each call gets fresh arrays that touch an unmapped page (arrays.h). In an argument, `call` is the call's number in its
round, and `late` says that the clones are live.
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

Sources = dict[str, str]
Choice = TypeVar("Choice")

INTEGERS = [("uint8_t", "unsigned"), ("int16_t", "unsigned"), ("uint32_t", "unsigned"), ("uint32_t", "unsigned"),
            ("uint64_t", "uint64_t")]
FLOATS = [("float", "float"), ("float", "float"), ("double", "double"), ("double", "double"), ("float", "double")]
INDEXES = ["int", "int", "unsigned", "long", "size_t"]


def block(head: str, lines: Sequence[str]) -> list[str]:
    return [f"{head} {{".strip(), *(f"    {line}" for line in lines), "}"]


@dataclass
class Kernel:
    name: str
    index: str  # the type of its sizes and counters
    early_calls: int
    late_calls: int
    sizes: dict[str, str] = field(default_factory=dict)  # each one's value, which may use those before it
    pointers: dict[str, tuple[str, str]] = field(default_factory=dict)  # each one's type and value
    before: list[str] = field(default_factory=list)  # statements of the caller
    after: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)  # adds to `total`
    may_restrict: bool = True


class Program:
    def __init__(self, choice: random.Random, float_share: float, cxx_share: float) -> None:
        self.choice = choice
        self.is_float, self.is_cxx = self.chance(float_share), self.chance(cxx_share)
        self.element, self.wide = choice.choice(FLOATS if self.is_float else INTEGERS)
        self.declarations: list[str] = []
        self.helpers: list[str] = []  # in the kernels' file
        self.library: list[str] = []  # in a C file of its own
        self.callers: list[str] = []
        self.kernels: list[Kernel] = []

    def chance(self, share: float) -> bool:
        return self.choice.random() < share

    def pick(self, *options: Choice) -> Choice:
        return self.choice.choice(options)

    def one_of(self, *makers: Callable[[], Choice]) -> Choice:
        return self.choice.choice(makers)()

    def constant(self) -> str:
        return f"(W){self.pick(*['0.1', '-1', '0.75', '3', '-0.3'] if self.is_float else ['1', '3', '77', '-5'])}"

    def math(self, name: str) -> str:
        return f"__builtin_{name}{'f' * (self.wide == 'float')}"

    def value(self, leaf: Callable[[], str], depth: int) -> str:
        """Has no side effect, and is defined for all operands."""
        if depth == 0:
            return leaf()
        x, y = self.value(leaf, depth - 1), self.value(leaf, self.choice.randrange(depth))
        forms = [f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} * {y}", f"{x} * {self.constant()} + {y}"] * 3
        forms += [f"{x} < {y} ? {x} : {y}", f"{y} != 0 ? tame({x} / {y}) : {x}", f"{self.condition(leaf)} ? {x} : {y}"]
        if self.is_float:
            forms += [f"{x} / (1 + {y} * {y})", f"{self.math('sqrt')}({x} * {x} + {y} * {y})", f"-{x} * {y} - {leaf()}",
                      f"{self.math(self.pick('fmin', 'fmax'))}({x}, {y})",
                      f"{self.math(self.pick('fabs', 'floor', 'rint'))}({x} * 4) + {y}"]
        else:
            forms += [f"{x} ^ {y}", f"({x} >> {self.choice.randint(1, 7)}) + {y}", f"{x} % ({y} | 1)",
                      f"{x} << ({y} & 7)"]
        return f"({self.choice.choice(forms)})"

    def condition(self, leaf: Callable[[], str]) -> str:
        x = leaf()
        forms = [f"{x} > (W)0.3", f"{x} < 0", f"{x} > (W)0.9"] if self.is_float else [f"{x} & 1", f"{x} % 8 == 3"]
        return f"({self.pick(f'{x} > {leaf()}', f'{x} <= {leaf()}', *forms)})"

    def edge(self) -> str:
        return self.pick("ENDS_AT_HOLE", "ENDS_AT_HOLE", "BEGINS_AT_HOLE")

    def elements(self, count: str, written: bool) -> tuple[str, str]:
        return "T *" if written else "const T *", f"(T *)arrays_of_elements({count}, {self.edge()})"

    def numbers(self, count: str, below: str) -> tuple[str, str]:
        return "int *", f"arrays_of_numbers({count}, {below}, {self.edge()})"

    def function(self, parameters: str, body: list[str], elsewhere: bool = False) -> str:
        """Defines a helper that returns W, inlined or not, or in the other file. Returns its name."""
        name = f"helper_{len(self.declarations)}"
        linkage = "" if elsewhere else self.pick("", "", "INLINE ", "static NOINLINE ")
        self.declarations.append("" if linkage else f"C_LINKAGE W {name}({parameters});")
        (self.helpers if linkage else self.library).extend(block(f"{linkage}W {name}({parameters})", body))
        return name

    def define(self, kernel: Kernel) -> list[str]:
        """Returns the kernel's definition, and adds its declaration and its caller."""
        text = "\n".join(kernel.body)
        restrict = "__restrict " if kernel.may_restrict and self.chance(0.4) else ""
        types = {name: kind + restrict for name, (kind, _) in kernel.pointers.items()}
        types |= dict.fromkeys(kernel.sizes, f"{kernel.index} ")
        used = [name for name in types if re.search(rf"\b{name}\b", text)]
        parameters, arguments, job = [types[name] + name for name in used], ", ".join(used), []
        if self.chance(0.25):
            self.declarations.append(f"struct {kernel.name}_job {{ {'; '.join(parameters)}; }};")
            text = re.sub(rf"\b({'|'.join(used)})\b", r"job->\1", text)
            job = [f"struct {kernel.name}_job job = {{{', '.join(f'({types[name]}){name}' for name in used)}}};"]
            parameters, arguments = [f"const struct {kernel.name}_job *job"], "&job"
        head = f"W {kernel.name}({', '.join(parameters)})"
        self.declarations.append(f"{head};")
        self.callers += block(f"static void call_{kernel.name}(long call)", [
            "int late = is_late();",
            *(f"long {name} = {value};" for name, value in kernel.sizes.items()),
            f"arrays_begin({self.choice.getrandbits(20)} + call, {self.pick('NOISE', 'NOISE', 'ZEROS', 'ZEROS', 'ONES')});",
            *(f"{kind}{name} = {value if name in used else 0};" for name, (kind, value) in kernel.pointers.items()),
            *kernel.before, *job, f"ATTEMPT({kernel.name}({arguments}));", *kernel.after])
        return block(head, ["W total = 0;", *text.splitlines(), "return total;"])

    def sources(self) -> Sources:
        definitions = [line for kernel in self.kernels for line in self.define(kernel)]
        calls = [f'run_calls("{kernel.name}", call_{kernel.name}, {kernel.early_calls}, {kernel.late_calls});'
                 for kernel in self.kernels]
        suffix, header = "cpp" if self.is_cxx else "c", '#include "prog.h"'
        files = {
            "prog.h": ["#include <stdint.h>", f"typedef {self.element} T;", f"typedef {self.wide} W;",
                       '#include "kernels.h"', *filter(None, self.declarations)],
            f"prog.{suffix}": [header, *self.helpers, *definitions],
            f"calls.{suffix}": [header, '#include "calls.h"', *self.callers,
                                *block("void run_rounds(void)", [*block("do", calls), "while (next_round());"])],
        } | ({"library.c": [header, *self.library]} if self.library else {})
        return {name: "\n".join(lines) + "\n" for name, lines in files.items()}
