"""Every button that posts, found by crawling a practice line, on a phone with a slow link.

Its page is opened on two phones. On one, the form is filled in and tapped again and again, and the network
repeats the request too. Then it is filled in and tapped on the other, whose page is now stale.
"""

import asyncio
import html
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from typing import NamedTuple
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from playwright.async_api import Error as BrowserError

from bot import submissions
from bot.access import ACTOR, API_PREFIXES, SESSION_COOKIE
from bot.line import LINE
from bot.responses import add_safe_headers
from models.accounts import CredentialKind, Role
from models.groupings import Grouping, GroupingState, ThemeGroup
from models.learning import Task, TaskState, Word, WordState
from models.log import Message
from services.accounts import credentials, users
from services.accounts.credentials import Actor
from services.broadcasts import drafts, preview
from services.insights.episodes import all_episodes
from services.insights.reports.catalogue import add_report
from services.insights.reports.contents import Outline
from services.labelling import game
from services.outbox import pauses
from services.practice import history
from services.questions.editing import add_question
from services.questions.samples import WRITTEN_BY_THE_AUDIENCE, usable
from services.sql.library import save_query
from tests.browser.conftest import PHONE
from tests.harness import PATIENCE_SECONDS

pytestmark = pytest.mark.sqlite_only

LATENCY_SECONDS = 0.4
LINES_AT_ONCE = 4
BUTTONS = "form[method=post] button:not([type=button]), button[form], button[data-post]"
PROGRAMMERS_WORDS = re.compile(r"--[a-z]|[a-z]_[a-z]|should (have|be a valid)|had a fault")
# What a box must hold, by its name or type, if a word or two will not do.
SAMPLES = {
    "datetime-local": "2024-01-25T19:00",
    "ends_at": "2024-01-25T20:00",
    "password": "four unrelated words here",
    "options": "yes\nno",
    "number": "1",
}
SHEET = {"name": "rows.csv", "mimeType": "text/csv", "buffer": b"reply,example,text\nAt nine.,when,when\n"}

DESCRIBE = """buttons => buttons.map((button) => ({
    url: button.dataset.post ?? button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "",
    does: button.dataset.post ? button.value : `${button.form.dataset.fields ?? ""} ${button.name}`,
    plain: button.matches("[data-plain], [data-plain] *"),
    usable: !button.disabled && !button.closest("[hidden]"),
}))"""
FILL_IN = """(button, [word, samples]) => {
    for (const fold of document.querySelectorAll("details")) fold.open ||= fold.contains(button);
    if (button.closest("#details")) document.querySelector("#show-details").click();
    if (button.dataset.post) return;
    const usable = (box) => box.name && box.checkVisibility() && !box.disabled && !box.readOnly;
    const boxes = [...button.form.querySelectorAll("input, textarea, select")].filter(usable);
    const put = (box, value) => (box.value = value, box.dispatchEvent(new Event("input", { bubbles: true })));
    const isNeeded = (box) => (box.required || box.name === "name") && box.type !== "file";
    const empty = boxes.filter((box) => isNeeded(box) && !box.value);
    for (const box of empty) put(box, samples[box.name] ?? samples[box.type] ?? word);
    if (empty.length) return;
    const kinds = ["textarea, input:not([type])", "[type=number]", "select", "[type=checkbox]"];
    const [text, number, menu, tick] = kinds
        .map((kind) => boxes.find((box) => box.matches(kind) && !box.placeholder?.match(/^-?\\d/)));
    if (text) put(text, text.value + word);
    else if (number) put(number, Number(number.value) + word.length);
    else if (menu) menu.selectedIndex = (menu.selectedIndex + (word === "mine" ? 2 : 1)) % menu.length;
    else if (tick) (word === "mine" ? boxes.findLast((box) => box.type === "checkbox") : tick).click();
}"""
UPLOAD = """button => button.form?.querySelector("[type=file]")"""
CONTENT = """({ form }) => JSON.stringify([form?.getAttribute("action"), [...form?.elements ?? []]
    .filter((box) => box.name !== "csrf").map((box) => [box.name, box.value, box.checked])])"""
# The desk's and the game's own scripts act on what is there now, and a password is nobody else's.
CAN_BE_STALE = """({ form, dataset }) => !dataset.post && !!form.closest("main")
    && !form.matches(".thread *, #game *, [action^='/inbox/all/'], :has([type=password])")"""
