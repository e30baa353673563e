#!/usr/bin/env bash
set -euo pipefail
clang=$("${LLVM_CONFIG:-llvm-config-22}" --bindir)/clang
echo 'int f(int x) { return x; }' | "$clang" -O2 -c -emit-llvm -x c - -o "$1/one"
{ cat "$1/one" && head -c 3 /dev/zero && cat "$1/one"; } >"$1/two"
