"""Generates loops whose loads and stores wrap round rings of every size, in arrays that are exactly large enough."""

import random
import re
from pathlib import Path

from differential.kernels import INDEXES, Kernel, Program, Sources, block

RINGS = [2, 3, 4, 8, 8, 12, 16, 16, 31, 32, 32, 64, 64, 64, 100, 128, 255, 256, 256, 257, 1000, 1024, 4096, 4096, 65536]
MOST_CELLS = 8192


class Rings:
    """The caller keeps `by` under `ring`, and `ring` and `rows` above zero."""

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.pick = program, program.pick
        self.size = self.pick(*RINGS)
        self.rows = max(1, min(self.pick(1, 2, 4, 7, 64, self.size, self.size), MOST_CELLS // self.size))
        self.is_whole = program.chance(0.6)  # a row's loop goes round once
        calls = max(3, min(40, 100_000 // (self.size * self.rows)))
        self.kernel = Kernel(name, self.pick("unsigned", "unsigned", *INDEXES), min(calls, 8), calls)

    def wrapped(self, x: str, ring: str, size: int, in_range: bool) -> str:
        """`in_range` says that x is under `ring`."""
        offset = self.pick("1", f"{ring} - 1", "by", "by", str(self.program.choice.randint(2, 17)))
        moved = self.pick(*[f"{x} + {offset}"] * 5, f"{x} * step", f"{x} * step + {offset}", f"{x} * 2 + 1", x,
                          f"(unsigned){x} - (unsigned)by", f"{x} + 4294967280u", f"{x} / 2 + {offset}")
        forms = [f"({moved}) % {ring}"] * 6
        if size & size - 1 == 0:
            forms += [f"(({moved}) & ({ring} - 1))"] * 3
        if size in (256, 65536):
            forms += [f"(uint{size.bit_length() - 1}_t)({moved})"] * 4
        if in_range:
            forms += [f"({x} + 1 == {ring} ? 0 : {x} + 1)", f"({x} ? {x} - 1 : {ring} - 1)", x, x]
        if in_range and ring == "ring":
            forms += [f"({x} + by >= ring ? {x} + by - ring : {x} + by)", f"({x} + ring - by) % ring"]
        return self.pick(*forms)

    def cell(self) -> str:
        column = self.wrapped("x", "ring", self.size, self.is_whole) if self.program.chance(0.85) else "at"
        if self.rows == 1:
            return column
        row = self.pick("y", self.wrapped("y", "rows", self.rows, True))
        return self.pick(*[f"{row} * ring + {column}"] * 6, f"{column} * rows + {row}",
                         "(y * ring + x + by) % (rows * ring)")

    def statement(self) -> str:
        def leaf() -> str:
            return f"(W){self.pick('a', 'a', 'a', 'a', 'b', 'b', 'out')}[{self.cell()}]"

        value, place = self.program.value(leaf, self.pick(0, 0, 1, 1, 2)), f"out[{self.cell()}]"
        if self.program.is_float and "out" in value:
            value = f"tame({value})"
        return self.pick(*[f"{place} = {value};"] * 5, f"{place} += {value};", f"total += {value};",
                         f"if {self.program.condition(leaf)} {place} = {value};")

    def make(self) -> Kernel:
        kernel, program, index = self.kernel, self.program, self.kernel.index
        by = self.pick(1, 3, 10, self.size // 2, self.size - 1, program.choice.randrange(self.size))
        count = self.pick(str(self.size + 5), str(3 * self.size), str(self.size // 2 + 1), "(ring + call * 7) % (2 * ring)")
        kernel.sizes = {"ring": str(self.size), "rows": str(self.rows), "count": count, "step": self.pick("1", "2", "3", "5"),
                        "by": self.pick(*[str(by % self.size)] * 3, "call * 5 % ring")}
        kernel.pointers = {name: program.elements("rows * ring", name == "out") for name in ("out", "a", "b")}
        body = [self.statement() for _ in range(self.pick(1, 1, 1, 2))]
        limit, uses_at = "ring" if self.is_whole else "count", bool(re.search(r"\bat\b", " ".join(body)))
        head = self.pick(*[f"{index} x = 0; x < {limit}; x++"] * 5, f"{index} x = {limit}; x-- > 0;")
        advance = self.pick("if (++at == ring) at = 0;", "at = (at + step) % ring;", "at = at ? at - 1 : ring - 1;")
        row = block(f"for ({head})", body + [advance] * uses_at)
        kernel.body = [f"{index} at = by;"] * uses_at + (
            block(f"for ({index} y = 0; y < rows; y++)", row) if self.rows > 1 else row)
        return kernel


def generate(choice: random.Random, _: Path) -> Sources:
    program = Program(choice, float_share=0.3, cxx_share=0)
    program.kernels = [Rings(program, f"kernel_{number}").make() for number in range(3)]
    return program.sources()
