"""How often the gate passes packs trained on sound labels, and on spoiled ones.

Each variety's dev rows of sentiment stand for a line's labels, with a fifth as its audit sample. Spoiling
reaches the audit sample too, which is the hardest case for the gate.
"""

import random
from collections import Counter, defaultdict
from itertools import product
from statistics import mean

from benchmarks.options import parsed
from services.language.analyser import Analyser
from services.language.examples import Example
from services.language.learning import retrained
from services.language.pack import Pack
from services.training.data import Labelled, LabelledSplit
from services.training.evaluation import PackEvaluation
from services.training.gate import Trial

SWAPPED = {"positive": "negative", "negative": "positive", "neutral": "neutral"}
SPOILERS = {
    "sound": lambda label, rng: label,
    "swapped": lambda label, rng: SWAPPED[label],
    "random": lambda label, rng: rng.choice([*SWAPPED]),
    "all neutral": lambda label, rng: "neutral",
}


def accuracy(pack, rows):
    answers = Analyser(pack).analyse([row["text"] for row in rows])
    return 100 * mean(one.sentiment == row["sentiment"] for one, row in zip(answers, rows, strict=True))


def main():
    options = parsed(__doc__, "corpora", labels=400, seeds=5)
    by_variety = defaultdict(list)
    for row in options.corpora.rows("sentiment/dev"):
        by_variety[row["variety"]].append(row)
    starter, cut = Pack.from_bytes(Pack.starter().to_bytes()), options.labels // 5
    passed, gains = Counter(), defaultdict(list)
    for (variety, rows), seed in product(sorted(by_variety.items()), range(options.seeds)):
        rng = random.Random(seed)
        rows = rng.sample(rows, len(rows))
        rows, rest = rows[: options.labels], rows[options.labels :]
        for name, spoil in SPOILERS.items():
            labelled = [Labelled(row["text"], spoil(row["sentiment"], rng), variety) for row in rows]
            candidate = retrained(starter, [Example(one.text, sentiment=one.label) for one in labelled[cut:]])
            evaluation = PackEvaluation({"sentiment": LabelledSplit(labelled[cut:], labelled[:cut])})
            _, objections = evaluation.result("sentiment", Trial(starter, starter, candidate))
            passed[name] += not objections
            if name == "sound" and len(rest) > options.labels:
                gains[not objections].append(accuracy(candidate, rest) - accuracy(starter, rest))
            print(f"{variety:9}{name:12}", objections[0] if objections else "Passed.", flush=True)
    for name in SPOILERS:
        print(f"{name}: {passed[name]} of {len(by_variety) * options.seeds} passed")
    for verdict, found in gains.items():
        print(
            f"On the other dev rows, {len(found)} sound packs that {'passed' if verdict else 'failed'} gain",
            f"{mean(found):+.1f} points, from {min(found):+.1f} to {max(found):+.1f}",
        )


if __name__ == "__main__":
    main()
