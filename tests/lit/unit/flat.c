// Many small functions of two files go into one unit. Late calls bring other targets, divisors and lengths, a longjmp
// and a recursion that nearly fills its stack.
// RUN: %cc %packed -g %s %S/Inputs/callees.c -o %t -lm
// RUN: %unit --report %t.json --function hot_step --state specialized --specialized hot_double --specialized hot_compare -- %t
// RUN: jq -e '[.functions[].clones[] | select(.variant == "unit")] | any(.rehearsals > 0) and any(.inlined | index("hot_walk"))' %t.json
// RUN: %cc %stock %s %S/Inputs/callees.c -o %t.stock -lm
// RUN: %unit --specialized hot_step --specialized hot_compare -- %t.stock

// The next run starts with it.
// RUN: rm -rf %t.cache && export AUTOJIT_CACHE=%t.cache && %unit --specialized hot_step -- %t
// RUN: %unit --report %t.json --specialized hot_step -- %t
// RUN: jq -e '[.functions[].clones[]] | length > 0 and all(.cached and .variant == "unit")' %t.json
// RUN: %autojit cache list %t.cache | grep "the unit"
// RUN: unset AUTOJIT_CACHE

// Wrong code is caught in rehearsal, slow code in the trial, and a crash loses only the attempt.
// RUN: export UNTIL="the unit was given up"
// RUN: %same --options unit=first,inject=wrong-all --report %t.json --no-clones -- %t && grep "given up: every clone differed" %t.json
// RUN: %same --options unit=first,inject=slow --report %t.json --no-clones -- %t && grep "given up: no clone measured faster (the unit)" %t.json
// RUN: %same --options unit=first,inject=crash --report %t.json --no-clones -- %t && grep "given up: the compile crashed" %t.json
#include "Inputs/await.h"

#include <pthread.h>

u64 hot_double(u64 x), hot_fold(u64 x), hot_late(u64 x), hot_walk(u64 x, long depth),
    hot_try(u64 x, u64 rare);
u64 hot_compare(const char *left, const char *right, size_t length),
    hot_divide(u64 x, u64 divisor, double modulus);

static u64 (*actions[])(u64) = {hot_double, hot_fold};
static const char *words[] = {"apple pie", "apricots!", "banana ok", "apple pie"};
static u64 divisor = 7, rare;
static size_t length = 8;
static double modulus = 13;
static long depth = 4;

HOT u64 hot_step(u64 x)
{
    REPEAT (20) {
        x = actions[x >> 5 & 1](x) + hot_compare(words[x & 3], words[x >> 2 & 3], length);
        x += hot_divide(x, divisor, modulus) + hot_walk(x, depth) + hot_try(x & 63 | 64, rare);
    }
    return x;
}

static void *show_step(void *name)
{
    show(name, hot_step(OPAQUE(1)));
    return NULL;
}

int main(void)
{
    u64 first = hot_step(OPAQUE(1));
    do
        REPEAT (200)
            CHECK(hot_step(OPAQUE(1)) == first);
    while (awaits_unit());
    show_step("early");
    actions[1] = hot_late, divisor = 10, length = 3, modulus = 2.5, rare = 70;
    words[1] = "apple pie and more", words[2] = "\xff\x80z", words[3] = "a\0\0";
    show_step("late");

    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    depth = 16000;
    pthread_create(&thread, &small, show_step, "deep");
    pthread_join(thread, NULL);
}
