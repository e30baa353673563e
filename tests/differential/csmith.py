"""Turns a Csmith program into one that repeats. Its freedom from undefined behaviour holds only from its initial state."""

import random
import re
from pathlib import Path

from differential.kernels import Sources
from runs import output_of

# Csmith's unions and packed structs are not always free of undefined behaviour.
OPTIONS = ["--no-argc", "--no-unions", "--no-packed-struct", "--max-funcs", "5", "--max-block-depth", "4",
           "--max-array-dim", "2", "--concise"]
LEAST_LOOPS = 6

ROUNDS = """
const struct state states[] = {%s{0}};
void set_up(void) {}
void run_rounds(void)
{
    do {
        for (int i = 0; i < 8; i++) {
            func_1();
            restore();
        }
        checked_run();
    } while (next_round());
}
"""


def generate(choice: random.Random, directory: Path) -> Sources:
    source = ""
    while len(re.findall(r"for \(\(?[gp]_", source)) < LEAST_LOOPS:
        source = output_of(["csmith", "--seed", str(choice.getrandbits(31)), *OPTIONS], cwd=directory)
    variables = re.findall(r"^static [^=(\n]*\b(g_\d+)", source, re.MULTILINE)

    def keep_apart(head: re.Match[str]) -> str:
        return "__attribute__((noinline)) " * (head[1] == "1" or choice.random() < 0.5) + head[0]

    source = re.sub(r"^static [^=(\n]*\bfunc_(\d+)\(.*\)$", keep_apart, source, flags=re.MULTILINE)
    return {"prog.c": source + ROUNDS % "".join(f"STATE({variable}), " for variable in variables)}
