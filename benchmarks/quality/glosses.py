"""The glosses of real Haitian SMS, against the English that people translated them into.

A gloss counts as borne out if the translation holds one of its words, give or take an ending. A translator's
synonym therefore counts as a miss. The other varieties have no translations, so only coverage is given.
"""

import re
from collections import defaultdict

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.options import parsed
from services.language.analyser import Analyser
from services.language.glosses.glossary import Glossary, GlossSource, in_a_line
from services.language.pack import Pack
from services.language.text.tokens import words


def stems(text):
    """Of the words that carry the meaning."""
    content = (word for word in words(text.replace("/", " ")) if word.isalpha())
    return {re.sub("(ing|ed|es|s|e)$", "", word)[:6] for word in content if word not in ENGLISH_STOP_WORDS}


def share(flags):
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.1f}%"


def coverage(messages):
    found = (gloss for glosses in messages for gloss in glosses if gloss.text[0].isalpha())
    return share(bool(gloss.english) for gloss in found)


def borne_out(messages, translations):
    return share(
        bool(stems(gloss.english) & translation)
        for glosses, translation in zip(messages, translations, strict=True)
        for gloss in glosses
        if gloss.source == GlossSource.PACK and stems(gloss.english)
    )


def conveyed(texts, translations):
    return share(
        stem in found
        for found, wanted in zip(map(stems, texts), translations, strict=True)
        for stem in wanted
    )


def main(corpora):
    pack = Pack.starter()
    analyser, glossary = Analyser(pack), Glossary(pack)

    def glossed(texts):
        return [glossary.gloss(found.text, found.variety) for found in analyser.analyse(texts)]

    rows = corpora.rows("themes/dev")
    texts, translations = [row["text"] for row in rows], [stems(row["english"]) for row in rows]
    messages = glossed(texts)
    print(f"{len(rows)} Haitian SMS. Words given English: {coverage(messages)}")
    chance = borne_out(messages, [*translations[1:], translations[0]])
    print(f"Glosses borne out: {borne_out(messages, translations)}; by another message's English: {chance}")
    found, untouched = conveyed(map(in_a_line, messages), translations), conveyed(texts, translations)
    print(f"The translation's words found in the gloss: {found}; in the message itself: {untouched}")

    by_variety = defaultdict(list)
    for row in corpora.rows("variety/dev"):
        by_variety[row["variety"]].append(row["text"])
    print(
        "Words given English:",
        ", ".join(f"{v} {coverage(glossed(t))}" for v, t in sorted(by_variety.items())),
    )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
