#!/bin/bash
# link.sh "COMPILE FLAGS" [LINK FLAG...]
# Links main.cpp, an archive of part.cpp, and thin.o. Checks the tables against the symbol table, and prints them.
set -euo pipefail
packed=$BUILD/tests/tools/packed
read -ra flags <<<"-O2 -Werror -fpass-plugin=$BUILD/autojit-plugin.so $1"
shift
rm -f part.a
clang++ "${flags[@]}" -c main.cpp part.cpp
llvm-ar rc part.a part.o
clang++ "${flags[@]}" main.o part.a thin.o "$@" -Wl,--fatal-warnings -o program
[[ $* == *-shared* || $(./program) == "$(<expected)" ]]
[[ $(llvm-readelf -d program) != *TEXTREL* ]]
"$packed" program >tables

unlisted='^[.]str'                                   # private
[[ $* != *-shared* ]] || unlisted+='|^overridden$'   # the loader decides what it means
[[ ${flags[*]} != *-flto* ]] || unlisted+='|^_ZL4mine$'       # LTO makes it private
llvm-readelf --symbols program | awk -v "unlisted=$unlisted" '
    NR == FNR { sub(/^0+/, "", $2); sub(/(\.llvm)?\.[0-9]+$/, "", $8); size[$8, $2 == "" ? 0 : $2] = $3; next }
    $1 != "defines" && $1 != "uses" || $2 ~ unlisted { next }
    { address = substr($5, 9); listed = substr($6, 6) }
    !(($2, address) in size) || $1 == "defines" && $3 ~ /function/ && size[$2, address] != listed {
        print "not in the symbol table: " $0 > "/dev/stderr"; wrong = 1
    }
    END { exit wrong }' - tables

for strip in strip llvm-strip; do
    "$strip" program -o stripped
    "$packed" stripped | diff tables -
    "$packed" stripped 1 | opt -disable-output
done
cat tables