# In the page, so that a busy machine delays the taps as much as it delays the page's own timers.
IMPATIENCE = """let underWay, redraws = [];
addEventListener("load", async () => {
    if (!document.querySelector("#notice")) return;
    const base = await import("/static/base.js");
    await Promise.allSettled(base.underWay); // a part that loads itself may bring buttons, and move the rest
    underWay = base.underWay;
});
window.isIdle = () =>
    underWay && ![...underWay].some((work) => work.acts) && !document.querySelector("[aria-busy]");
requestAnimationFrame(() => {
    setInterval(() => {
        if (!window.name) return;
        const [clientX, clientY] = JSON.parse(window.name);
        const tap = new MouseEvent("click", { clientX, clientY, detail: 1, bubbles: true, cancelable: true });
        document.elementFromPoint(clientX, clientY)?.dispatchEvent(tap);
        if (!isIdle()) [redraws, window.lateTaps] = [null, 0];
        else if (!(redraws ??= [...underWay]).some((work) => underWay.has(work))) window.lateTaps++;
    }, 100);
});
addEventListener("click", (tap) => tap.isTrusted && (window.name = `[${tap.clientX}, ${tap.clientY}]`), true);
window.lateTaps = 0;
window.confirm = () => true;"""


class Case(NamedTuple):
    name: str
    path: str
    places: tuple[int, ...]  # of the buttons to press, since a form may be on the page that answers another


class Link:
    """Between a line and its browsers: slow, and it delivers each form twice."""

    def __init__(self):
        self.watched = None  # the path that the button posts to, while it is being pressed
        self.actions = 0

    async def carry(self, request, handler, middleware):
        if self.watched:
            await asyncio.sleep(LATENCY_SECONDS)
        repeatable = hasattr(request.match_info.route.handler, "repeatable")
        if request.method != "POST" or not self.watched or (repeatable and request.path != self.watched):
            return await middleware(request, handler)

        async def counted(request):
            response = await handler(request)
            self.actions += response.status < 400 and "Content-Disposition" not in response.headers
            return response

        copies = 2 if ACTOR in request and not repeatable and "multipart" not in request.content_type else 1
        deliveries = (middleware(request, counted) for _ in range(copies))
        *_, answer = await asyncio.gather(*deliveries, return_exceptions=True)
        if isinstance(answer, Exception):
            raise answer
        return answer


