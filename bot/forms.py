"""A request's form."""

from typing import Any

from aiohttp import web
from multidict import MultiMapping

from services.language.errors import Refusal

REQUESTED_WITH = "X-Requested-With"  # sent by the console's scripts


async def form_of(request: web.Request) -> MultiMapping[Any]:
    """Once this has passed, `request.post()` cannot fail."""
    try:
        return await request.post()
    except (ValueError, LookupError) as error:
        raise Refusal("The form is malformed, or is not UTF-8.") from error
