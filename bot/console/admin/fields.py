"""Contacts' fields, and the list of places."""

import asyncio

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow, takes_uploads
from bot.console.admin.forms import settings_page
from bot.console.insights.charts import csv_download
from bot.console.pages import posted, redirect
from bot.console.uploads import uploaded
from bot.line import LINE
from services.contacts import choice_lists, field_catalogue
from services.contacts.fields import PLACE, all_fields, find_field

PATH = "/admin/fields"

routes = web.RouteTableDef()


class FieldForm(BaseModel):
    key: str = ""
    name: str = ""
    choices: str = ""


@routes.get(PATH)
@allow()
async def fields_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    fields, people = await database.read(all_fields), await database.read(field_catalogue.people_with_each)
    return await settings_page(
        request, "fields", fields=fields, people=people, as_lines=choice_lists.as_lines
    )


@routes.post(PATH)
@allow()
async def add_field(request: web.Request) -> web.Response:
    form = await posted(request, FieldForm)
    choices = choice_lists.from_lines(form.choices)
    await request.app[LINE].database.write(field_catalogue.add_field, form.name, choices, request[ACTOR])
    return redirect(PATH, "Added.")


@routes.post(f"{PATH}/choices")
@allow()
async def save_choices(request: web.Request) -> web.Response:
    form = await posted(request, FieldForm)
    choices = choice_lists.from_lines(form.choices)
    said = await request.app[LINE].database.write(choice_lists.save, form.key, choices, request[ACTOR])
    return redirect(PATH, said)


@routes.post(f"{PATH}/remove")
@allow()
async def remove_field(request: web.Request) -> web.Response:
    key = (await posted(request, FieldForm)).key
    await request.app[LINE].database.write(field_catalogue.remove_field, key, request[ACTOR])
    return redirect(PATH, "Removed.")


@routes.post(f"{PATH}/places")
@allow()
@takes_uploads(choice_lists.MOST_BYTES)
async def upload_places(request: web.Request) -> web.Response:
    async with uploaded(request) as path:
        places, unread = await asyncio.to_thread(choice_lists.read_places, path)
    said = await request.app[LINE].database.write(choice_lists.save, PLACE, places, request[ACTOR], unread)
    return redirect(PATH, said)


@routes.get(f"{PATH}/places.csv")
@allow()
async def download_places(request: web.Request) -> web.Response:
    field = await request.app[LINE].database.read(find_field, PLACE)
    return await csv_download("places", choice_lists.PLACE_COLUMNS, choice_lists.place_rows(field.choices))
