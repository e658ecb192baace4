"""How the variety model does on what it was never trained on.

Each round trains a model into FOLDER (two minutes, once) without the linguists' sentences of APiCS and
without some of the other languages. It scores both, and the gain from teaching it 500 of those sentences.
"""

import random
from statistics import mean

from benchmarks.options import parsed
from services.language.analyser import Analyser
from services.language.examples import Example
from services.language.learning import retrained
from services.language.pack import Pack
from services.language.recipes import variety

SOURCE = "apics"
ROUNDS = {"1": ("ary", "arq", "ind", "kin"), "2": ("orm", "por", "tir")}
LABELS = 500


def trained(corpora, folder, strangers):
    if not folder.exists():
        messages, extra = variety.training_rows(corpora)
        texts = {row["text"] for row in strangers}
        texts |= {row["text"] for row in messages if row["source"] == SOURCE}
        messages = [row for row in messages if row.get("original", row["text"]) not in texts]
        part = variety.train(messages, extra)
        Pack({}, bytes).with_parts({"variety": part}).save(folder)
    return Pack.starter().with_parts({"variety": Pack.from_folder(folder).part("variety")})


def show(name, pack, rows, expected=None):
    answers = Analyser(pack).analyse([row["text"] for row in rows])
    right = {}
    for row, answer in zip(rows, answers, strict=True):
        right.setdefault(row["variety"], []).append(answer.variety == (expected or row["variety"]))
    right["all"] = [outcome for outcomes in right.values() for outcome in outcomes]
    print(f"{name}:", *(f"{code} {100 * mean(found):.1f}" for code, found in right.items()), flush=True)


def main(corpora, folder, rounds):
    sentences = [row for row in corpora.rows("variety/train") if row["source"] == SOURCE]
    random.Random(0).shuffle(sentences)
    taught, unseen = sentences[:LABELS], sentences[LABELS:]
    for name in rounds:
        strangers = [row for row in corpora.rows("variety/other-languages") if row["variety"] in ROUNDS[name]]
        pack = trained(corpora, folder / name, strangers)
        show("und on other languages", pack, strangers, "und")
        show("Trinidadian and Jamaican", pack, [row for row in sentences if row["variety"] in ("trf", "jam")])
        show("before teaching", pack, unseen)
        examples = [Example(row["text"], row["variety"]) for row in taught]
        show(f"after {LABELS} labels", retrained(pack, examples), unseen)
        new = [row for row in strangers if row["variety"] == ROUNDS[name][-1]]
        examples = [Example(row["text"], row["variety"]) for row in new[:100]]
        show("a new variety from 100 examples", retrained(pack, examples), new[100:])


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", "folder", rounds=tuple(ROUNDS))
    main(options.corpora, options.folder, options.rounds)
