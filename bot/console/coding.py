"""The coding page, and what its script asks for."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field, Json
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.pages import posted, queried, render
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from models.base import RowNumber
from services.core.errors import NotFound
from services.language.errors import Refusal
from services.questions.catalogue import custom_question, custom_questions
from services.questions.editing import add_codes
from services.themes.coding import decisions, screens
from services.themes.coding.decisions import MOST_DECISIONS, Decision
from services.themes.coding.offers import MOST_MESSAGES, OfferRequest
from services.themes.coding.quality import quality
from services.themes.coding.scope import NO_EPISODE, Scope, episodes_of, find_scope, scope_of

_QUESTION = r"/coding/{key:\w+}"
MOST_SKIPPED = 2000

routes = web.RouteTableDef()


class ChosenEpisode(BaseModel):
    episode: str = NO_EPISODE


class ScreenRequest(ChosenEpisode):
    view: Literal["next", "sample", "coded", "differences"] = "next"
    like: RowNumber | None = None
    words: str = Field("", max_length=200)
    code: str | None = None
    below: RowNumber | None = None
    skipped: list[RowNumber] = Field([], max_length=MOST_SKIPPED)


class DecisionsForm(ChosenEpisode):
    decisions: Json[Annotated[Sequence[Decision], Field(max_length=MOST_DECISIONS)]]
    blind: bool = False


class NewCode(BaseModel):
    name: str


class Glossed(BaseModel):
    id: list[RowNumber] = Field([], max_length=screens.ALIKE_ON_A_SCREEN)


@routes.get("/coding")
@allow(Role.ANALYST)
async def questions(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(custom_questions)
    return render(request, "coding/questions.html", questions=found)


def _opened(session: Session, request: web.Request) -> dict[str, Any]:
    """With no episode named, the newest."""
    question = custom_question(session, request.match_info["key"])
    if not (episodes := episodes_of(session, question)):
        raise NotFound("This question's episodes have been removed. Add one again, under the same name.")
    episode = queried(request, ChosenEpisode).episode if "episode" in request.query else episodes[0]
    return {
        "question": question,
        "episodes": episodes,
        "episode": scope_of(session, question, episode).episode,
    }


@routes.get(_QUESTION)
@allow(Role.ANALYST)
async def page(request: web.Request) -> web.Response:
    opened = await request.app[LINE].database.read(_opened, request)
    return render(request, "coding/page.html", most_messages=MOST_MESSAGES, **opened)


@routes.get(f"{_QUESTION}/quality")
@allow(Role.ANALYST)
async def quality_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    opened = await database.read(_opened, request)
    found = await database.read(quality, opened["question"], [opened["episode"]])
    return render(request, "coding/quality.html", quality=found, **opened)


@routes.post(f"{_QUESTION}/screen")
@allow(Role.ANALYST)
@repeatable
async def screen(request: web.Request) -> web.Response:
    """`cards` is null while the messages are being read for the first time."""
    form = await posted(request, ScreenRequest)
    scope = await request.app[LINE].database.read(find_scope, request.match_info["key"], form.episode)
    views = {"next": _suggested, "sample": _sampled, "coded": _coded, "differences": _differences}
    cards, details = await views[form.view](request, scope, form)
    shown = None if cards is None else [card.model_dump() for card in cards]
    return web.json_response({"cards": shown, "codes": scope.question.options, **details})


Screen = tuple[list[screens.CodingCard] | None, dict[str, Any]]


async def _suggested(request: web.Request, scope: Scope, form: ScreenRequest) -> Screen:
    line, key, words = request.app[LINE], scope.question.key, form.words.lower().split()
    wanted = OfferRequest(
        question=key, episode=scope.episode, like=form.like, words=words, skipped=form.skipped
    )
    if not (offer := await line.ranker.offer(wanted)):
        return None, {}
    count = screens.ON_A_SCREEN if form.like is None else screens.ALIKE_ON_A_SCREEN
    cards = await line.database.write(screens.deal, key, offer.candidates, request[ACTOR], count)
    return cards or (None if offer.progress.is_reading else []), {"progress": offer.progress.model_dump()}


async def _sampled(request: web.Request, scope: Scope, form: ScreenRequest) -> Screen:
    database, actor = request.app[LINE].database, request[ACTOR]
    sample = await database.read(screens.sample_left, scope, actor)
    cards = await database.write(screens.deal_sample, scope.question.key, sample, actor, form.skipped)
    return cards, {"sample": {"size": sample.size, "left": sum(each.copies for each in sample.left)}}


async def _coded(request: web.Request, scope: Scope, form: ScreenRequest) -> Screen:
    cards, below = await request.app[LINE].database.read(
        screens.coded_cards, scope, request[ACTOR], form.code, form.words.lower().split(), form.below
    )
    return cards, {"below": below}


async def _differences(request: web.Request, scope: Scope, form: ScreenRequest) -> Screen:
    return await request.app[LINE].database.read(screens.differences, scope, request[ACTOR], form.skipped), {}


@routes.post(f"{_QUESTION}/decisions")
@allow(Role.ANALYST)
@repeatable
async def decide(request: web.Request) -> web.Response:
    line, key, form = request.app[LINE], request.match_info["key"], await posted(request, DecisionsForm)
    clashes = await decisions.save(
        line.database, key, form.episode, form.decisions, request[ACTOR], blind=form.blind
    )
    line.ranker.note_coding(key, form.episode)
    return web.json_response({"clashes": [clash.model_dump() for clash in clashes]})


@routes.post(f"{_QUESTION}/codes")
@allow(Role.ANALYST)
@repeatable
async def add_code(request: web.Request) -> web.Response:
    """If a colleague has just added the same code, this is theirs."""
    name = (await posted(request, NewCode)).name
    question = await request.app[LINE].database.write(
        add_codes, request.match_info["key"], [name], request[ACTOR]
    )
    if (code := question.read_cell(name)) not in question.options:
        raise Refusal("That cannot be the name of a code. Choose another.")
    return web.json_response({"codes": question.options, "code": code})


@routes.get(f"{_QUESTION}/glosses")
@allow(Role.ANALYST)
async def glosses(request: web.Request) -> web.Response:
    line = request.app[LINE]
    return web.json_response(
        await line.database.read(screens.in_english, line.models, queried(request, Glossed).id)
    )
