"""Keeping a long-lived process near the size of what it holds."""

import ctypes

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_RETURNED_FROM_BYTES = 2**20


def return_freed_memory() -> None:
    """glibc would keep each thread's largest arrays after they are freed: 80 MB on a busy line."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _RETURNED_FROM_BYTES)
