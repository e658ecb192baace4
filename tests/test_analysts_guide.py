import re
import shlex
from pathlib import Path
from textwrap import dedent

from models.views import DEFINITIONS
from tests.analysts import allow_sql
from tests.commands import oletalk

DOCS = Path(__file__).parents[1] / "docs"
GUIDE = (DOCS / "tasks/report.md").read_text(encoding="utf-8")
SQL_PAGE = (DOCS / "reference/sql.md").read_text(encoding="utf-8")


def test_each_example_prints_what_the_guide_shows(database, monkeypatch):
    allow_sql(database, monkeypatch)
    printed, checked = "", 0
    for kind, indented in re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL):
        example = dedent(indented)
        if kind == "csv":
            Path("history.csv").write_text(example, encoding="utf-8")
        elif kind == "sh":
            printed = "".join(oletalk(*shlex.split(line)[1:]).stdout for line in example.splitlines())
        elif kind == "sql":
            printed = oletalk("sql", example).stdout
        elif kind == "text":
            assert printed.endswith(example)
            checked += 1
    assert checked == GUIDE.count("```text")


def test_the_sql_page_lists_every_view_and_column():
    for name, view in DEFINITIONS.items():
        columns = ", ".join(f"`{column}`" for column in view.fields)

        assert re.search(rf"\| `{name}` \| [^|]+ \| {columns} \|", SQL_PAGE)
