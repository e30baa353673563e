// IR that must not be trusted, each kind with its reason.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc %stock %s -o good && llvm-objcopy --dump-section .llvmbc=good.bc good
// RUN: %lift good work | FileCheck %s --check-prefix=GOOD
// GOOD: lifted work

// RUN: head -c 1000 good.bc > bad.bc && objcopy --update-section .llvmbc=bad.bc good bad
// RUN: %lift bad work | FileCheck %s --check-prefix=CORRUPT
// RUN: cp good.bc bad.bc && dd if=/dev/zero of=bad.bc bs=1 seek=60 count=600 conv=notrunc status=none
// RUN: objcopy --update-section .llvmbc=bad.bc good bad && %lift bad work | FileCheck %s --check-prefix=CORRUPT
// CORRUPT: declined work: the embedded IR is corrupt

// RUN: cp good.bc bad.bc && %python %inputs/from_the_future.py bad.bc
// RUN: objcopy --update-section .llvmbc=bad.bc good bad && %lift bad work | FileCheck %s --check-prefix=NEWER
// NEWER: declined work: the embedded IR is newer than autojit's LLVM (LLVM9

// RUN: %cc %stock -DCALLEE=other %s -o bad && objcopy --update-section .llvmbc=good.bc bad
// RUN: %lift bad work | FileCheck %s --check-prefix=OTHER-CALL
// OTHER-CALL: declined work: the embedded IR does not match the code (its code does not use helper)
// RUN: %cc %stock -DTYPE=char %s -o bad && objcopy --update-section .llvmbc=good.bc bad
// RUN: %lift bad work | FileCheck %s --check-prefix=OTHER-SIZE
// OTHER-SIZE: declined work: the embedded IR does not match the code (total has another size

// Early IR, beside a module that is fine.
// RUN: %cc %stock -c %inputs/twin.c -DNAME=fine -DSTEP=1 -DSTART=1 -o fine.o
// DEFINE: %{early} = fine.o -o early && %lift early work fine | FileCheck %s --check-prefix=EARLY
// RUN: %cc -O2 -Xclang -fembed-bitcode=all %s %{early}
// RUN: %cc -O2 -Xclang -fembed-bitcode=bitcode %s %{early}
// RUN: %cc -O2 -flto -fuse-ld=lld -Wl,-mllvm,-lto-embed-bitcode=post-merge-pre-opt %s %{early}
// RUN: %cc -O2 -flto=thin -fuse-ld=lld -Wl,-mllvm,-lto-embed-bitcode=post-merge-pre-opt %s %{early}
// EARLY: declined work: the embedded IR is from before optimization
// EARLY: lifted fine
// RUN: %cc -O2 -flto %link_embeds %s fine.o -o late && %lift late work | FileCheck %s --check-prefix=GOOD
// RUN: %cc -O2 -flto=thin %link_embeds %s fine.o -o late && %lift late work | FileCheck %s --check-prefix=GOOD

#ifndef CALLEE
#define CALLEE helper
#endif
#ifndef TYPE
#define TYPE long
#endif

TYPE total;

__attribute__((noinline)) long helper(long x)
{
    return x * total;
}

__attribute__((noinline)) long other(long x)
{
    return x + total;
}

__attribute__((noinline)) void work(long x)
{
    total += CALLEE(x);
}

int main(int argc, char **argv)
{
    total = argc;
    work(argc);
    return total;
}
