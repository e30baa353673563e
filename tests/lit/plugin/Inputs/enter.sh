#!/bin/bash
# enter.sh PREFIX COMPILER SOURCE [FLAG...]
# Builds SOURCE with and without the plugin, and runs the first with its slots set to its outlined loops, under
# several budgets. Fails if any output differs; prints the loops that were entered.
set -euo pipefail
prefix=$1 compiler=$2
shift 2
verify=(-fverify-intermediate-code)
[[ $compiler != *flang ]] || verify=() # it has no such flag
"$compiler" -O2 "$@" -o "$prefix.plain"
"$compiler" -O2 "$("$BUILD/autojit" cflags --compiler "$compiler")" "${verify[@]}" -no-pie -rdynamic "$@" -o "$prefix.packed"
"$BUILD/tests/tools/packed" "$prefix.packed" 0 | opt -disable-output
"$BUILD/tests/tools/packed" "$prefix.packed" 0 loops | opt -O2 | llc -relocation-model=pic -filetype=obj -o "$prefix.loops.o"
clang -O1 -shared -fPIC "$prefix.loops.o" "$(dirname "$0")/budget.c" -o "$prefix.so"

"$prefix.plain" >"$prefix.expected"
"$prefix.packed" | diff "$prefix.expected" -
for budget in 0 1 2 5 mixed 9223372036854775807; do
    BUDGET=$budget LD_PRELOAD=$prefix.so "$prefix.packed" 2>"$prefix.entered.$budget" | diff "$prefix.expected" - >&2
done
LC_ALL=C sort -u "$prefix".entered.*
