import json
from pathlib import Path

import pytest
from aiohttp.test_utils import TestServer

from services.language.errors import Refusal
from services.transfer.youtube import source_of
from tests.commands import shown
from tests.fakes.youtube import CHANNEL, HANDLE, KEY, FakeYouTube

FIRST, CLOSED, LAST = "aaaaaaaaaaa", "bbbbbbbbbbb", "ccccccccccc"
TEXTS = [*(f"wuh loss number {n}" for n in range(5)), "cheese on bread", "dat sweet", "call <phone>"]


@pytest.fixture
async def youtube(monkeypatch):
    fake = FakeYouTube()
    fake.videos = {
        FIRST: [[text] for text in TEXTS[:5]],
        CLOSED: None,
        LAST: [["cheese on\nbread", "@Marcia Brathwaite dat sweet"], ["call 246 555 0100"], [TEXTS[0]]],
    }
    monkeypatch.setattr("services.transfer.youtube.RETRY_SECONDS", (0, 0))
    async with TestServer(fake.app()) as server:
        monkeypatch.setenv("OLETALK_YOUTUBE_API_URL", f"http://127.0.0.1:{server.port}")
        monkeypatch.setenv("OLETALK_YOUTUBE_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield fake


async def collect(arguments):
    return await shown(f"collect youtube {arguments}")


def written(name="comments.jsonl"):
    return Path(name).read_text(encoding="utf-8")


def collected():
    return [json.loads(line)["text"] for line in written().splitlines()]


async def test_a_channel_is_read_page_by_page_without_its_authors(youtube):
    youtube.faults = [503, 429]
    output = await collect(f"https://www.youtube.com/{HANDLE}/videos @nobody ddddddddddd")
    assert collected() == TEXTS
    assert f"Skipped {CLOSED}: its comments are turned off." in output
    assert "no such channel" in output
    assert "no such video" in output
    kept = written() + written("comments.jsonl.progress") + str(youtube.calls)
    assert not [secret for secret in ("Marcia", "kemar", "UCauthor", KEY) if secret in kept]


@pytest.mark.parametrize(
    ("error", "said", "texts"),
    [
        ((403, "forbidden", "youtube.commentThread"), "members only", 8),
        ((400, "processingFailure", "youtube.commentThread"), "keeps failing on it", 8),
        ((403, "forbidden", "global"), "Check OLETALK_YOUTUBE_API_KEY", 5),
    ],
)
async def test_one_closed_video_does_not_stop_a_channel_but_a_barred_key_does(youtube, error, said, texts):
    youtube.errors[CLOSED] = error
    assert said in await collect(CHANNEL)
    assert collected() == TEXTS[:texts]


async def test_it_carries_on_wherever_the_quota_runs_out(youtube):
    for _ in range(8):
        youtube.quota = 1
        assert "quota is used up" in await collect(CHANNEL)
    youtube.quota = 1
    assert await collect(CHANNEL) == "8 comments…\ncomments.jsonl holds 8 comments.\n"
    assert collected() == TEXTS


async def test_a_higher_limit_carries_on_even_after_the_page_tokens_go_stale(youtube):
    await collect(f"{FIRST} --limit 3")
    assert collected() == TEXTS[:3]
    youtube.tokens = "second"
    Path("comments.jsonl").write_text(written().rstrip())  # noqa: ASYNC240
    await collect(FIRST)
    assert collected() == TEXTS[:5]


async def test_faults_are_explained_and_no_file_is_harmed(youtube, monkeypatch):
    youtube.faults = [500] * 3
    assert "keeps failing" in await collect(FIRST)
    Path("mine.jsonl").write_text('{"text": "mine"}\n')  # noqa: ASYNC240
    assert "Choose another file" in await collect(f"{FIRST} --out mine.jsonl")
    assert written("mine.jsonl") == '{"text": "mine"}\n'
    assert "cannot be written" in await collect(f"{FIRST} --out missing/out.jsonl")
    monkeypatch.setenv("OLETALK_YOUTUBE_API_KEY", "wrong")
    assert "API key not valid" in await collect(FIRST)
    monkeypatch.delenv("OLETALK_YOUTUBE_API_KEY")
    assert "Set OLETALK_YOUTUBE_API_KEY" in await collect(FIRST)


@pytest.mark.parametrize(
    ("given", "source"),
    [
        (f"https://m.youtube.com/watch?t=4&v={FIRST}", FIRST),
        (f"youtu.be/{FIRST}?si=x", FIRST),
        (f"https://www.youtube.com/shorts/{FIRST}", FIRST),
        (f"youtube.com/channel/{CHANNEL}/videos", CHANNEL),
        ("https://www.youtube.com/@%E1%BB%8Dba", "@ọba"),
        (HANDLE, HANDLE),
    ],
)
def test_links(given, source):
    assert source_of(given) == source


@pytest.mark.parametrize(
    "given",
    ["", "https://example.org/watch?v=aaaaaaaaaaa", "youtube.com/c/name", "//[", "youtube.com/supercomedy"],
)
def test_other_links_are_refused(given):
    with pytest.raises(Refusal, match="not a YouTube video or channel"):
        source_of(given)
