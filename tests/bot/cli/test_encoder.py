"""`oletalk encoder install` against a fake hub, and the commands that mention or use the encoder."""

import os
import pty
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from filelock import FileLock

from services.language.meaning import download
from services.language.meaning.encoder import TABLE
from services.language.meaning.installation import is_sound
from services.language.meaning.location import encoder_folder
from tests import encoders
from tests.commands import oletalk, printed, shown
from tests.processes import OLETALK

WEIGHTS = download.WEIGHTS.name


@pytest.fixture
def published(tiny_model, monkeypatch):
    encoders.expect(tiny_model / "published", monkeypatch)
    return tiny_model / "published"


@pytest.fixture
async def hub(published, monkeypatch):
    """Its `faults` befall the weights, one for each request."""
    hub = SimpleNamespace(faults=[], asked=[])

    async def serve(request):
        path, start = published / request.match_info["name"], request.http_range.start
        hub.asked.append((request.match_info["name"], start))
        match hub.faults.pop(0) if hub.faults and path.name == WEIGHTS and path.parent == published else None:
            case "cut":
                answer = web.StreamResponse(headers={"Content-Length": str(path.stat().st_size)})
                await answer.prepare(request)
                await answer.write(path.read_bytes()[:1_000_000])
                request.transport.close()
                return answer
            case "no ranges":
                return web.Response(body=path.read_bytes())
            case "damaged":
                return web.Response(body=path.read_bytes()[::-1])
            case "away":
                raise web.HTTPServiceUnavailable
        return web.FileResponse(path)

    app = web.Application()
    app.router.add_get(f"/{download.MODEL}/resolve/{{revision}}/{{name:.+}}", serve)
    async with TestServer(app) as server:
        template = f"http://127.0.0.1:{server.port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield hub


@pytest.mark.parametrize("then", [None, "no ranges"])
async def test_a_cut_download_carries_on_and_is_fetched_only_once(hub, then):
    hub.faults += ["cut", then]
    assert "Run the command again to carry on" in await shown("encoder install")
    assert not encoder_folder().exists()

    assert "The encoder is installed" in await shown("encoder install")
    assert "already installed" in await shown("encoder install")
    assert hub.asked[2:] == [(WEIGHTS, 0), (WEIGHTS, 1_000_000)]
    assert [path for path in encoder_folder().parent.iterdir() if path.is_dir()] == [encoder_folder()]


async def test_a_damaged_download_is_thrown_away(hub):
    hub.faults += ["away", "damaged"]
    assert "503" in await shown("encoder install")
    assert "damaged on its way" in await shown("encoder install")
    assert not encoder_folder().exists()

    await shown("encoder install")
    assert is_sound(encoder_folder())


def test_a_folder_must_hold_the_published_model_and_its_progress_is_shown(published, tmp_path, monkeypatch):
    assert "vocab.txt is missing" in printed("encoder", "install", "--from", tmp_path)

    monkeypatch.setenv("FORCE_COLOR", "1")
    done = oletalk("encoder", "install", "--from", published)
    assert "Preparing the encoder" in done.stderr
    assert "100%" in done.stderr
    assert is_sound(encoder_folder())


def test_a_second_install_and_a_full_disk_are_refused_before_any_download(hub, monkeypatch):
    with FileLock(f"{encoder_folder()}.lock"):
        assert "being installed already" in printed("encoder install")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    assert "GB of free space" in printed("encoder install")
    assert hub.asked == []


def test_damage_is_reported_costs_only_accuracy_and_is_mended_by_installing_again(published, tiny_encoder):
    Path("labelled.csv").write_text("text,label\ni need a doctor,health\nlend me cash,money\n")

    def classified():
        return oletalk("classify - --examples labelled.csv --format csv", typed="text\nmy fever\n")

    assert f"ok   Encoder: {tiny_encoder}" in printed("doctor")
    with_it = classified().stdout

    (tiny_encoder / TABLE).write_bytes((tiny_encoder / TABLE).read_bytes()[::-1])
    assert "FIX  The encoder is damaged" in printed("doctor")
    damaged = classified()
    assert "Going on without it" in damaged.stderr
    assert "my fever,health" in damaged.stdout != with_it

    oletalk("encoder", "install", "--from", published)
    assert classified().stdout == with_it

    Path(".env").write_text("OLETALK_ENCODER=off")
    assert "ok   Encoder: turned off" in printed("doctor")
    assert classified().stdout == damaged.stdout


def test_init_offers_it_with_its_size_only_to_a_person_at_a_terminal():
    password = "a long enough password\n"
    assert "encoder" not in printed("init --admin ama", typed="KE\n" + "\n" * 3 + password * 2)
    assert "ok   Encoder: not installed" in printed("doctor")

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n" * 6)
    said = subprocess.run(
        [OLETALK, "init"], stdin=terminal, capture_output=True, check=True, timeout=60
    ).stdout
    os.close(keyboard)
    os.close(terminal)
    assert b"a download of 1.9 GB" in said
    assert b"To add it later" in said
