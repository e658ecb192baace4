"""What a moderator does in a thread, short of writing a reply."""

from datetime import date
from typing import Annotated, Literal

from aiohttp import web
from pydantic import BaseModel, Field, Json
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.pages import ID, posted, queried
from bot.line import LINE
from models.accounts import Role, User
from models.base import RowNumber
from services.accounts.credentials import Actor
from services.channels import Intent
from services.contacts.conversations import conversation_by_id
from services.inbox import actions, contact_fields, reminders, tags, thread
from services.inbox.seen import PostedSeen, Seen
from services.inbox.undo import Undo, has_claim, standing, undo
from services.labelling.corrections import correct

routes = web.RouteTableDef()

# What is said of each action that can be undone.
_UNDOABLE = {
    "claim": "Claimed {}.",
    "release": "Released {}.",
    "close": "Closed {}.",
    "mute": "Muted {}.",
    "reopen": "Reopened {}.",
    "mark-urgent": "Marked {} as urgent.",
    "clear-urgent": "{} is no longer urgent.",
    "false-alarm": "Cleared {} as a false alarm.",
    "assign": "Assigned {} to {}.",
}


class Action(BaseModel):
    action: Literal[
        "claim", "take-over", "release", "close", "mute", "reopen", "mark-urgent", "clear-urgent",
        "false-alarm", "mark-shared", "clear-shared", "assign", "tag", "untag", "note",
        "remind", "forget", "set-field", "undo",
        "stop", "start", "confirm withdrawal", "cancel withdrawal",
    ]  # fmt: skip
    seen: PostedSeen = Seen()
    urgent: bool = False  # as the moderator saw it
    flags: int | None = None  # how many were open, likewise
    assignee: RowNumber | None = None
    text: str = ""
    field: str = ""
    day: date | None = None
    undo: Json[Undo] | None = None


class Correction(BaseModel):
    question: str
    label: str


class FlagLabel(BaseModel):
    is_real: bool
    seen: PostedSeen = Seen()


class MessageIds(BaseModel):
    id: Annotated[list[RowNumber], Field(max_length=thread.WINDOW)] = []


@routes.post(f"/inbox/{ID}/actions")
@allow(Role.MODERATOR)
async def act(request: web.Request) -> web.Response:
    form = await posted(request, Action)
    number, write = int(request.match_info["id"]), request.app[LINE].database.write
    return web.json_response(await write(_act_and_report, number, request[ACTOR], form))


def _act_and_report(session: Session, number: int, actor: Actor, form: Action) -> dict[str, str]:
    conversation = conversation_by_id(session, number, lock=True)
    before, had_claim = standing(session, conversation), has_claim(conversation, actor)
    _act(session, number, actor, form)
    if form.action not in _UNDOABLE:
        return {"said": "Undone."} if form.action == "undo" else {}
    change = Undo(before=before, after=standing(session, conversation), had_claim=had_claim)
    assignee = session.get_one(User, conversation.assignee_id).name if conversation.assignee_id else "nobody"
    said = _UNDOABLE[form.action].format(conversation.contact.pseudonym, assignee)
    return {"said": said, "undo": change.model_dump_json()}


def _act(session: Session, number: int, actor: Actor, form: Action) -> None:
    if form.flags is not None and form.action in ("close", "mute", "clear-urgent", "false-alarm"):
        actions.check_flags_seen(session, number, form.flags)
    match form.action:
        case "claim" | "take-over":
            actions.claim(session, number, actor, take_over=form.action == "take-over")
        case "release":
            actions.release(session, number, actor)
        case "close" | "mute":
            actions.close(
                session, number, actor, form.seen, seen_urgent=form.urgent, mute=form.action == "mute"
            )
        case "reopen":
            actions.reopen(session, number)
        case "mark-urgent":
            actions.mark_urgent(session, number, actor)
        case "clear-urgent" | "false-alarm":
            actions.clear_urgent(session, number, actor, form.seen, is_real=form.action == "clear-urgent")
        case "mark-shared" | "clear-shared":
            actions.mark_shared_phone(session, number, form.action == "mark-shared")
        case "assign":
            actions.assign(session, number, actor, form.assignee)
        case "tag":
            tags.add_tag(session, number, form.text)
        case "untag":
            tags.remove_tag(session, number, form.text)
        case "note":
            actions.add_note(session, number, actor, form.text)
        case "set-field":
            contact_fields.set_field(session, number, actor, form.field, form.text)
        case "remind":
            reminders.set_reminder(session, number, form.day)
        case "forget":
            reminders.remove_reminder(session, number)
        case "undo":
            if form.undo:
                undo(session, number, actor, form.undo)
        case _:
            actions.record_intent(session, number, actor, Intent(form.action), form.seen)


@routes.post(f"/inbox/messages/{ID}/corrections")
@allow(Role.MODERATOR)
async def correct_message(request: web.Request) -> web.Response:
    form, number = await posted(request, Correction), int(request.match_info["id"])
    await request.app[LINE].database.write(correct, number, form.question, form.label, request[ACTOR])
    return web.json_response({})


@routes.post(f"/inbox/messages/{ID}/danger")
@allow(Role.MODERATOR)
async def label_flag(request: web.Request) -> web.Response:
    form, number = await posted(request, FlagLabel), int(request.match_info["id"])
    await request.app[LINE].database.write(
        actions.label_flag, number, request[ACTOR], form.seen, form.is_real
    )
    return web.json_response({})


@routes.get("/inbox/reasons")
@allow(Role.MODERATOR)
async def reasons(request: web.Request) -> web.Response:
    """Apart from the thread, which must open at once even if the models are slow to load, or broken."""
    line = request.app[LINE]
    words = await line.database.read(thread.reasons, line.models, queried(request, MessageIds).id)
    return web.json_response(words)
