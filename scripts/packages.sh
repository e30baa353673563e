#!/usr/bin/env bash
# Usage: packages.sh check|install [GROUP]
# Finds what packages.txt lists for the build and for GROUP and this machine lacks; names it or installs it.
set -euo pipefail
action=$1 group=${2:-build}
llvm_config=${LLVM_CONFIG:-llvm-config-22}

present() {
    local name=${1#*:}
    case $1 in
    command:*) type -P "$name" ;;
    llvm:*) [[ $prefix ]] && compgen -G "$prefix/$name" ;;
    header:*) [[ -e /usr/include/$name ]] || "$compiler" -E -x c - <<<"#include <$name>" ;;
    library:*) [[ -e /usr/lib/x86_64-linux-gnu/$name || $("$compiler" -print-file-name="$name") == /* ]] ;;
    esac &>/dev/null
}

# With an argument, also finds the optional packages that apt offers.
find_missing() {
    prefix=$("$llvm_config" --prefix 2>/dev/null) || true
    compiler=$prefix/bin/clang
    [[ -x $compiler ]] || compiler=cc
    missing=()
    while read -r package groups sign; do
        if [[ $package != \#* && ($groups == build || ,$groups, == *,"$group",*) ]] && ! present "$sign"; then
            [[ $package != *\? ]] || { [[ ${1-} ]] && apt-cache show "${package%\?}" &>/dev/null; } || continue
            missing+=("${package%\?}")
        fi
    done <"$(dirname "$0")/packages.txt"
}

find_missing
if [[ -z $prefix && $llvm_config != llvm-config-22 ]]; then
    echo "LLVM_CONFIG is $llvm_config, which does not run; set it to the llvm-config of LLVM 22." >&2
    exit 1
fi
if ((${#missing[@]})) && [[ $action == install ]] && grep -qsx 'ID=debian' /etc/os-release; then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    # A repository that we do not need may be unreachable; the installation says whether that matters.
    "${as_root[@]}" apt-get -qq update || true
    find_missing optional
    echo "Installing missing Debian packages: ${missing[*]}"
    "${as_root[@]}" apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null || true
    find_missing
fi
if ((${#missing[@]})); then
    echo "Missing tools or libraries. Install these Debian packages, or your system's equivalents:" >&2
    echo "    apt-get install ${missing[*]}" >&2
    exit 1
fi
