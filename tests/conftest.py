"""Every test that opens a line runs on SQLite and, with --postgres, on PostgreSQL too."""

import gc
import os
import random
import shutil
import sqlite3
from contextlib import AsyncExitStack, closing
from pathlib import Path
from unittest.mock import AsyncMock

import hypothesis
import psycopg
import pytest
from aiohttp.test_utils import TestServer

from tests import caches
from tests.fakes.providers import FakeProviders

# Each needs more than Python: Chromium, TensorFlow, Caddy and Kannel, the encoder, and LibreOffice.
OPTIONAL_FOLDERS = {
    "browser": "--browser",
    "lstm": "--lstm",
    "deploy": "--deploy",
    "encoder": "--encoder",
    "office": "--office",
}
# These start first, so that no worker is left alone with one at the end.
LONG_TESTS = ("tests/browser/test_every_form.py", "tests/test_faults.py", "tests/deploy", "tests/lstm")


os.environ["OLETALK_ENCODER"] = "off"  # for fixtures that start before `own_settings`
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).with_name("children")), os.environ.get("PYTHONPATH")])
)
gc.set_threshold(50_000, 10, 10)
hypothesis.settings.register_profile(
    "untimed", deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("untimed")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="also run each database test on PostgreSQL")
    parser.addoption("--kills", type=int, default=3, help="rounds in the fault test")
    for folder, option in OPTIONAL_FOLDERS.items():
        parser.addoption(option, action="store_true", help=f"also run tests/{folder}")


def pytest_ignore_collect(collection_path, config):
    option = collection_path.parent == Path(__file__).parent and OPTIONAL_FOLDERS.get(collection_path.name)
    return True if option and not config.getoption(option) else None


def pytest_collection_modifyitems(items):
    items.sort(key=lambda test: not test.nodeid.startswith(LONG_TESTS))


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames and not metafunc.definition.get_closest_marker("sqlite_only"):
        backends = [] if metafunc.definition.get_closest_marker("postgres_only") else ["sqlite"]
        metafunc.parametrize("backend", backends + ["postgresql"] * metafunc.config.getoption("--postgres"))


@pytest.fixture(scope="session", autouse=True)
def shared_caches():
    with pytest.MonkeyPatch.context() as monkeypatch:
        caches.share_compiled_statements(monkeypatch)
        caches.inflate_the_starter_once(monkeypatch)
        caches.load_certificates_once(monkeypatch)
        caches.build_commands_once(monkeypatch)
        yield


@pytest.fixture(scope="module", autouse=True)
def less_to_collect():
    caches.set_survivors_aside()


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path_factory):
    """No test may see the developer's own line, `.env`, providers or encoder."""
    for name in [name for name in os.environ if name.startswith(("OLETALK_", "TWILIO_"))]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OLETALK_HOME", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))


@pytest.fixture(autouse=True)
def no_introductions(monkeypatch):
    """One follows a reply by half a minute, so it would turn up only in a test that ran slowly."""
    monkeypatch.setattr("services.auto_replies.introduction.send_owed", AsyncMock())


@pytest.fixture(autouse=True)
def patient_intake(monkeypatch):
    """A busy disk can hold up a commit for longer than a provider would wait."""
    monkeypatch.setattr("services.intake.queue.COMMIT_SECONDS", 60)


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    server = Postgres(fsync=False)
    yield server
    server.remove()


@pytest.fixture
def database_url(backend, own_settings, request, monkeypatch):
    """A database that is empty, unless `skip_migrating` fills it. Commands run by the test use it too."""
    if backend == "sqlite":
        yield f"sqlite:///{os.environ['OLETALK_HOME']}/oletalk.db"
        return
    server = request.getfixturevalue("postgres")
    if "skip_migrating" in request.fixturenames:
        url = server.new_database(like=request.getfixturevalue("new_postgres_line"))
        with psycopg.connect(url) as line:
            give_an_identity(line)
    else:
        url = server.new_database()
    monkeypatch.setenv("OLETALK_DATABASE_URL", url)
    yield url
    server.drop_database(url)


@pytest.fixture(scope="session")
def new_sqlite_line(tmp_path_factory):
    from services.operations.startup import open_database

    file = tmp_path_factory.mktemp("template") / "oletalk.db"
    open_database(f"sqlite:///{file}").close()
    return file


@pytest.fixture(scope="session")
def new_postgres_line(postgres):
    from services.operations.startup import open_database

    open_database(url := postgres.new_database()).close()
    return url


def give_an_identity(line):
    from services.core.preferences import Identity

    line.execute("DELETE FROM preferences")
    line.execute(f"INSERT INTO preferences VALUES ('{Identity.key}', '{Identity().model_dump_json()}')")


@pytest.fixture
def skip_migrating(backend, database_url, new_sqlite_line):
    """Migrating takes longer than most tests do, so a new line is a copy with its own identity."""

    def copy():
        if backend == "sqlite" and not (file := Path(database_url.removeprefix("sqlite:///"))).exists():
            shutil.copy(new_sqlite_line, file)
            with closing(sqlite3.connect(file)) as line, line:
                give_an_identity(line)

    return copy


@pytest.fixture
def database(database_url, skip_migrating):
    from services.operations.startup import open_database

    skip_migrating()
    database = open_database(database_url)
    yield database
    database.close()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with a tiny model as published, and as prepared."""
    from services.language.meaning.installation import install
    from tests import encoders

    folder = tmp_path_factory.mktemp("model")
    encoders.publish(folder / "published")
    with pytest.MonkeyPatch.context() as monkeypatch:
        encoders.expect(folder / "published", monkeypatch)
        install(folder / "prepared", lambda *progress: None, folder / "published")
    return folder


@pytest.fixture
def tiny_encoder(tiny_model, own_settings):
    """Installs the tiny model as this test's encoder, and gives its folder."""
    from services.language.meaning.location import encoder_folder

    return shutil.copytree(tiny_model / "prepared", encoder_folder())


@pytest.fixture
async def providers():
    fakes = FakeProviders()
    async with TestServer(fakes.app()) as server:
        fakes.url = f"http://127.0.0.1:{server.port}"
        yield fakes


@pytest.fixture
async def start_line(database_url, skip_migrating, providers):
    """Starts a line on this test's database. Keyword arguments change its settings."""
    from bot.app import create_app
    from bot.settings import Settings
    from tests.harness import RunningLine
    from tests.ports import free_port

    async with AsyncExitStack() as cleanup:

        async def start(*, practice=False, analysing=False, gateways=(), port=None, **changes):
            port = port or free_port()
            url = f"http://127.0.0.1:{port}"
            addresses = {"public_url": url, "kannel_callback_url": url}
            settings = Settings(**{**providers.settings(*gateways), **addresses, **changes})
            skip_migrating()
            app = create_app(settings, practice=practice, analysing=analysing)
            server = await cleanup.enter_async_context(TestServer(app, port=port))
            line = RunningLine(app, url, providers, cleanup)
            line.stop = server.close
            return line

        yield start


@pytest.fixture
async def calm_line(start_line, monkeypatch):
    """A line that neither weighs nor trains by itself, and that deals the same cards each time."""
    monkeypatch.setattr("bot.jobs.learning.jobs", lambda line: [])
    random.seed(7)
    return await start_line()


@pytest.fixture
async def line(start_line):
    return await start_line()
