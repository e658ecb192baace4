"""Users and API tokens."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import Format, FormatOption, print_rows
from bot.cli.database import line_database
from services.language.errors import Refusal

if TYPE_CHECKING:
    from models.accounts import User

app = typer.Typer()
user = typer.Typer(help="Add, list and remove the people who sign in.", no_args_is_help=True)
token = typer.Typer(help="Create, list and remove API tokens.", no_args_is_help=True)
app.add_typer(user, name="user")
app.add_typer(token, name="token")

# Spelled out, because importing `Role` would load SQLAlchemy for every command.
RoleOption = Annotated[
    Literal["admin", "moderator", "analyst", "labeller"], typer.Option(help="What it may see and do.")
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
LinkOption = Annotated[
    bool, typer.Option("--link", help="Print a link at which they choose the password themselves.")
]


@user.command("add")
def add_user(name: NameArgument, role: RoleOption = "moderator", link: LinkOption = False) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from models.accounts import Role
    from services.accounts import users

    with line_database() as database:
        if link:
            _print_link(database.transact(lambda session: users.invite(session, name, Role(role))))
        else:
            password_hash = ask_for_password()
            database.transact(lambda session: users.add_user(session, name, Role(role), password_hash))
            typer.echo(f"Added {name} as {role}.", err=True)


@user.command("password")
def set_password(name: NameArgument, link: LinkOption = False) -> None:
    """Set a user's password, sign them out everywhere, and end the tokens and links that they made."""
    from services.accounts import users

    with line_database() as database:
        if link:
            _print_link(database.transact(lambda session: users.invite_again(session, name)))
        else:
            with database.reading() as session:
                users.person_named(session, name)
            password_hash = ask_for_password()
            done = database.transact(lambda session: users.reset_password(session, name, password_hash))
            typer.echo(done, err=True)


@user.command("role")
def set_role(name: NameArgument, role: RoleOption) -> None:
    """Change a user's role, with effect at once."""
    from models.accounts import Role
    from services.accounts import users

    with line_database() as database:
        typer.echo(database.transact(lambda session: users.set_role(session, name, Role(role))), err=True)


@user.command("list")
def list_users(format: FormatOption = Format.TABLE) -> None:
    """List the users."""
    from services.accounts import users

    with line_database() as database, database.reading() as session:
        _print_accounts(users.people(session), format)


@user.command("remove")
def remove_user(name: NameArgument) -> None:
    """Remove a user, with effect at once."""
    from services.accounts import users

    with line_database() as database:
        typer.echo(database.transact(lambda session: users.remove_user(session, name)), err=True)


@token.command("create")
def create_token(
    role: RoleOption, name: Annotated[str | None, typer.Option(help="What the token is for.")] = None
) -> None:
    """Print a new API token. It cannot be shown again."""
    from models.accounts import Role
    from services.accounts import users

    with line_database() as database:
        typer.echo(database.transact(lambda session: users.create_token(session, Role(role), name)))


@token.command("list")
def list_tokens(format: FormatOption = Format.TABLE) -> None:
    """List the tokens by name."""
    from services.accounts import users

    with line_database() as database, database.reading() as session:
        _print_accounts(users.tokens(session), format)


@token.command("remove")
def remove_token(name: NameArgument) -> None:
    """Remove a token, with effect at once."""
    from services.accounts import users

    with line_database() as database:
        database.transact(lambda session: users.remove_token(session, name))
    typer.echo(f"Removed {name}.", err=True)


def ask_for_password() -> str:
    """Returns its hash. It is never an option, which other users of the machine could read."""
    from services.accounts.passwords import hash_password

    while sys.stdin.isatty():
        try:
            return hash_password(
                typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
            )
        except Refusal as refusal:
            typer.echo(refusal, err=True)
    return hash_password(sys.stdin.readline().rstrip("\r\n"))


def _print_link(path: str) -> None:
    from bot.settings import load_settings

    typer.echo((load_settings().public_url or "http://127.0.0.1:8080") + path)


def _print_accounts(accounts: list["User"], format: Format) -> None:
    if not accounts:
        typer.echo("There are none yet.", err=True)
    print_rows(({"name": a.name, "role": a.role, "added": f"{a.created_at:%F}"} for a in accounts), format)
