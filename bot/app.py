"""The one place where settings, services and channels are wired together."""

import asyncio
import pkgutil
from collections.abc import AsyncIterator, Iterator
from functools import partial
from importlib import import_module
from types import ModuleType

from aiohttp import web

import bot.api
import bot.console
import bot.jobs
from bot import access, health, responses, submissions
from bot.channels.practice import Practice
from bot.channels.provider import Provider, Wiring
from bot.console.pages import STATIC_FOLDER
from bot.line import LINE, Line
from bot.settings import Settings
from services.core.background_jobs import (
    ANALYSIS_LOCK,
    HOUSEKEEPING_LOCK,
    BackgroundJob,
    repeat,
    watchdog,
    while_leader,
)
from services.core.processes import run_child
from services.intake.queue import Intake
from services.operations.health import Readiness
from services.operations.startup import open_database
from services.outbox.lookout import Lookout
from services.outbox.sender import Sender
from services.packs.live import LiveModels
from services.saved_replies.adviser import Adviser
from services.themes.coding.ranker import LiveRanker
from services.vectors.index import MeaningIndex
from services.vectors.live import LiveEncoder

MAX_HEADERS = 48  # of 8 KB each; a browser behind two proxies sends about 35

PROVIDERS = web.AppKey("providers", list[Provider])


def connect_providers(wiring: Wiring) -> list[Provider]:
    """An SDK that is not used is never imported."""
    return [pkgutil.resolve_name(on.adapter)(wiring, secret) for on, secret in wiring.settings.adapters()]


def create_app(settings: Settings, *, practice: bool = False, analysing: bool = True) -> web.Application:
    database = open_database(settings.database)
    intake, models, encoder = Intake(database), LiveModels(), LiveEncoder(database)
    providers: list[Provider] = (
        [Practice()] if practice else connect_providers(Wiring(settings, database, intake))
    )
    channels = {channel.name: channel for provider in providers for channel in provider.channels}

    app = web.Application(
        middlewares=[responses.readable_errors, access.guard, submissions.one_action],
        client_max_size=access.STRANGERS_BODY_BYTES,
        # No provider or browser compresses a request, and inflating one is work that anyone could order.
        handler_args={"auto_decompress": False, "max_headers": MAX_HEADERS},
    )
    meanings, adviser = MeaningIndex(database, models, encoder), Adviser(database, models, encoder)
    app[LINE] = Line(
        settings, database, intake, channels, models, encoder, meanings, adviser, LiveRanker(database)
    )
    app[PROVIDERS] = providers
    app[health.READINESS] = Readiness(database)
    for provider in providers:
        app.add_routes(provider.routes())
    for module in (health, *_modules(bot.api), *_modules(bot.console)):
        app.add_routes(getattr(module, "routes", ()))
    app.router.add_static("/static", STATIC_FOLDER, name="static")
    app.on_response_prepare.append(responses.add_safe_headers)
    app.cleanup_ctx.append(partial(_in_the_background, analysing=analysing))
    return app


def _modules(package: ModuleType) -> Iterator[ModuleType]:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        yield import_module(module.name)


async def _in_the_background(app: web.Application, analysing: bool) -> AsyncIterator[None]:
    line = app[LINE]
    database = line.database
    work = [while_leader(database, HOUSEKEEPING_LOCK, _housekeeping(line))]
    work.append(repeat(BackgroundJob("ranking for coders", line.ranker.run)))
    lookout = Lookout(database)
    for provider in app[PROVIDERS]:
        senders = [
            BackgroundJob(f"sending on {channel.name}", Sender(database, lookout, channel, line.channels).run)
            for channel in provider.channels
        ]
        work.append(while_leader(database, provider.name, [*senders, *provider.jobs()]))
    if not database.file:
        work.append(repeat(watchdog(database)))
    if analysing:
        analysis = BackgroundJob("analysis", partial(run_child, "services.analysis.worker", database))
        if database.file:
            work.append(while_leader(database, ANALYSIS_LOCK, [analysis]))
        else:
            work += while_leader(database, ANALYSIS_LOCK, []), repeat(analysis)
        if line.settings.encoder == "on":
            work.append(repeat(BackgroundJob("encoder", line.encoder.run, every=5)))
    tasks = [asyncio.create_task(each) for each in work]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    for provider in app[PROVIDERS]:
        await provider.close()
    database.close()


def _housekeeping(line: Line) -> list[BackgroundJob]:
    """What one process does for the whole line. A module in `bot.jobs` adds to it."""
    return [job for module in _modules(bot.jobs) for job in module.jobs(line)]
