// What is a chain, and what ends one.
// RUN: %cc %stock -I%root/include %s -o %t.stock
// RUN: %cc %packed -I%root/include -s %s -o %t.packed
// RUN: for format in stock packed; do \
// RUN:   %same --report %t.json --function plain --inlined finish --not-inlined add -- %t.$format && \
// RUN:   for name in plain after_inlining through_pointers long_one shared_temporary side_effect; do \
// RUN:     echo $name $(%python %S/../header/Inputs/live.py %t.json $name); \
// RUN:   done | FileCheck %s || exit 1; done
// CHECK: plain {{.*}} 1 fusions
// CHECK: after_inlining {{.*}} 1 fusions
// CHECK: through_pointers {{.*}} 1 fusions
// CHECK: long_one {{.*}} 2 fusions
// CHECK: shared_temporary 1 live{{.*}} 0 fusions
// CHECK: side_effect 1 live{{.*}} 0 fusions
// RUN: %same --options fusion=false --function plain --state specialized --not-inlined finish -- %t.stock
#include "Inputs/list.h"

AUTOJIT_NOINLINE list *plain(list *from, const uint64_t *terms)
{
    list *a = add(from, terms[0]), *b = multiply(a, terms[1]);
    release(a);
    list *c = add(b, terms[2]);
    release(b);
    return c;
}

AUTOJIT_NOINLINE list *triple(list *from)
{
    list *result = multiply(from, 3);
    release(from);
    return result;
}

AUTOJIT_NOINLINE list *after_inlining(list *from, const uint64_t *terms)
{
    return triple(add(from, terms[0]));
}

list *(*stages[3])(const list *, uint64_t) = {add, multiply, add};

AUTOJIT_NOINLINE list *through_pointers(list *from, const uint64_t *terms)
{
    list *a = stages[0](from, terms[0]), *b = stages[1](a, terms[1]), *c = stages[2](b, terms[2]);
    release(a);
    release(b);
    return c;
}

AUTOJIT_NOINLINE list *long_one(list *from, const uint64_t *terms)
{
    list *steps[12] = {from};
#pragma unroll
    for (int i = 1; i < 12; i++)
        steps[i] = (i % 2 ? add : multiply)(steps[i - 1], terms[i % 3]);
#pragma unroll
    for (int i = 1; i < 11; i++)
        release(steps[i]);
    return steps[11];
}

AUTOJIT_NOINLINE list *shared_temporary(list *from, const uint64_t *terms)
{
    list *a = add(from, terms[0]), *b = multiply(a, terms[1]);
    b->items[0] = a->items[1];
    release(a);
    return b;
}

AUTOJIT_NOINLINE list *side_effect(list *from, const uint64_t *terms)
{
    list *a = add(from, terms[0]);
    from->items[0]++;
    list *b = multiply(a, terms[1]);
    release(a);
    return b;
}

AUTOJIT_SPECIALIZE(plain);
AUTOJIT_SPECIALIZE(after_inlining);
AUTOJIT_SPECIALIZE(through_pointers);
AUTOJIT_SPECIALIZE(long_one);
AUTOJIT_SPECIALIZE(shared_temporary);
AUTOJIT_SPECIALIZE(side_effect);

int main(void)
{
    list from = ones;
    list *(*volatile all[])(list *, const uint64_t *) = {plain,    after_inlining,   through_pointers,
                                                         long_one, shared_temporary, side_effect};
    static uint64_t terms[] = {3, 5, 7};
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < 6; i++)
            show(all[i](&from, terms));
        autojit_wait();
        terms[round % 3] += 2;
        /* From the third round on, one pointer after another is not the expected one. */
        if (round && round < 4)
            stages[3 - round] = stages[3 - round] == add ? multiply : add;
    }
}
