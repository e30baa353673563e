"""disturb.py SUBJECT: kills or stops each of the compiler's processes at each step of an attempt.

Clones are made slow, so that none stays: whatever is patched in the end is a harness that was left behind.
"""

import itertools
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from runs import preload, run

SUBJECT = sys.argv[1]
ROLES = ["keeper", "supervisor", "worker", "stage"]  # each is the child of the one before
STEPS = {"start": b"", "capture": b"patched", "trial": b": live ("}
PATIENCE = 60
RESULT = run([SUBJECT], {}, PATIENCE).stdout


def generations(pid: int) -> list[list[int]]:
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            parents[int(name)] = int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])
    found = [[pid]]
    for _ in ROLES:
        found.append([child for child, parent in parents.items() if parent in found[-1]])
    return found[1:]


def handles(pids: list[int]) -> list[int]:
    found = []
    for pid in pids:
        with suppress(OSError):
            found.append(os.pidfd_open(pid))
    return found


def disturb(role: str, blow: signal.Signals, step: str) -> bool:
    """False if the attempt was over before the blow could land."""
    environment = os.environ | preload() | {"AUTOJIT_LOG": "1", "AUTOJIT_OPTIONS": "inject=slow,only-listed=true"}
    with subprocess.Popen([SUBJECT], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as app:
        assert app.stdin and app.stdout
        pipe, said = app.stdout.fileno(), bytearray()

        def listen(until: Callable[[], object]) -> None:
            deadline = time.monotonic() + PATIENCE
            while not until():
                assert time.monotonic() < deadline and app.poll() is None, (role, blow, step, said.decode())
                if select.select([pipe], [], [], 0.002)[0]:
                    said.extend(os.read(pipe, 4096))

        def is_over() -> bool:
            return b"reverted" in said or b"not called" in said

        def victims() -> list[int]:
            return generations(app.pid)[ROLES.index(role)]

        try:
            listen(lambda: is_over() or STEPS[step] in said and victims())
            targets, family = handles(victims()), handles(sum(generations(app.pid), []))
            for target in targets:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(target, blow)
            landed = bool(targets) and not is_over()
            # Without a keeper the bytes stay, and lead to the original: see preload/fall_back.c.
            if (role, blow) != ("keeper", signal.SIGKILL):
                time.sleep(0.1)
                listen(lambda: not select.select([pipe], [], [], 0)[0]
                       and said.count(b"patched\n") == said.count(b"restored\n"))
            family += handles(sum(generations(app.pid), []))
            if step == "capture":
                app.kill()
            said.extend(app.communicate(timeout=PATIENCE)[0])
            assert b"failed:" not in said and (step == "capture" or app.returncode == 0 and RESULT in said), said
        finally:
            app.kill()
    for member in family:
        assert select.select([member], [], [], PATIENCE)[0], f"{role}, {blow.name}, {step}: a process lives on"
    for handle in targets + family:
        os.close(handle)
    return landed


def insist(role: str, blow: signal.Signals, step: str) -> None:
    assert any(disturb(role, blow, step) for _ in range(20)), f"the {role} was never caught at the {step}"


with ThreadPoolExecutor(3) as pool:
    plans = itertools.product(ROLES, [signal.SIGKILL, signal.SIGSTOP], STEPS)
    print("survived", len(list(pool.map(lambda plan: insist(*plan), plans))))
