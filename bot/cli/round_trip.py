"""Trying each provider with the operator's own phone."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.database import line_database
from bot.cli.doctor import print_finding
from services.language.errors import Refusal

if TYPE_CHECKING:
    from bot.channels.provider import Wiring
    from services.channels import Channel

app = typer.Typer()


@app.command("test-text")
def send_test_text(
    number: Annotated[str, typer.Argument(help="Your own phone's number, such as +254700000001.")],
    channel: Annotated[
        list[str] | None, typer.Option(help="Only this channel, such as kannel. May be repeated.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, max=3600, help="Seconds to wait for each step.")] = 180,
) -> None:
    """Text your own phone on each channel, and follow the text to its delivery report and your answer."""
    import asyncio

    from bot.channels.provider import Wiring, is_phone_number
    from bot.settings import load_settings
    from models.leader_lock import is_held
    from services.contacts.addresses import canonical_address
    from services.core.background_jobs import HOUSEKEEPING_LOCK
    from services.core.preferences import Profile
    from services.intake.queue import Intake

    with line_database() as database:
        with database.reading() as session:
            address = canonical_address(number, Profile.load(session).country)
        if not is_phone_number(address):
            raise Refusal("Give your phone's number with its country code, such as +254700000001.")
        if not is_held(database, HOUSEKEEPING_LOCK):
            raise Refusal("The line is not running. Start `oletalk serve`, and then try again.")
        wiring = Wiring(load_settings(), database, Intake(database))
        passed = asyncio.run(_try_channels(wiring, channel or [], address, wait))
    raise typer.Exit(0 if passed else 1)


async def _try_channels(wiring: "Wiring", names: list[str], number: str, wait: float) -> bool:
    import asyncio

    from bot.app import connect_providers
    from services.intake.reconciliation import MessageList, own_numbers

    providers = connect_providers(wiring)
    known = [channel.name for provider in providers for channel in provider.channels]
    if not known or set(names).difference(known):
        raise Refusal(f"The channels that are set up: {', '.join(known) or 'none'}. See `oletalk doctor`.")
    try:
        trials = []
        for provider in providers:
            lines = {}
            if isinstance(provider, MessageList):
                lines = dict(sorted(await own_numbers(wiring.database, provider)))
            for channel in provider.channels:
                is_in_use = not lines or channel.name in lines
                if channel.name in names if names else is_in_use:
                    trials.append(_try(wiring, channel, number, lines.get(channel.name), wait))
                elif not names:
                    typer.echo(f"Left out {channel.name}, where the line has no number. --channel tries it.")
        return all(await asyncio.gather(*trials))
    finally:
        for provider in providers:
            await provider.close()


async def _try(wiring: "Wiring", channel: "Channel", number: str, line: str | None, wait: float) -> bool:
    from datetime import timedelta

    from services.channels import Watched
    from services.operations.round_trip import RoundTrip

    results = []

    def say(fine: bool | None, text: str) -> None:
        results.append(fine)
        print_finding(fine, f"{channel.name}: {text}")

    try:
        await RoundTrip(wiring.database, channel, timedelta(seconds=wait), say).run(number, line)
    except Refusal as refusal:
        say(False, str(refusal))
    if False in results and isinstance(channel, Watched) and (outage := await channel.outage()):
        say(False, outage)
    return False not in results
