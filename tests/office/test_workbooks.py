"""Every file that the line makes for a spreadsheet, opened and saved again by a real LibreOffice.

To add one, put a function that writes it in `WRITERS`.
"""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest

from services.insights.reports.catalogue import find_report
from services.insights.reports.workbook import workbook
from services.questions.codes import set_codes
from services.questions.editing import add_question
from tests.commands import oletalk
from tests.reports import EPISODES, counted, new_report, two_episodes

pytestmark = pytest.mark.sqlite_only

TEXTS = [
    "=1+1", '=HYPERLINK("x","press")', "+1-1", "-2+3", "@(1+1)", "{=1+1}", "007", "1e5", "3/4", "TRUE",
    "50%", "'quoted", "<b>&amp;</b>", "_x0041_", "two\nlines", "two  spaces", "Ẹ káàárọ̀ 🙂", "ሰላም", "مرحبا",
]  # fmt: skip


def export(database, name):
    oletalk("export", name)


def report(database, name):
    ids = two_episodes(database)
    with database.writing() as session:
        add_question(session, "needs", "What?", ["=1+1", "{=2+2}"], None, several=True)
        set_codes(session, "needs", dict.fromkeys(ids, ("=1+1", "{=2+2}")), None)
    number = new_report(database, episodes=EPISODES, questions=["needs"])
    with database.reading() as session:
        Path(name).write_bytes(workbook(find_report(session, number), counted(database, number)))


WRITERS = {"log.xlsx": export, "plain.csv": export, "report.xlsx": report}


def cells(file):
    """Each cell's kind and value, by its place. The two programs may round a number or a time differently."""
    found = {}
    for sheet in openpyxl.load_workbook(file):
        for cell in (cell for row in sheet for cell in row if cell.value not in (None, "")):
            kind, value = cell.data_type, cell.value
            if kind == "f" and value in ("=TRUE()", "=FALSE()"):  # how LibreOffice writes a yes or no
                kind, value = "b", value == "=TRUE()"
            elif isinstance(value, str):
                value = value.replace("x005F_", "")  # openpyxl does so only for shared strings
            elif isinstance(value, float):
                value = round(value, 9)
            elif isinstance(value, datetime):
                value = round(value.replace(tzinfo=UTC).timestamp())
            found[sheet.title, cell.coordinate] = kind, value
    return found


def test_libreoffice_finds_the_same_cells_and_takes_no_text_for_a_formula(database, tmp_path):
    rows = [
        {"text": text, "from": f"+2547000001{n:02}", "date": f"2026-03-01T10:{n:02}:30Z", "tags": "=2+2"}
        for n, text in enumerate(TEXTS)
    ]
    Path("history.jsonl").write_text("\n".join(map(json.dumps, rows)))
    oletalk("import history.jsonl")
    for name, write in WRITERS.items():
        write(database, name)

    own_profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", own_profile, "--headless", "--convert-to", "xlsx", "--outdir", "opened", *WRITERS]
    subprocess.run(convert, check=True, capture_output=True, timeout=300)

    opened = {name: cells(Path("opened", name).with_suffix(".xlsx")) for name in WRITERS}
    for name, found in opened.items():
        assert found, name
        assert [value for kind, value in found.values() if kind == "f"] == [], name
        if name.endswith(".xlsx"):
            assert found == cells(name), name
    assert {("s", text) for text in TEXTS} <= set(opened["log.xlsx"].values())
    assert ("d", datetime(2026, 3, 1, 10, 0, 30, tzinfo=UTC).timestamp()) in opened["log.xlsx"].values()
    assert ("s", "=1+1") in opened["report.xlsx"].values()
