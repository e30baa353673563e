"""Usage: cpu_time.py FILE COMMAND...

Runs the command, and writes to the file the CPU seconds of all its processes. Those that it has not waited for count too."""

import ctypes
import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def main() -> int:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    status = subprocess.run(sys.argv[2:], check=False).returncode
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    Path(sys.argv[1]).write_text(str(usage.ru_utime + usage.ru_stime))
    return status


if __name__ == "__main__":
    sys.exit(main())
