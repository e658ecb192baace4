import psycopg
import pytest
from sqlalchemy import make_url

from models import views, whole_schema
from services.language.errors import Refusal
from tests.analysts import allow_sql, fill, rows, said, sql
from tests.commands import oletalk

SECRET = "0711223344"
ONLY_VIEWS = "Only one SELECT from these views"


@pytest.fixture
def login(database, monkeypatch):
    fill(database, [said(1, text=f"call {SECRET}"), said(2, text="I have withdrawn")])
    with database.writing() as session:
        session.connection().exec_driver_sql("UPDATE contacts SET withdrawn = true WHERE id = 2")
    return allow_sql(database, monkeypatch)


def test_the_log_has_its_fixed_columns_and_only_masked_text(login):
    first, second = sql("SELECT * FROM message_log ORDER BY id;")

    fixed = (
        "id provider_id created_at channel direction contact text normalised variety sentiment status pack"
    )
    assert list(first)[:12] == fixed.split()
    assert (first["text"], first["direction"], first["variety"]) == ("call <phone>", "in", "sheng")
    assert first["created_at"].replace("T", " ").startswith("2024-03-04 12:00:00")
    assert (second["text"], second["normalised"]) == (None, None)


def test_ordinary_sql_works(login):
    query = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3)
               SELECT (SELECT count(*) FROM n) AS a, count(*) AS a, avg(id) AS mean, '100%' AS sign
               FROM message_log m LEFT JOIN answer_log a ON a.message_id = m.id WHERE channel LIKE 'twi%'"""

    assert sql(query) == [{"a": 3, "a_2": 2, "mean": 1.5, "sign": "100%"}]
    assert oletalk("sql", "SELECT tag FROM tag_log", "--format", "csv").stdout.strip() == "tag"
    assert oletalk("sql -", typed="SELECT\n0.004 AS share").stdout.split()[-1] == "0.004"


def test_nothing_but_the_views_can_be_reached_and_nothing_changed(login, database):
    everywhere = [
        "SELECT * FROM addresses",
        "SELECT count(*) FROM credentials",
        "WITH message_log AS (SELECT address FROM addresses) SELECT * FROM message_log",
        "WITH message_log AS (SELECT text FROM messages) SELECT * FROM message_log",
        "SELECT address FROM (SELECT '+254700000001' AS address) guess NATURAL JOIN addresses",
        "SELECT 1; DELETE FROM messages",
        "DELETE FROM messages",
        "CREATE TEMP TABLE kept AS SELECT 1",
    ]
    on_sqlite = [
        "SELECT * FROM main.originals",
        "SELECT * FROM pragma_database_list",
        "SELECT name FROM dbstat",
        "SELECT * FROM sqlite_sequence",
        "SELECT * FROM search_index",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
    ]
    on_postgresql = ["SELECT set_config('role', 'postgres', false)", "SELECT rolpassword FROM pg_authid"]

    for query in everywhere + (on_sqlite if database.file else on_postgresql):
        with pytest.raises(Refusal, match=ONLY_VIEWS):
            sql(query)
    assert rows(database, "SELECT count(*) FROM messages") == [(2,)]


def test_a_misspelt_view_or_quoted_column_is_named(login):
    with pytest.raises(Refusal, match="no view called “mesage_log”"):
        sql("SELECT * FROM mesage_log")
    with pytest.raises(Refusal, match=r"varety.*message_log has"):
        sql('SELECT "varety" FROM message_log')
    quoted = """SELECT "id" AS "a""b", '"c"' AS "d e" FROM "message_log" WHERE id = 1 -- it's "fine\""""
    assert sql(quoted) == [{'a"b': 1, "d e": '"c"'}]


def test_a_query_is_stopped_at_its_limits(login):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"

    with pytest.raises(Refusal, match=r"stopped after 0\.2 seconds"):
        sql(endless.format("count(*)"), "--seconds", 0.2)
    with pytest.raises(Refusal, match="only the first 3 rows"):
        sql(endless.format("i"), "--max-rows", 3)


def test_a_mistake_is_explained_with_what_to_do_next(login, database):
    mistakes = {
        "SELECT colour FROM tag_log": "colour.*tag_log has conversation, tag.$",
        "SELECT conversation FROM tag_log, message_log": "Put its view's name before it",
        "SELECT yearly(created_at) FROM message_log": "yearly.*SQL.*'s manual",
        "SELECT * FORM message_log": "FORM.*run it again",
        " ; ": "empty",
    }
    if not database.file:
        mistakes["SELECT 'infinity'::date"] = "date too large"
        mistakes["SELECT (repeat('[', 3000) || repeat(']', 3000))::json"] = "shorter values"
    for query, advice in mistakes.items():
        with pytest.raises(Refusal, match=advice):
            sql(query)


def test_an_answer_that_is_too_wide_is_refused(login, database):
    with pytest.raises(Refusal, match="over 100 columns"):
        sql("SELECT 1" + ", 1" * 1500)
    megabyte = "hex(zeroblob(500000))" if database.file else "repeat('0', 1000000)"
    for columns in ([megabyte] * 5, [megabyte.replace("000", "0000")]):
        with pytest.raises(Refusal, match="shorter values"):
            sql(f"SELECT {', '.join(columns)}")


def test_only_postgresql_needs_a_second_login_and_it_must_really_be_restricted(database, monkeypatch):
    if database.file:
        with pytest.raises(Refusal, match="needs no second login"):
            oletalk("analyst-login")
        return
    with pytest.raises(Refusal, match="Run `oletalk analyst-login`"):
        sql("SELECT 1")
    with pytest.raises(Refusal, match="exists for something else"):
        oletalk("analyst-login", "--name", "postgres")
    monkeypatch.setenv("OLETALK_ANALYST_DATABASE_URL", database.url)
    with pytest.raises(Refusal, match="has an administrator's powers"):
        sql("SELECT 1")

    login = allow_sql(database, monkeypatch)
    with database.writing() as session:  # as a migration does
        views.create(session.connection(), views.drop(session.connection()))
    with psycopg.connect(login, autocommit=True) as other_tool:
        assert other_tool.execute("SELECT count(*) FROM message_log").fetchone() == (0,)
        for table in [*whole_schema().tables, "search_index"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                other_tool.execute(f"SELECT 1 FROM {table}")

    with database.writing() as session:
        session.connection().exec_driver_sql(
            f"GRANT SELECT (address) ON addresses TO {make_url(login).username}"
        )
    with pytest.raises(Refusal, match="can reach addresses"):
        sql("SELECT 1")
