"""Accuracy of `oletalk consensus` on four public crowd sets, beside a majority vote.

python -m benchmarks consensus CORPORA
"""

import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from services.language.consensus import consensus
from services.language.recipes.corpora import Corpora

for name in ("rte", "possent", "product", "weather_cf"):
    rows = Corpora(Path(sys.argv[1])).rows(f"crowd/{name}")
    found = consensus((row["item"], who, str(label)) for row in rows for who, label in row["votes"]).verdicts
    right = mean(found[row["item"]].label == str(row["label"]) for row in rows)
    tallies = [Counter(label for _, label in row["votes"]) for row in rows]
    leaders = [[label for label in tally if tally[label] == max(tally.values())] for tally in tallies]
    majority = mean((row["label"] in best) / len(best) for row, best in zip(rows, leaders, strict=True))
    confidence = mean(verdict.confidence for verdict in found.values())
    print(f"{name:11} accuracy {right:.2%}  mean confidence {confidence:.1%}  majority vote {majority:.1%}")
