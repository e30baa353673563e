#!/usr/bin/env bash
# Usage: distributions.sh BUILD_DIRECTORY [PARTS]
# debian: runs both README commands in a fresh Debian 13 root. It needs root.
# glibc: runs the cases, and the compiler process, on the oldest glibc that autojit claims. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(realpath -m "$1")/distributions
mkdir -p "$work"
tools=$("${LLVM_CONFIG:-llvm-config-22}" --bindir)
mirror=${MIRROR:-http://deb.debian.org/debian}

debian() {
    local root=$work/debian
    rm -rf --one-file-system "$root"
    debootstrap --variant=minbase --include=make trixie "$root" "$mirror" >"$work/debootstrap.log"
    echo "deb $mirror-security trixie-security main" >>"$root/etc/apt/sources.list"
    cp /etc/hosts "$root/etc/"
    mkdir "$root/autojit"
    git ls-files -z | tar -c --null -T - | tar -x -C "$root/autojit"
    # The mounts end with their namespace.
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'for tree in proc sys dev; do mount --rbind "/$tree" "$0/$tree"; done
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root sh -ec "cd autojit; make demo; make test"' "$root"
}

# conda-forge has no glibc 2.35, so this takes 2.34 and links a stand-in for the one function that it lacks.
glibc() {
    local prefix=$work/glibc
    [[ -d $prefix ]] || micromamba create -q -y -p "$prefix" -c conda-forge sysroot_linux-64=2.34 libstdcxx
    local libraries=$prefix/x86_64-conda-linux-gnu/sysroot/lib64 copy=$work/build
    "$tools/clang" -D_GNU_SOURCE -O2 -fPIC -fcf-protection -c tests/distributions/find_object.c -o "$work/find_object.o"
    ar rcs "$work/find_object.a" "$work/find_object.o"
    make -s BUILD="$copy" "$copy/stage/image" # it has no libc, and must have no loader
    # Clang adds these to every command. Only the driver reads them.
    export CCC_OVERRIDE_OPTIONS="# ^--end-no-unused-arguments ^-Wl,--dynamic-linker=$libraries/ld-linux-x86-64.so.2 \
^-Wl,$work/find_object.a,--disable-new-dtags,-rpath,$libraries:$prefix/lib:/usr/lib/x86_64-linux-gnu ^--start-no-unused-arguments"
    make -s -j"$(nproc)" BUILD="$copy" OTHER_LLVM_CONFIGS=
    LD_TRACE_LOADED_OBJECTS=1 "$copy/autojit" | grep -F "$libraries/libc.so.6"
    BUILD=$copy "$tools/lit" --succinct --verbose --no-progress-bar tests/lit/cases
}

status=0
for part in ${2:-debian glibc}; do
    case $part in
    debian) debian & ;;
    glibc) glibc & ;;
    *) echo "There is no part '$part'; name debian or glibc." >&2 && exit 2 ;;
    esac
    wait $! || status=1
done
exit $status
