"""For a moderator who cannot read a variety: a message's words in English, and the dictionary."""

from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from bot.access import allow
from bot.console.pages import ID, posted, queried, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.inbox.glosses import message_in_english
from services.labelling import dictionary
from services.language.dictionary import DictionaryEntry
from services.language.errors import Refusal
from services.questions.catalogue import variety_codes

_DICTIONARY = "/replies/dictionary"

routes = web.RouteTableDef()


class SoughtWord(BaseModel):
    word: str = Field("", max_length=200)
    variety: str = ""
    gloss: str = ""


@routes.get(f"/inbox/messages/{ID}/gloss")
@allow(Role.MODERATOR)
async def gloss(request: web.Request) -> web.Response:
    line = request.app[LINE]
    variety, glosses = await line.database.read(
        message_in_english, line.models, int(request.match_info["id"])
    )
    return render(request, "desk/gloss.html", variety=variety, glosses=glosses)


@routes.get(_DICTIONARY)
@allow(Role.MODERATOR)
async def look_up(request: web.Request) -> web.Response:
    return await _page(request, queried(request, SoughtWord))


@routes.post(_DICTIONARY)
@allow(Role.MODERATOR)
async def propose(request: web.Request) -> web.Response:
    form = await posted(request, SoughtWord)
    entry = DictionaryEntry(form.word, form.variety, gloss=form.gloss)
    try:
        await request.app[LINE].database.write(dictionary.propose_meaning, entry)
    except Refusal as refusal:
        response = await _page(request, form, str(refusal))
        response.set_status(web.HTTPBadRequest.status_code)
        return response
    return redirect(_DICTIONARY, "Proposed. It is used once an analyst or an admin accepts it.")


async def _page(request: web.Request, sought: SoughtWord, problem: str = "") -> web.Response:
    line, word = request.app[LINE], sought.word.strip()

    def found(session: Session) -> dict[str, object]:
        return {
            "entries": dictionary.accepted_words(session, word),
            "guesses": line.models.glossary(session).look_up(word) if word else {},
            "codes": variety_codes(session),
        }

    context = await line.database.read(found)
    return render(request, "replies/dictionary.html", sought=sought, problem=problem, **context)
