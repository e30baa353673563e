// Which loops and entries get a site.
// RUN: %cc %packed -g %s -o %t
// RUN: %build/tests/tools/packed %t | grep ^loop | FileCheck %s --implicit-check-not=loop
// RUN: llvm-objdump -d %t | FileCheck %s --check-prefix=ENTRY
// RUN: %cc %packed -fcf-protection %s -o %t.cet && llvm-objdump -d %t.cet | FileCheck %s --check-prefix=CET

// Arguments are named after the source's variables, and the IR comes before vectorization.
// RUN: %build/tests/tools/packed %t 0 | llvm-dis | FileCheck %s --check-prefix=IR --implicit-check-not='x i32>'
// RUN: llvm-objdump -d --disassemble-symbols=vectorizes %t | grep paddd

// Nothing is embedded where the machine code would differ from it.
// RUN: %cc %packed -O0 %s -o %t.none && not %build/tests/tools/packed %t.none | grep 'no embedded IR'
// RUN: %cc %packed -fsanitize=address -c %s -o %t.o && llvm-readelf -S %t.o | not grep autojit_ir
#include <stdio.h>

#define APART __attribute__((noinline))

// ENTRY:      <tiny>:
// ENTRY-NOT:  0f 1f 44 00 00
// ENTRY:      ret
APART int tiny(int value)
{
    return value + 1;
}

// ENTRY:      {{[048c]0}} <divides>:
// ENTRY-NEXT: 0f 1f 44 00 00
// CET:        {{[048c]0}} <divides>:
// CET-NEXT:   endbr64
// CET-NEXT:   0f 1f 44 00 00
APART int divides(int value, int by)
{
    return value / by;
}

// ENTRY:      {{[048c]0}} <vectorizes>:
// ENTRY-NEXT: 0f 1f 44 00 00
APART void vectorizes(int *cells, int count)
{
    for (int i = 0; i < count; i++)
        cells[i] += 3;
}

APART int chases(void **node)
{
    int length = 0;
    for (; node; node = *node)
        length++;
    return length;
}

// IR:      define internal i32 @hashes.loop.1({{.*}}, i32 %modulus, i32 %count,
// IR-SAME: "autojit-carried" %hash
APART unsigned hashes(unsigned hash, unsigned modulus, int count)
{
    for (int i = 0; i < count; i++) // CHECK-DAG: loop hashes.loop.1 depth=1 line=[[@LINE]]
        hash = (hash * 31 + i) % modulus;
    return hash;
}

// Its callers are unknown, so one call may last; but its second loop is too light for a site.
APART void elsewhere(double *cells, int n)
{
    for (int i = 0; i < n; i++) // CHECK-DAG: loop elsewhere.loop.1 depth=1 line=[[@LINE]]
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                cells[i] += cells[j * n + k];
}

// Its entry comes round often enough.
APART void kernel(double *cells, int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            cells[i] += cells[j];
}

APART int jumps(const char *program)
{
    static void *const labels[] = {&&stop, &&print};
    for (const char *letter = program; *letter; letter++)
        putchar(*letter);
print:
    putchar(*program);
    goto *labels[*program++ & 1];
stop:
    return 0;
}

int main(int argc, char **argv)
{
    double cells[4] = {0};
#pragma clang loop unroll(disable)
    for (int round = 0; round < 3; round++) {
        puts(argv[round]);
        for (int step = 0; step < argc; step++)       // CHECK-DAG: loop main.loop.1 depth=1 line=[[@LINE]]
            for (int zone = 0; zone < step; zone++) { // CHECK-DAG: loop main.loop.2 depth=2 line=[[@LINE]]
                for (int part = 0; part < zone; part++)
                    kernel(cells, argc);
                puts(argv[zone]);
            }
    }
}
