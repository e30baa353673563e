#!/usr/bin/env bash
# The target resolves a name by its first letter.
set -euo pipefail
"$("${LLVM_CONFIG:-llvm-config-22}" --bindir)/clang" -O2 -fPIC -c -x c++ - -o "$1/object" <<'END'
extern "C" {
extern __thread int general, initial __attribute__((tls_model("initial-exec")));
extern int outside;
int slot(int);
static int mine = 1, zeroed[9];
int (*const table[])(int) = {slot, nullptr};
int f(int x)
{
    try {
        return table[x](general) + slot(initial) + outside + mine++ + zeroed[x]++;
    } catch (int) {
        return 0;
    }
}
}
END
