#!/usr/bin/env bash
# Usage: fuzz.sh BUILD_DIRECTORY SECONDS [LIBFUZZER_FLAGS...]
# Runs each fuzz target for that long. Its corpus, log and findings stay in BUILD_DIRECTORY/fuzz/NAME.
# tests/fuzz/NAME.seeds.sh, where there is one, writes the first inputs into the directory that it is given.
set -euo pipefail
shopt -s nullglob
build=$1 seconds=$2
sources=("$(dirname "$0")"/../tests/fuzz/*.c)
((${#sources[@]}))

for source in "${sources[@]}"; do
    name=$(basename "$source" .c)
    directory=$build/fuzz/$name
    mkdir -p "$directory/corpus"
    [[ ! -e ${source%.c}.seeds.sh ]] || "${source%.c}.seeds.sh" "$directory/corpus"
    if ! "$build/tests/fuzz/$name" -max_total_time="$seconds" -timeout=20 -artifact_prefix="$directory/" "${@:3}" \
        "$directory/corpus" &>"$directory/log"; then
        tail -n 60 "$directory/log"
        exit 1
    fi
    echo "$name: $(tail -n 1 "$directory/log")"
done
