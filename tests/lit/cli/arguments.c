// A config line that names no argument of its function gets a line on stderr, and autojit then picks the values.
// RUN: rm -rf %t && mkdir %t && cd %t && %cc %stock -g %s -o named && %cc %packed %s -o nameless
// RUN: try() { printf '[functions]\nnever = main\nhot = %%s\n' "$2" > a.ini; \
// RUN:     %autojit run --config a.ini --options trial=0,tune=0,only-listed=1 --report=r.%%p "./$1" 2>&1 > /dev/null; echo .; }
// RUN: (try named 'hot_steps on divsor'; try named 'hot_steps on 5'; try nameless 'hot_steps on divisor'; \
// RUN:     try named 'hot_steps on table'; try named 'hot_* on divisor') | FileCheck %s --match-full-lines
// CHECK:      autojit: {{.*}}a.ini:3: 'divsor' is none of the integer arguments of hot_steps; did you mean 'divisor'?
// CHECK-NEXT: .
// CHECK-NEXT: autojit: {{.*}}: '5' is none of the integer arguments of hot_steps; those are at 2 (count), 3 (divisor)
// CHECK-NEXT: .
// CHECK-NEXT: autojit: {{.*}}: 'divisor' is none of {{.*}}; names need -g, and those are at 2, 3
// CHECK-NEXT: .
// CHECK-NEXT: autojit: {{.*}}: 'table' is none of {{.*}}
// CHECK-NEXT: .
// CHECK-NEXT: .
// RUN: cat r.* | jq -se 'length == 5 and all(.[]; any(.functions[].clones[].guards[]; endswith("== 7")))'
// RUN: test "$(grep -l 'autojit chose the values itself, as .* of hot_steps' r.* | wc -l)" = 4
#include "../specializer/Inputs/drive.h"

HOT u64 hot_other(u64 x)
{
    return x * x / (x + 3);
}

HOT u64 hot_steps(const u64 *table, int count, u64 divisor)
{
    u64 x = *table;
    REPEAT (count)
        x = stir(x, divisor);
    return x;
}

int main(void)
{
    u64 table = hot_other(OPAQUE(5));
    UNTIL_GUARD("hot_steps", "", hot_steps(&table, OPAQUE(1000), OPAQUE(7)));
}
