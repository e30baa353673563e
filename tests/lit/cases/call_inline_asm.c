// Hot functions contain assembly that owns data, jumps to a C label or names a symbol the IR
// does not know. A careless clone duplicates the data or fails to assemble or link.
// expect: refused UNSUPPORTED hot_private_data
// expect: refused UNSUPPORTED hot_named_symbol
#include "case.h"

__asm__(".pushsection .data\n"
        "asm_salt: .quad 12345\n"
        ".popsection");

HOT u64 hot_private_data(u64 x, unsigned rounds)
{
    u64 calls;
    __asm__ volatile(".pushsection .data\n"
                     "1: .quad 0\n"
                     ".popsection\n"
                     "incq 1b(%%rip)\n"
                     "movq 1b(%%rip), %0"
                     : "=r"(calls)
                     :
                     : "cc");
    return mix(x, rounds) + calls;
}

HOT u64 hot_named_symbol(u64 x, unsigned rounds)
{
    __asm__ volatile("addq asm_salt(%%rip), %0\n"
                     "incq asm_salt(%%rip)"
                     : "+r"(x)
                     :
                     : "cc");
    __asm__ goto("testb $255, %b0\n"
                 "jz %l[rare]"
                 :
                 : "q"(x)
                 : "cc"
                 : rare);
    return mix(x, rounds);
rare:
    return x + 1;
}

int main(void)
{
    u64 x = 1;
    REPEAT (WARM / 2)
        x = hot_named_symbol(hot_private_data(x, ROUNDS), ROUNDS);
    show("warm", x);
    REPEAT (TAIL / 2)
        x = hot_named_symbol(hot_private_data(x, ROUNDS + i % 2), ROUNDS + i % 2);
    show("tail", x);
    return 0;
}
