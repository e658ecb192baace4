"""`oletalk serve` as a real process."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from aiohttp import ClientError, ClientSession

from tests.harness import eventually
from tests.ports import free_port

OLETALK = str(Path(sys.executable).with_name("oletalk"))


class Server:
    def __init__(self, settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        variables = {f"OLETALK_{name.upper()}": str(value) for name, value in settings.items() if value}
        self._environment = os.environ | variables
        self.process = None

    async def start(self, log=asyncio.subprocess.DEVNULL, command=None):
        command = command or [OLETALK, "serve", "--port", str(self.port)]
        self.process = await asyncio.create_subprocess_exec(
            *command, env=self._environment, stdout=log, stderr=log, start_new_session=True
        )
        await eventually(self._answers)
        return self

    async def _answers(self):
        assert self.process.returncode is None, "the server stopped"
        with suppress(ClientError):
            async with ClientSession() as http, http.get(f"{self.url}/healthz") as response:
                return response.ok

    def signal(self, number):
        """Its children too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    async def kill(self):
        """As a power cut would, with no warning."""
        self.signal(signal.SIGKILL)
        await self.process.wait()

    async def stop(self):
        self.process.terminate()
        return await self.process.wait()
