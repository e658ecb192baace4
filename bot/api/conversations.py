"""The inbox, suggestions and replies."""

from aiohttp import web
from pydantic import BaseModel, Field, computed_field

from bot.access import ACTOR
from bot.api.operations import operation
from bot.line import LINE
from models.accounts import Role
from models.log import Status
from services.contacts.ages import minor_mark
from services.inbox import conversation_list
from services.outbox.queue import queue_reply


class InboxQuery(conversation_list.Filters):
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=1000)


class Conversation(BaseModel, from_attributes=True):
    id: int
    contact: str
    channel: str
    variety: str
    urgent: bool
    opted_out: bool
    state: str
    born: int | None = Field(exclude=True)

    @computed_field(description="True for as long as they may be.")  # type: ignore[prop-decorator]
    @property
    def under_18(self) -> bool:
        return minor_mark(self.born) is not None


class Conversations(BaseModel):
    items: list[Conversation]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Suggestion(BaseModel, from_attributes=True):
    title: str
    text: str
    english: str | None = Field(description="The reply's English wording, if it has one.")
    variety: str
    score: float
    unchecked: bool = Field(description="The wording is model-written, and no speaker has checked it.")


class Suggestions(BaseModel):
    items: list[Suggestion]
    fits: bool = Field(description="False when no saved reply fits, and these are only the neutral ones.")
    guesses: list[Suggestion] = Field(description="The nearest replies, when none answers the message.")


class NewReply(BaseModel):
    text: str = Field(min_length=1)


class QueuedReply(BaseModel):
    id: int
    status: Status


@operation("GET", "/conversations", Role.MODERATOR)
async def list_conversations(request: web.Request, query: InboxQuery) -> Conversations:
    """Conversations: urgent first, then longest waiting."""
    page = await request.app[LINE].database.read(conversation_list.page, query, query.cursor, query.limit)
    return Conversations(
        items=[Conversation.model_validate(row) for row in page.rows], next_cursor=page.cursor
    )


@operation("GET", "/conversations/{id}/suggestions", Role.MODERATOR)
async def suggest_replies(request: web.Request) -> Suggestions:
    """Up to three replies, in the contact's variety."""
    line = request.app[LINE]
    advice = await line.database.read(line.adviser.advise, int(request.match_info["id"]))
    return Suggestions(
        items=[Suggestion.model_validate(each) for each in advice.suggestions],
        fits=advice.fits,
        guesses=[Suggestion.model_validate(each) for each in advice.guesses],
    )


@operation("POST", "/conversations/{id}/replies", Role.MODERATOR, status=202, headers=("Idempotency-Key",))
async def send_reply(request: web.Request, body: NewReply) -> QueuedReply:
    """Put a reply in the outbox. Sending it again with the same key sends nothing more."""
    line, key = request.app[LINE], request.headers.get("Idempotency-Key")
    reply = await line.database.write(
        queue_reply, line.channels, int(request.match_info["id"]), body.text, request[ACTOR], key
    )
    return QueuedReply(id=reply.message_id, status=Status(reply.message.status))
