#!/bin/bash
# recloned.sh GLOB COMMAND...: runs the command plain, then on unspecialized clones of the functions that
# match (tests/tools/reclone.c). Fails unless output and status are the same; prints what became of each.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$BUILD/libautojit.so" "$work"
ln -s "$BUILD/tests/tools/reclone" "$work/autojit"
export AUTOJIT_MATCH=$1
shift

${PREPARE:-}
"$@" > "$work/plain" 2>&1 || echo "status $?" >> "$work/plain"
${PREPARE:-}
AUTOJIT_OPTIONS=eager=true AUTOJIT_REPORT="$work/report" AUTOJIT_TRACE="$work/trace" \
    LD_PRELOAD="$work/libautojit.so ${LD_PRELOAD:-}" "$@" > "$work/cloned" 2>&1 || echo "status $?" >> "$work/cloned"
cat "$work/plain" "$work/trace"
diff "$work/plain" "$work/cloned" >&2
