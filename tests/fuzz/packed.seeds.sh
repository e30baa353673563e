#!/usr/bin/env bash
# Writes small files with IR or device images into the corpus, which is BUILD_DIRECTORY/fuzz/packed/corpus.
set -euo pipefail
clang=$("${LLVM_CONFIG:-llvm-config-22}" --bindir)/clang
source='extern int data, call(int); __thread int own; int loop(int n) { while (n--) own += call(data); return own; }'
for mode in -fPIC -mcmodel=medium; do
    "$clang" -O2 "-fpass-plugin=$1/../../../autojit-plugin.so" -fPIC "$mode" -shared -nostdlib -s -fuse-ld=lld \
        -x c - -o "$1/seed$mode" <<<"$source"
done
"$clang" -O2 -x hip --offload-arch=gfx90a -nogpuinc -nogpulib -no-hip-rt -fPIC -shared -nostdlib -s -fuse-ld=lld - -o "$1/seed-hip" \
    <<<'__attribute__((device)) int word;'
