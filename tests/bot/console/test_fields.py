from datetime import timedelta
from urllib.parse import unquote

import pytest
from aiohttp import FormData

from models.base import now
from models.fields import FieldSource
from services.contacts.field_values import NewValue, set_values
from services.privacy import contact_data, erasure
from tests.commands import answers, printed

PLACES = (
    "Counties of Kenya\n\nCounty;Code;Other names\nNairobi;47;nai, Kibera\nnairobi. ;47;Kayole\nKisumu;42;\n"
)


async def upload(admin, content):
    form = FormData()
    form.add_field("file", content.encode(), filename="counties.csv")
    response = await admin.post("/admin/fields/places", data=form, allow_redirects=False)
    return unquote(response.cookies["oletalk_notice"].value) if response.ok else await response.text()


async def test_an_admin_sets_fields_up_and_a_moderator_fills_them_as_people_write(line):
    admin, moderator = await line.console(), await line.console("moderator", "moderator")
    await line.sms("habari")

    async def set_field(field, text):
        return await moderator.post(
            "/inbox/1/actions", data={"action": "set-field", "field": field, "text": text}
        )

    assert "Choices: 2. Other names: 3. Columns not read: Code." in await upload(admin, PLACES)
    assert "counties.csv, row 3: it has no place" in await upload(
        admin, "place,other names\nEmbu,\n,Kibera\n"
    )
    assert "has no places" in await upload(admin, "place\n")
    await admin.post("/admin/fields", data={"name": "Kazi yako", "choices": "student = mwanafunzi\nfarmer"})
    await admin.post("/admin/fields", data={"name": "<b>Clinic</b>"})
    assert (await admin.post("/admin/fields", data={"name": "AGE"})).status == 409
    assert (await admin.post("/admin/fields/remove", data={"key": "age"})).status == 409
    typed = {
        "age": "kumi na sita",
        "gender": "dem",
        "place": "kayole",
        "kazi_yako": "Mwanafunzi",
        "b_clinic_b": '"><i>',
    }
    for field, text in typed.items():
        assert (await set_field(field, text)).ok
    for field, text in [("age", "200"), ("age", "18-24"), ("place", "Atlantis"), ("b_clinic_b", "x" * 201)]:
        assert "was not saved" in await (await set_field(field, text)).text()
    await admin.post("/admin/fields/choices", data={"key": "kazi_yako", "choices": "pupil = student\nfarmer"})

    assert sorted(line.column("SELECT value FROM field_values")) == [
        '"><i>',
        "16",
        "Nairobi",
        "female",
        "pupil",
    ]
    page = await (await moderator.get("/inbox/1")).text()
    assert page.count(">Under 18<") == 2  # in the list and over the thread
    assert "Set by moderator" in page
    assert "<i>" not in page
    assert "<b>Clinic" not in page + await (await admin.get("/admin/fields")).text()
    [conversation] = (await (await line.api("moderator").get("/api/v1/conversations")).json())["items"]
    assert conversation["under_18"]
    assert "born" not in conversation

    await set_field("age", "")
    assert "Under 18" not in await (await moderator.get("/inbox/1")).text()
    assert b'"pupil"' in await contact_data.export(line.database, conversation["contact"], "they asked", None)
    await erasure.erase(line.database, conversation["contact"], None)
    assert line.rows("SELECT * FROM field_values") == []


@pytest.mark.sqlite_only
async def test_an_analyst_filters_by_field_on_the_pages_and_in_the_api(line):
    analyst = await line.console("analyst")
    for number in range(6):
        await line.sms("habari", f"+25471100000{number}")
    await line.analyse()
    given = [("age", "16"), ("gender", "female")]
    values = [NewValue(who, *each, now() - timedelta(1)) for who in range(1, 7) for each in given]
    await line.database.write(set_values, values, FieldSource.IMPORT)
    chosen = "field=age:under+18&field=gender:female"

    async def got(path):
        return await (await line.api("analyst").get(f"/api/v1/{path}")).json()

    page = await (await analyst.get(f"/insights?{chosen}&by=field:gender")).text()
    assert "Sentiment, by gender" in page
    assert "field=age%3Aunder+18&amp;field=gender%3Afemale" in page
    assert (await got(f"statistics?{chosen}"))["people"] == 6
    assert (await got("statistics?field=gender:male&field=age:under+18"))["people"] is None
    assert [field["groups"] for field in (await got("fields"))["items"]] == [["under 18"], ["female"], []]
    export = await analyst.post("/insights/export", data={"field": "gender:female"})
    assert (await export.text()).count(",under 18,female") == 6
    assert (await got(f"messages?{chosen}"))["items"][0]["fields"] == {"age": "under 18", "gender": "female"}
    for query, status in {
        "by=field:shoe": 404,
        "by=shoe": 400,
        "field=gender": 400,
        "code=shoe:x": 404,
    }.items():
        assert (await analyst.get(f"/insights?{query}")).status == status


@pytest.mark.sqlite_only
def test_the_commands_take_back_the_list_that_they_print(database):
    assert "Choices: 2." in printed("places import -", typed=PLACES)
    listed = printed("places list --format csv")
    assert "Other names: 3." in printed("places import -", typed=listed)
    assert printed("places list --format csv") == listed
    printed("field", "add", "Occupation", "farmer", "student = mwanafunzi")
    assert answers("field list")[-1] == {
        "field": "occupation",
        "name": "Occupation",
        "kind": "choice",
        "groups": 2,
        "people": 0,
    }
    assert printed("field remove Occupation --yes") == "Removed the field.\n"
