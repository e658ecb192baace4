"""Lining the analyser's tokens up with those of a corpus that is tagged word by word."""

from bisect import bisect_right
from itertools import accumulate


def by_word(analyser, rows):
    """For each of the rows' space-separated words in turn, the analyser's tokens that begin in it."""
    for row, answer in zip(rows, analyser.analyse([row["text"] for row in rows], tokens=True), strict=True):
        ends = list(accumulate(len(word) + 1 for word in row["tokens"]))
        found = [[] for _ in ends]
        for token in answer.tokens:
            found[bisect_right(ends, token.start)].append(token)
        yield from found
