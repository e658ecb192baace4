from types import SimpleNamespace
from unittest.mock import Mock

from services.analysis import worker


def test_masking_stands_back_in_a_rush_but_is_never_starved(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: clock.now))
    batches, masker = Mock(), Mock(**{"mask_next.return_value": 1})
    turns = worker._Turns(batches, masker)

    def turns_taken(seconds, batch):
        batches.analyse_next.return_value = batch
        taken = 0
        for _ in range(seconds):
            clock.now += 1
            turns.analyse()
            taken += turns.mask()
        return taken

    assert turns_taken(2 * worker.MASKING_REST_SECONDS, worker.RUSH_BATCH) == 2
    assert turns_taken(10, worker.RUSH_BATCH - 1) == 10
