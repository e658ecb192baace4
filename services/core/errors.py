"""Kinds of refusal, which pages and the API turn into status codes."""

from typing import TYPE_CHECKING

from services.language.errors import Refusal

if TYPE_CHECKING:
    from pydantic import ValidationError

# Pydantic's own words are for programmers.
_ADVICE = {
    "missing": "This must be given",
    "string_too_long": "Use at most {max_length:,} characters",
    "string_too_short": "This is too short",
    "too_long": "Give at most {max_length:,}",
    "too_short": "Give at least {min_length:,}",
    "less_than_equal": "Give {le} or less",
    "greater_than_equal": "Give {ge} or more",
    "enum": "Choose {expected}",
    "literal_error": "Choose {expected}",
    "int_parsing": "Give a whole number",
    "date_from_datetime_parsing": "Give a date, such as 2024-01-25",
    "datetime_from_date_parsing": "Give a date and a time, such as 2024-01-25 19:00",
    "url_parsing": "Give a web address that begins with https://",
    "url_scheme": "Give a web address that begins with https://",
}


class NotFound(Refusal):
    """The thing asked for does not exist."""


class Conflict(Refusal):
    """The request is well formed, but the state of the line does not allow it."""


class Overwrite(Conflict):
    """Saving would replace a text unseen. To go on, a form sends that text back as `overwrite`."""

    def __init__(self, reason: str, theirs: str) -> None:
        super().__init__(reason)
        self.theirs = theirs


class Unavailable(Refusal):
    """The line cannot do it now, and may be able to soon."""


def explained(error: "ValidationError") -> str:
    """The first fault, in a sentence that names the field and does not quote its value."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    reason = fault["msg"].removeprefix("Value error, ")
    if advice := _ADVICE.get(fault["type"]):
        reason = advice.format_map(fault.get("ctx", {}))
    is_ours = fault["type"] == "value_error"  # and so already says what it is about
    return f"{field}: {reason}." if field and not is_ours else f"{reason}."
