import csv
import html
import io
import re
from datetime import timedelta
from pathlib import Path

import openpyxl
import pytest

from services.inbox.tags import add_tag
from services.insights.episodes import add_episode
from services.sql.library import EXAMPLES
from tests.analysts import NOON, allow_sql, conversation_of, fill, said
from tests.commands import shown
from tests.harness import SENDER, eventually

sqlite_only = pytest.mark.sqlite_only
SCRIPT = "<script>x</script> & =co"


async def text_of(client, path, **options):
    response = await client.get(path, **options)
    assert response.status == 200, (path, await response.text())
    return await response.text()


def audience(database):
    earlier = [said(n, "negative", text="habari", at=NOON - timedelta(days=10)) for n in range(20)]
    ids = fill(
        database, [said(n, "positive", text=f"chanjo {SCRIPT} 0712345678") for n in range(8)] + earlier
    )
    with database.writing() as session:
        add_episode(session, SCRIPT, NOON, NOON + timedelta(days=1))
        for number in ids[:8]:
            add_tag(session, conversation_of(session, number), SCRIPT)


@sqlite_only
async def test_every_chart_leads_to_its_messages_and_its_numbers(line):
    audience(line.database)
    analyst = await line.console("analyst")

    pages = [
        await text_of(analyst, f"/insights?by={by}")
        for by in ("variety", "channel", "tag", "episode", "period")
    ]

    links = {
        html.unescape(link) for page in pages for link in re.findall(r'href="(/insights/\w+[/?][^"]+)"', page)
    }
    pages += [await text_of(analyst, link) for link in links if "/messages" in link]
    assert not [page for page in pages if "<script>x" in page or "0712345678" in page]
    [in_episode] = [link for link in links if "episode=" in link and "answer=positive" in link]
    assert (await text_of(analyst, in_episode)).count("<article") == 8
    assert await text_of(analyst, next(link for link in links if "rising-words" in link))
    numbers = await text_of(analyst, "/insights/numbers/shares.csv?by=episode")
    rows = list(csv.DictReader(io.StringIO(numbers.removeprefix("\ufeff"))))
    assert [(row["episode"], row["share_of_people"], row["people"], row["basis"]) for row in rows[::3]] == [
        ("all", "0.2", "20", "unmeasured"),
        (SCRIPT, "1.0", "8", "unmeasured"),
    ]


@sqlite_only
async def test_a_bad_filter_is_explained(line):
    analyst = await line.console("analyst")

    for query, status in {
        "since=soon": 400,
        "until=9999-12-31": 400,
        "by=colour": 400,
        "question=x": 404,
    }.items():
        assert (await analyst.get(f"/insights?{query}")).status == status
    assert "no messages yet" in await text_of(analyst, "/insights")
    assert "No messages fit" in await text_of(analyst, "/insights/messages", params={"word": "(\\%\0"})


@sqlite_only
async def test_the_export_page_streams_the_filtered_log_and_is_audited(line):
    audience(line.database)
    analyst = await line.console("analyst")

    response = await analyst.post("/insights/export", data={"format": "xlsx", "answer": "positive"})

    assert openpyxl.load_workbook(io.BytesIO(await response.read())).active.max_row == 1 + 8
    assert (
        line.value("SELECT detail FROM audit_log WHERE action = 'exported the log'")
        == "answer positive, format xlsx"
    )


@sqlite_only
@pytest.mark.parametrize(("role", "people"), [("analyst", 2), ("admin", 1)])
async def test_an_upload_does_not_tell_an_analyst_whose_pseudonym_a_number_is(line, role, people):
    await line.sms("live")
    client = await line.console(role)
    choices = {"name": "old.csv", "field": "text", "column": "Ujumbe"}
    padded = f"from,ujumbe,sentiment\n{SENDER},zamani,\n{SENDER},poa,0712345678\n" + ",,\n" * 400_000

    assert (
        await client.post("/insights/import", params=choices, data=io.BytesIO(padded.encode()))
    ).status == 202

    await eventually(lambda: line.value("SELECT state FROM imports") == "done")
    page = await text_of(client, "/insights/import")
    assert "Added: 2." in page
    assert "Row 3: “&lt;phone&gt;” is not an answer" in page
    assert line.value("SELECT count(DISTINCT contact) FROM message_log") == people


@sqlite_only
async def test_an_analyst_learns_nothing_of_live_messages_and_cannot_undo_anothers_import(line):
    await line.sms("siri yangu")
    Path("old.csv").write_text("text\nzamani\n")  # noqa: ASYNC240
    await shown("import old.csv --no-analyse")
    analyst = await line.console("analyst")

    async def previewed(content, **choices):
        answer = await analyst.post(
            "/insights/import/preview", params={"name": "a.csv", **choices}, data=content
        )
        return (await answer.json())["html"]

    assert "New: 1. Already known: 0." in await previewed(f"from,text\n{SENDER},siri yangu\n")
    assert "Only an admin" in await previewed(f"from,text,opted_out\n{SENDER},a,yes\n")
    assert "Only an admin" in await (await analyst.post("/insights/import/1/undo")).text()
    assert line.value("SELECT count(*) FROM messages") == 2


@sqlite_only
async def test_an_upload_that_is_too_large_is_refused(line, monkeypatch):
    monkeypatch.setattr("services.transfer.uploads.MAX_UPLOAD_BYTES", 10)

    response = await (await line.console("analyst")).post("/insights/import?name=a.csv", data=b"text\n" * 9)

    assert "MB. Split it" in (await response.json())["error"]
    assert not line.rows("SELECT 1 FROM imports")


async def test_every_example_query_runs(start_line, database, monkeypatch):
    audience(database)
    line = await start_line(analyst_database_url=allow_sql(database, monkeypatch))
    analyst = await line.console("analyst")

    for query in EXAMPLES.values():
        page = await (await analyst.post("/sql", data={"sql": query})).text()
        assert re.search(r"\d+ rows?\.", page), page
        assert "<script>x" not in page


@sqlite_only
async def test_a_query_is_kept_through_a_refusal_and_can_be_saved_and_downloaded(line):
    analyst = await line.console("analyst")
    mine = {"sql": "SELECT '=1+1' AS sum", "name": "Mine & yours"}

    refused = await (await analyst.post("/sql", data={"sql": "SELECT * FROM addresses"})).text()
    download = await (await analyst.post("/sql", data={**mine, "action": "download"})).text()
    saved = await (await analyst.post("/sql/save", data=mine)).text()
    opened = {"opened": mine["name"], "overwrite": mine["sql"]}
    removed = await (await analyst.post("/sql/remove", data=opened)).text()

    assert "Only one SELECT" in refused
    assert "FROM addresses</textarea>" in refused
    assert download.split() == ["\ufeffsum", "'=1+1"]
    assert "AS sum</textarea>" in saved
    assert "Mine &amp; yours" not in removed
