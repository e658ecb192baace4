"""Defining episodes."""

from aiohttp import web
from pydantic import BaseModel, NaiveDatetime

from bot.access import ACTOR, allow
from bot.console.insights.charts import page
from bot.console.pages import ID, posted, redirect
from bot.line import LINE
from models.accounts import Role
from services.core.preferences import Profile
from services.insights.episodes import add_episode, all_episodes, remove_episode

routes = web.RouteTableDef()


class NewEpisode(BaseModel):
    name: str
    starts_at: NaiveDatetime
    ends_at: NaiveDatetime
    keyword: str = ""


@routes.get("/insights/episodes")
@allow(Role.ANALYST)
async def episodes(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    zone, defined = (await database.read(Profile.load)).zone, await database.read(all_episodes)
    return page(request, "episodes", episodes=defined, zone=zone)


@routes.post("/insights/episodes")
@allow(Role.ANALYST)
async def add(request: web.Request) -> web.Response:
    new = await posted(request, NewEpisode)
    await request.app[LINE].database.write(add_episode, **dict(new), actor=request[ACTOR])
    return redirect("/insights/episodes", "The episode is added, past messages included.")


@routes.post(f"/insights/episodes/{ID}/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(remove_episode, int(request.match_info["id"]), request[ACTOR])
    return redirect("/insights/episodes", "The episode is removed. Its messages stay.")
