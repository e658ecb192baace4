"""Kinds of refusal, which pages and the API turn into status codes."""

from typing import TYPE_CHECKING

from services.language.errors import Refusal

if TYPE_CHECKING:
    from pydantic import ValidationError


class NotFound(Refusal):
    """The thing asked for does not exist."""


class Conflict(Refusal):
    """The request is well formed, but the state of the line does not allow it."""


class Unavailable(Refusal):
    """The line cannot do it now, and may be able to soon."""


def explained(error: "ValidationError") -> str:
    """The first fault, in a sentence that names the field and does not quote its value."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    reason = fault["msg"].removeprefix("Value error, ")
    is_ours = fault["type"] == "value_error"  # and so already says what it is about
    return f"{field}: {reason}." if field and not is_ours else f"{reason}."
