"""Setting up a new line."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.accounts import ask_for_password
from bot.cli.database import line_database
from bot.cli.encoder import offer_encoder
from services.language.errors import Refusal
from services.language.varieties import ENGLISH, check_varieties, code_named, describe

if TYPE_CHECKING:
    from models.database import Database

app = typer.Typer()

_EVERY_VARIETY = "all"
_PROPOSED_RETENTION_DAYS = 365


@app.command()
def init(
    admin: Annotated[str | None, typer.Option(help="The first admin's name.")] = None,
    country: Annotated[
        str | None, typer.Option(help="Two letters, such as KE. For numbers without a +.")
    ] = None,
    time_zone: Annotated[str | None, typer.Option(help="Such as Africa/Nairobi.")] = None,
    varieties: Annotated[
        str | None, typer.Option(help="Those to expect, such as sheng,swa,eng; or all.")
    ] = None,
    retention_days: Annotated[int | None, typer.Option(help="How long to keep messages; 0 for ever.")] = None,
    helpline: Annotated[
        str | None, typer.Option(help="The text for someone in danger whom no moderator has reached.")
    ] = None,
) -> None:
    """Set up a line. It asks for whatever is not given, and is safe to run again."""
    from pydantic import ValidationError

    from models.accounts import Role
    from models.log import latest_message_id
    from models.private import Preference
    from services.accounts import users
    from services.accounts.audit_log import change
    from services.core.errors import explained
    from services.core.preferences import Profile
    from services.packs.live import LiveModels
    from services.privacy import large_deletions

    with line_database() as database:
        with database.reading() as session:
            profile = Profile.load(session)
            is_new = not session.get(Preference, Profile.key) and not latest_message_id(session)
            needs_admin = not (users.find(session, admin) if admin else users.has_admin(session))
            known = LiveModels().analyser(session).varieties

        def answer(field: str, given: object, question: str, default: object) -> None:
            """A wrong option is refused; a wrong answer is asked for again."""
            nonlocal profile
            while True:
                value = _ask(question, default) if given is None else given
                try:
                    value = _variety_codes(value, known) if field == "varieties" else value
                    value = (value or None) if field == "retention_days" else value
                    profile = Profile.model_validate(profile.model_dump() | {field: value})
                    return
                except (ValidationError, Refusal) as error:
                    reason = explained(error) if isinstance(error, ValidationError) else str(error)
                    if given is not None:
                        raise Refusal(reason) from None
                    typer.echo(reason, err=True)

        answer("country", country, "Country, in two letters such as KE", profile.country)
        proposed_zone = _only_time_zone(profile.country) if is_new else None
        answer("time_zone", time_zone, "Time zone", proposed_zone or profile.time_zone)
        if varieties is None:
            typer.echo(f"The line knows {_names(known)}.")
        expected = _names(profile.varieties) or _EVERY_VARIETY
        answer("varieties", varieties, "Which does your audience write? Put commas between them", expected)
        answer(
            "retention_days",
            retention_days,
            "Days to keep messages (0 for ever)",
            _PROPOSED_RETENTION_DAYS if is_new else profile.retention_days or 0,
        )
        with database.writing() as session:
            if not is_new:
                change(session, None, Profile, "the line", **profile.model_dump())
            profile.save(session)
            large_deletions.hold(session, held := large_deletions.needing_approval(session))
        if held:
            typer.echo(
                f"That period would delete {held:,} messages. They are kept until an admin agrees, "
                "under Settings → Privacy."
            )

        if needs_admin:
            name = admin or str(_ask("First admin's name", None))
            password_hash = ask_for_password()
            database.transact(lambda session: users.add_user(session, name, Role.ADMIN, password_hash))
        # A script may know nothing of this question, and its next line may be a password.
        is_asking = sys.stdin.isatty() and None in (country, time_zone, varieties, retention_days)
        _set_helpline(database, helpline, ask=is_asking)
    if is_asking:
        offer_encoder()
    typer.echo("The line is set up. Run `oletalk serve`, and sign in. A checklist shows what is left to do.")
    _offer_providers()


def _offer_providers() -> None:
    from bot.settings import load_settings

    settings = load_settings()
    if not any(settings.adapters()):
        typer.echo("How will people reach you? Each way has a page of steps:")
        for offer in settings.unused_adapters():
            typer.echo(f"  {offer.title}: {offer.guide}")


def _set_helpline(database: "Database", text: str | None, *, ask: bool) -> None:
    from services.accounts.audit_log import change
    from services.outbox.auto_reply_settings import LONGEST_WORDING, AutoReplySettings

    with database.reading() as session:
        wordings = AutoReplySettings.load(session).helpline
    if text is None and ask and not wordings:
        typer.echo("Someone in danger whom no moderator has reached is sent your helpline text.")
        text = str(_ask("Helpline text, with numbers that answer day and night (empty for later)", ""))
    if text := (text or "").strip():
        if len(text) > LONGEST_WORDING:
            raise Refusal(f"The helpline text takes {LONGEST_WORDING} characters at most. The rest is saved.")
        with database.writing() as session:
            change(session, None, AutoReplySettings, "automatic replies", helpline=wordings | {ENGLISH: text})
    elif not wordings:
        typer.echo("Before going live, write the helpline text under Settings → Automatic replies.")


def _ask(question: str, default: object) -> object:
    try:
        return typer.prompt(question, default, show_default=default != "")
    except typer.Abort:
        raise Refusal("Stopped. To be asked nothing, give the options in `oletalk init --help`.") from None


def _variety_codes(listed: object, known: list[str]) -> list[str]:
    """Names or codes. A space parts two of them, unless it is inside a name."""
    codes = []
    for entry in str(listed).split(","):
        names = [entry] if code_named(entry, known) in known else entry.split()
        codes += [code_named(name, known) for name in names if name.lower() != _EVERY_VARIETY]
    check_varieties(codes, known)
    return codes


def _names(codes: Iterable[str]) -> str:
    return ", ".join(describe(code).name for code in codes)


def _only_time_zone(country: str) -> str | None:
    from importlib.resources import files

    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8")
    zones = [row.split("\t")[2] for row in table.splitlines() if row.startswith(f"{country}\t")]
    return zones[0] if len(zones) == 1 else None
