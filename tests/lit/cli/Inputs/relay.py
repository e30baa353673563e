"""Checks that the command line in the arguments runs a command as if it were not there."""

import os
import pty
import signal
import subprocess
import sys

RUN = sys.argv[1:]


def run(*command: str, text: str = "") -> tuple[int, str]:
    result = subprocess.run([*RUN, *command], input=text, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout


assert run("printf", "[%s]", "a b", "", "--report", "--help", "--") == (0, "[a b][][--report][--help][--]")
assert run("--", "cat", text="input") == (0, "input")
assert run("sh", "-c", "exit 42") == (42, "")
assert run("sh", "-c", "kill -ABRT $$") == (-signal.SIGABRT, "")
assert run("/absent") == (127, "")
assert run("/") == (126, "")
blocked = ("grep", "SigBlk", "/proc/self/status")
assert run(*blocked)[1] == subprocess.check_output(blocked, text=True)

WAITER = """
import signal, sys
signals = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
while (number := signal.sigwait(signals)) != signal.SIGTERM:
    print("got", int(number), flush=True)
sys.exit(7)
"""
for last, status in (signal.SIGTERM, 7), (signal.SIGKILL, -signal.SIGKILL):
    with subprocess.Popen(
        [*RUN, sys.executable, "-c", WAITER], stdout=subprocess.PIPE, text=True, env={**os.environ, "TMPDIR": "."}
    ) as child:
        assert child.stdout and child.stdout.readline() == "ready\n"
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1:
            child.send_signal(number)
            assert child.stdout.readline() == f"got {int(number)}\n"
        child.send_signal(last)
        assert (child.stdout.read(), child.wait()) == ("", status)

# Ctrl-C at a terminal arrives once.
pid, terminal = pty.fork()
if pid == 0:
    os.execv(RUN[0], [*RUN, sys.executable, "-c", WAITER])
with open(terminal, encoding="utf-8") as screen:
    assert screen.readline() == "ready\n"
    os.write(terminal, b"\x03")
    assert "got 2" in screen.readline()
    os.kill(pid, signal.SIGUSR1)
    assert screen.readline() == f"got {int(signal.SIGUSR1)}\n"
    os.kill(pid, signal.SIGTERM)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
