"""One contact's data: revealing, exporting, withdrawing and erasing it."""

from typing import Annotated

import typer

from bot.cli.common import standard_output
from bot.cli.database import line_database

app = typer.Typer()
contact = typer.Typer(
    help="One person who texts the line: their address, their data and their consent.", no_args_is_help=True
)
app.add_typer(contact, name="contact")

Who = Annotated[str, typer.Argument(metavar="WHO", help="Their pseudonym or phone number.")]
Reason = Annotated[str, typer.Option(help="Why, for the audit log.")]


@contact.command()
def reveal(who: Who, reason: Reason) -> None:
    """Print their addresses, one on each line."""
    from services.privacy import contact_data

    with line_database() as database, database.writing() as session:
        addresses = contact_data.reveal(session, contact_data.look_up(session, who, None), reason, None)
    typer.echo("\n".join(addresses))


@contact.command()
def export(who: Who, reason: Reason) -> None:
    """Print all that the line holds about them, unmasked, as JSON."""
    import asyncio

    from services.privacy import contact_data

    with line_database() as database:
        pseudonym = database.transact(lambda session: contact_data.look_up(session, who, None))
        exported = asyncio.run(contact_data.export(database, pseudonym, reason, None))
    with standard_output() as output:
        output.write(exported)


@contact.command()
def withdraw(who: Who) -> None:
    """Take their texts out of labelling, training and exports."""
    _record(who, "confirm withdrawal", "Withdrawn.")


@contact.command()
def opt_out(who: Who) -> None:
    """Record that they asked to get no more texts."""
    _record(who, "stop", "Opted out.")


@contact.command()
def opt_in(who: Who) -> None:
    """Record that they want texts again, or never meant to stop them."""
    _record(who, "start", "Opted in.")


@contact.command()
def erase(who: Who, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Erase them everywhere. Their opt-out still holds."""
    import asyncio

    from services.privacy import contact_data, erasure, traces

    with line_database() as database:
        person = database.transact(
            lambda session: contact_data.summary(session, contact_data.look_up(session, who, None))
        )
        pseudonym = person.contact.pseudonym
        if not yes:
            typer.confirm(
                f"Erase {pseudonym} for good (messages: {person.messages:,})?", abort=True, err=True
            )
        messages = asyncio.run(erasure.erase(database, pseudonym, None))
        asyncio.run(traces.scrub(database))
    typer.echo(f"Erased {pseudonym}. Messages deleted: {messages:,}.", err=True)


def _record(who: str, intent: str, done: str) -> None:
    from services.channels import Intent
    from services.privacy import contact_data

    with line_database() as database:
        database.transact(
            lambda session: contact_data.record_intent(
                session, contact_data.look_up(session, who, None), Intent(intent), None
            )
        )
    typer.echo(done, err=True)
