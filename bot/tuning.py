"""Setting the server's process up for a long life of bursts."""

import gc
import resource
import sys
from contextlib import suppress

from services.allocator import return_freed_memory

OPEN_FILES = 10_240  # the usual 256 or 1,024 are soon held by slow clients
SWITCH_SECONDS = 0.0002  # a commit needs the interpreter back after each statement, and the default is 5 ms
# By default, requests that wait for a commit are walked again and again. Full collections stay as frequent.
COLLECTION_THRESHOLDS = (6000, 3, 3)


def tune() -> None:
    """Call it once the modules are loaded, and before any thread starts."""
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(OPEN_FILES, most)), most))
    return_freed_memory()
    gc.set_threshold(*COLLECTION_THRESHOLDS)
    gc.freeze()  # spares the collector from walking every loaded module in the middle of a burst
    sys.setswitchinterval(SWITCH_SECONDS)
