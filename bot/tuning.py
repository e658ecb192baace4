"""Setting the process up for a long life of bursts."""

import ctypes
import gc
import resource
import sys
from contextlib import suppress

OPEN_FILES = 10_240  # the usual 256 or 1,024 are soon held by slow clients
SWITCH_SECONDS = 0.001  # a commit needs the interpreter back after each statement, and the default is 5 ms

_NEW_OBJECTS = 30_000  # between collections; at the default 700, waiting requests are walked again and again
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_RETURNED_FROM_BYTES = 2**20


def tune() -> None:
    """Call it once the modules are loaded, and before any thread starts."""
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(OPEN_FILES, most)), most))
    # glibc would keep each thread's largest arrays after they are freed: 80 MB on a busy line.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _RETURNED_FROM_BYTES)
    gc.set_threshold(_NEW_OBJECTS)
    gc.freeze()  # spares the collector from walking every loaded module in the middle of a burst
    sys.setswitchinterval(SWITCH_SECONDS)
