from collections import Counter

import numpy as np

from services.insights.rising_words import WordUse, rising_words
from tests.analysts import NOON, fill, said
from tests.insights import DAY, figures, listed


def test_a_word_rises_only_when_five_people_use_it(database):
    before = [said(n, text="habari ya leo", at=NOON - 10 * DAY) for n in range(40)]
    lately = [said(n, text="Habari, chanjo? piga 0712345678") for n in range(10)]
    few = [said(n, text="habari kipindupindu") for n in range(10, 14) for _ in range(9)]
    fill(database, before + lately + few + [said(20, text="chanjoni")])

    rising = figures(database).rising

    assert [(word.word, word.people) for word in rising.words] == [("chanjo", 10), ("piga", 10)]
    assert len(listed(database, word="Chanjo").items) == len(listed(database, read_as="chanjo").items) == 10


def test_few_words_rise_by_chance_in_a_quiet_week():
    rng = np.random.default_rng(0)
    usual = 0.3 / np.arange(1, 3001) ** 0.8

    def week(people):
        return WordUse(
            Counter({f"w{n}": int(k) for n, k in enumerate(rng.binomial(people, usual)) if k}), people
        )

    assert sum(len(rising_words(week(200), week(800))) for _ in range(40)) < 20
