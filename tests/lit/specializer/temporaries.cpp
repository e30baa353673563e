// A heap block of a known small size moves to the stack, also on ways that no rehearsal took.
// RUN: rm -rf %t.dump && %cxx %stock -g %s -o %t
// RUN: %same --options trial=false,tune=false,dump=%t.dump -- %t
// RUN: cat %t.dump/*hot_cleared*.ll | FileCheck --implicit-check-not='call {{.*}}@malloc' %s
// CHECK: alloca [{{.*}} x i8]
#include "Inputs/drive.h"

static u64 *volatile escaped;

// A call marked `tail` promises not to touch the caller's stack.
HOT u64 hot_cleared(u64 size, u64 seed)
{
    u64 *block = (u64 *)malloc(size * sizeof *block), x = 1;
    for (u64 i = 0; i < size; i++)
        block[i] = i + 1;
    REPEAT (1000)
        x = stir(x, size) + block[x % size];
    if (seed % 2) {
        block[0] = x;
        memset(block, 0, seed);
        x += block[0];
    }
    free(block);
    return x;
}

// The block shares its `delete` with another, and that call promises a pointer that is not null.
HOT u64 hot_shared_delete(u64 size, u64 seed)
{
    u64 x = 1, *block;
    REPEAT (1000)
        x = stir(x, size);
    if (seed % 2) {
        block = (u64 *)operator new(size * sizeof *block);
        for (u64 i = 0; i < size; i++)
            block[i] = x + i;
        x += block[seed % size];
    } else {
        block = (u64 *)operator new(8 + seed % 64);
        escaped = block;
    }
    operator delete(block);
    return x;
}

int main()
{
    u64 even = 0;
    UNTIL_GUARD("hot_cleared", "size == 6", hot_cleared(OPAQUE(6), even += 2));
    show("cleared", hot_cleared(OPAQUE(6), OPAQUE(9)));
    UNTIL_GUARD("hot_shared_delete", "size == 6", hot_shared_delete(OPAQUE(6), even += 2));
    show("shared", hot_shared_delete(OPAQUE(6), OPAQUE(9)));
}
