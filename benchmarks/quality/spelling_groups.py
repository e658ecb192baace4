"""Pairwise precision and recall of spelling groups.

Scores the clusterer alone, without the pack's tables, on the half of the Hinglish groups and Swahili
pairs that its weights were not trained on. Then times it on a vocabulary of 200,000 words.
"""

import random
import resource
import time
from collections import defaultdict
from itertools import combinations

from benchmarks.options import parsed
from services.language.pack import Pack
from services.language.recipes.spelling_sources import rows_by_language
from services.language.recipes.spelling_weights import hinglish_meanings, swahili_pairs, with_pairs
from services.language.spelling import Speller
from services.language.spelling.groups import LIKELY, linked, spelling_groups
from services.language.spelling.sounds import skeleton
from services.language.spelling.traffic import SURE
from services.language.spelling.usage import WordUsage

LARGE_VOCABULARY = 200_000


def pairs_within(memberships):
    groups = defaultdict(list)
    for word, group in memberships:
        groups[group].append(word)
    return {pair for members in groups.values() for pair in combinations(sorted(set(members)), 2)}


def report(name, meanings, group_of):
    right = pairs_within((word, meaning) for word in meanings for meaning in meanings[word])
    found = pairs_within((word, group_of(word)) for word in meanings)
    precision, recall = (100 * len(right & found) / max(len(pairs), 1) for pairs in (found, right))
    f1 = 2 * precision * recall / max(precision + recall, 1)
    print(
        f"{name:44} precision {precision:.1f}  recall {recall:.1f}  F1 {f1:.1f}  ({len(right)} pairs)",
        flush=True,
    )


def score(name, usage, language, meanings, pack):
    meanings = {word: meant for word, meant in meanings.items() if usage.count(word)}
    report(f"{name}, same consonants", meanings, skeleton)
    speller = Speller(pack)
    for threshold in (0.3, LIKELY, SURE):
        links = linked(usage, language, speller.weights, speller.english, threshold)
        standards = {word: link.standard for word, link in links.items()}
        report(f"{name}, confidence {threshold}", meanings, lambda word, to=standards: to.get(word, word))


def time_large_vocabulary(texts, pack):
    """Real messages, then misspellings of their words until the vocabulary is large enough."""
    chance = random.Random(0)
    vocabulary = set(WordUsage((text, None) for text in texts).words[1:])
    real = sorted(word for word in vocabulary if word.isalpha())
    while len(vocabulary) < LARGE_VOCABULARY:
        word = chance.choice(real)
        n = chance.randrange(len(word))
        vocabulary.add(word[:n] + chance.choice("aeiouhn") + word[n + chance.randrange(2) :])
    start = time.process_time()
    spelling_groups(
        WordUsage((text, None) for text in [*texts, *sorted(vocabulary)]), "hinglish", Speller(pack)
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{len(vocabulary):,} words: {time.process_time() - start:.0f} CPU seconds, at most {peak} MB")


def main(corpora):
    pack = Pack.starter()
    texts = {language: [row["text"] for row in rows] for language, rows in rows_by_language(corpora).items()}
    meanings = hinglish_meanings(corpora, held_out=True)
    score("Hinglish word list", WordUsage((word, None) for word in meanings), "hin", meanings, pack)
    score("Hinglish messages", WordUsage((text, None) for text in texts["hin"]), "hin", meanings, pack)
    pairs = swahili_pairs(corpora, held_out=True)
    meanings = {word: {standard} for pair in pairs.items() for word in pair for standard in pair[1:]}
    meanings = {word: meant for word, meant in meanings.items() if " " not in word}
    score("Swahili pairs among messages", with_pairs(texts["swa"], pairs), "swa", meanings, pack)
    time_large_vocabulary(texts["hin"], pack)


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
