import re
from functools import partial
from pathlib import Path

from aiohttp import ClientSession, CookieJar

from tests.broadcasts import words_on
from tests.demo import demo
from tests.harness import eventually


async def test_the_demo_ignores_settings_and_leaves_nothing_behind(providers, monkeypatch, tmp_path):
    for name, value in providers.settings().items():
        monkeypatch.setenv(f"OLETALK_{name.upper()}", value)
    monkeypatch.setenv("OLETALK_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    monkeypatch.setenv("OLETALK_PUBLIC_URL", "not even an address")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    async with demo() as link, ClientSession(cookie_jar=CookieJar(unsafe=True)) as http:
        inbox = await http.get(link)
        page = await inbox.text()
        assert inbox.url.path == "/inbox"
        assert page.index("nataka kujiua") < page.index("Ah real frighten")
        assert "model-written" in page

        async def has_rows(**filters):
            return 'id="row-' in await (await http.get(inbox.url.with_query(filters))).text()

        for state in ("answered", "closed"):
            await eventually(partial(has_rows, state=state, sentiment="positive"))
        invitation = await words_on(http, inbox.url.with_path("/broadcasts/1"))
        assert re.search(r"Finished Results \d\d Reached \d\d Wrote back", invitation)
        questions = await words_on(http, inbox.url.with_path("/admin/follow-ups"))
        assert re.search(r"About you On For new people.* Age \d\d \d\d ", questions)
        assert "Kisumu" in await words_on(http, inbox.url.with_path("/insights"))
        assert (await http.post(inbox.url.with_path("/hooks/twilio"))).status == 404

    assert not providers.requests + providers.telegram_calls
    assert not [*tmp_path.iterdir(), *Path.cwd().iterdir()]
