// A loop that the plugin has outlined is lifted like a function, from a stripped file too.
// RUN: %cc %packed -s %s -o %t && AUTOJIT_LOOPS=1 %recloned main %t | FileCheck %s
// CHECK: main loop ran
// RUN: %autojit inspect %t | FileCheck %s --check-prefix=INSPECT
// INSPECT: 1 module in the plugin's format, from Clang/LLVM
// INSPECT: main [{{[0-9]}} running loop{{s?}} can be entered]
#include <stdio.h>

static unsigned long cells[64];

int main(int argc, char **argv)
{
    for (int step = 0; step < 1000 * argc; step++)
        for (int i = 0; i < 63 * argc; i++)
            cells[i + 1] += cells[i] % (argc + 6) + step;
    printf("%lu\n", cells[63]);
}
