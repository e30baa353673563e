// The level caps the instructions. At v3 a host that has AVX2 uses it.
// RUN: rm -rf %t.* && %cc %stock -g %s -o %t
// RUN: %same --options trial=false,tune=false,level=baseline,dump=%t.baseline -- %t
// RUN: cat %t.baseline/*.s | FileCheck --check-prefix=BASELINE --implicit-check-not='{{[yz]mm|pmulld}}' %s
// RUN: %same --options trial=false,tune=false,level=v2,dump=%t.v2 -- %t
// RUN: cat %t.v2/*.s | FileCheck --check-prefix=V2 --implicit-check-not='{{[yz]mm|vpmulld}}' %s
// RUN: %same --options trial=false,tune=false,level=v3,dump=%t.v3 -- %t
// RUN: ! grep -qw avx2 /proc/cpuinfo || cat %t.v3/*.s | FileCheck --check-prefix=V3 --implicit-check-not=zmm %s
// BASELINE: pmuludq
// V2: pmulld
// V3: vpmulld {{.*}}ymm
#include "Inputs/drive.h"

static unsigned cells[4096];

HOT u64 hot_squares(const unsigned *from, int width)
{
    unsigned sum = 0;
    for (int i = 0; i < 4000; i++)
        for (int k = 0; k < width; k++)
            sum += from[i + k] * from[i];
    return sum;
}

int main(void)
{
    REPEAT (4096)
        cells[i] = i;
    UNTIL_GUARD("hot_squares", "width == 3", hot_squares(cells, OPAQUE(3)));
}
