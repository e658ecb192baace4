"""Checking a line's settings and providers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from bot.cli.database import line_database
from bot.cli.encoder import encoder_finding
from services.language.errors import Refusal

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from bot.channels.provider import Wiring

app = typer.Typer()

Finding = tuple[bool, str]
_MARKS = {True: ("ok", "green"), False: ("FIX", "red"), None: ("DO", "yellow")}


@app.command()
def doctor() -> None:
    """Check the settings and providers, and print the webhook URLs to paste in."""
    import asyncio

    from bot.channels.provider import Wiring
    from bot.settings import load_settings
    from models.database import Database
    from services.intake.queue import Intake
    from services.operations.backups import check_sound
    from services.operations.health import Readiness, try_taking_space

    if file := Database(load_settings().database).file:
        check_sound(file)
    with line_database() as database:
        asyncio.run(Readiness(database).check())  # first, as the other checks may write
        try_taking_space(database)
        findings = [(True, f"Database: {database.file or database.engine.url.render_as_string()}")]
        findings += _misspelt_settings()
        with database.reading() as session:
            findings += _line_findings(session)
        findings.append(encoder_finding())
        findings += asyncio.run(_provider_findings(Wiring(load_settings(), database, Intake(database))))
    for finding in findings:
        print_finding(*finding)
    raise typer.Exit(0 if all(fine for fine, _ in findings) else 1)


def print_finding(fine: bool | None, text: str) -> None:
    """None is for something that the operator must do now."""
    mark, colour = _MARKS[fine]
    typer.echo(typer.style(f"{mark:5}", fg=colour) + text)


def _misspelt_settings() -> Iterator[Finding]:
    from difflib import get_close_matches

    from bot.settings import Settings, unknown_variables, variable

    for name in unknown_variables():
        [likely] = get_close_matches(name, map(variable, Settings.model_fields), n=1, cutoff=0)
        yield False, f"{name} is not a setting, and is ignored. Did you mean {likely}?"


def _line_findings(session: "Session") -> Iterator[Finding]:
    from services.accounts.users import has_admin
    from services.outbox import pauses
    from services.packs.live import live_pack

    try:
        pack = live_pack(session)
        pack.to_bytes()  # reads every part, and checks it against the manifest
        yield True, f"Language pack: {pack.version}"
    except Refusal as refusal:
        yield False, str(refusal)
    if not has_admin(session):
        yield False, "No admin can sign in yet. Run `oletalk init`."
    for pause in pauses.current(session):
        yield False, f"Sending is paused ({pause.channel}): {pause.reason} See `oletalk sending resume`."


async def _provider_findings(wiring: "Wiring") -> list[Finding]:
    from bot.app import connect_providers
    from services.channels import Watched
    from services.intake.reconciliation import MessageList, own_numbers

    providers = connect_providers(wiring)
    if not providers:
        return [(False, "No provider is set up, so no one can text. See docs/tasks/connect-a-number.md.")]
    findings = []
    for provider in providers:
        try:
            findings += [(True, f"{provider.name}: {step}") for step in await provider.check()]
            if isinstance(provider, MessageList):
                findings.append(_numbers_finding(provider.name, await own_numbers(wiring.database, provider)))
            if isinstance(provider, Watched) and (outage := await provider.outage()):
                raise Refusal(outage)
        except Refusal as refusal:
            findings.append((False, f"{provider.name}: {refusal}"))
        finally:
            await provider.close()
    if not wiring.settings.public_url and any(on.needs_public_url for on, _ in wiring.settings.adapters()):
        findings.append((False, "Set OLETALK_PUBLIC_URL to the https:// address that providers will call."))
    return findings


def _numbers_finding(provider: str, numbers: set[tuple[str, str]]) -> Finding:
    from bot.settings import variable

    if listed := ", ".join(sorted({number for _, number in numbers})):
        return True, f"{provider}: texts missed in an outage are fetched for {listed}."
    advice = f"Text it once, or name it in {variable(f'{provider}_numbers')}."
    return True, f"{provider}: the number is not known yet, so missed texts cannot be fetched. {advice}"