class Bench:
    """A line of its own and two phones, on which one case runs at a time."""

    def __init__(self, line, link, phones, sessions):
        self.line, self.link, self.phones, self.sessions = line, link, phones, sessions

    def begin_from(self, database):
        with (
            self.line.database.turn_to_write(),
            closing(sqlite3.connect(database.file)) as source,
            closing(sqlite3.connect(self.line.database.file)) as copy,
        ):
            source.backup(copy)

    async def open(self, phone, path):
        session = self.sessions[self.phones.index(phone)]
        await phone.context.add_cookies([{"name": SESSION_COOKIE, "value": session, "url": self.line.url}])
        await phone.evaluate("localStorage.clear(), window.name = ''")
        await phone.goto(path)
        await phone.wait_for_function("() => isIdle()")

    async def route_of(self, url, method="POST"):
        match = await self.line.app.router.resolve(make_mocked_request(method, urlsplit(url).path))
        return match.route.resource.canonical if match.route.resource else None

    async def cases_on(self, phone, path, places=()):
        found = {}
        for place, button in enumerate(await phone.locator(BUTTONS).evaluate_all(DESCRIBE)):
            name = f"{await self.route_of(urljoin(phone.url, button['url']))} {button['does']}".strip()
            if button["usable"]:
                found.setdefault(name, Case(name, path, (*places, place)))
        return found

    async def fill_in(self, phone, place, word):
        await phone.bring_to_front()
        button = await phone.locator(BUTTONS).nth(place).element_handle()
        await button.evaluate(FILL_IN, [word, SAMPLES])
        if upload := (await button.evaluate_handle(UPLOAD)).as_element():
            await upload.set_input_files(SHEET)
        await phone.wait_for_function("() => isIdle()")
        return button

    async def tap_impatiently(self, phone, button):
        """Goes on until the result has been there for a few taps. Gives how many times the line acted."""
        [described] = await button.evaluate(f"button => ({DESCRIBE})([button])")
        self.link.watched, self.link.actions = urlsplit(urljoin(phone.url, described["url"])).path, 0
        arrived = asyncio.Event()
        for event in ("load", "download"):
            phone.once(event, lambda _: arrived.set())
        await button.click()
        if described["plain"]:
            await asyncio.wait_for(arrived.wait(), PATIENCE_SECONDS)
        await phone.wait_for_function("() => lateTaps >= 3")
        await phone.evaluate("window.name = '', lateTaps = 0")
        self.link.watched = None
        return self.link.actions

    async def try_out(self, case):
        """Gives what was shown of the case, and the further cases that its answer holds."""
        first, second = self.phones
        *way_there, place = case.places
        await self.open(first, case.path)
        for step in way_there:
            await self.tap_impatiently(first, await self.fill_in(first, step, "ours"))
        button = await self.fill_in(first, place, "theirs")
        typed, can_be_stale = await button.evaluate(CONTENT), await button.evaluate(CAN_BE_STALE)
        if can_be_stale:
            await self.open(second, case.path)

        actions = await self.tap_impatiently(first, button)
        assert actions <= 1, "It acted more than once."
        assert not await first.locator("[data-refusal]").count(), "An error left the form."
        if await first.locator(".refusal").count():
            assert not PROGRAMMERS_WORDS.search(await first.locator(".refusal").inner_text())
            assert await button.evaluate(CONTENT) == typed, "An error lost what was typed."
            return "refused", {}
        if await first.locator("[data-posted]").count():
            return "once", await self.cases_on(first, case.path, case.places)
        if way_there or not can_be_stale or not await self._is_stale(second, place, case.path):
            return "once", {}

        theirs_is_there = await first.locator(BUTTONS).evaluate_all(f"all => all.map({CONTENT})")
        button = await self.fill_in(second, place, "mine")
        if await button.evaluate(CONTENT) in theirs_is_there:
            return "once", {}  # the same change, so there is nothing to stop
        assert not await self.tap_impatiently(second, button), "It saved from a stale page."
        stop = await second.locator(".refusal").inner_text()
        assert await second.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        if "theirs" in typed and typed in theirs_is_there:
            assert "theirs" in stop, "The colleague's change is not shown."
            assert "mine" in await button.evaluate(CONTENT), "What was typed is lost."
        return "stale", {}

    async def _is_stale(self, phone, place, path):
        [other] = [each for each in self.phones if each is not phone]
        if other.url != phone.url or not await other.locator("#notice").text_content():
            await self.open(other, path)
        drawn_now = await other.locator(BUTTONS).evaluate_all(f"all => all.map({CONTENT})")
        return await phone.locator(BUTTONS).nth(place).evaluate(CONTENT) not in drawn_now


def furnish(session, channels):
    """Beyond the practice line's history, whatever a page needs in order to show all its forms."""
    history.fill(session, channels)
    admins = [users.add_user(session, name, Role.ADMIN, None) for name in ("first", "second")]
    for admin in admins:
        game.join(session, Actor(admin.id, admin.name, Role.ADMIN), ["eng", "jam", "sheng", "swa"])
    users.create_token(session, Role.ANALYST, "reports")
    pauses.pause(session, "all", "The line was restored.", retry=False)
    save_query(session, "Everything", "SELECT * FROM tag_log")
    add_question(session, "water", "Is it about water?", ["for", "against"], None)
    session.add(Word(word="likle", variety="jam", standard="likkle", state=WordState.PROPOSED))
    session.add(Word(word="pikni", variety="jam", gloss="child", state=WordState.ACCEPTED))
    draft = {"name": "Week 2", "segment": {}, "content": {"wordings": {"eng": "Join us tonight."}}}
    author = Actor(admins[0].id, admins[0].name, Role.ADMIN)
    broadcast = drafts.by_id(session, drafts.add(session, drafts.BroadcastDraft(**draft), author))
    broadcast.preview = preview.count(session, channels, broadcast).model_dump(mode="json")
    invitation = users.invite(session, "a newcomer", Role.MODERATOR)
    # Both phones are one person's, so that a form for someone's own choices goes stale too.
    return invitation, [credentials.issue(session, admins[0].id, CredentialKind.SESSION) for _ in range(2)]


def add_tasks(session):
    """Only an analysed message can be labelled or grouped."""
    messages = session.scalars(usable(Message.id).where(WRITTEN_BY_THE_AUDIENCE).limit(3)).all()
    for message, label in zip(messages, (None, None, "eng"), strict=True):
        state = TaskState.RULED if label else TaskState.DISPUTED
        session.add(Task(message_id=message, question="variety", reason="doubt", state=state, label=label))
    session.add(Grouping(id=1, title="All messages", state=GroupingState.READY))
    session.flush()
    session.add_all(ThemeGroup(grouping_id=1, number=number, members=messages) for number in (1, 2, 3))
    episodes = [episode.name for episode in all_episodes(session)]
    add_report(session, Outline(title="March", episodes=episodes, questions=["sentiment"]))


