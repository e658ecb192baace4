"""Finding the themes in a selection, and making codes of them."""

from collections.abc import Iterable
from itertools import chain

from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.insights.charts import day, page
from bot.console.pages import ID, posted, queried, redirect
from bot.line import LINE
from models.accounts import Role
from models.groupings import GroupingState
from services.channels import CHANNEL_NAMES
from services.core.preferences import Profile
from services.insights.dashboard import choices
from services.insights.selection import MessageSelection, Selection, log, selected
from services.language.varieties import ENGLISH, UNDETERMINED, describe
from services.packs.live import LiveModels
from services.questions.catalogue import custom_questions
from services.themes import groupings, scheme
from services.themes.coding.scope import episodes_of
from services.themes.groups import MOST_GROUPS, MOST_MESSAGES, Contribution

routes = web.RouteTableDef()

_HOME = "/insights/themes"
_MESSAGES_ON_A_PAGE = 50
_LONGEST_GLOSSED = 400


class FindForm(BaseModel):
    count: int | None = Field(None, ge=2, le=MOST_GROUPS)


class GroupsForm(BaseModel):
    """Each group also has the fields `name-ID` and `into-ID`."""

    group: list[int] = Field([], max_length=MOST_GROUPS)
    kept: list[int] = []
    split: int | None = None
    make: bool = False
    question: str = ""  # one that exists
    key: str = ""
    prompt: str = ""


class GroupPaging(BaseModel):
    start: int = Field(0, ge=0, le=MOST_MESSAGES)


@routes.get(_HOME)
@allow(Role.ANALYST)
async def start_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    return page(
        request,
        "themes",
        query=queried(request, Selection),
        choices=await database.read(choices),
        groupings=await database.read(groupings.all_groupings),
        zone=(await database.read(Profile.load)).zone,
        most_groups=MOST_GROUPS,
    )


@routes.post(_HOME)
@allow(Role.ANALYST)
async def find(request: web.Request) -> web.Response:
    database, query = request.app[LINE].database, queried(request, Selection)
    count, ids = (await posted(request, FindForm)).count, await database.read(_latest_ids, query)
    title = title_of(query)
    if len(ids) == MOST_MESSAGES:
        title += f" (the latest {MOST_MESSAGES:,})"
    number = await database.write(groupings.ask_for_themes, ids, title, query.episode, count)
    return redirect(f"{_HOME}/{number}")


def _latest_ids(session: Session, query: Selection) -> list[int]:
    wanted = selected(session, MessageSelection(**dict(query), counted=True), log.id).where(log.text != "")
    return list(session.scalars(wanted.order_by(log.id.desc()).limit(MOST_MESSAGES)))


def title_of(query: Selection) -> str:
    parts = [
        query.episode,
        f"from {day(query.since)}" if query.since else None,
        f"to {day(query.until)}" if query.until else None,
        query.variety and describe(query.variety).name,
        query.channel and CHANNEL_NAMES.get(query.channel, query.channel),
        query.tag and f"tag {query.tag}",
        *(pair.replace(":", " ", 1) for pair in query.field),
        query.code and query.code.replace(":", " ", 1),
    ]
    return ", ".join(filter(None, parts)) or "All messages"


@routes.get(f"{_HOME}/{ID}")
@allow(Role.ANALYST)
async def groups_page(request: web.Request) -> web.Response:
    line, number = request.app[LINE], int(request.match_info["id"])
    grouping = await line.database.read(groupings.grouping_numbered, number)
    is_ready = grouping.state == GroupingState.READY
    groups = await line.database.read(groupings.group_views, number) if is_ready else []
    questions = {question.key: question for question in await line.database.read(custom_questions)}
    made = questions.get(grouping.question or "")
    episodes = await line.database.read(episodes_of, made) if made else []
    typical = chain.from_iterable(group.typical for group in groups)
    return page(
        request,
        "groups",
        grouping=grouping,
        groups=groups,
        glosses=await line.database.read(glosses_of, line.models, typical),
        questions=[question for question in questions.values() if question.several],
        free_key=f"themes_{number}" if "themes" in questions else "themes",
        coding_query={"episode": grouping.episode} if grouping.episode in episodes else {},
    )


@routes.get(f"{_HOME}/{ID}/state")
@allow(Role.ANALYST)
async def state(request: web.Request) -> web.Response:
    grouping = await request.app[LINE].database.read(
        groupings.grouping_numbered, int(request.match_info["id"])
    )
    return web.json_response(grouping.state)


def glosses_of(session: Session, models: LiveModels, messages: Iterable[Contribution]) -> dict[int, str]:
    from services.language.glosses.glossary import in_a_line  # it loads NumPy

    return {
        message.id: in_a_line(
            models.glossary(session).gloss(message.text[:_LONGEST_GLOSSED], message.variety)
        )
        for message in messages
        if message.variety not in (ENGLISH, UNDETERMINED)
    }


@routes.post(f"{_HOME}/{ID}")
@allow(Role.ANALYST)
async def change(request: web.Request) -> web.Response:
    database, number = request.app[LINE].database, int(request.match_info["id"])
    form, fields = await posted(request, GroupsForm), await request.post()
    edits = {
        group: scheme.GroupEdit.model_validate(
            {"name": fields.get(f"name-{group}", ""), "kept": group in form.kept}
            | {"merge_into": fields.get(f"into-{group}") or None}
        )
        for group in form.group
    }
    if not form.make:
        await database.write(scheme.edit_groups, number, edits, form.split)
        return redirect(f"{_HOME}/{number}", "" if form.split else "The groups are saved.")
    names = {group.id: group.name for group in await database.read(groupings.group_views, number)}
    key, prompt = (form.question, None) if form.question else (form.key, form.prompt)
    await database.write(scheme.make_codes, number, edits, names, key, prompt, request[ACTOR])
    return redirect(f"{_HOME}/{number}", "The codes are made.")


@routes.get(rf"{_HOME}/{ID}/groups/{{group:\d{{1,18}}}}")
@allow(Role.ANALYST)
async def messages_page(request: web.Request) -> web.Response:
    line, start = request.app[LINE], queried(request, GroupPaging).start
    number, group_id = int(request.match_info["id"]), int(request.match_info["group"])
    group, messages, more = await line.database.read(
        groupings.group_messages, number, group_id, start, _MESSAGES_ON_A_PAGE
    )
    return page(
        request,
        "group",
        number=number,
        group=group,
        messages=messages,
        glosses=await line.database.read(glosses_of, line.models, messages),
        next_start=start + _MESSAGES_ON_A_PAGE if more else None,
    )


@routes.post(f"{_HOME}/{ID}/again")
@allow(Role.ANALYST)
async def again(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(groupings.try_again, int(request.match_info["id"]))
    return redirect(f"{_HOME}/{request.match_info['id']}")


@routes.post(f"{_HOME}/{ID}/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(groupings.remove_grouping, int(request.match_info["id"]))
    return redirect(_HOME, "The groups are removed. Their messages and codes stay.")
