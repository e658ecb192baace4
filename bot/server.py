"""Running the app until it is told to stop."""

import socket
import sys
from collections.abc import Callable

import uvloop
from aiohttp import web

from bot.line import LINE
from bot.tuning import tune
from services.language.errors import Refusal
from services.logs import set_up_logging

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
