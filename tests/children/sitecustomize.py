"""Every Python process that a test starts loads this first.

A line's children give way to its webhooks. Here they would give way to every other test, and take ten times
as long.
"""

import gc
import os

os.nice = lambda increment: 0
gc.set_threshold(50_000, 10, 10)  # most live for little longer than their imports take
