"""The analysts' page for seeing and changing the labels that are settled."""

from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.learning.questions import AnswerForm, learning_page
from bot.console.pages import ID, posted, queried, redirect
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.labelling import corrections, review
from services.questions.catalogue import VARIETY, all_questions, find_question

routes = web.RouteTableDef()

_LABELS = "/learning/labels"


class LabelFilter(BaseModel):
    question: str = VARIETY
    answer: str = ""
    q: str = Field("", max_length=100)
    before: RowNumber | None = None


@routes.get(_LABELS)
@allow(Role.ANALYST)
async def labels(request: web.Request) -> web.Response:
    wanted = queried(request, LabelFilter)

    def listed(session: Session) -> dict[str, object]:
        question = find_question(session, wanted.question)
        answer = wanted.answer if wanted.answer in question.options else ""
        cases = review.settled(session, question, answer, wanted.q, wanted.before)
        more = len(cases) == review.SHOWN and request.rel_url.update_query(before=cases[-1].task.id)
        return {"questions": all_questions(session), "question": question, "cases": cases, "more": more}

    found = await request.app[LINE].database.read(listed)
    return await learning_page(
        request, "labels", **found, wanted=wanted, query=request.rel_url.raw_query_string
    )


@routes.post(f"{_LABELS}/{ID}")
@allow(Role.ANALYST)
async def change(request: web.Request) -> web.Response:
    label, task_id = (await posted(request, AnswerForm)).answer, int(request.match_info["id"])
    await request.app[LINE].database.write(corrections.rule, task_id, label, request[ACTOR])
    return _back(request, "Saved." if label else "Set aside.")


@routes.post(f"{_LABELS}/{ID}/reopen")
@allow(Role.ANALYST)
async def ask_again(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(corrections.ask_players_again, int(request.match_info["id"]))
    return _back(request, "The label is cleared, and goes back to the players.")


def _back(request: web.Request, notice: str) -> web.Response:
    return redirect(str(request.rel_url.with_path(_LABELS, keep_query=True)), notice)
