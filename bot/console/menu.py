"""The console's sections and their tabs, and which of them each role has at the top of the page."""

from collections.abc import Iterable
from typing import NamedTuple

from models.accounts import Role


class Section(NamedTuple):
    title: str
    path: str
    summary: str
    roles: tuple[Role, ...]  # besides admins


class Menu(NamedTuple):
    bar: list[Section]
    more: list[Section]  # one that is in both is in the bar on a wide screen, and under More on a phone


SECTIONS = (
    Section("Inbox", "/inbox", "Read and answer", (Role.MODERATOR,)),
    Section("Search", "/search", "Find an old message", (Role.MODERATOR,)),
    Section("Replies", "/replies", "Answers that the line suggests", (Role.MODERATOR,)),
    Section("Broadcasts", "/broadcasts", "One text to many people", (Role.MODERATOR,)),
    Section("Insights", "/insights", "Charts, themes and reports", (Role.ANALYST,)),
    Section("Coding", "/coding", "Sort messages by theme", (Role.ANALYST,)),
    Section("Learning", "/learning", "Questions, labels and training", (Role.ANALYST,)),
    Section("Words", "/words", "How your audience writes", (Role.ANALYST,)),
    Section("SQL", "/sql", "Your own queries", (Role.ANALYST,)),
    Section("Label", "/label", "A game that teaches the line", (Role.LABELLER, Role.MODERATOR, Role.ANALYST)),
    Section("Settings", "/admin", "The line and its team", ()),
)

_ON_A_PHONE = 3  # the first of a role's sections
_BARS = {
    Role.ADMIN: ("Inbox", "Insights", "Settings", "Replies", "Broadcasts"),
    Role.MODERATOR: ("Inbox", "Search", "Replies", "Broadcasts", "Label"),
    Role.ANALYST: ("Insights", "Coding", "Learning", "Words", "SQL"),
    Role.LABELLER: ("Label",),
}

TABS = {
    "Broadcasts": {
        "/broadcasts": "Broadcasts",
        "/broadcasts/consent": "Imported people",
        "/broadcasts/rules": "Rules and prices",
    },
    "Insights": {
        "/insights": "Dashboard",
        "/insights/messages": "Messages",
        "/insights/episodes": "Episodes",
        "/insights/themes": "Themes",
        "/insights/reports": "Reports",
        "/insights/export": "Export",
        "/insights/import": "Import",
    },
    "Learning": {
        "/learning": "Questions",
        "/learning/disputes": "Disputes",
        "/learning/labels": "Labels",
        "/learning/players": "Players",
        "/learning/dictionary": "Dictionary",
        "/learning/varieties": "Varieties",
        "/learning/training": "Training",
    },
    "Settings": {
        "/admin/checklist": "Checklist",
        "/admin": "Line",
        "/admin/channels": "Channels",
        "/admin/team": "Team",
        "/admin/danger": "Danger phrases",
        "/admin/alerts": "Alerts",
        "/admin/automatic": "Automatic replies",
        "/admin/follow-ups": "Follow-up questions",
        "/admin/keywords": "Keywords",
        "/admin/fields": "Fields",
        "/admin/privacy": "Privacy",
        "/admin/audit": "Audit log",
    },
}


def menu_for(role: Role) -> Menu:
    allowed = [section for section in SECTIONS if role == Role.ADMIN or role in section.roles]
    return Menu(
        bar=[section for section in allowed if section.title in _BARS[role]],
        more=[section for section in allowed if section.title not in _BARS[role][:_ON_A_PHONE]],
    )


def nearest(path: str, places: Iterable[str]) -> str | None:
    """The longest of `places` that `path` is at or under."""
    return max((place for place in places if f"{path}/".startswith(f"{place}/")), key=len, default=None)
