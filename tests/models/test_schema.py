import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from models import whole_schema
from services.language.errors import Refusal
from services.operations.startup import open_database


def test_the_migrations_make_exactly_the_tables_that_the_models_declare(database):
    def declared(name, kind, parents):
        return not (kind == "table" and name.startswith("search_index"))

    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": declared})
        assert compare_metadata(context, whole_schema()) == []


def test_a_commit_waits_for_the_disk(database):
    question, answer = ("PRAGMA synchronous", 2) if database.file else ("SHOW synchronous_commit", "on")

    with database.writing() as session:
        assert session.scalar(text(question)) == answer


def test_a_database_from_a_later_release_is_left_alone(database):
    database.transact(
        lambda session: session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    )

    with pytest.raises(Refusal, match="newer Oletalk"):
        open_database(database.url)
