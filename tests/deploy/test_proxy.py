"""The Caddyfiles in deploy/, run by a real Caddy on loopback with the line down."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import ClientConnectorError, ClientSession

from tests.harness import eventually
from tests.ports import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


def on_loopback(caddyfile, port):
    site = f"http://127.0.0.1:{port} {{\n\tbind 127.0.0.1"
    caddyfile = re.sub(r"(?m)^\S+ \{$", site, caddyfile).replace("{", "{\n\tadmin off", 1)
    caddyfile = caddyfile.replace("dynamic a line", "dynamic a localhost").replace("8080", str(free_port()))
    return caddyfile.replace("lb_try_duration 8s", "lb_try_duration 10ms")


@pytest.mark.parametrize("recipe", ["server", "compose"])
async def test_caddy_logs_why_a_request_failed_and_none_of_its_secrets(recipe, tmp_path):
    port, config = free_port(), tmp_path / "Caddyfile"
    config.write_text(on_loopback((DEPLOY / recipe / "Caddyfile").read_text(), port))
    own_folders = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))

    async def status():
        url = f"http://127.0.0.1:{port}/hooks/africastalking/hush/messages?q=hush"
        headers = {"X-Telegram-Bot-Api-Secret-Token": "hush", "Referer": "https://line.example.org/hush"}
        with suppress(ClientConnectorError):
            async with ClientSession() as http, http.post(url, headers=headers) as response:
                return response.status

    caddy = await asyncio.create_subprocess_exec(
        "caddy", "run", "--config", config, env=os.environ | own_folders, stderr=asyncio.subprocess.PIPE
    )
    try:
        assert await eventually(status) == 502
    finally:
        caddy.terminate()
        _, log = await caddy.communicate()

    assert b"connection refused" in log
    assert b"hush" not in log
