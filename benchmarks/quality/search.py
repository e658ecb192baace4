"""Search by meaning: of the ten messages closest to a topic's English name, how many are on that topic.

The encoder is measured too, if it is installed.
"""

import numpy as np

from benchmarks.options import parsed
from bot.cli.encoder import usable_encoder
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack

CLOSEST = 10


def main(corpora):
    lexicon, encoder = Lexicon(Pack.starter()), usable_encoder()
    readers = {"pack": lambda texts: lexicon.meanings(lexicon.bags(texts)).vectors}
    if encoder:
        readers["with the encoder"] = lambda texts: lexicon.space.placed(encoder.encode(texts))
    for file in ("first-day/dev", "themes/train"):
        rows = [row for row in corpora.rows(file) if row["variety"] != "eng"]
        labels = [row["labels"] if "labels" in row else [row["label"]] for row in rows]
        topics = sorted({label for some in labels for label in some if label})
        on_topic = np.array([[topic in some for some in labels] for topic in topics])
        scores = 0
        for name, read in readers.items():
            scores += (
                read([topic.replace("_", " ") for topic in topics]) @ read([row["text"] for row in rows]).T
            )
            found = np.take_along_axis(on_topic, np.argsort(-scores)[:, :CLOSEST], axis=1)
            print(
                f"{file}, {len(rows)} messages, {len(topics)} topics, {name}: {found.mean():.0%}", flush=True
            )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
