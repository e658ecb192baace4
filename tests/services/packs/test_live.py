import weakref

import pytest

from services.core.preferences import Profile
from services.packs.live import LiveModels


@pytest.mark.sqlite_only
def test_replaced_models_give_their_memory_back_at_once(database):
    models = LiveModels()
    with database.reading() as session:
        assert models.lexicon(session) is models.lexicon(session)
        old = weakref.ref(models.lexicon(session))

    database.transact(Profile(varieties=("sheng",)).save)
    with database.reading() as session:
        models.pack(session)

    assert old() is None
