// While one root's compile hangs, another gets its clone: with an idle core, if there is one, and with none.
// RUN: rm -rf %t && mkdir %t && cd %t && %cc %stock -g %s -o app && ./app > expected
// RUN: export AUTOJIT_CONFIG=%S/../specializer/Inputs/drivers.ini AUTOJIT_OPTIONS=inject=hang,trial=false,tune=false
// RUN: for cpus in $(%python -c 'import os; cpus = os.sched_getaffinity(0); print(",".join(map(str, cpus)), min(cpus))'); do \
// RUN:     touch hot_stuck.hang && rm -f *.json && \
// RUN:     taskset -c $cpus env AUTOJIT_LOG=1 AUTOJIT_REPORT=%%p.json LD_PRELOAD=%lib ./app 2> log | diff expected - && \
// RUN:     FileCheck %s < log || exit; done
// CHECK: hot_stuck: the compile hangs
// CHECK-NOT: hot_stuck: live
// CHECK: hot_other: live
// CHECK: hot_stuck: live
#include "../specializer/Inputs/drive.h"

HOT u64 hot_stuck(u64 divisor)
{
    u64 x = 1;
    REPEAT (2000)
        x = stir(x, divisor);
    return x;
}

HOT u64 hot_other(u64 divisor)
{
    u64 x = 2;
    REPEAT (2000)
        x = stir(x, divisor);
    return x;
}

static int drive_awaits_hang(void)
{
    char text[4096] = "";
    FILE *log = read_report() ? fopen("log", "r") : NULL;
    if (!log)
        return 0;
    fread(text, 1, sizeof text - 1, log);
    fclose(log);
    return !strstr(text, "hangs") && clock() < 20 * CLOCKS_PER_SEC;
}

int main(void)
{
    for (u64 first = hot_stuck(OPAQUE(7)); drive_awaits_hang();)
        REPEAT (200)
            CHECK(hot_stuck(OPAQUE(7)) == first);
    UNTIL_GUARD("hot_other", "divisor == 5", hot_other(OPAQUE(5)));
    unlink("hot_stuck.hang");
    UNTIL_GUARD("hot_stuck", "divisor == 7", hot_stuck(OPAQUE(7)));
}
