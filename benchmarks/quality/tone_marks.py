"""What each half of the tone-mark restorer adds:  python -m benchmarks tone_marks CORPORA"""

import sys
import unicodedata
from dataclasses import replace
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from services.language.diacritics import Restorer, restorer
from services.language.pack import Pack
from services.language.recipes.corpora import Corpora
from services.language.text.characters import unmarked


def report(name, pack, texts):
    restore = Restorer(pack).restore
    right = [
        word.lower() == unicodedata.normalize("NFC", answer).lower()
        for text in texts
        for word, answer in zip(text.split(), restore(unmarked(text)).split(), strict=False)
        if any(map(str.isalpha, word))
    ]
    print(f"{name}: {100 * mean(right):.1f}% of words right", flush=True)


def main(corpora):
    texts, pack = [row["text"] for row in corpora.rows("diacritics/dev")], Pack.starter()
    lstm = pack.part(restorer.LSTM_PART)
    silenced = {name: 0 * lstm.arrays[name] for name in ("projection", "class_bias")}
    indifferent = pack.with_parts({restorer.LSTM_PART: replace(lstm, arrays=lstm.arrays | silenced)})
    with patch.object(restorer, "_CHOICES", 30):
        report("Trigrams alone", indifferent, texts)
    with patch.object(restorer, "_TRIGRAM_WEIGHT", 0):
        report("The LSTM, choosing among known forms", pack, texts)
    report("Both", pack, texts)


if __name__ == "__main__":
    main(Corpora(Path(sys.argv[1])))
