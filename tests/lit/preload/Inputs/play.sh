#!/usr/bin/env bash
# Usage: play.sh SCENARIO PROGRAM [ARGUMENT...]
# Runs the program under the library, with tests/tools/puppet.c for its compiler. Prints the program's output, then
# the puppet's.
set -euo pipefail
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cp "$BUILD/libautojit.so" "$directory"
ln -s "$BUILD/tests/tools/puppet" "$directory/autojit"
touch "$directory/trace"
status=0
timeout 300 env AUTOJIT_SCENARIO="$1" AUTOJIT_TRACE="$directory/trace" LD_PRELOAD="$directory/libautojit.so" "${@:2}" ||
    status=$?
cat "$directory/trace"
exit $status
