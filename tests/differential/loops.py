"""Generates loop nests over overlapping arrays, whose sizes are mostly stable but change between and during calls."""

import random
from collections.abc import Callable
from pathlib import Path

from differential.kernels import Sources

CALLS = 48
TYPES = [("uint8_t", "unsigned"), ("uint16_t", "unsigned"), ("uint32_t", "unsigned"), ("uint64_t", "uint64_t"),
         ("float", "float"), ("double", "double")]
BOUNDS = ["n", "m", "c->bound", "c->shape->bound", "global_bound", "c->table[1]"]
DIVISORS = ["d", "c->divisor", "c->shape->divisor", "global_divisor"]
BOUND_PLACES = ["context.bound", "shape.bound", "global_bound", *(f"table[{i}]" for i in range(8))]
DIVISOR_PLACES = ["context.divisor", "shape.divisor", "global_divisor"]
PARAMETERS = "T *out, const T *a, const T *b, int count, unsigned n, unsigned m, unsigned d, W weight, " \
             "const struct context *c, {} *poke"


class Generator:
    def __init__(self, choice: random.Random) -> None:
        self.choice = choice
        self.element, self.wide = choice.choice(TYPES)
        self.is_float = self.wide in ("float", "double")
        self.poked = choice.choice(["unsigned", "unsigned char"])
        # Drawing on a few of them makes a kernel worth specializing on each.
        self.bounds, self.divisors = choice.sample(BOUNDS, 3), choice.sample(DIVISORS, 2)

    def one_of(self, *makers: Callable[[], str]) -> str:
        return self.choice.choice(makers)()

    def bound(self) -> str:
        return self.choice.choice(self.bounds)

    def divisor(self) -> str:
        return self.choice.choice(self.divisors)

    def index(self, counters: list[str]) -> str:
        flat = counters[0]
        for counter in counters[1:]:
            flat = f"({flat} * {self.bound()} + {counter})"
        some = self.choice.choice(counters)
        return self.one_of(
            lambda: flat, lambda: flat, lambda: some,
            lambda: f"{counters[-1]} * {self.bound()} + {counters[0]}",
            lambda: f"({flat} + {self.choice.randrange(3)}) % {self.divisor()}",
            lambda: f"({some} + {(ring := self.divisor())} - 1) % {ring}",
            lambda: f"{flat} / {self.divisor()}",
            lambda: f"clamp({counters[0]} + {self.choice.randint(-3, 3)}, count)",
            lambda: f"({counters[0]} + {self.choice.choice(['1', 'count - 1'])}) % count",
            lambda: f"({counters[0]} == 0 ? count - 1 : {counters[0]} - 1)",
            lambda: f"{flat} + c->table[{some} & 7]")

    def value(self, counters: list[str], depth: int) -> str:
        if depth == 0 or self.choice.random() < 0.2:
            load = f"(W){self.choice.choice(['a', 'a', 'b', 'out'])}[{self.index(counters)}]"
            return self.choice.choice([load] * 6 + ["weight", "c->weight", f"(W){self.bound()}",
                                                    f"(W){self.choice.choice(counters)}"])
        x, y = self.value(counters, depth - 1), self.value(counters, depth - 1)
        forms = [f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} * weight + {y}", f"{x} / {self.divisor()}",
                 f"{x} < {y} ? {x} : {y}", f"{self.bound()} > 3 ? {x} : {y}"]
        if not self.is_float:
            forms += [f"{x} ^ {y}", f"{x} % {self.divisor()}", f"{x} >> {self.bound()}", f"{x} << {self.bound()}"]
        if self.choice.random() < 0.08:
            forms = [f"c->callback({x}, {counters[-1]})"]
        return f"({self.choice.choice(forms)})"

    def statement(self, counters: list[str]) -> str:
        def value() -> str:
            return self.value(counters, self.choice.randint(1, 3))

        def store() -> str:
            return f"out[{self.index(counters)}] = tame({value()});"

        def accumulate() -> str:
            return f"{(place := f'out[{self.index(counters)}]')} = tame({place} + {value()});"

        if self.choice.random() < 0.7:
            return self.one_of(store, accumulate, lambda: f"sum += {value()};")
        return self.one_of(
            lambda: f"if ({counters[0]} == {self.choice.randrange(20)}) *poke = {self.choice.randint(1, 8)};",
            lambda: f"*poke = {self.choice.choice(counters)} % 8 + 1;",
            lambda: f"memmove(&out[{self.index(counters)}], &a[{self.index(counters)}], {self.bound()} * sizeof(T));",
            lambda: f"if ((T)tame({value()}) == b[{self.index(counters)}]) {self.choice.choice(['break', 'continue'])};",
            lambda: f"switch (c->table[{counters[-1]} & 7] & 3) {{ case 0: {store()} break; case 1: {accumulate()} "
                    f"case 2: sum -= {value()}; }}")

    def loop(self, outer: list[str]) -> str:
        counter = "ijk"[len(outer)]
        counters, indent = [*outer, counter], "    " * (len(outer) + 1)
        limit = self.bound() if outer else "count"
        kind = self.choice.choice(["int", "unsigned", "long", "size_t"])
        head = self.choice.choice([f"{kind} {counter} = 0; {counter} < {limit}; {counter}++"] * 4 + [
            f"{kind} {counter} = {limit}; {counter}-- > 0;",
            f"{kind} {counter} = 0; {counter} < {limit}; {counter} += {self.bound()} + 1"])
        body = [f"{indent}    {self.statement(counters)}\n" for _ in range(self.choice.randint(1, 2))]
        if len(counters) < 3 and self.choice.random() < 0.9 / len(counters):
            body[self.choice.randrange(len(body)):] = [self.loop(counters), *body[:self.choice.randrange(2)]]
        return f"{indent}for ({head}) {{\n{''.join(body)}{indent}}}\n"

    def kernel(self, name: str) -> str:
        # One that is inlined into the endless run_rounds() can be reached only by entering a running loop.
        linkage = self.choice.choice(["__attribute__((noinline))", "static __attribute__((noinline))"])
        if name != "kernel_0" and self.choice.random() < 0.3:
            linkage = "static __attribute__((always_inline))"
        loops = "".join(self.loop([]) for _ in range(self.choice.randint(1, 2)))
        return f"{linkage} W {name}({PARAMETERS.format(self.poked)})\n{{\n    W sum = 0;\n{loops}    return sum;\n}}\n"

    def some_bound(self) -> str:
        return str(self.choice.choice([0, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 8, 9]))

    def some_divisor(self) -> str:
        return str(self.choice.choice([1, 2, 3, 4, 7, 8, 10, 16, 31, 32, 64, 64, 100, 255]))

    def some_weight(self) -> str:
        weights = ["0.0", "-0.0", "1", "-1", "0.5", "0.1", "3"] if self.is_float else ["0", "1", "2", "77", "-1"]
        return f"(W){self.choice.choice(weights)}"

    def some_array(self) -> str:
        return f"pool + {self.choice.choice([0, 4096]) + self.choice.choice([0, 0, 1, 2, 3, 8, 33, 500])}"

    def some_target(self) -> str:
        return f"({self.poked} *)&{self.choice.choice(['elsewhere'] * 8 + BOUND_PLACES[:5] + DIVISOR_PLACES)}"

    def some_callback(self) -> str:
        return self.choice.choice(["triple", "share", "meddle"])

    def over_time(self, make: Callable[[], str]) -> str:
        """A value as an expression of the call's number."""
        condition = self.choice.choice([None, None, None, f"call == {self.choice.randrange(CALLS)}",
                                        f"call > {self.choice.randrange(CALLS)}", "call % 7 == 6", "call % 2"])
        return f"OPAQUE({condition} ? {make()} : {make()})" if condition else f"OPAQUE({make()})"

    def call(self, name: str) -> str:
        arguments = [self.over_time(self.some_array) for _ in range(3)]
        arguments.append(self.choice.choice(["call * 7 % 41", "OPAQUE(40)", "OPAQUE(33)"]))
        arguments += map(self.over_time, [self.some_bound, self.some_bound, self.some_divisor, self.some_weight])
        arguments += ["OPAQUE(&context)", self.over_time(self.some_target)]
        return f"result[0] = {name}({', '.join(arguments)});\n            observe_bytes(result, 8);"

    def program(self) -> str:
        names = [f"kernel_{index}" for index in range(self.choice.randint(1, 3))]
        places = dict.fromkeys(BOUND_PLACES, self.some_bound) | dict.fromkeys(DIVISOR_PLACES, self.some_divisor) | {
            "context.weight": self.some_weight, "context.callback": self.some_callback}
        steps = [f"{place} = {self.over_time(make)};" for place, make in places.items()] + [*map(self.call, names)]
        body = "\n            ".join(steps)
        fill, starts_blank = f"fill_pool({self.choice.getrandbits(32)});", self.choice.random() < 0.4
        return f"""#include <stdint.h>
typedef {self.element} T;
typedef {self.wide} W;
#include "loops.h"

{"".join(map(self.kernel, names))}
void set_up(void)
{{
    {"" if starts_blank else fill}
    context.shape = &shape, context.table = table;
}}

void run_rounds(void)
{{
    W result[2] = {{0}};
    do {{
        {f"if (is_late()) {fill}" if starts_blank else ""}
        for (int call = 0; call < {CALLS}; call++) {{
            {body}
        }}
        observe_bytes(pool, sizeof pool);
    }} while (next_round());
}}
"""


def generate(choice: random.Random, _: Path) -> Sources:
    return {"prog.c": Generator(choice).program()}
