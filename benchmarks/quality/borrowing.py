"""Borrowing's time, memory and agreement with a survey.

The large files repeat the corpus's messages in a shuffled order, under 50,000 made-up users.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy.stats import spearmanr

from benchmarks.options import parsed
from services.language.borrowing import Borrowing, BorrowingMethod
from services.language.borrowing.census import take_census
from services.language.pack import Pack

SIZES = (110_000, 1_100_000)
USERS = 50_000


def agreement(texts, survey):
    census, judged = (
        take_census(((text, None) for text in texts), Pack.starter()),
        [r["score"] for r in survey],
    )
    rankings = {"the CoDS 2017 winner": [-row["winner_rank"] for row in survey]}
    for same_topics in (False, True):
        borrowing = Borrowing(census, same_topics)
        for method in BorrowingMethod:
            name = f"{method}{', same topics' * same_topics}"
            rankings[name] = [borrowing.of(row["word"], "hin", method).score for row in survey]
    for name, scores in rankings.items():
        print(f"{name:24} Spearman {100 * spearmanr(judged, scores).statistic:.1f}", flush=True)


def cost(texts, size):
    chance = random.Random(0)
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for text in chance.choices(texts, k=size):
            print(json.dumps({"text": text, "user": str(chance.randrange(USERS))}), file=file)
        file.flush()
        command = [Path(sys.executable).with_name("oletalk"), "borrowing", file.name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{size:,} messages: {used.ru_utime + used.ru_stime:.0f} CPU seconds, {used.ru_maxrss // 1024} MB")


def main(corpora):
    english = [row for row in corpora.rows("sentiment/train") if row["variety"] == "eng"]
    texts = [row["text"] for row in corpora.rows("borrowing/tweets") + english]
    for size in SIZES:  # first, as a child's peak memory is never reported as less than its parent's
        cost(texts, size)
    agreement(texts, corpora.rows("borrowing/survey"))


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
