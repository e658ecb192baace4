"""What retraining costs, and that it forgets nothing.

    python -m benchmarks retraining CORPORA

Times 100,000 labels with their sentiments shuffled, so that none is learned already. Then teaches only
Sheng, and then a new variety, and scores every variety on the dev file after each.
"""

import random
import resource
import sys
import time
from pathlib import Path

from sklearn.metrics import f1_score

from services.language.analyser import Analyser
from services.language.examples import Example
from services.language.learning import retrained
from services.language.pack import Pack
from services.language.recipes.corpora import Corpora

NEW_VARIETY = "kin"


def show(name, pack, rows):
    truth = [row["variety"] for row in rows]
    labels = sorted(set(truth))
    answers = [answer.variety for answer in Analyser(pack).analyse([row["text"] for row in rows])]
    scores = 100 * f1_score(truth, answers, labels=labels, average=None)
    print(f"{name}:", *(f"{label} {score:.1f}" for label, score in zip(labels, scores, strict=True)))


def main(corpora):
    starter, dev, chance = Pack.starter(), corpora.rows("variety/dev"), random.Random(0)
    labelled = corpora.rows("sentiment/train")
    labelled += chance.sample(labelled, 100_000 - len(labelled))
    examples = [
        Example(row["text"], row["variety"], chance.choice(labelled)["sentiment"]) for row in labelled
    ]
    start = time.process_time()
    retrained(starter, examples)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"100,000 labels: {time.process_time() - start:.0f} CPU seconds, {peak} MB at most")

    show("starter", starter, dev)
    show("taught Sheng alone", retrained(starter, [e for e in examples if e.variety == "sheng"]), dev)
    new = [row for row in corpora.rows("variety/other-languages") if row["variety"] == NEW_VARIETY]
    pack = retrained(starter, [Example(row["text"], NEW_VARIETY) for row in new[:100]])
    show(f"taught 100 of {NEW_VARIETY}", pack, dev + new[100:])


if __name__ == "__main__":
    main(Corpora(Path(sys.argv[1])))
