"""The line as most teams would build it from the same libraries, for `webhooks --usual` to time against.

Each request checks its signature, runs two spaCy CNN classifiers and commits one ORM row. The classifiers
are untrained, which makes them no faster.
"""

import sys

import spacy
import uvloop
from aiohttp import web
from spacy.pipeline.textcat import single_label_cnn_config
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from thinc.api import Config
from twilio.request_validator import RequestValidator

from services.language.sentiment.model import LABELS
from services.language.varieties import STARTER_VARIETIES

QUESTIONS = {"variety": STARTER_VARIETIES, "sentiment": LABELS}


class Table(DeclarativeBase):
    pass


class Text(Table):
    __tablename__ = "texts"

    id: Mapped[int] = mapped_column(primary_key=True)
    provider_id: Mapped[str] = mapped_column(unique=True)
    phone: Mapped[str] = mapped_column(index=True)
    body: Mapped[str]
    variety: Mapped[str]
    sentiment: Mapped[str]


def pipeline():
    nlp = spacy.blank("xx")
    for question, answers in QUESTIONS.items():
        component = nlp.add_pipe("textcat", question, config=Config().from_str(single_label_cnn_config))
        for answer in answers:
            component.add_label(answer)
    nlp.initialize()
    return nlp


def serve(port, file, token, public_url):
    with create_engine(f"sqlite:///{file}").begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        Table.metadata.create_all(connection)
    # More connections would only wait for one another, in sleeps of up to 100 ms.
    engine = create_async_engine(f"sqlite+aiosqlite:///{file}", pool_size=1, max_overflow=0)
    nlp, signatures = pipeline(), RequestValidator(token)

    async def webhook(request):
        fields = await request.post()
        if not signatures.validate(public_url + request.path, fields, request.headers["X-Twilio-Signature"]):
            raise web.HTTPForbidden
        chances = nlp(fields["Body"]).cats
        answers = {question: max(labels, key=chances.get) for question, labels in QUESTIONS.items()}
        async with AsyncSession(engine) as session:
            session.add(
                Text(provider_id=fields["MessageSid"], phone=fields["From"], body=fields["Body"], **answers)
            )
            await session.commit()
        return web.Response(body=b"<Response/>", content_type="text/xml")

    async def health(_):
        return web.Response()

    app = web.Application()
    app.add_routes([web.post("/hooks/twilio", webhook), web.get("/healthz", health)])
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None, loop=uvloop.new_event_loop())


if __name__ == "__main__":
    serve(*sys.argv[1:])
