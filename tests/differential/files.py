"""Generates loops that call into another file, through C and back, with exceptions, atomics and a second thread."""

import random
from pathlib import Path

from differential.kernels import INDEXES, Kernel, Program, Sources, block

ORDERS = ["__ATOMIC_RELAXED", "__ATOMIC_ACQUIRE", "__ATOMIC_SEQ_CST"]

LIBRARY = """\
static W level;
static unsigned divisor;
static _Thread_local W tally;
W get_level(void) { return level; }
void set_level(W value) { level = value; }
unsigned get_divisor(void) { return divisor; }
void set_divisor(unsigned value) { divisor = value; }
W *my_tally(void) { return &tally; }
W through(W (*callback)(W, int), W x, int mark) { return damp(callback(x, mark)) + level; }"""

HELPERS = """\
W shared;
NOINLINE void hand_over(int *baton)
{
    __atomic_store_n(baton, PARTNER, __ATOMIC_RELEASE);
    while (__atomic_load_n(baton, __ATOMIC_ACQUIRE) != KERNEL)
        continue;
}"""

PARTNER = """\
#include <pthread.h>
#include <sched.h>
static void *partner(void *baton)
{
    for (int holder; (holder = __atomic_load_n((int *)baton, __ATOMIC_ACQUIRE)) != NOBODY; sched_yield())
        if (holder == PARTNER) {
            note(get_divisor(), get_level() + shared);
            set_level(damp(get_level()) + 1), set_divisor(get_divisor() % 7 + 2), shared = damp(shared) + 2;
            __atomic_store_n((int *)baton, KERNEL, __ATOMIC_RELEASE);
        }
    return 0;
}"""


class Files:
    def __init__(self, program: Program, name: str) -> None:
        self.program, self.pick = program, program.pick
        self.kernel = Kernel(name, self.pick(*INDEXES), early_calls=12, late_calls=24, may_restrict=False)
        self.pure = program.function("W x, W y", [f"return {program.value(self.operand, 2)};"], elsewhere=True)

    def operand(self) -> str:
        return self.pick("x", "x", "y", "y", "get_level()")

    def leaf(self, j: str) -> str:
        load = f"(W)a[i * m + {j}]"
        return self.pick(load, load, load, f"(W)b[{j}]", "(W)out[i]", "get_level()", "get_level()", "shared", "*my_tally()",
                         f"({load} / get_divisor())", "(W)b[i % get_divisor() % m]", f"tame({self.pure}({load}, b[{j}]))",
                         f"tame({self.pure}({self.program.constant()}, {self.program.constant()}))",
                         f"(W)__atomic_load_n(counter, {self.pick(*ORDERS)})")

    def value(self, j: str) -> str:
        return f"tame({self.program.value(lambda: self.leaf(j), self.pick(0, 1, 1, 2))})"

    def failure(self) -> str:
        return self.pick("fail();", "throw 1;") if self.program.is_cxx else "fail();"

    def callback(self) -> str:
        name = f"callback_{len(self.program.helpers)}"
        self.program.helpers += block(f"static W {name}(W x, int mark)", [
            f"if (mark == FAILS) {self.failure()}", *["set_level(x);"] * self.program.chance(0.3), "return x + 1;"])
        return name

    def statement(self, j: str) -> str:
        return self.program.one_of(
            lambda: f"out[i] = {self.value(j)};",
            lambda: f"total += {self.value(j)};",
            lambda: f"total += {self.value(j)};",
            lambda: f"set_level({self.value(j)});",
            lambda: f"{self.pick('shared', '*my_tally()')} = {self.value(j)};",
            lambda: f"out[i] = tame(through({self.callback()}, {self.value(j)}, marks[i]));",
            lambda: f"if (marks[i] == FAILS) {self.failure()}",
            lambda: f"if (marks[i] == CHANGES) set_divisor({self.pick(1, 5, 16)});",
            lambda: self.pick(f"__atomic_fetch_add(counter, 1, {self.pick(*ORDERS)});",
                              f"total += __atomic_exchange_n(counter, (int){j}, {self.pick(*ORDERS)});",
                              "__sync_val_compare_and_swap(counter, 3, 0);", "__atomic_thread_fence(__ATOMIC_SEQ_CST);"))

    def statements(self, j: str, depth: int) -> list[str]:
        """`j` is "0" outside the inner loop."""
        lines = []
        for _ in range(self.pick(1, 2, 2, 3) if depth else 1):
            form = self.pick("plain", "plain", "guard", "try", "branch") if depth else "plain"
            if form == "branch":
                lines += block(f"if {self.program.condition(lambda: self.leaf(j))}", self.statements(j, depth - 1))
            elif form == "guard" and self.program.is_cxx:
                lines += block("", [f"Guard guard = {{&out[i], {self.value(j)}}};", *self.statements(j, depth - 1)])
            elif form == "try" and self.program.is_cxx:
                lines += block("try", [*self.statements(j, depth - 1),
                                       f"total += through({self.callback()}, {self.leaf(j)}, marks[i]);"])
                lines += block("catch (int)", [f"out[i] = {self.value(j)};", self.pick("", "", "throw;", "continue;")])
            else:
                lines.append(self.statement(j))
        return lines

    def make(self) -> Kernel:
        kernel, program, index = self.kernel, self.program, self.kernel.index
        kernel.sizes = {"n": self.pick("20", "33", "5 + call * 7 % 23"), "m": str(self.pick(1, 2, 3, 4, 8, 19))}
        kernel.pointers = {"out": program.elements("n", True), "a": program.elements("n * m", False),
                           "b": program.elements("m", False), "marks": program.numbers("n", "1"),
                           "counter": program.numbers("1", "1"), "baton": program.numbers("1", "1")}
        kernel.body = block(f"for ({index} i = 0; i < n; i++)", [
            f"W before = {self.value('0')};", *self.statements("0", 1),
            "if (marks[i] == HANDS_OVER) hand_over(baton);", "total += before - get_level();",
            *block(f"for ({index} j = 0; j < m; j++)", self.statements("j", 2)), *self.statements("0", 0)])
        kernel.before = [
            f"set_level(1), set_divisor({self.pick(1, 2, 3, 7, 64)}), shared = 2, *my_tally() = 0;",
            "int hands_over = late && call == 5;",
            f"if ({self.pick('late', 'late', 'late || call % 5 == 4')})",
            "    marks[call * 3 % n] = hands_over ? HANDS_OVER : call % 3;",
            "pthread_t thread;", "if (hands_over && pthread_create(&thread, 0, partner, baton)) __builtin_trap();"]
        kernel.after = ["__atomic_store_n(baton, NOBODY, __ATOMIC_RELEASE);", "if (hands_over) pthread_join(thread, 0);",
                        "note(get_divisor(), get_level()), note(counter ? *counter : 0, shared), note(0, *my_tally());"]
        return kernel


def generate(choice: random.Random, _: Path) -> Sources:
    program = Program(choice, float_share=0.5, cxx_share=0.6)
    program.declarations.append('#include "files.h"')
    program.library.append(LIBRARY)
    program.helpers.append(HELPERS)
    program.callers.append(PARTNER)
    program.kernels = [Files(program, f"kernel_{number}").make() for number in range(2)]
    return program.sources()
