from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from services.insights.headcount import Headcount


@pytest.mark.parametrize("per_person", [True, False])
def test_a_headcount_counts_as_plain_python_does_across_its_pieces(monkeypatch, per_person):
    monkeypatch.setattr("services.insights.headcount._KEYS_AT_ONCE", 7)
    contacts, buckets, cells = np.random.default_rng(0).integers([0, 0, 0], [30, 12, 3], (500, 3)).T
    firsts, headcount = [0, 3, 4, 9], Headcount(500)
    for part in np.array_split(np.arange(500), 4):
        headcount.add(contacts[part], buckets[part], cells[part])

    found = headcount.count(firsts, 3, per_person)

    for group, (first, end) in enumerate(pairwise([*firsts, 12])):
        rows = (first <= buckets) & (buckets < end)
        sent = Counter(contacts[rows])
        worth = rows.sum() / sum(count**2 for count in sent.values())
        votes = np.bincount(cells[rows], [1 / sent[who] if per_person else worth for who in contacts[rows]])
        assert (found.people[group], found.rows[group]) == (len(sent), rows.sum())
        assert found.votes[group] == pytest.approx(votes)
        assert list(headcount.run_lengths(np.array([*sent]), np.full(len(sent), group), firsts)) == [
            *sent.values()
        ]
