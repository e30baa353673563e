"""from_the_future.py FILE: rewrites a bitcode file so that it claims to come from LLVM 9x."""

import string
import sys
from pathlib import Path

CHAR6 = string.ascii_lowercase + string.ascii_uppercase + string.digits + "._"


def bits_of(text: str) -> int:
    return sum(CHAR6.index(letter) << 6 * index for index, letter in enumerate(text))


path = Path(sys.argv[1])
data = path.read_bytes()
head = int.from_bytes(data[:64], "little")
start = next(bit for bit in range(256) if head >> bit & 0xFFFFFF == bits_of("LLVM")) + 24
head = head & ~(63 << start) | bits_of("9") << start
path.write_bytes(head.to_bytes(64, "little") + data[64:])
