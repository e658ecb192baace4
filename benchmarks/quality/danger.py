"""The share of each model-written list that is flagged: by the phrases alone, and with the model."""

import argparse
import json
import tomllib
from collections import defaultdict
from pathlib import Path

from rapidfuzz import fuzz, process

from services.language.danger import starter_matcher
from services.language.danger.detector import alarms
from services.language.danger.examples import written_examples
from services.language.danger.model import PART, DangerModel
from services.language.danger.passages import words_of
from services.language.masking.rules import masked
from services.language.pack import Pack
from services.language.recipes.danger import is_kept_for_measuring

NEAR_COPY = 80  # percent of letters in common with a training line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traffic", type=Path, help="JSON Lines with text and variety")
    rows = map(json.loads, parser.parse_args().traffic.read_bytes().splitlines())
    lists = defaultdict(list)
    for row in rows:
        if is_kept_for_measuring(row["text"]):
            lists["real traffic"].append(row["text"])
    training = [bare(example.text) for example in written_examples()]
    for path in sorted(Path(__file__).parent.glob("danger_*.toml")):
        for own in tomllib.loads(path.read_text("utf-8")).values():
            for name, texts in own.items():
                for text in texts:
                    if not process.extractOne(
                        bare(text), training, scorer=fuzz.ratio, score_cutoff=NEAR_COPY
                    ):
                        lists[f"{path.stem} {name}"].append(text)

    model = DangerModel(Pack.starter().part(PART))
    for name, texts in lists.items():
        raised = [*filter(None, alarms(starter_matcher(), model, [*map(masked, texts)]))]
        by_phrases = sum(alarm.phrase is not None for alarm in raised)
        print(f"{name}: {by_phrases / len(texts):.2%}, {len(raised) / len(texts):.2%} of {len(texts)}")


def bare(text):
    return " ".join(words_of(text))


if __name__ == "__main__":
    main()
