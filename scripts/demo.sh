#!/usr/bin/env bash
# Usage: demo.sh CLANG BUILD_DIRECTORY
# Runs one unchanged program plain and preloaded, and shows the times, the outputs and the report.
set -euo pipefail
clang=$1 build=$2
directory=$build/demo
program=("$directory/fem" 3 4 108000)

shown() {
    echo "\$ $*" >&2
    "$@"
}

# Usage: timed NAME VARIABLES...; leaves the output in NAME.txt and prints the time in microseconds.
timed() {
    local start=${EPOCHREALTIME//[.,]/}
    shown env "${@:2}" "${program[@]}" >"$directory/$1.txt" || return
    echo $((${EPOCHREALTIME//[.,]/} - start))
}

mkdir -p "$directory"
rm -f "$directory/report.json"
shown "$clang" -O2 -g -fembed-bitcode tests/bench/workloads/fem.c -o "${program[0]}"
plain=$(timed plain)
preloaded=$(timed preloaded LD_PRELOAD="$build/libautojit.so" AUTOJIT_REPORT="$directory/report.json")
shown "$build/autojit" report "$directory/report.json"

echo
printf 'plain      %5d ms   output %s\n' $((plain / 1000)) "$(<"$directory/plain.txt")"
printf 'preloaded  %5d ms   output %s\n' $((preloaded / 1000)) "$(<"$directory/preloaded.txt")"
cmp "$directory/plain.txt" "$directory/preloaded.txt"
printf 'The outputs match; speed-up %d.%02dx.\n' $((plain / preloaded)) $((plain * 100 / preloaded % 100))
