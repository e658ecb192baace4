"""Requests that are too slow, too large or malformed are refused, and the line stays up."""

import asyncio
import gzip
import io
import re

import pytest

from bot import responses
from bot.access import API_PREFIXES
from tests.harness import eventually, telegram_message

pytestmark = pytest.mark.sqlite_only

FORM = {"Content-Type": "application/x-www-form-urlencoded", "X-Twilio-Signature": "x"}


async def test_a_body_that_never_ends_is_given_up_on(line, monkeypatch):
    monkeypatch.setattr(responses, "BODY_SECONDS", 0.2)
    reader, writer = await asyncio.open_connection(*line.url.removeprefix("http://").split(":"))
    head = "".join(f"{name}: {value}\r\n" for name, value in FORM.items())
    writer.write(
        f"POST /hooks/twilio HTTP/1.1\r\nHost: line\r\n{head}Content-Length: 99\r\n\r\nBody=".encode()
    )

    assert await line.sms("others are served meanwhile")
    assert b" 408 " in await reader.readline()
    writer.close()


async def test_an_import_may_take_longer_than_a_form_while_it_keeps_arriving(line, monkeypatch):
    monkeypatch.setattr(responses, "BODY_SECONDS", 0.05)
    analyst = await line.console("analyst")

    async def over_a_slow_link():
        yield b"text\n"
        await asyncio.sleep(0.5)
        yield b"sawa\n"

    assert (await analyst.post("/insights/import?name=slow.csv", data=over_a_slow_link())).status == 202
    await eventually(lambda: line.column("SELECT text FROM messages") == ["sawa"])


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"a=" + b"b" * 2**17, FORM, 413),
        (gzip.compress(b"a=" + b"b" * 2**20), FORM | {"Content-Encoding": "gzip"}, 415),
        (b"not gzip", FORM | {"Content-Encoding": "br"}, 415),
        (b"a=\xff", FORM, 400),
        (b"a=b", FORM | {"Content-Type": "application/x-www-form-urlencoded; charset=none"}, 400),
        (b"a=b&" * 20_000, FORM, 413),
    ],
    ids=["large", "inflates", "not compressed", "not UTF-8", "no such charset", "many fields"],
)
@pytest.mark.parametrize("path", ["/hooks/twilio", "/sign-in"])
async def test_a_bad_form_is_refused(line, path, body, headers, status):
    assert (await line.http.post(path, data=body, headers=headers)).status == status
    assert await line.sms("still up")


async def test_a_stranger_may_send_no_files_and_few_headers(line):
    assert (await line.http.post("/sign-in", data={"name": io.BytesIO(b"a")})).status == 415
    assert (await line.http.get("/healthz", headers={f"X-{n}": "a" for n in range(60)})).status == 400


async def test_the_longest_real_messages_fit(line):
    quoted = telegram_message(1, "😀" * 4096, entities=[{"type": "bold", "offset": 0, "length": 2}] * 100)
    update = telegram_message(2, "😀" * 4096, reply_to_message=quoted, external_reply=quoted)
    assert (await line.telegram(message=update)).ok
    assert await line.sms("😀" * 4096, "whatsapp:+254700000001")


async def test_every_form_and_call_refuses_a_huge_compressed_or_nested_body(line):
    await line.sms("hello")
    token, browser = line.api(), await line.console()
    posts = {route.resource.canonical for route in line.app.router.routes() if route.method == "POST"}
    # The import takes its body as a file, and signing out would end the round.
    for pattern in sorted(posts - {"/insights/import", "/sign-out"}):
        path, is_api = re.sub(r"\{\w+\}", "1", pattern), pattern.startswith(API_PREFIXES)
        client, kind = (token, {"Content-Type": "application/json"}) if is_api else (browser, FORM)
        for body, headers, statuses in [
            (b"a" * (2**20 + 1), kind, (400, 403, 404, 413)),  # 400 where the limit is higher
            (gzip.compress(b"{}"), kind | {"Content-Encoding": "gzip"}, (404, 415)),
            *[(b'{"text":' * 50_000, kind, (400,))] * is_api,
        ]:
            response = await client.post(path, data=io.BytesIO(body), headers=headers, allow_redirects=False)
            assert response.status in statuses, pattern
            assert (await response.json())["error"]
    assert await line.sms("still up")
