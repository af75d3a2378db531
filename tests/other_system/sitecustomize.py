"""Takes from Linux's Python what Windows or a Mac lacks. It is a stand-in for neither system.

Python imports it at the start of each process that has this folder on its path.
"""

import os
import re
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack

FORBIDDEN = re.compile(r'[<>:"\\|?*\x00-\x1f]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.I)


def is_in_use(path):
    """Whether this process has the file open, or mapped."""
    path = os.path.realpath(path)
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if str(descriptor.readlink()) == path:
                return True
    return f" {path}\n".encode() in Path("/proc/self/maps").read_bytes()


def as_on_windows(event, arguments):
    """An audit hook. Libraries have code of their own for Windows, so their calls pass."""
    if event not in ("open", "os.mkdir", "os.rename", "os.remove"):
        return
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
    callers = (name.partition(".")[0] for name in modules)
    if next((name for name in callers if name not in sys.stdlib_module_names), "") != "zslab":
        return
    for path in arguments[: 1 + (event == "os.rename")]:
        if isinstance(path, int):
            continue
        if str(path).startswith("/dev/") or FORBIDDEN.search(Path(os.fsdecode(path)).name):
            raise OSError(22, "Invalid argument", str(path))
        if event in ("os.rename", "os.remove") and is_in_use(path):
            raise PermissionError(13, "The file is being used by another process", str(path))


if __name__ == "sitecustomize":
    import threadpoolctl

    threadpoolctl._ALL_CONTROLLERS.clear()
    del signal.SIGHUP, os.fork, os.forkpty, os.killpg, os.sched_getaffinity
    warnings.simplefilter("ignore", EncodingWarning)
    warnings.filterwarnings("error", category=EncodingWarning, module="zslab")
    sys.addaudithook(as_on_windows)
