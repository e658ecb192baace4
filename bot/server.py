"""The server's process: its socket, its limits and its event loop."""

import resource
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvloop
from aiohttp import web

from bot.line import LINE
from services.core.logs import set_up_logging
from services.core.processes import collect_garbage_less, return_freed_memory
from services.language.errors import Refusal

OPEN_FILES = 10_240  # the usual 256 or 1,024 are soon held by slow clients
BACKLOG = 2048
DRAIN_SECONDS = 15
IDLE_CONNECTION_SECONDS = 75
_SWITCH_SECONDS = 0.001
"""A page's thread waits this long for the interpreter after each query. Python's 5 ms adds up in a burst."""


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from None


def run(app: web.Application, listener: socket.socket, on_start: Callable[[], None]) -> None:
    """On SIGTERM or Ctrl-C, requests and sends that have begun are finished first."""
    set_up_logging(app[LINE].settings.log_level)
    if sys.platform == "linux":  # drops a client that never reads its answer
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * IDLE_CONNECTION_SECONDS)
    _allow_many_connections()
    return_freed_memory()
    collect_garbage_less()
    sys.setswitchinterval(_SWITCH_SECONDS)
    web.run_app(
        app,
        sock=listener,
        backlog=BACKLOG,
        shutdown_timeout=DRAIN_SECONDS,
        keepalive_timeout=IDLE_CONNECTION_SECONDS,
        access_log=None,  # paths hold secrets and search words
        print=lambda _: on_start(),
        loop=uvloop.new_event_loop(),
    )


def _allow_many_connections() -> None:
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(OPEN_FILES, most)), most))
