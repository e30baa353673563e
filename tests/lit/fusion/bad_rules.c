// A bad rule is found by `autojit inspect`, noted in the report, and skipped.
// RUN: %cc %stock -I%root/include -DWRONG_SIGNATURE %s -o %t
// RUN: not %autojit inspect %t | FileCheck %s --check-prefixes=INSPECT,SIGNATURE
// RUN: %same --report %t.json --function chain --not-inlined finish -- %t
// RUN: %python %S/../header/Inputs/live.py %t.json chain | FileCheck %s --check-prefix=SIGNATURE
// INSPECT-DAG: fusion rule stepless is skipped: it has no steps
// INSPECT-DAG: fusion rule endless is skipped: no AUTOJIT_FUSION gives its begin and finish
// INSPECT-DAG: fusion rule swapped is skipped: begin must be V finish(State *)
// INSPECT-DAG: fusion rule undecided is skipped: unused has two steps
// SIGNATURE-DAG: linear{{.*}}: multiply_step must be void step(State *, arguments...)

// Only check-fusion can tell that a rule lies; without it, the rule is taken at its word.
// RUN: %cc %stock -I%root/include -DLIE %s -o %t
// RUN: %same --report %t.json --options check-fusion=true --function chain --not-inlined finish -- %t
// RUN: %python %S/../header/Inputs/live.py %t.json chain | grep 'skipped .* linear: .* another result'
// RUN: not %same -- %t

// A rehearsal still catches a fused clone that was miscompiled.
// RUN: %cc %stock -I%root/include %s -o %t
// RUN: %autojit inspect %t | grep 'fusion rule linear, with steps for add, multiply'
// RUN: %same --options inject=wrong-all --function chain --state declined --reason DIFFERS -- %t
#include "Inputs/list.h"

#ifdef WRONG_SIGNATURE
list *unused(list *from, uint64_t term)
{
    return from + term;
}
void other_step(struct line *line, uint64_t term)
{
    line->term = term;
}

AUTOJIT_FUSION(stepless, struct line, begin, finish);
AUTOJIT_FUSION_STEP(endless, unused, add_step);
AUTOJIT_FUSION(swapped, struct line, finish, begin);
AUTOJIT_FUSION_STEP(swapped, unused, add_step);
AUTOJIT_FUSION(undecided, struct line, begin, finish);
AUTOJIT_FUSION_STEP(undecided, unused, add_step);
AUTOJIT_FUSION_STEP(undecided, unused, other_step);
#endif

AUTOJIT_NOINLINE list *chain(uint64_t term)
{
    list *a = add(&ones, term), *b = multiply(a, 3);
    release(a);
    return b;
}
AUTOJIT_SPECIALIZE(chain);

int main(int argc, char **argv)
{
    show(chain(argc));
    autojit_wait();
    show(chain(argc));
}
