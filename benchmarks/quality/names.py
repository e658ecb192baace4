"""The share of people's names that masking hides, the share of other words that it keeps, and its speed."""

import time
from collections import defaultdict
from statistics import mean

from benchmarks.options import parsed
from services.language.analyser import Analyser
from services.language.masking.names import starter_recogniser
from services.language.masking.rules import masked
from services.language.pack import Pack

SAMPLE = 3000


def hidden(texts):
    return starter_recogniser().masked([*map(masked, texts)])


def main(corpora):
    rows = corpora.rows("names/dev")
    for style, change in {"as written": str, "in lower case": str.lower}.items():
        kept = defaultdict(list)
        for row, text in zip(rows, hidden(change(row["text"]) for row in rows), strict=True):
            for token, tag in zip(row["tokens"], row["tags"], strict=True):
                if token[:1].isalpha():
                    kept[tag].append(change(token) in text.split())
        print(
            f"{style}: people hidden {1 - mean(kept['person']):.1%}, "
            f"ordinary words kept {mean(kept['word']):.1%}, other names kept {mean(kept['other']):.1%}"
        )
    analyser = Analyser(Pack.starter())
    for task in ("variety", "sentiment"):
        rows = corpora.rows(f"{task}/dev")
        rows = rows[:: max(len(rows) // SAMPLE, 1)]
        texts, began = [masked(row["text"]) for row in rows], time.process_time()
        without_names = hidden(texts)
        rate = len(rows) / (time.process_time() - began)
        before, after = (
            mean(
                getattr(one, task) == row[task] for one, row in zip(analyser.analyse(each), rows, strict=True)
            )
            for each in (texts, without_names)
        )
        print(f"{task}: right {before:.1%} with names, {after:.1%} without; masked {rate:,.0f} a CPU second")


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
