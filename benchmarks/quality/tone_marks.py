"""What each half of the tone-mark restorer adds."""

import unicodedata
from collections import Counter
from dataclasses import replace
from statistics import mean
from unittest.mock import patch

import regex

from benchmarks.options import parsed
from services.language.diacritics import Restorer, restorer
from services.language.pack import Pack
from services.language.text.characters import unmarked

WORD = regex.compile(r"[\p{L}\p{M}]\S*(?<=[\p{L}\p{M}])")


def commonest_forms(rows):
    """A restorer that gives each word the form that it has most often in training."""
    counts = Counter(word for row in rows for word in WORD.findall(row["text"].lower()))
    forms = {unmarked(word): word for word, _ in reversed(counts.most_common())}
    return lambda text: WORD.sub(lambda word: forms.get(word[0], word[0]), text.lower())


def report(name, restore, texts):
    right = [
        word.lower() == unicodedata.normalize("NFC", answer).lower()
        for text in texts
        for word, answer in zip(text.split(), restore(unmarked(text)).split(), strict=False)
        if any(map(str.isalpha, word))
    ]
    print(f"{name}: {100 * mean(right):.1f}% of words right", flush=True)


def main(corpora):
    texts, pack = [row["text"] for row in corpora.rows("diacritics/dev")], Pack.starter()
    report("Each word's commonest form", commonest_forms(corpora.rows("diacritics/train")), texts)
    lstm = pack.part(restorer.LSTM_PART)
    silenced = {name: 0 * lstm.arrays[name] for name in ("projection", "class_bias")}
    indifferent = pack.with_parts({restorer.LSTM_PART: replace(lstm, arrays=lstm.arrays | silenced)})
    with patch.object(restorer, "_CHOICES", 30):
        report("Trigrams alone", Restorer(indifferent).restore, texts)
    with patch.object(restorer, "_TRIGRAM_WEIGHT", 0):
        report("The LSTM, choosing among known forms", Restorer(pack).restore, texts)
    report("Both", Restorer(pack).restore, texts)


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
