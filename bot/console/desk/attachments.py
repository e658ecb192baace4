"""Pictures, voice notes and files, passed on from the provider."""

from aiohttp import web

from bot.access import ACTOR, allow
from bot.console.pages import ID
from bot.line import LINE
from models.accounts import Role
from services.inbox import attachments

# The sender chooses the content type, so only formats that cannot hold a script are shown in place.
_SHOWN_IN_PLACE = frozenset({
    "image/jpeg", "image/png", "image/gif", "image/webp", "video/mp4", "video/webm", "video/3gpp",
    "audio/ogg", "audio/mpeg", "audio/mp4", "audio/aac", "audio/amr", "audio/wav",
})  # fmt: skip
_HEADERS = {
    "Accept-Ranges": "bytes",
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self'; media-src 'self'; sandbox allow-same-origin"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
}

routes = web.RouteTableDef()


@routes.get(f"/inbox/messages/{ID}/attachments/" + r"{position:\d{1,2}}")
@allow(Role.MODERATOR)
async def attachment(request: web.Request) -> web.Response:
    line, path = request.app[LINE], request.match_info
    content_type, content = await attachments.fetch(
        line.database, line.channels, int(path["id"]), int(path["position"]), request[ACTOR]
    )
    response = _in_the_range_asked(request, content)
    response.headers.update(_HEADERS)
    if content_type not in _SHOWN_IN_PLACE:
        ending = ".pdf" if content_type == "application/pdf" else ""
        response.headers["Content-Disposition"] = f'attachment; filename="attachment-{path["id"]}{ending}"'
        content_type = "application/octet-stream"
    response.content_type = content_type
    return response


def _in_the_range_asked(request: web.Request, content: bytes) -> web.Response:
    """A phone plays only what it can ask for in parts. A range that cannot be read gets the whole."""
    try:
        wanted = request.http_range
    except ValueError:
        wanted = slice(None)
    if wanted.start is None:
        return web.Response(body=content)
    if not (part := range(len(content))[wanted]):
        return web.Response(status=416, headers={"Content-Range": f"bytes */{len(content)}"})
    position = f"bytes {part[0]}-{part[-1]}/{len(content)}"
    return web.Response(status=206, body=content[wanted], headers={"Content-Range": position})
