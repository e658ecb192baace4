"""Ports on loopback that nothing else will take before a test listens on them, or between its restarts.

A port that the system chose is free only for that moment: it may go next to any server or connection, in
another test process for one. So each process keeps a block of its own, below those that the system deals.
"""

import socket
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

_BLOCK = 200
_BLOCKS = range(20_000, 32_000, _BLOCK)


@cache
def _own_block():
    """A UDP socket on the block's first port marks it as taken, for as long as this process lives."""
    mark = socket.socket(type=socket.SOCK_DGRAM)
    for first in _BLOCKS:
        with suppress(OSError):
            mark.bind(("127.0.0.1", first))
            return mark, cycle(range(first, first + _BLOCK))
    raise AssertionError("Too many test processes are running.")


def free_port():
    _, ports = _own_block()
    for port in islice(ports, _BLOCK):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("Every port of this process is in use.")
