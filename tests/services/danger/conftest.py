import pytest

from tests.desk import Desk


@pytest.fixture
async def moderator(line):
    return Desk(line, await line.console("moderator"))
