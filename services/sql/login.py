"""Making the PostgreSQL login that can read the views and nothing else."""

import re
import secrets
from typing import Any

from sqlalchemy import make_url
from sqlalchemy.exc import ProgrammingError

from models import views
from models.database import Database
from services.accounts.audit_log import audit
from services.language.errors import Refusal
from services.sql.queries import SECONDS

_NAME = re.compile(r"[a-z_][a-z0-9_]{0,62}")
_MARK = "Reads the pseudonymous views of an Oletalk line"
_CONNECTIONS = 20


def create_login(database: Database, name: str) -> str:
    """Return its URL. Done again, it gives the login a new password."""
    if database.file:
        raise Refusal("This line is on SQLite, where `oletalk sql` needs no second login.")
    if not _NAME.fullmatch(name):
        raise Refusal("A login's name is made of small letters, digits and _, such as oletalk_analyst.")
    password = secrets.token_urlsafe(24)
    with database.writing() as session:
        connection = session.connection()
        driver: Any = connection.connection.driver_connection
        # Hashed here, so that the password cannot reach the server's log.
        hashed = driver.pgconn.encrypt_password(password.encode(), name.encode()).decode()
        existing = connection.exec_driver_sql(
            "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = %s", (name,)
        ).first()
        if existing and existing[0] != _MARK:
            raise Refusal(f"The login {name} exists for something else. Choose another with --name.")
        verb = "ALTER" if existing else "CREATE"
        try:
            for statement in (
                f"""{verb} ROLE "{name}" LOGIN CONNECTION LIMIT {_CONNECTIONS} PASSWORD '{hashed}'""",
                f"""COMMENT ON ROLE "{name}" IS '{_MARK}'""",
                f"""ALTER ROLE "{name}" SET default_transaction_read_only = on""",
                f"""ALTER ROLE "{name}" SET statement_timeout = '{SECONDS}s'""",
                f"""ALTER ROLE "{name}" SET idle_in_transaction_session_timeout = '{SECONDS}s'""",
            ):
                connection.exec_driver_sql(statement)
        except ProgrammingError:
            raise Refusal(
                "The line's own login may not create logins. Run this command once with "
                "OLETALK_DATABASE_URL set to an administrator's login for the same database."
            ) from None
        views.grant(connection, name)
        audit(session, None, "analyst login set", name)
    url = make_url(database.url).set(drivername="postgresql", username=name, password=password)
    return url.difference_update_query(["user", "password"]).render_as_string(hide_password=False)
