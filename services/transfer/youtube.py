"""The three calls to the YouTube Data API that collecting needs. Each costs one unit of the daily quota."""

import asyncio
import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from aiohttp import ClientError, ClientSession

from services.core.errors import Unavailable
from services.language.errors import Refusal

RETRY_SECONDS: tuple[float, ...] = (1, 4, 15)
_OUT_OF_QUOTA = {"quotaExceeded", "dailyLimitExceeded"}
_PASSING = {"rateLimitExceeded", "userRateLimitExceeded"}
_BAD_OR_UNLUCKY = "processingFailure"
_CLOSED = {
    "commentsDisabled": "its comments are turned off",
    "videoNotFound": "there is no such video",
    "playlistNotFound": "it has no public videos",
    "playlistItemsNotAccessible": "it has no public videos",
    "channelNotFound": "there is no such channel",
    "channelForbidden": "the channel is not public",
    "channelClosed": "the channel is closed",
    "channelSuspended": "the channel is suspended",
}
_VIDEO = re.compile(r"[\w-]{11}", re.ASCII)
_CHANNEL = re.compile(r"UC[\w-]{22}|@[\w.·-]{1,30}")
_LINK = re.compile(
    r"(https?://)?(youtu\.be/|(www\.|m\.)?youtube\.com/"
    r"(watch\?([^&]*&)*?v=|(shorts|live|embed|channel)/|(?=@)))(?P<name>[^/?&#]+)"
)


class Closed(Exception):
    """This video or channel has nothing to give, though others may."""


class StaleToken(Exception):
    """YouTube no longer honours the token for a page."""


class ResultPage(NamedTuple):
    items: list[str]
    next: str | None


def source_of(given: str) -> str:
    """The video's id, or the channel's id or handle, from itself or from a link to it."""
    link = _LINK.match(unquote(given))
    name = link["name"] if link else given
    if not (_VIDEO.fullmatch(name) or is_channel(name)):
        raise Refusal(
            f"{given[:100]} is not a YouTube video or channel. Give its link, its id or its @handle."
        )
    return name


def is_channel(source: str) -> bool:
    return bool(_CHANNEL.fullmatch(source))


class YouTube:
    def __init__(self, http: ClientSession, origin: str, key: str) -> None:
        self._http, self._origin, self._key = http, origin, key

    async def uploads_of(self, channel: str) -> str:
        """The playlist of all that a channel has published."""
        by = "forHandle" if channel.startswith("@") else "id"
        found = await self._get("channels", part="contentDetails", **{by: channel})
        if not found.get("items"):
            raise Closed("there is no such channel")
        return str(found["items"][0]["contentDetails"]["relatedPlaylists"]["uploads"])

    async def videos(self, playlist: str, token: str | None) -> ResultPage:
        found = await self._get(
            "playlistItems", part="contentDetails", playlistId=playlist, maxResults="50", pageToken=token
        )
        videos = [item["contentDetails"]["videoId"] for item in found.get("items", ())]
        return ResultPage(videos, found.get("nextPageToken"))

    async def comments(self, video: str, token: str | None) -> ResultPage:
        """Only their text leaves this method. A thread brings its first few replies along."""
        found = await self._get(
            "commentThreads",
            part="snippet,replies",
            videoId=video,
            textFormat="plainText",
            maxResults="100",
            pageToken=token,
        )
        texts = []
        for thread in found.get("items", ()):
            comments = [thread["snippet"]["topLevelComment"], *thread.get("replies", {}).get("comments", ())]
            authors = [comment["snippet"].get("authorDisplayName", "") for comment in comments]
            texts += [_without(authors, comment["snippet"].get("textDisplay", "")) for comment in comments]
        return ResultPage(texts, found.get("nextPageToken"))

    async def _get(self, resource: str, **fields: str | None) -> dict[str, Any]:
        query = {name: value for name, value in fields.items() if value}
        reason = ""
        for wait in (0, *RETRY_SECONDS):
            await asyncio.sleep(wait)
            try:
                # In a header, the key stays out of any error or log that quotes the address.
                async with self._http.get(
                    f"{self._origin}/youtube/v3/{resource}",
                    params=query,
                    headers={"X-Goog-Api-Key": self._key},
                    allow_redirects=False,
                ) as response:
                    body: dict[str, Any] = await response.json()
            except (ClientError, TimeoutError, ValueError):
                continue
            if response.status == 200:
                return body
            reason = self._passing_reason(response.status, body.get("error", {}), "pageToken" in query)
        if reason == _BAD_OR_UNLUCKY:  # stopping here would stop every later run at the same place
            raise StaleToken if "pageToken" in query else Closed("YouTube keeps failing on it")
        raise Unavailable(
            "YouTube cannot be reached, or keeps failing. Run the same command later to carry on."
        )

    def _passing_reason(self, status: int, error: dict[str, Any], paging: bool) -> str:
        """Raises unless another try may go better."""
        detail: dict[str, str] = next(iter(error.get("errors", ())), {})
        reason = detail.get("reason", "")
        # A key that is barred from the API is "forbidden" too, but in another domain.
        if reason == "forbidden" and detail.get("domain") == "youtube.commentThread":
            raise Closed("its comments are private, or for members only")
        if reason in _OUT_OF_QUOTA:
            raise Unavailable(
                "Today's quota is used up. Run the same command after midnight Pacific time to carry on."
            )
        if reason in _CLOSED:
            raise Closed(_CLOSED[reason])
        if paging and reason == "invalidPageToken":
            raise StaleToken
        if status < 500 and status != 429 and reason not in (*_PASSING, _BAD_OR_UNLUCKY):
            said = str(error.get("message", status)).replace(self._key, "…")[:300]
            raise Refusal(
                f"YouTube refused: {said} Check OLETALK_YOUTUBE_API_KEY, and that its API is enabled."
            )
        return reason


def _without(authors: list[str], text: str) -> str:
    """A reply names whoever it answers, in a form that masking may not take for a handle."""
    for author in sorted(filter(None, authors), key=len, reverse=True):
        text = text.replace(f"@{author.removeprefix('@')}", "")
    return text.lstrip("@\u200b ")
