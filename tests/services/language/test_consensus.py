import random
from collections import Counter
from statistics import median

import pytest

from services.language.consensus import MAX_LABELS, consensus
from services.language.errors import Refusal

LABELS = ["for", "against", "unsure"]


def crowd(skills, items=300, labels=LABELS, seed=0):
    """Each labeller knows the answer with their skill as the probability, or else guesses."""
    rng = random.Random(seed)
    truth = {item: rng.choice(labels) for item in range(items)}
    votes = [
        (item, name, label if rng.random() < skill else rng.choice(labels))
        for item, label in truth.items()
        for name, skill in skills.items()
    ]
    return truth, votes


def share_right(found, truth):
    return sum(found.verdicts[item].label == label for item, label in truth.items()) / len(truth)


def test_two_careful_labellers_outweigh_five_careless_ones():
    truth, votes = crowd({"a": 0.9, "b": 0.9, "c": 0.3, "d": 0.1, "e": 0, "f": 0, "g": 0})
    tallies = {item: Counter(label for on, _, label in votes if on == item) for item in truth}
    majority = sum(tallies[item].most_common(1)[0][0] == truth[item] for item in truth) / len(truth)
    assert share_right(consensus(votes), truth) > max(0.9, majority + 0.1)


def test_skills_are_recovered():
    skills = {"a": 0.95, "b": 0.8, "c": 0.5, "d": 0.5, "e": 0}
    assert consensus(crowd(skills, items=600)[1]).skills == pytest.approx(skills, abs=0.08)


def test_confidence_is_about_the_share_that_is_right():
    truth, votes = crowd(dict.fromkeys("abcd", 0.5), items=2000)
    found = consensus(votes)
    confidence = sum(verdict.confidence for verdict in found.verdicts.values()) / len(truth)
    assert confidence == pytest.approx(share_right(found, truth), abs=0.04)


def test_always_giving_the_commonest_answer_earns_nothing():
    truth, votes = crowd({"a": 0.9, "b": 0.9}, labels=["for"] * 4 + ["against"])
    assert consensus(votes + [(item, "lazy", "for") for item in truth]).skills["lazy"] < 0.05


def test_a_specialist_is_weighed_on_the_labels_that_they_meet():
    _, votes = crowd({"a": 1, "b": 1}, labels=["swa", "sheng"])
    _, others = crowd({"c": 1, "d": 1}, labels=["trf", "jam", "gyn", "hat"])
    found = consensus(votes + [(-1 - item, name, label) for item, name, label in others])
    assert min(found.skills.values()) > 0.95


def test_votes_that_nobody_checked_do_not_raise_a_guesser():
    _, votes = crowd({"a": 0.9, "b": 0.9, "guesser": 0}, items=100)
    _, alone = crowd({"guesser": 0}, items=1000, seed=1)
    assert consensus(votes + [(-1 - item, *vote) for item, *vote in alone]).skills["guesser"] < 0.2


def test_known_answers_stand_and_expose_a_colluding_majority():
    truth, honest = crowd({"honest": 1})
    _, gang = crowd({"x": 1, "y": 1}, seed=1)
    found = consensus(honest + gang, known={item: truth[item] for item in range(250)} | {"no votes": "for"})
    assert share_right(found, truth) == 1
    assert found.skills["honest"] > 0.8 > 0.3 > found.skills["x"]


def test_a_changed_vote_counts_once():
    votes = [(1, "a", "for")] * 5 + [(1, "a", "against"), (1, "b", "against"), (1, "c", "for")]
    assert consensus(votes).verdicts[1].label == "against"


def test_a_tie_is_reported_as_one():
    assert consensus([(1, "a", "for"), (1, "b", "against")]).verdicts[1].confidence == 0.5


@pytest.mark.parametrize("seed", range(30))
def test_any_votes_give_each_item_a_verdict_whatever_their_order(seed):
    rng = random.Random(seed)
    labels = LABELS[: rng.randint(1, 3)]
    cast = {(rng.randrange(8), rng.randrange(5)): rng.choice(labels) for _ in range(seed)}
    votes = [(*key, label) for key, label in cast.items()]
    found, again = consensus(votes), consensus(reversed(votes))
    assert list(found.verdicts) == list(dict.fromkeys(item for item, _ in cast))
    assert all(0 <= skill <= 1 for skill in found.skills.values())
    for item, verdict in found.verdicts.items():
        assert 0.33 <= verdict.confidence < 1
        assert verdict.confidence == pytest.approx(again.verdicts[item].confidence, abs=0.002)


def test_free_text_in_place_of_labels_is_refused():
    with pytest.raises(Refusal, match="label column"):
        consensus((n, "a", f"message {n}") for n in range(MAX_LABELS + 1))


@pytest.mark.parametrize("seed", range(20))
def test_careful_specialists_who_agree_are_trusted(seed):
    rng = random.Random(seed)
    labels, votes = list("abcdefgh"), []
    for team in range(rng.randint(2, 4)):
        skills = {(team, n): 0.85 for n in range(rng.randint(1, 3))}
        met = rng.choices(labels, k=rng.randint(1, 5))
        _, cast = crowd(skills, rng.choice([10, 60, 400]), met, seed)
        votes += [((team, item), name, label) for item, name, label in cast]
    given = {}
    for item, _, label in votes:
        given.setdefault(item, set()).add(label)
    verdicts = consensus(votes).verdicts
    assert all(verdicts[item].label in said for item, said in given.items())
    assert median(verdicts[item].confidence for item, said in given.items() if len(said) == 1) > 0.5