async def pages_with_buttons(bench, *unlinked):
    """The first page found of each route, and of each set of parameters in its address."""
    cookie = {"Cookie": f"{SESSION_COOKIE}={bench.sessions[0]}"}
    plain = [route.resource.get_info().get("path", "") for route in bench.line.app.router.routes()]
    waiting = [
        *unlinked,
        *(path for path in plain if path and not path.startswith((*API_PREFIXES, "/hooks"))),
    ]
    seen, pages = set(), []
    for path in waiting:
        parameters = parse_qs(urlsplit(path).query)
        kind = (await bench.route_of(path, "GET"), min(parameters, default=None))
        if kind in seen or not kind[0] or path.startswith("/static"):
            continue
        seen.add(kind)
        response = await bench.line.http.get(path, headers=cookie, allow_redirects=False)
        if response.status == 200 and (page := await response.text(errors="replace")).startswith("<!doctype"):
            waiting += [
                urljoin(path, html.unescape(link)) for link in re.findall(r'href="([/?][^"#]*)', page)
            ]
            if re.search(r'method="post"|data-post', page.partition("<main")[2]):
                pages.append(path)
    return pages


async def with_cached_scripts(request, response):
    """Asking after each one on each of some 250 pages would double the test's time."""
    await add_safe_headers(request, response)
    if request.path.startswith("/static/"):
        response.headers["Cache-Control"] = "max-age=3600"


async def test_no_button_acts_twice_or_saves_over_a_colleague(start_line, visit, monkeypatch, tmp_path):
    links, middleware = defaultdict(Link), submissions.one_action

    @web.middleware
    async def over_the_link(request, handler):
        return await links[request.app[LINE].database].carry(request, handler, middleware)

    monkeypatch.setattr("bot.submissions.one_action", over_the_link)
    monkeypatch.setattr("bot.responses.add_safe_headers", with_cached_scripts)
    monkeypatch.setattr("bot.app._housekeeping", lambda line: [])
    monkeypatch.setattr("services.practice.history._LISTENERS_PER_SHOW", 3)
    model = await start_line(practice=True)
    invitation, sessions = model.database.transact(lambda s: furnish(s, model.app[LINE].channels))
    await model.analyse()
    model.database.transact(add_tasks)

    async def new_bench(number):
        line = await start_line(practice=True, home=tmp_path / str(number))
        phones = [await visit(line, "/healthz", None, phone=True) for _ in sessions]
        for phone in phones:
            await phone.add_init_script(IMPATIENCE)
        bench = Bench(line, links[line.database], phones, sessions)
        bench.begin_from(model.database)
        return bench

    benches = [await new_bench(number) for number in range(LINES_AT_ONCE)]
    cases, shown, faults = {}, {}, {}
    pages = dict.fromkeys(await pages_with_buttons(benches[0], invitation))

    async def scout(bench, paths):
        for path in paths:
            await bench.open(bench.phones[0], path)
            pages[path] = await bench.cases_on(bench.phones[0], path)

    await asyncio.gather(*(scout(bench, list(pages)[n::LINES_AT_ONCE]) for n, bench in enumerate(benches)))
    for found in pages.values():
        cases = found | cases

    async def work(bench):
        while case := next((case for name, case in cases.items() if name not in shown), None):
            shown[case.name] = None
            # A page that follows a job would reload itself when the job vanished.
            await asyncio.gather(
                *(each.goto("/healthz") for each in bench.phones if "healthz" not in each.url)
            )
            await asyncio.to_thread(bench.begin_from, model.database)
            try:
                shown[case.name], further = await bench.try_out(case)
                cases.update(further | cases)
            except (AssertionError, BrowserError) as fault:
                faults[case] = str(fault)[:400]

    await asyncio.gather(*map(work, benches))

    print(*sorted(f"{outcome} {name}" for name, outcome in shown.items()), sep="\n")
    assert not faults, "\n".join(f"{case}: {fault}" for case, fault in faults.items())
    # The crawl is worth something only while it gets far, and while the line takes most of what it types.
    outcomes = Counter(shown.values())
    assert (outcomes["once"] > 25, outcomes["stale"] > 15, outcomes["refused"] < 15) == (True, True, True)
