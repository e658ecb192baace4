"""The columns that an import reads: the one row that every other product's file is translated into."""

import re
from functools import lru_cache

from services.language.text.characters import folded

OPTIONAL_FIELDS = (
    "from", "to", "date", "time", "created_at", "provider_id", "id", "channel", "direction", "kind", "status",
    "tags", "pack", "opted_out",
)  # fmt: skip
ALIASES = {
    "text": ("body", "message"),
    "from": ("contact", "sender", "phone", "phone number", "msisdn"),
    "date": ("timestamp", "datetime", "sent at", "received at", "date sent", "sent date"),
    "provider_id": ("sid", "message sid"),
    "tags": ("labels",),
}
FIELD_PREFIX = "contact_"
"""Heads a field's column in an export, since a question may be called `age` too."""
ADDRESS_SEPARATOR = "\x1f"  # between one person's addresses, in `from`
TELEGRAM_PREFIX = "telegram:"  # as the line's own channel writes an address

_MAX_NAME_LENGTH = 500
_NAME_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")


def label_columns(question: str) -> tuple[str, str]:
    """A question's answer, and who gave it. An export has the same two."""
    return question, f"{question}_source"


def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return _short_key(name) if len(name) <= _MAX_NAME_LENGTH else name


@lru_cache(maxsize=1024)
def _short_key(name: str) -> str:
    return _NAME_SPACING.sub("", folded(name))
