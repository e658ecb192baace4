"""The practice phone. Its page reads replies from the line's own log, so sending has nothing to do."""

import secrets

from aiohttp import web

from services.channels import AccountState, Outgoing, Rules
from services.core.background_jobs import BackgroundJob
from services.core.errors import NotFound


class Practice:
    name = "practice"
    rules = Rules(per_second=50, max_length=1600, billed_by_sms_part=True)

    @property
    def channels(self) -> list["Practice"]:
        return [self]

    def routes(self) -> list[web.RouteDef]:
        return []

    def jobs(self) -> list[BackgroundJob]:
        return []

    def reaches_a_person(self, address: str) -> bool:
        return True

    async def send(self, reply: Outgoing) -> str:
        return f"practice-{secrets.token_hex(8)}"

    async def account_state(self) -> AccountState:
        return AccountState.WORKING

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        raise NotFound("The practice phone sends no attachments.")

    async def check(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass
