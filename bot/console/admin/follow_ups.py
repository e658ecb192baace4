"""Writing sequences of follow-up questions, and trying answers on them."""

from typing import Any

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.admin.forms import by_variety, settings_page
from bot.console.pages import ID, posted, redirect, render
from bot.line import LINE
from bot.submissions import repeatable
from models.follow_ups import NEVER_ASKED
from services.contacts.fields import fields_by_key, find_field
from services.contacts.wordings import next_best_wording
from services.danger.screen import Screen
from services.follow_ups import sequences
from services.follow_ups.reading import FieldReader
from services.follow_ups.sequences import MOST_QUESTIONS, SequenceDraft, SequenceQuestion
from services.insights.episodes import all_episodes
from services.language.errors import Refusal
from services.language.varieties import ENGLISH, UNDETERMINED

PATH = "/admin/follow-ups"
_SUGGESTED = {
    "age": "Thank you for writing. How old are you? You can answer SKIP to any question.",
    "gender": "What is your gender?",
    "place": "Where do you live?",
}

routes = web.RouteTableDef()


class SequenceForm(BaseModel):
    name: str = ""
    episode: str | None = None
    lapse_hours: int = 24
    is_on: bool = False
    remove: bool = False


class AnswerTrial(BaseModel):
    text: str = ""
    field: str
    variety: str = UNDETERMINED


@routes.get(PATH)
@allow()
async def sequences_page(request: web.Request) -> web.Response:
    return await settings_page(request, "follow_ups", **await request.app[LINE].database.read(_overview))


def _overview(session: Session) -> dict[str, Any]:
    return {
        "sequences": sequences.all_sequences(session),
        "counts": sequences.state_counts(session),
        "never_asked": NEVER_ASKED,
        "fields": fields_by_key(session),
    }


@routes.get(f"{PATH}/new")
@routes.get(f"{PATH}/{ID}")
@allow()
async def sequence_page(request: web.Request) -> web.Response:
    shown = await request.app[LINE].database.read(_editor, _number(request))
    return await settings_page(request, "follow_up", slots=MOST_QUESTIONS, **shown)


def _editor(session: Session, number: int | None) -> dict[str, Any]:
    fields = fields_by_key(session)
    sequence = sequences.sequence_by_id(session, number) if number else None
    suggested = {key: {ENGLISH: text} for key, text in _SUGGESTED.items() if fields[key].groups}
    questions = sequence.questions if sequence else suggested
    return {
        "sequence": sequence,
        "questions": [(key, wordings) for key, wordings in questions.items() if key in fields],
        "fields": fields,
        "episodes": [episode.name for episode in all_episodes(session)],
    }


@routes.post(f"{PATH}/new")
@routes.post(f"{PATH}/{ID}")
@allow()
async def save_sequence(request: web.Request) -> web.Response:
    form, number = await posted(request, SequenceForm), _number(request)
    write = request.app[LINE].database.write
    if form.remove and number:
        await write(sequences.remove_sequence, request[ACTOR], number)
        return redirect(PATH, "Removed.")
    draft = SequenceDraft(
        **form.model_dump(exclude={"remove"}),
        questions=await _questions(request),
        thanks=await by_variety(request, "thanks"),
    )
    await write(sequences.save_sequence, request[ACTOR], draft, number)
    return redirect(PATH, "Saved." if draft.is_on else "Saved. It is off, so nobody is asked.")


async def _questions(request: web.Request) -> list[SequenceQuestion]:
    form, questions = await request.post(), []
    for slot in range(1, MOST_QUESTIONS + 1):
        key, wordings = str(form.get(f"field.{slot}", "")), await by_variety(request, f"question.{slot}")
        if key:
            questions.append(SequenceQuestion(key, wordings))
        elif wordings and f"had.{slot}" not in form:
            raise Refusal(f"Question {slot} has a wording but no field. Choose what it asks for.")
    return questions


def _number(request: web.Request) -> int | None:
    return int(request.match_info.get("id", 0)) or None


@routes.post(f"{PATH}/try")
@allow()
@repeatable
async def try_answer(request: web.Request) -> web.Response:
    result = await request.app[LINE].database.read(_tried, await posted(request, AnswerTrial))
    return render(request, "admin/answer_trial.html", **result)


def _tried(session: Session, trial: AnswerTrial) -> dict[str, Any]:
    """With the newest wording of the question, which may number its choices."""
    key, reader = find_field(session, trial.field).key, FieldReader(fields_by_key(session))
    asking = (each.questions[key] for each in sequences.all_sequences(session) if key in each.questions)
    wording = next_best_wording(next(asking, {ENGLISH: ""}), trial.variety)
    screened = Screen.load(session).read(trial.text)
    reading = reader.read(screened.masked_text, key, reader.fields, wording, trial.variety)
    return {"screened": screened, "reading": reading, "fields": reader.fields}
