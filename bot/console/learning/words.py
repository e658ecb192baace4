"""The analysts' pages for the team's dictionary and its own varieties."""

import asyncio
from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow, takes_uploads
from bot.console.learning.questions import learning_page
from bot.console.pages import ID, posted, queried, redirect
from bot.console.uploads import uploaded
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from models.learning import TrainingJob, WordState
from services.labelling import dictionary, varieties
from services.language.dictionary import DictionaryEntry
from services.questions.catalogue import variety_codes
from services.tables import read_rows
from services.training import runs

routes = web.RouteTableDef()

MAX_FILE_BYTES = 20 * 2**20
_DICTIONARY = "/learning/dictionary"
_ACCEPTED = "It is in the dictionary, and applies from the next message. Old ones follow."

WordIds = list[Annotated[RowNumber, Field(ge=1)]]


class DictionaryQuery(BaseModel):
    q: str = Field("", max_length=100)


class GroupForm(BaseModel):
    offered: WordIds = Field(max_length=dictionary.MOST_PROPOSALS)
    kept: WordIds = []
    standard: str = ""
    split: bool = False


class WordForm(BaseModel):
    word: str = ""
    variety: str = ""
    standard: str = ""
    gloss: str = ""
    part_of_speech: str = ""


class NewWord(WordForm):
    overwrite: str = ""


class VarietyForm(BaseModel):
    name: str = ""


@routes.get(_DICTIONARY)
@allow(Role.ANALYST)
async def words(request: web.Request) -> web.Response:
    search = queried(request, DictionaryQuery).q

    def listed(session: Session) -> dict[str, object]:
        return {
            "groups": dictionary.proposed_groups(session),
            "new_words": dictionary.proposed_words(session),
            "entries": dictionary.accepted_words(session, search),
            "size": dictionary.count_words(session, WordState.ACCEPTED),
            "codes": variety_codes(session),
            "running": runs.unfinished(session),
        }

    found = await request.app[LINE].database.read(listed)
    return await learning_page(
        request,
        "dictionary",
        **found,
        search=search,
        shown=dictionary.SHOWN,
        parts=dictionary.PARTS_OF_SPEECH,
    )


@routes.post(f"{_DICTIONARY}/find")
@allow(Role.ANALYST)
async def find_words(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(runs.request, TrainingJob.WORDS, request[ACTOR])
    return redirect(_DICTIONARY)


@routes.post(f"{_DICTIONARY}/groups")
@allow(Role.ANALYST)
async def decide_group(request: web.Request) -> web.Response:
    form = await posted(request, GroupForm)
    kept = [] if form.split else form.kept
    await request.app[LINE].database.write(dictionary.decide_group, form.offered, kept, form.standard)
    return redirect(_DICTIONARY, "Accepted." if kept else "Split into separate words.")


@routes.post(f"{_DICTIONARY}/words")
@allow(Role.ANALYST)
async def accept(request: web.Request) -> web.Response:
    form = await posted(request, WordForm)
    await request.app[LINE].database.write(dictionary.accept, DictionaryEntry(**form.model_dump()))
    return redirect(_DICTIONARY, _ACCEPTED)


@routes.post(f"{_DICTIONARY}/words/new")
@allow(Role.ANALYST)
async def add_word(request: web.Request) -> web.Response:
    form = await posted(request, NewWord)
    entry = DictionaryEntry(**form.model_dump(exclude={"overwrite"}))
    await request.app[LINE].database.write(dictionary.add, entry, form.overwrite)
    return redirect(_DICTIONARY, _ACCEPTED)


@routes.post(f"{_DICTIONARY}/words/{ID}/dismiss")
@allow(Role.ANALYST)
async def dismiss(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(dictionary.dismiss, int(request.match_info["id"]))
    return redirect(_DICTIONARY, "Taken out. It will not be proposed again.")


@routes.get("/learning/varieties")
@allow(Role.ANALYST)
async def own_varieties(request: web.Request) -> web.Response:
    counts = await request.app[LINE].database.read(varieties.example_counts)
    return await learning_page(request, "varieties", counts=counts, fewest=varieties.FEWEST_EXAMPLES)


@routes.post("/learning/varieties")
@allow(Role.ANALYST)
@takes_uploads(MAX_FILE_BYTES)
async def add_variety(request: web.Request) -> web.Response:
    name, database = (await posted(request, VarietyForm)).name, request.app[LINE].database
    async with uploaded(request) as path:
        texts = (row["text"] for row in read_rows(path, ["text"]))
        added = await asyncio.to_thread(varieties.add_examples, database, name, texts, request[ACTOR])
    return redirect("/learning/training", f"{added} Train a pack to learn from them.")


@routes.post("/learning/varieties/remove")
@allow(Role.ANALYST)
async def remove_variety(request: web.Request) -> web.Response:
    name, database = (await posted(request, VarietyForm)).name, request.app[LINE].database
    removed = await asyncio.to_thread(varieties.remove_examples, database, name, request[ACTOR])
    return redirect(
        "/learning/varieties", f"The examples of {removed} are gone. The next pack goes without them."
    )
