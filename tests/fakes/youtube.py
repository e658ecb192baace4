"""The YouTube Data API, as far as collecting comments goes."""

from aiohttp import web

KEY = "AIza-test-key"
CHANNEL = "UC" + "a" * 22
HANDLE = "@bajancomedy"
PAGE = 2


def _error(status, reason, message="No.", domain="global"):
    detail = {"reason": reason, "message": message, "domain": domain}
    body = {"error": {"code": status, "message": message, "errors": [detail]}}
    return web.json_response(body, status=status)


def _comment(text, author):
    snippet = {"textDisplay": text, "authorDisplayName": author, "authorChannelId": {"value": "UCauthor"}}
    return {"id": "Ugx", "snippet": snippet}


class FakeYouTube:
    def __init__(self):
        self.videos = {}  # each one's threads, as lists of texts; None where comments are turned off
        self.errors = {}  # the status, reason and domain that some videos always give
        self.quota = 1000
        self.faults = []  # statuses for the next calls
        self.tokens = "first"  # changing it makes the earlier ones stale
        self.calls = []

    def app(self):
        app = web.Application()
        app.router.add_get("/youtube/v3/{resource}", self._answer)
        return app

    async def _answer(self, request):
        query = request.query
        self.calls.append(dict(query))
        if request.headers.get("X-Goog-Api-Key") != KEY:
            return _error(400, "badRequest", "API key not valid. Please pass a valid API key.")
        if self.faults:
            return web.Response(status=self.faults.pop(), text="<html>Try later</html>")
        if not self.quota:
            return _error(403, "quotaExceeded")
        self.quota -= 1
        if not query.get("pageToken", self.tokens).startswith(self.tokens):
            return _error(400, "invalidPageToken")
        match request.match_info["resource"]:
            case "channels" if query.get("id") == CHANNEL or query.get("forHandle") == HANDLE:
                return self._page([{"contentDetails": {"relatedPlaylists": {"uploads": "UUa"}}}], query)
            case "channels":
                return web.json_response({"pageInfo": {"totalResults": 0}})
            case "playlistItems":
                return self._page([{"contentDetails": {"videoId": video}} for video in self.videos], query)
        if error := self.errors.get(query["videoId"]):
            return _error(*error[:2], domain=error[2])
        if query["videoId"] not in self.videos:
            return _error(404, "videoNotFound")
        if (threads := self.videos[query["videoId"]]) is None:
            return _error(403, "commentsDisabled")
        return self._page([self._thread(*texts) for texts in threads], query)

    def _thread(self, first, *replies):
        thread = {"snippet": {"topLevelComment": _comment(first, "Marcia Brathwaite")}}
        return thread | (
            {"replies": {"comments": [_comment(r, "@kemar-246") for r in replies]}} if replies else {}
        )

    def _page(self, items, query):
        start = int(query.get("pageToken", "-0").split("-")[1])
        more = {"nextPageToken": f"{self.tokens}-{start + PAGE}"} if start + PAGE < len(items) else {}
        return web.json_response({"items": items[start : start + PAGE], **more})
