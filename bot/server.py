"""Setting the server's process up for a long life of bursts."""

import gc
import resource
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvloop
from aiohttp import web

from bot.line import LINE
from services.core.logs import set_up_logging
from services.core.processes import return_freed_memory
from services.language.errors import Refusal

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


BACKLOG = 2048
DRAIN_SECONDS = 15
IDLE_CONNECTION_SECONDS = 75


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
    tune()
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
