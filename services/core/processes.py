"""Work that runs in a process of its own."""

import asyncio
import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

from models.database import Database


async def run_child(module: str, database: Database, *arguments: str) -> int:
    """Run a module until it ends or this is cancelled, and return its exit status.

    The URL holds a password, so it goes as the first line of the child's input and not as an argument.
    That input closes when this process dies, however it dies.
    """
    child = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        module,
        *arguments,
        stdin=asyncio.subprocess.PIPE,
    )
    assert child.stdin
    try:
        child.stdin.write(f"{database.url}\n".encode())
        return await child.wait()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()


def parents_database(*, durable: bool = True) -> Database:
    """For the child: the database whose URL is the first line of its input."""
    return Database(sys.stdin.readline().strip(), durable=durable)


def stop_with_parent() -> None:
    """For the child, once it has read its input: end when the parent does, and leave Ctrl-C to it."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_RETURNED_FROM_BYTES = 2**20


def return_freed_memory() -> None:
    """glibc would keep each thread's largest arrays after they are freed: 80 MB on a busy line."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _RETURNED_FROM_BYTES)
