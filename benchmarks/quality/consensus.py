"""Accuracy of `oletalk consensus` on four public crowd sets, beside Dawid-Skene and a majority vote."""

from collections import Counter
from statistics import mean

import numpy as np
from scipy.special import softmax

from benchmarks.options import parsed
from services.language.consensus import consensus

SETS = ("rte", "possent", "product", "weather_cf")
PASSES = 50
PRIOR_VOTES = 0.1  # the best of 0, 0.01, 0.1 and 1 on these sets


def majority_vote(rows):
    """A tie counts as a toss."""
    tallies = [Counter(label for _, label in row["votes"]) for row in rows]
    leaders = [[label for label in tally if tally[label] == max(tally.values())] for tally in tallies]
    return mean((row["label"] in best) / len(best) for row, best in zip(rows, leaders, strict=True))


def dawid_skene(rows):
    """Expectation-maximisation, starting from each item's shares of the votes."""
    votes = [(n, str(who), str(label)) for n, row in enumerate(rows) for who, label in row["votes"]]
    (_, item), (people, voter), (labels, said) = (
        np.unique(column, return_inverse=True) for column in zip(*votes, strict=True)
    )
    beliefs = np.zeros((len(rows), len(labels)))
    np.add.at(beliefs, (item, said), 1)
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    for _ in range(PASSES):
        confusion = np.full((len(people), len(labels), len(labels)), PRIOR_VOTES)  # voter, vote, truth
        np.add.at(confusion, (voter, said), beliefs[item])
        confusion /= confusion.sum(axis=1, keepdims=True)
        evidence = np.tile(np.log(beliefs.mean(axis=0)), (len(rows), 1))
        np.add.at(evidence, item, np.log(confusion[voter, said]))
        beliefs = softmax(evidence, axis=1)
    return np.mean(labels[beliefs.argmax(axis=1)] == [str(row["label"]) for row in rows])


def main(corpora):
    for name in SETS:
        rows = corpora.rows(f"crowd/{name}")
        found = consensus(
            (row["item"], who, str(label)) for row in rows for who, label in row["votes"]
        ).verdicts
        right = mean(found[row["item"]].label == str(row["label"]) for row in rows)
        confidence = mean(verdict.confidence for verdict in found.values())
        print(
            f"{name:11} accuracy {right:.2%}  mean confidence {confidence:.1%} ",
            f"Dawid-Skene {dawid_skene(rows):.1%}  majority vote {majority_vote(rows):.1%}",
        )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
