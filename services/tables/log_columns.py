"""The columns that an import reads."""

OPTIONAL_FIELDS = (
    "from", "to", "date", "time", "created_at", "provider_id", "id", "channel", "direction", "kind", "status",
    "tags",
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


def label_columns(question: str) -> tuple[str, str]:
    """A question's answer, and who gave it. An export has the same two."""
    return question, f"{question}_source"
