import pytest

from tests.desk import Desk


@pytest.fixture
async def desk(line):
    return Desk(line, await line.console("moderator", "first"))


@pytest.fixture
async def colleague(line):
    return Desk(line, await line.console("moderator", "second"))
