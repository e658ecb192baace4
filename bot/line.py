"""A running line, as its pages and API see it."""

from dataclasses import dataclass

from aiohttp import web

from bot.settings import Settings
from models.database import Database
from services.channels import Channel
from services.intake.queue import Intake
from services.packs.live import LiveModels
from services.saved_replies.adviser import Adviser
from services.themes.coding.ranker import LiveRanker
from services.vectors.index import MeaningIndex
from services.vectors.live import LiveEncoder


@dataclass(frozen=True)
class Line:
    settings: Settings
    database: Database
    intake: Intake
    channels: dict[str, Channel]
    models: LiveModels
    encoder: LiveEncoder
    meanings: MeaningIndex
    adviser: Adviser
    ranker: LiveRanker


LINE = web.AppKey("line", Line)
