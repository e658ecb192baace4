"""The manual names every setting, command, option and API call, and nothing that does not exist."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from typer.main import get_command

from bot.api.document import OPERATIONS
from bot.api.operations import PREFIX
from bot.cli.main import app
from bot.console.menu import TABS
from bot.settings import Settings, variable

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
REFERENCE = ROOT / "docs/reference"
PAGES = {path: path.read_text("utf-8") for path in (README, *ROOT.glob("docs/**/*.md"))}
MANUAL = "\n".join(PAGES.values())


def source(*patterns):
    return "\n".join(path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", PAGES[page]):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(command=None, name="oletalk"):
    command = command or get_command(app)
    if hasattr(command, "commands"):
        for verb, each in command.commands.items():
            yield from commands(each, f"{name} {verb}")
    else:
        yield name, command


def test_the_settings_page_lists_exactly_the_settings():
    settings = set(map(variable, Settings.model_fields))
    assert set(re.findall(r"^\| `(OLETALK_\w+)`", PAGES[REFERENCE / "settings.md"], re.MULTILINE)) == settings
    assert set(re.findall(r"OLETALK_\w+", MANUAL)) == settings


@pytest.mark.parametrize(
    ("name", "command"), list(commands()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_each_command_is_documented_with_its_options(name, command):
    pages = [text for text in PAGES.values() if name in text]
    assert pages
    assert command.help
    shared = PAGES[REFERENCE / "files.md"]
    for parameter in command.params:
        flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("--")]
        assert not flags or any(flag in text for flag in flags for text in (*pages, shared)), flags


def test_the_manual_names_no_command_that_does_not_exist():
    assert (
        set(re.findall(r"(?:^ *|`)oletalk ([a-z][a-z-]+)", MANUAL, re.MULTILINE))
        <= get_command(app).commands.keys()
    )


def test_each_api_call_is_documented():
    listed = set(re.findall(r"^\| `(\w+ /api/\S+)`", PAGES[REFERENCE / "api.md"], re.MULTILINE))
    assert listed == {f"{operation.method} {PREFIX}{operation.path}" for operation in OPERATIONS}


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        f"{page.relative_to(ROOT)} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert PAGES.keys() - {target for target, _ in links(README)} == {README}


def test_the_steps_use_the_words_that_the_console_shows():
    console = source("bot/console/**/*.html", "bot/console/**/*.py", "bot/console/**/*.js")
    steps = " ".join(source("docs/first-week.md", "docs/tasks/*.md").split())
    # Bold text that ends in a full stop is a warning.
    bold = [words for words in re.findall(r"\*\*(.+?)\*\*", steps) if not words.endswith(".")]
    assert [name for words in bold for name in words.split(" → ") if name not in console] == []


def test_each_way_through_the_menu_leads_to_a_tab():
    ways = re.findall(r"\*\*(\w+) → ([^*→]+?)(?:\*\*| →)", " ".join(MANUAL.split()))
    assert ways
    assert [(section, tab) for section, tab in ways if tab not in TABS.get(section, {}).values()] == []


def test_the_paths_that_the_manual_and_the_code_name_exist():
    in_manual = re.findall(r"`((?:bot|services|models|tests|benchmarks|deploy)/[\w/.-]*)`", MANUAL)
    code = source(
        "bot/**/*.py", "bot/**/*.html", "services/**/*.py", "benchmarks/**/*.py", "deploy/*/*.example"
    )
    in_code = re.findall(r"docs/[\w/-]+\.md", code)
    assert [path for path in (*in_manual, *in_code) if not (ROOT / path).exists()] == []


def test_the_imports_that_the_manual_shows_work():
    imports = re.findall(r"^from ([\w.]+) import (\w+)$", MANUAL, re.MULTILINE)
    assert imports
    for module, name in imports:
        assert resolve_name(f"{module}.{name}")
