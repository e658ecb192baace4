import json

import pytest

from tests.commands import printed

pytestmark = pytest.mark.sqlite_only


async def test_a_user_is_added_given_a_new_password_and_removed(line):
    async def signs_in(password):
        form = {"name": "ama", "password": password}
        return (await line.http.post("/sign-in", data=form, allow_redirects=False)).status == 303

    assert "at least 10" in printed("user add Ama", typed="short\n")
    printed("user add Ama --role analyst", typed="first password\r\n")
    assert json.loads(printed("user list --format jsonl"))["role"] == "analyst"
    printed("user role Ama --role labeller")
    assert "labeller" in printed("user list")
    assert await signs_in("first password")
    printed("user password Ama", typed="second password\n")
    assert (await signs_in("first password"), await signs_in("second password")) == (False, True)
    printed("user remove Ama")
    assert not await signs_in("second password")
    assert "/join/" in printed("user add Ama --link")


async def test_a_token_works_until_it_is_removed(line):
    headers = {"Authorization": f"Bearer {printed('token create --role moderator --name radio').strip()}"}
    assert (await line.http.get("/api/v1/conversations", headers=headers)).ok
    assert "radio" in printed("token list")
    assert "no user called radio" in printed("user remove radio")
    printed("token remove radio")
    assert (await line.http.get("/api/v1/conversations", headers=headers)).status == 401
