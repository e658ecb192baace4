"""What retraining costs, and that it forgets nothing.

Times 100,000 labels with their sentiments shuffled, so that none is learned already. Then teaches only
Sheng, only Swahili, and a new variety, and scores every variety on the dev file after each.
"""

import random
import resource
import time

from benchmarks.options import parsed
from benchmarks.scores import show_f1
from services.language.analyser import Analyser
from services.language.examples import Example
from services.language.learning import retrained
from services.language.pack import Pack

NEW_VARIETY = "kin"


def show(name, pack, rows):
    answers = [answer.variety for answer in Analyser(pack).analyse([row["text"] for row in rows])]
    show_f1(name, [row["variety"] for row in rows], answers)


def main(corpora):
    starter, dev, chance = Pack.starter(), corpora.rows("variety/dev"), random.Random(0)
    originals = corpora.rows("sentiment/train")
    labelled = originals + chance.sample(originals, 100_000 - len(originals))
    examples = [
        Example(row["text"], row["variety"], chance.choice(labelled)["sentiment"]) for row in labelled
    ]
    start = time.process_time()
    retrained(starter, examples)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"100,000 labels: {time.process_time() - start:.0f} CPU seconds, {peak} MB at most")

    show("starter", starter, dev)
    for variety, count in [("sheng", None), ("sheng", 150), ("swa", None)]:
        taught = [Example(row["text"], variety) for row in originals if row["variety"] == variety]
        random.Random(0).shuffle(taught)
        show(f"taught {len(taught[:count]):,} of {variety} alone", retrained(starter, taught[:count]), dev)
    new = [row for row in corpora.rows("variety/other-languages") if row["variety"] == NEW_VARIETY]
    pack = retrained(starter, [Example(row["text"], NEW_VARIETY) for row in new[:100]])
    show(f"taught 100 of {NEW_VARIETY}", pack, dev + new[100:])


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
