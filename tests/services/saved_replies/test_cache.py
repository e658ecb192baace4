import threading

import pytest

from services.saved_replies.cache import BackgroundCache


@pytest.mark.sqlite_only
def test_a_caller_never_meets_a_build_that_another_has_not_yet_started(database, monkeypatch):
    cache = BackgroundCache(database, lambda session: "built", patience=1, rest=0)
    start, answers = threading.Thread.start, []

    def start_late(thread):
        """A second caller has just been told that the last build will do, and goes on to wait."""
        with monkeypatch.context() as second_caller:
            second_caller.setattr(cache, "_start_if_due", lambda *_: True)
            answers.append(cache.get(session, "first"))
        start(thread)

    with database.reading() as session:
        cache.get(session, "first")
        with monkeypatch.context() as first_caller:
            first_caller.setattr(threading.Thread, "start", start_late)
            answers.append(cache.get(session, "second"))

    assert answers == ["built", "built"]
