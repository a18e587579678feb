"""Starts the `weir` command that lies in the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

# Under OMP_PROC_BIND, loading the library pins this thread, and the command would inherit that.
_CORES_BEFORE_LOADING = os.sched_getaffinity(0)


def exec_command(arguments: list[str]) -> NoReturn:
    path = Path(__file__).with_name("bin") / "weir"
    os.sched_setaffinity(0, _CORES_BEFORE_LOADING)
    # Python ignores these, and the command would inherit that too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(path, ["weir", *arguments])
    except OSError as error:
        sys.exit(f"weir: cannot start {path}: {error.strerror}. Install or build Weir again.")
