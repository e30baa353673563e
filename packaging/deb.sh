#!/bin/bash
# Turns a tree that `make install` staged into a Debian package.
# Usage: deb.sh TREE VERSION LLVM_MAJOR OUTPUT
set -euo pipefail
tree=$1 version=$2 llvm=$3 output=$4

strip --strip-unneeded "$tree"/usr/bin/autojit "$tree"/usr/lib/*.so "$tree"/usr/lib/autojit/*.so
gzip -9n "$tree"/usr/share/man/man1/autojit.1
mv "$tree"/usr/share/doc/autojit/{LICENSE,copyright}

# dpkg-shlibdeps wants a source tree around it. The plugins are left out: only Clang loads one, and brings what it needs.
mkdir -p "$tree"/DEBIAN "$tree"/debian
touch "$tree"/debian/control
depends=$(cd "$tree" && dpkg-shlibdeps -O "$PWD"/usr/bin/autojit "$PWD"/usr/lib/libautojit.so)
rm -r "$tree"/debian

echo 'activate-noawait ldconfig' >"$tree"/DEBIAN/triggers
cat >"$tree"/DEBIAN/control <<END
Package: autojit
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The autojit authors} <${DEBEMAIL:-root@localhost}>
Section: devel
Priority: optional
Installed-Size: $(du -sk "$tree"/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: clang-$llvm
Description: run-time specializer for C, C++ and Fortran programs
 Preloaded into a program that carries its LLVM IR, autojit compiles the hot
 functions again for the values that they see and for the host CPU.
END
chmod -R u+w,go=rX "$tree"
dpkg-deb --root-owner-group -Zzstd -z3 --build "$tree" "$output"
