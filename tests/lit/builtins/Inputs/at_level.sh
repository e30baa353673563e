#!/usr/bin/env bash
# Usage: at_level.sh LEVEL PROGRAM
# Runs the program here if the host has that level, else under qemu-user, which emulates up to v3.
set -eu
if [[ $1 == baseline ]] || /lib64/ld-linux-x86-64.so.2 --help | grep -q "x86-64-$1 (supported"; then
    "$2"
elif [[ $1 != v4 ]]; then
    qemu-x86_64 -cpu max "$2"
else
    echo "$1 was only compiled"
fi
