"""Recall and false alarms per variety: the starter phrases alone, and with the model's second look.

The file is ordinary traffic: JSON Lines with text and variety.
"""

import json
import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.options import parsed
from services.danger.flags import Urgency
from services.language.danger.model import PART, DangerModel
from services.language.masking.rules import masked
from services.language.pack import Pack
from services.language.recipes.danger import is_kept_for_measuring


def main():
    arguments = parsed(__doc__, "file", messages=Path(__file__).with_name("danger_messages.toml"))

    phrases, model = Urgency().matcher, DangerModel(Pack.starter().part(PART))
    texts = tomllib.loads(arguments.messages.read_text("utf-8"))
    for line in arguments.file.read_bytes().splitlines():
        row = json.loads(line)
        if is_kept_for_measuring(row["text"]):
            texts[row["variety"]].setdefault("traffic", []).append(row["text"])

    flags = defaultdict(lambda: defaultdict(list))
    for variety, lists in texts.items():
        for kind, listed in lists.items():
            for text, alarming in zip(listed, model.flags([*map(masked, listed)]), strict=True):
                found = bool(phrases.match(text))
                for name in (variety, "all"):
                    flags[name][kind].append((found, found or (alarming and not phrases.has_idiom(text))))
    for name in (*texts, "all"):
        shares = ((kind, *np.mean(found, axis=0), len(found)) for kind, found in flags[name].items())
        print(name, *("{} {:.1%}, {:.1%} of {}".format(*share) for share in shares), sep="\t")


if __name__ == "__main__":
    main()
