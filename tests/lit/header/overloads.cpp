// A mark names one overload, a template's instance or a member function, and arguments by name with -g.
// RUN: %cxx %stock -g -I%root/include %s -o %t
// RUN: %same --function _Z4foldmj --guard 'rounds == 3' \
// RUN:   --function _Z4foldmm --state declined --reason NEVER --function '*twist*' --guard 'modulus == 5' \
// RUN:   --function '*Table*bucket*' --guard 'size == 7' -- %t
// RUN: %autojit inspect %t | FileCheck %s
// CHECK: Marks from autojit.h
// CHECK-DAG: specialize fold(unsigned long, unsigned int) on rounds
// CHECK-DAG: never fold(unsigned long, unsigned long)
// CHECK-DAG: specialize Table::bucket(unsigned long, unsigned int) const on 3
#include <autojit.h>
#include <cstdio>

typedef unsigned long u64;

AUTOJIT_NOINLINE u64 fold(u64 x, unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        x = x * 31 + x % rounds + 1;
    return x;
}

AUTOJIT_NOINLINE u64 fold(u64 x, u64 rounds)
{
    for (u64 i = 0; i < rounds; i++)
        x = x * 33 + x % rounds + 1;
    return x;
}

template <int a, int b> AUTOJIT_NOINLINE u64 twist(u64 x, unsigned modulus)
{
    return x * a + x % modulus + b;
}

struct Table {
    u64 salt;
    AUTOJIT_NOINLINE u64 bucket(u64 key, unsigned size) const
    {
        return (key ^ salt) % size + key;
    }
};

AUTOJIT_SPECIALIZE(static_cast<u64 (&)(u64, unsigned)>(fold), rounds);
AUTOJIT_NEVER(static_cast<u64 (&)(u64, u64)>(fold));
AUTOJIT_SPECIALIZE((twist<3, 4>), modulus);
AUTOJIT_SPECIALIZE(Table::bucket, 3);

int main(int argc, char **)
{
    unsigned one = argc;
    Table table = {one};
    u64 x = table.bucket(twist<3, 4>(fold(9, 3 * one), 5 * one), 7 * one);
    autojit_wait();
    std::printf("%lx\n", fold(x, u64(20000000) * one));
}
