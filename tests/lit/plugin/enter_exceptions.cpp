// An exception that leaves an outlined loop runs the cleanups and handlers of the original frame, with the values
// that they would have seen.
// RUN: bash %S/Inputs/enter.sh %t %cxx %s -g | FileCheck %s --implicit-check-not=entered
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <unistd.h>

#define APART extern "C" [[gnu::noinline]]

static volatile int fifty = 50;

struct Low {
    unsigned value;
};
struct High {
    unsigned value;
};

struct Trace {
    const char *name;
    const unsigned &value;
    [[gnu::always_inline]] ~Trace()
    {
        printf("%s %u\n", name, value);
    }
};

APART unsigned risky(unsigned value)
{
    value = value * 2654435761u >> 9;
    if (value % 53 == 1)
        throw Low{value};
    if (value % 59 == 2)
        throw High{value};
    if (value % 61 == 3)
        throw 1.5;
    return value;
}

// CHECK-DAG: entered passes.loop.1
APART unsigned passes(unsigned sum, int count)
{
    for (int i = 0; i < count; i++)
        sum += risky(sum + i);
    return sum;
}

// One call has no cleanup; the others have different ones.
// CHECK-DAG: entered cleans.loop.1
APART unsigned cleans(unsigned sum, int count)
{
    for (int i = 0; i < count; i++) {
        sum += risky(sum + i);
        Trace first{"first", sum};
        sum += risky(sum);
        unsigned twice = sum * 2;
        Trace second{"second", twice};
        sum += risky(sum + 1);
    }
    return sum;
}

// CHECK-DAG: entered catches_outside.loop.1
// CHECK-DAG: entered catches_outside.loop.2
APART unsigned catches_outside(unsigned sum, int count)
{
    int row = 0, column = 0;
    try {
        for (; row < count; row++) {
            sum ^= risky(sum + row);
            for (column = 0; column < count / 8; column++)
                for (int part = 0; part < column; part++)
                    sum += risky(sum + part);
        }
    } catch (const High &high) {
        return high.value + row;
    } catch (const Low &low) {
        for (int i = 0; i < count; i++) // CHECK-DAG: entered catches_outside.loop.3
            printf("%u", low.value % (i + 2));
        return sum + column;
    }
    return sum;
}

// CHECK-DAG: entered catches_inside.loop.1
APART unsigned catches_inside(unsigned sum, int count)
{
    Trace outer{"outer", sum};
    for (int i = 0; i < count; i++)
        try {
            sum += risky(sum + i);
        } catch (const Low &low) {
            sum ^= low.value;
        } catch (const High &high) {
            sum -= high.value;
        }
    return sum;
}

// The outer handler would be chosen by a number that the outlined loop had made, so there is no site.
APART unsigned catches_both(unsigned sum, int count)
{
    try {
        for (int i = 0; i < count; i++)
            try {
                sum += risky(sum + i);
            } catch (const Low &low) {
                sum ^= low.value;
            }
    } catch (const High &high) {
        return sum + high.value;
    }
    return sum;
}

// Nor is there where only some of the calls have a handler.
APART unsigned catches_some(unsigned sum, int count)
{
    for (int i = 0; i < count; i++) {
        sum += risky(sum + i);
        try {
            sum += risky(sum);
        } catch (...) {
            return sum;
        }
    }
    return sum;
}

// CHECK-DAG: entered terminates.loop.1
APART void terminates(unsigned sum) noexcept
{
    for (;;)
        printf("%u\n", sum += risky(sum + 1));
}

APART void attempt(unsigned (*function)(unsigned, int), unsigned seed)
{
    try {
        printf("returned %u\n", function(seed, fifty));
    } catch (const Low &low) {
        printf("low %u\n", low.value);
    } catch (const High &high) {
        printf("high %u\n", high.value);
    } catch (double) {
        puts("double");
    }
}

int main()
{
    for (int seed = 0; seed < fifty; seed++) // CHECK-DAG: entered main.loop.1
        for (auto function : {passes, cleans, catches_outside, catches_inside, catches_both, catches_some})
            attempt(function, seed);
    std::set_terminate([] {
        puts("terminated");
        fflush(stdout);
        _exit(0);
    });
    terminates(fifty);
}
