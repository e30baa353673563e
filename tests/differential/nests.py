"""Generates nests whose inner loops are ordered sums, recurrences and searches.

The iterations of `i` are independent unless the nest has a hazard. `j` counts the inner loops, and a third level is
`h` outside or `k` inside. An array's dimensions are named after the counters that walk them, slowest first.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from differential.kernels import INDEXES, Kernel, Program, Sources, block

FARTHEST = 40
# Where `n` varies, late calls have each n up to this, and then each distance with an n above it.
LATE_CALLS = 2 * FARTHEST + 1
LARGEST = 100
HAZARDS = ["none"] * 8 + ["distance", "distance", "late distance", "late overlap", "late overlap", "stale scratch",
                          "scatter", "earlier results", "shared row", "carried"]
Range = tuple[str, str]


@dataclass(frozen=True)
class Array:
    name: str
    dimensions: str
    fields: int  # interleaved with one another
    padded: bool  # the fastest dimension has a stride of its own


class Nest:
    def __init__(self, program: Program, name: str) -> None:
        self.program, self.pick, self.chance = program, program.pick, program.chance
        self.kernel = Kernel(name, self.pick(*INDEXES), early_calls=10, late_calls=LATE_CALLS)
        self.hazard = self.pick(*HAZARDS)
        self.third = self.pick("", "", "", "h", "h", "pivot", "k")
        self.is_square = self.hazard == "earlier results" or self.chance(0.2)
        self.width = "n" if self.is_square else "m"
        self.distance = {"distance": self.pick("d", str(self.any_distance())), "late distance": "d"}.get(self.hazard, "")
        self.reach = self.pick(0, 0, 0, 1, 1, 2, self.any_distance())  # of a dependence along j
        self.scratch = "work" if self.hazard == "stale scratch" else self.pick("", "", "", "work", "fixed", "variable")
        self.range = self.some_range()
        self.ready: list[str] = []  # the scalars that have a value
        self.has_scratch = self.hazard == "stale scratch"  # which can be read over self.range
        self.exits = self.pick(0, 0, 1)
        plane = "k" * (self.third in ("h", "k"))
        self.out = self.array("out", self.pick("i", f"{plane}i", f"i{plane}") if self.third == "h" else "i")
        self.grid = self.array("grid", self.pick("ij", "ji"))
        self.a = self.array("a", self.pick("ij", "ji", "ji", f"{plane}ij", f"j{plane}i", f"ji{plane}"))
        self.b = self.array("b", self.pick("j", f"{plane}j", f"j{plane}"))
        self.c = self.array("c", "i")

    def any_distance(self) -> int:
        return self.program.choice.randint(1, FARTHEST)

    def array(self, name: str, dimensions: str) -> Array:
        return Array(name, dimensions, self.pick(1, 1, 1, 1, 1, 2, 3), len(dimensions) == 2 and self.chance(0.5))

    def extent(self, dimension: str) -> str:
        return {"i": f"(n + {self.distance})" if self.distance else "n",
                "j": f"({self.width} + {self.reach})" if self.reach else self.width, "k": "p"}[dimension]

    def offset(self, array: Array, subscripts: dict[str, str], field: int = 0) -> str:
        text = subscripts[array.dimensions[0]]
        for dimension in array.dimensions[1:]:
            stride = f"ld{dimension}" if array.padded else self.extent(dimension)
            text = f"({text}) * {stride} + {subscripts[dimension]}"
        return text if array.fields == 1 else f"({text}) * {array.fields} + {field}"

    def count(self, array: Array) -> str:
        last = {dimension: f"{self.extent(dimension)} - 1" for dimension in "ijk"}
        return f"{self.offset(array, last, array.fields - 1)} + 1"

    def outer_subscript(self, array: Array, scope: str, store: bool) -> str:
        written = array in (self.out, self.grid)
        if written and self.distance and self.chance(0.5):
            return f"i + {self.distance}"
        if written and self.hazard == "scatter":
            return "picks[i]"
        if array == self.grid and self.hazard == "shared row":
            return "0"
        if store:
            return "i"
        if written and self.hazard == "earlier results" and "j" in scope:
            return self.pick("j", "j", "i")
        if self.third == "pivot" and self.chance(0.4):
            return "h"
        if written:
            return "i"
        return self.pick(*["i"] * 12, "n - 1 - i", "picks[i]", *["j"] * 3 * (self.is_square and "j" in scope))

    def access(self, array: Array, scope: str, store: bool = False) -> str:
        """`scope` holds the inner counters that exist there."""
        inner = self.pick("0", f"{self.width} - 1", "i" if self.is_square else "0")
        if "j" in scope:
            inner = self.pick(*["j"] * 6, *[f"j + {self.reach}"] * 5 * bool(self.reach),
                              "j" if store else f"{self.width} - 1 - j")
        subscripts = {"i": self.outer_subscript(array, scope, store), "j": inner,
                      "k": "k" if "k" in scope else "h" if self.third == "h" else "0"}
        return f"{array.name}[{self.offset(array, subscripts, self.program.choice.randrange(array.fields))}]"

    def leaf(self, scope: str) -> str:
        arrays = [self.a] * 5 + [self.b] * 3 + [self.grid] * 2 + [self.c] if "j" in scope else [self.c, self.c, self.a]
        if self.hazard != "none" and self.chance(0.35):
            arrays = [self.out, self.grid] if "j" in scope else [self.out]
        options = [f"(W){self.access(self.pick(*arrays), scope)}"] * 8 + self.ready * (1 if "j" in scope else 8)
        if self.hazard == "carried":
            options += ["previous"] * 2
        if "t" in scope:
            options += ["(W)work[j]" if self.scratch == "work" else "t[j]"] * 5
        if self.chance(0.06):
            # The condition alone keeps the first of these inside its array.
            neighbour = f"(i + 1 < n ? (W)c[{self.offset(self.c, {'i': 'i + 1'})}] : 0)"
            options = [neighbour, f"((W){'j' if 'j' in scope else 'i'} / 8)"]
        return self.pick(*options)

    def value(self, scope: str) -> str:
        return self.program.value(lambda: self.leaf(scope), self.pick(0, 1, 1, 1, 1, 2))

    def condition(self, scope: str) -> str:
        return self.program.condition(lambda: self.leaf(scope))

    def tamed(self, value: str) -> str:
        feeds_back = self.hazard != "none" or self.third or self.reach
        return f"tame({value})" if self.program.is_float and feeds_back else value

    def some_range(self) -> Range:
        if self.is_square:
            return self.pick(("0", "i"), ("0", "i + 1"), ("i", "n"), ("i + 1", "n"), ("0", "n - i"), ("0", "n"),
                             ("(i > m ? i - m : 0)", "i"))
        return self.pick(*[("0", "m")] * 6, ("1", "m"), ("0", "lengths[i]"), ("0", "lengths[i]"), ("lengths[i]", "m"),
                         ("0", "(i < m ? i : m)"), ("i % 2", "m"))

    def side_exit(self, scope: str) -> list[str]:
        if not self.exits or self.chance(0.5):
            return []
        self.exits -= 1
        rare = f"{self.leaf(scope)} == (W)0.5" if self.program.is_float else f"{self.leaf(scope)} % 251 == 7"
        marked = f"marks[i] {'== (int)j + 1' if 'j' in scope else '> 0'}"
        action = self.pick("return total;", "goto done;", "fail();", "fail();", f"note(i, {self.leaf(scope)});")
        forms = [f"if ({self.pick(marked, marked, f'{rare} && marks[i]', rare)}) {action}"] * 3
        if self.program.is_float:  # a negative operand sets errno
            root = f"{self.program.math('sqrt')}({self.leaf(scope)} + (marks[i] ? -9 : 70))"
            forms.append(f"{{ W root = {root}; total += root > 0 ? root : 0; }}")
        return [self.pick(*forms)]

    def inner_loop(self, kind: str, s: str) -> list[str]:
        """Leaves its result in the scalar `s`."""
        index, (low, high) = self.kernel.index, self.range if kind == "fill" or self.chance(0.8) else self.some_range()
        scope = "j" + "t" * (self.has_scratch and (low, high) == self.range)
        body = self.side_exit(scope)
        if kind == "sum":
            deep = self.third == "k"
            term = [f"{s} {self.pick('+=', '+=', '+=', '-=')} {self.value(scope + 'k' * deep)};"]
            bound = self.pick("p", "p", "(j < p ? j : p)")
            body += block(f"for ({index} k = 0; k < {bound}; k++)", term) if deep else term
        elif kind == "sum in memory":
            place = self.access(self.out, "", store=True)
            body += [f"{place} = {self.tamed(f'{place} + {self.value(scope)}')};"]
        elif kind == "recurrence":
            body += [f"{s} = damp({s}) + {self.value(scope)};",
                     *[f"{self.access(self.grid, scope, store=True)} = {self.tamed(s)};"] * self.chance(0.6)]
        elif kind == "update":
            value = f"damp({self.access(self.grid, scope)}) - {self.value(scope)}"
            body += [f"{self.access(self.grid, scope, store=True)} = {self.tamed(value)};"]
        elif kind == "first":
            body += block(f"if {self.condition(scope)}", [f"{s} = {self.pick('(W)j', self.value(scope))};", "break;"])
        elif kind == "best":
            body += [f"W v = {self.value(scope)};", f"if (v {self.pick('>', '>=', '<')} {s}) {s} = v, at = j;"]
        else:
            body += [f"{'work' if self.scratch == 'work' else 't'}[j] = {self.tamed(self.value(scope))};"]
        # Stack scratch has to be written over the whole range before it is read.
        if self.chance(0.2) and (kind != "fill" or self.hazard == "stale scratch"):
            body = self.pick(block(f"if {self.condition(scope)}", body), [f"if {self.condition(scope)} continue;", *body])
        forward = f"{index} j = {low}; j < {high}; j++"
        return block(f"for ({self.pick(forward, forward, forward, f'{index} j = {high}; j-- > {low};')})", body)

    def iteration(self, s: str) -> list[str]:
        """Each i has its own trip count, which no bound shows."""
        goes_on = f"{s} * {s} < 4" if self.program.is_float else f"{s} % 8 != 0"
        step = f"{s} * {s} + {self.leaf('')}" if self.program.is_float else f"{s} / 2 * 3 + {self.leaf('')}"
        return [f"{s} = {self.leaf('')};", *block(f"for (at = 0; at < m && {goes_on}; at++)", [f"{s} = {step};"])]

    def bisection(self, s: str) -> list[str]:
        probe = f"(W)b[{self.offset(self.b, {'j': 'middle', 'k': '0'})}]"
        return [f"{s} = {self.leaf('')}, at = 0;", *block(f"for ({self.kernel.index} end = {self.width}; end - at > 1;)", [
            f"{self.kernel.index} middle = (at + end) / 2;", f"if ({probe} > {s}) end = middle; else at = middle;"])]

    def call(self, s: str) -> list[str]:
        """A dot product in a function of its own, which takes pointers and strides."""
        def walk(array: Array) -> str:
            first, second = (self.offset(array, {"i": "i", "j": j, "k": "0"}) for j in "01")
            return f"&{array.name}[{first}], (long)({second}) - (long)({first})"

        term = self.program.value(lambda: self.pick("(W)x[j * dx]", "(W)y[j * dy]"), 1)
        helper = self.program.function("long count, const T *x, long dx, const T *y, long dy",
                                       ["W sum = 0;", f"for (long j = 0; j < count; j++) sum += {term};", "return sum;"])
        return [f"{s} = {helper}({self.range[1]}, {walk(self.pick(self.a, self.a, self.grid))}, {walk(self.b)});"]

    def stage(self, s: str) -> list[str]:
        kind = self.pick("sum", "sum", "sum", "sum", "sum in memory", "recurrence", "recurrence", "update", "update",
                         "first", "best", "iteration", "bisection", "call")
        special = {"iteration": self.iteration, "bisection": self.bisection, "call": self.call}
        lines = special[kind](s) if kind in special else self.inner_loop(kind, s)
        if self.chance(0.15):
            lines = block(f"if {self.condition('')}", lines) + block("else", [f"{s} = {self.value('')};"])
        self.ready += [s] * (kind not in ("sum in memory", "update"))
        return lines + [f"{s} = tame({s});"] * (self.program.is_float and self.chance(0.5))

    def fill(self) -> list[str]:
        lines = self.inner_loop("fill", "")
        self.has_scratch = True
        return [f"W t[{LARGEST if self.scratch == 'fixed' else self.width}];"] * (self.scratch != "work") + lines

    def results(self, scalars: list[str]) -> list[str]:
        result = f"{' + '.join(scalars)} + (W)at"
        if self.chance(0.2):
            helper = self.program.function("W x, W y", [f"return {self.program.value(lambda: self.pick('x', 'y'), 2)};"])
            result = f"{helper}(tame({result}), {self.leaf('')})"
        store = f"{self.access(self.out, '', store=True)} {self.pick('=', '=', '+=')} {self.tamed(result)};"
        packed = f"if {self.condition('')} kept[count++] = {self.tamed(result)};"
        lines = [store] if self.hazard != "none" else self.pick(
            [store], [store], [store], [store], [f"if {self.condition('')} {store}"], [f"total += {result};"],
            [store, f"total += {scalars[0]};"], [store, f"if ({scalars[0]} > total) total = {scalars[0]};"],
            [store, f"total = {scalars[0]};"], [store, packed] if not self.third else [store],
            block(f"if {self.condition('')}", [f"total += {scalars[0]};", store]))
        return lines + [f"previous = tame(damp(previous) + {scalars[-1]});"] * (self.hazard == "carried")

    def body(self) -> list[str]:
        index, scalars = self.kernel.index, [f"s{number}" for number in range(self.pick(1, 1, 2, 2, 3))]
        lines = [*(f"W {s} = {self.pick('0', '0', self.leaf(''))};" for s in scalars), f"{index} at = 0;"]
        lines += [f"if {self.condition('')} continue;"] * self.chance(0.08) + self.side_exit("")
        lines += self.fill() if self.scratch else []
        for s in scalars:
            lines += self.stage(s)
        lines += self.side_exit("") + self.results(scalars)
        first = self.pick("h + 1", "h + 1", "h + 1", "h") if self.third == "pivot" else self.pick(*["0"] * 6, "1", "from")
        forward = f"{index} i = {first}; i < n; i++"
        head = self.pick(*[forward] * 8, f"{index} i = n; i-- > {first};", f"{index} i = {first}; i < n; i += 2")
        nest = block(f"for ({head})", lines)
        if self.third in ("h", "pivot"):
            nest = block(f"for ({index} h = 0; h < p; h++)", nest)
        return ["W previous = 0;", f"{index} count = 0;", *nest, "done:;"]

    def overlap(self) -> list[str]:
        """From some late call on, a written array lies at each distance in turn from another array."""
        text = "\n".join(self.kernel.body)
        used = [array for array in (self.out, self.grid, self.a, self.b, self.c) if f"{array.name}[" in text]
        written = self.pick(*[array for array in used if array in (self.out, self.grid)])
        others = [(array.name, self.count(array)) for array in used if array != written]
        name, count = self.pick(*others + [("work", self.width)] * (self.scratch == "work") or [("c", "0")])
        one_i = "({}) - ({})".format(*(self.offset(written, {"i": i, "j": "0", "k": "0"}) for i in "10"))
        ahead, behind = self.pick((written.name, name), (name, written.name))
        return block(f"if (late && call >= {FARTHEST})", [
            f"long shift = (call - {FARTHEST}) * ({self.pick('1', one_i)});",
            f"T *both = (T *)arrays_of_elements({self.count(written)} + {count} + shift, BEGINS_AT_HOLE);",
            f"{behind} = both, {ahead} = both + shift;"])

    def make(self) -> Kernel:
        kernel, program = self.kernel, self.program
        steady = self.chance(0.5)
        stable_n = program.choice.randint(FARTHEST + 1 if self.hazard != "none" else 5, LATE_CALLS)
        if steady and "late" not in self.hazard:
            kernel.late_calls = 8
        kernel.sizes = {
            "n": str(stable_n) if steady else "late ? call : 41 + call * 7 % 37",
            "m": self.pick(*[str(self.pick(1, 2, 3, 4, 5, 8, 12, 16, 17, 24, 33, 50))] * 4, "1 + call * 5 % 23"),
            "p": str(self.pick(2, 3, 4, 5)), "from": "call % 5",
            "d": f"late ? 1 + call % {FARTHEST} : 41 + call % 7" if self.hazard == "late distance" else str(self.any_distance()),
            "ldi": self.pick(f"{self.extent('i')} + 3", "128", "131"),
            "ldj": self.pick(f"{self.extent('j')} + 1", "128" if self.is_square else f"{51 + self.reach}"), "ldk": "p + 1"}
        kernel.pointers = {array.name: program.elements(self.count(array), array in (self.out, self.grid))
                           for array in (self.out, self.grid, self.a, self.b, self.c)}
        kernel.pointers |= {"work": program.elements(self.width, True), "kept": program.elements("n", True),
                            "lengths": program.numbers("n", "m + 1"), "picks": program.numbers("n", "n"),
                            "marks": program.numbers("n", "1")}
        kernel.body = self.body()
        kernel.before = [f"if (marks && n && {self.pick('late && call % 2', 'late && call % 2', 'call % 4 == 3')})",
                         "    marks[call * 11 / 2 % n] = 1 + call / 2 % 3;"]
        if self.hazard == "late overlap":
            kernel.before += self.overlap()
            kernel.may_restrict = False
        return kernel


def generate(choice: random.Random, _: Path) -> Sources:
    program = Program(choice, float_share=0.75, cxx_share=0.1)
    program.kernels = [Nest(program, f"kernel_{number}").make() for number in range(3)]
    return program.sources()
