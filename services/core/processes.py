"""Work that runs in a process of its own: the parent's side, and then the child's."""

import asyncio
import ctypes
import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import orjson

from models.database import Database
from models.leader_lock import LeaderLock
from services.core.logs import set_up_logging

_QUEUE_CHECK_SECONDS = 0.5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


@asynccontextmanager
async def child_process(
    module: str, *arguments: object, **streams: Any
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a module, and kill it if it is still running on leaving. `streams` are as for `Popen`.

    The arguments go to its input, as a line of JSON: they hold a password or search words, and anyone on the
    machine can read a command line. That input closes when this process dies, however it dies.
    """
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", module, stdin=asyncio.subprocess.PIPE, **streams
    )
    assert child.stdin
    try:
        child.stdin.write(orjson.dumps(arguments, option=orjson.OPT_APPEND_NEWLINE))
        yield child
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()


async def run_child(module: str, database: Database, *arguments: object, **streams: Any) -> int:
    """Run a module that calls `join_parent`, and return its exit status."""
    async with child_process(module, database.url, *arguments, **streams) as child:
        return await child.wait()


@asynccontextmanager
async def turn_for_heavy_work(
    database: Database, while_waiting: Callable[[], Awaitable[object]] | None = None
) -> AsyncIterator[None]:
    """A line runs one heavy child at a time on each machine, since two may not fit in its memory.

    Exports, queries and the clearing of erased text are light, and do not queue.
    """
    lock = LeaderLock(database, "heavy-work" if database.file else f"heavy-work on {socket.gethostname()}")
    try:
        while not await asyncio.to_thread(lock.hold):
            if while_waiting:
                await while_waiting()
            await asyncio.sleep(_QUEUE_CHECK_SECONDS)
        yield
    finally:
        lock.release()


def collect_garbage_less() -> None:
    """Together these cut the collector's share of a burst's CPU time from about 7% to 1%."""
    gc.set_threshold(6000, 3, 3)
    gc.freeze()


def return_freed_memory() -> None:
    """Without this glibc keeps each thread's freed arrays, and a busy line holds 500 MB in place of 430."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**23)  # or the dashboard's small arrays are given back after each step


def join_parent(*, niceness: int = 0, durable: bool = True) -> tuple[Database, list[Any]]:
    """A child's first call. From then on it ends when its parent does, and leaves Ctrl-C to the parent."""

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)
    return_freed_memory()
    set_up_logging("info")
    url, *arguments = orjson.loads(sys.stdin.buffer.readline())
    threading.Thread(target=end_with_parent, daemon=True).start()
    return Database(url, durable=durable), arguments
