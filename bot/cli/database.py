"""Opening the line that the settings name, for commands that need its database."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.database import Database


@contextmanager
def line_database() -> Iterator["Database"]:
    from sqlalchemy.exc import OperationalError

    from bot.settings import load_settings
    from services.operations.startup import open_database, refusal_for

    database = open_database(load_settings().database)
    try:
        yield database
    except OperationalError as error:
        raise refusal_for(error, database, "failed") from None
    finally:
        database.close()
