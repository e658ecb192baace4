"""The language of each word.

Hindi is scored on the words that people tagged Hindi or English. Nobody has tagged the other hosts, so this
splices one to three running words of an English dev message into a dev message from an edited,
single-language source, so each word's language is known. Names and loans in the host message count as
the host's, so 100 is out of reach. The baseline calls a word English if a dictionary lists it.
The dictionary comes with `pip install -e ".[build-pack]"`.
"""

import random
from collections import Counter, defaultdict
from statistics import mean

from benchmarks.options import parsed
from benchmarks.tagged import by_word
from services.language.analyser import Analyser
from services.language.pack import Pack
from services.language.recipes.spelling_sources import english_word_list
from services.language.text.tokens import words

SOURCES = {"swa": "injongo", "yor": "injongo", "hat": "haiti-sms"}


def plain_words(row):
    return [word for word in words(row["text"]) if word.isalpha()]


def spliced(host_words, english_words, language, chance):
    place, start = chance.randint(0, len(host_words)), chance.randrange(len(english_words))
    tagged = [(word, language) for word in host_words]
    tagged[place:place] = [(word, "eng") for word in english_words[start : start + chance.randint(1, 3)]]
    return tagged


def tagged_by_people(corpora, analyser):
    """The baseline gives each word its commonest tag in training, and an unseen word English."""
    seen, dev = defaultdict(Counter), corpora.rows("word-language/dev")
    for row in corpora.rows("word-language/train"):
        for word, tag in zip(row["tokens"], row["tags"], strict=True):
            seen[word.lower()][tag] += 1
    truth = [tag for row in dev for tag in row["tags"]]
    known = (seen[word.lower()] for row in dev for word in row["tokens"])
    widest = (max(found, key=lambda one: len(one.text), default=None) for found in by_word(analyser, dev))
    systems = {
        "commonest": [max(tags, key=tags.get, default="eng") for tags in known],
        "Oletalk": [token and token.language for token in widest],
    }
    for name, tags in systems.items():
        right = [tag == answer for tag, answer in zip(truth, tags, strict=True) if tag != "other"]
        print(f"hin {name:10} words right {100 * mean(right):.1f}  of {len(right)}")


def main(corpora):
    rows, chance = corpora.rows("variety/dev"), random.Random(0)
    english = [
        *filter(
            None, (plain_words(row) for row in rows if row["source"] == "injongo" and row["variety"] == "eng")
        )
    ]
    analyser, dictionary = Analyser(Pack.starter()), english_word_list()
    tagged_by_people(corpora, analyser)
    for language, source in SOURCES.items():
        hosts = [plain_words(row) for row in rows if row["variety"] == language and row["source"] == source]
        messages = [spliced(host, chance.choice(english), language, chance) for host in hosts]
        answers = analyser.analyse([" ".join(word for word, _ in one) for one in messages], tokens=True)
        truth = [pair for message in messages for pair in message]
        systems = {
            "dictionary": ["eng" if word in dictionary else language for word, _ in truth],
            "Oletalk": [token.language for answer in answers for token in answer.tokens],
        }
        for name, tags in systems.items():
            right = [(tag == answer, tag) for (_, tag), answer in zip(truth, tags, strict=True)]
            overall, found = (
                100 * mean(ok for ok, tag in right if only in ("", tag)) for only in ("", "eng")
            )
            print(
                f"{language} {name:10} words right {overall:.1f}  English found {found:.1f}  of {len(right)}"
            )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
