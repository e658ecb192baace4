"""Declaring an API call once, for both its route and the OpenAPI document."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, get_origin, get_type_hints

from aiohttp import web
from pydantic import BaseModel

from bot.access import allow
from bot.console.pages import ID
from models.accounts import Role
from services.language.text.characters import storable

PREFIX = "/api/v1"

Function = Callable[..., Awaitable[BaseModel]]


@dataclass(frozen=True)
class Operation:
    """A function that takes the request and, where it declares them, a typed `query` and `body`."""

    method: str
    path: str
    roles: tuple[Role, ...]
    status: int
    function: Function
    headers: tuple[str, ...]

    @property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    def route(self) -> web.RouteDef:
        query, body = self.types.get("query"), self.types.get("body")

        @allow(*self.roles)
        async def handle(request: web.Request) -> web.Response:
            arguments = {}
            if query:
                arguments["query"] = query.model_validate(_parameters(request, query))
            if body:
                arguments["body"] = body.model_validate_json(await request.read())
            answer = await self.function(request, **arguments)
            return web.json_response(text=answer.model_dump_json(), status=self.status)

        return web.route(self.method, PREFIX + self.path.replace("{id}", ID), handle)


def _parameters(request: web.Request, query: type[BaseModel]) -> dict[str, Any]:
    """A list takes every value of its name."""
    lists = {name for name, field in query.model_fields.items() if get_origin(field.annotation) is list}
    return {
        name: list(map(storable, request.query.getall(name))) if name in lists else storable(value)
        for name, value in request.query.items()
    }


def operation(
    method: str, path: str, *roles: Role, status: int = 200, headers: tuple[str, ...] = ()
) -> Callable[[Function], Operation]:
    return lambda function: Operation(method, path, roles, status, function, headers)
