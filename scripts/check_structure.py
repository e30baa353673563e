"""Checks that each folder includes only those before it, and that none is crowded. Run it in the repository's root."""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

ROOMS = ["common/protocol", "common/base", "common/ir", "targets", "patcher", "lifter/binary", "lifter/closure",
         *(f"specializer/{room}" for room in "model passes replay profile codegen verify cache policy unit cuda report driver".split()),
         "cli"]
# These run in other people's processes.
GUESTS = {"preload": ["common/protocol", "targets/freestanding"], "plugin": ["common", "targets"]}
# These reach an instruction set only through the headers at the top of targets/.
PORTABLE = ["patcher", "lifter", "plugin", "cli"]
MOST_FILES = 14


def within(path: Path, folders: list[str]) -> str | None:
    return next((folder for folder in folders if path.is_relative_to(folder)), None)


def may_include(source: Path, header: Path) -> bool:
    if within(source, PORTABLE) and within(header, ["targets/x86_64"]):
        return False
    if guest := within(source, list(GUESTS)):
        return bool(within(header, [guest, *GUESTS[guest]]))
    room = within(source, ROOMS)
    return bool(room and within(header, ["include", *ROOMS[:ROOMS.index(room) + 1]]))


def faults() -> list[str]:
    tops = {folder.split("/")[0] for folder in [*ROOMS, *GUESTS]}
    sources = sorted(path for top in tops for path in Path(top).rglob("*") if path.suffix in (".c", ".cpp", ".h", ".S"))
    found = [f"{folder}: {count} C files, and at most {MOST_FILES} are allowed"
             for folder, count in Counter(path.parent for path in sources if path.suffix == ".c").items()
             if count > MOST_FILES]
    needs: dict[Path, set[Path]] = defaultdict(set)
    for source in sources:
        for header in map(Path, re.findall(r'^#\s*include "(.+)"', source.read_text(), re.MULTILINE)):
            if not may_include(source, header):
                found.append(f"{source}: may not include {header}")
            elif header.parent != source.parent:
                needs[source.parent].add(header.parent)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        found.append(f"folders include each other in a circle: {' -> '.join(map(str, reversed(error.args[1])))}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
