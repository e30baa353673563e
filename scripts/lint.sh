#!/usr/bin/env bash
# Usage: lint.sh LLVM_BIN PREPROCESSOR_FLAGS...
# Checks the formatting and lints every file, or only those under the paths in $FILES. Runs every check even if one fails.
set -uo pipefail
llvm_bin=$1
shift
read -ra only <<<"${FILES:-.}"
status=0

# Usage: each PATTERN EXCEPT COMMAND...; runs `xargs COMMAND` over the files that match PATTERN and not EXCEPT.
each() {
    git ls-files --cached --others --exclude-standard -- "${only[@]}" | sort -u | { grep -E "$1" || true; } |
        { grep -Ev "${2:-^$}" || true; } | xargs -r -d '\n' "${@:3}" || status=1
}

# Programs that the tests feed to autojit are odd on purpose, or stand for other people's code.
subjects='^tests/(lit|bench|differential|gpu|.*/Inputs)/'
tidy=(-P "$(nproc)" -I{} "$llvm_bin/clang-tidy" --quiet {} -- "$@")

each '\.(c|h|cpp|cu)$' '' "$llvm_bin/clang-format" --dry-run -Werror
on_gpu='^targets/nvptx/helpers\.c$'
each '\.c$' "$subjects|$on_gpu" "${tidy[@]}" -std=c17
each "$on_gpu" '' "${tidy[@]}" -std=c17 -ffreestanding --target=nvptx64-nvidia-cuda -march=sm_70 -nogpulib
each '\.cpp$' "$subjects" "${tidy[@]}" -std=c++17
each '\.(sh|bash)$|^\.ci/run$' '' shellcheck
# A build script splits its flags into words, and passes $ORIGIN to the linker.
each '/build$' '' shellcheck --exclude=SC2086,SC2016
each '\.py$' '' mypy
[[ ${FILES-} ]] || python3 scripts/check_structure.py || status=1
exit $status
