"""The masked log: messages, labels, statistics and SQL."""

from typing import Annotated

from aiohttp import web
from pydantic import AfterValidator, BaseModel, Field

from bot.access import ACTOR
from bot.api.operations import operation
from bot.line import LINE
from models.accounts import Role
from services.insights import dashboard, messages
from services.insights.figures import Statistics, StatisticsQuery
from services.insights.selection import Name
from services.labelling.corrections import correct
from services.language.text.characters import storable
from services.questions.catalogue import MAX_OPTION_LENGTH, MAX_OPTIONS, all_questions, joined_codes
from services.sql import queries

Cell = Annotated[
    str, Field(min_length=1, max_length=MAX_OPTIONS * (MAX_OPTION_LENGTH + 2)), AfterValidator(storable)
]


class Question(BaseModel, from_attributes=True):
    key: str
    prompt: str
    options: list[str]
    several: bool = Field(description="Whether a message may have several of the options, or none.")
    episodes: list[str] = Field(description="The episodes that it is asked of. Empty for every message.")


class Questions(BaseModel):
    items: list[Question]


class CountedField(BaseModel):
    key: str
    name: str
    groups: list[str] = Field(description="The bands or choices that five or more people are in.")


class CountedFields(BaseModel):
    items: list[CountedField]


class Label(BaseModel):
    question: Name = Field(
        examples=["sentiment"], description="sentiment, variety, or a custom question's key."
    )
    label: Cell | Annotated[list[Name], Field(max_length=MAX_OPTIONS)] = Field(
        examples=["negative"],
        description="Several answers go in a list, or between semicolons. An empty list is “none of these”.",
    )


@operation("GET", "/messages", Role.ANALYST)
async def list_messages(request: web.Request, query: messages.MessageQuery) -> messages.MessagePage:
    """Masked messages, newest first."""
    line = request.app[LINE]
    return await line.database.read(messages.messages, query, line.models)


@operation("GET", "/questions", Role.ANALYST, Role.MODERATOR)
async def list_questions(request: web.Request) -> Questions:
    """What a message can be labelled with."""
    questions = await request.app[LINE].database.read(all_questions)
    return Questions(items=[Question.model_validate(question) for question in questions])


@operation("GET", "/fields", Role.ANALYST)
async def list_fields(request: web.Request) -> CountedFields:
    """What people can be filtered and counted by."""
    found = await request.app[LINE].database.read(dashboard.choices)
    fields = (CountedField(key=key, name=f.name, groups=found.groups[key]) for key, f in found.fields.items())
    return CountedFields(items=list(fields))


@operation("POST", "/messages/{id}/labels", Role.ANALYST, Role.MODERATOR)
async def label_message(request: web.Request, body: Label) -> Label:
    """Put a person's answer in the place of the model's. Retraining learns from it."""
    number = int(request.match_info["id"])
    label = body.label if isinstance(body.label, str) else joined_codes(body.label)
    await request.app[LINE].database.write(correct, number, body.question, label, request[ACTOR])
    return body


@operation("GET", "/statistics", Role.ANALYST)
async def statistics(request: web.Request, query: StatisticsQuery) -> Statistics:
    """The dashboard's figures. Groups of fewer than five people are hidden."""
    return await request.app[LINE].database.read(dashboard.statistics, query)


@operation("POST", "/sql", Role.ANALYST)
async def run_sql(request: web.Request, body: queries.Query) -> queries.Table:
    """One read-only query over the pseudonymous views."""
    line = request.app[LINE]
    return await queries.answer(line.database, line.settings.analyst_database_url, body)
