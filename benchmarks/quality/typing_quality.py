"""What each part of the predictor adds.

Types the first 250 dev messages of each variety, in lower case with no marks or punctuation. Three words
are on offer, and taking one costs a key. Every figure is a mean over the varieties.
"""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cache, partialmethod
from statistics import mean

from benchmarks.options import parsed
from services.language.pack import STARTER_FOLDER, Pack
from services.language.prediction import Predictor
from services.language.text.characters import folded
from services.language.text.tokens import words

MESSAGES = 250
CONTEXTS = {"0": range(1), "1": range(1, 2), "2": range(2, 3), "3-5": range(3, 6), "6+": range(6, 999)}


def typed(row):
    """A retweet's opening mark was typed by nobody."""
    said = words(row["text"])
    return said[1:] if said[:1] == ["rt"] else said


class Trigrams:
    """What follows each context in each variety's training messages."""

    def __init__(self, rows):
        self.after = defaultdict(Counter)
        for row in rows:
            said = ["<s>", "<s>", *typed(row)]
            for n in range(2, len(said)):
                self.count(row["variety"], said[n - 2], said[n - 1], said[n])
        self.listed = cache(lambda context: sorted(self.after[context]))
        self.total = cache(lambda context: self.after[context].total())
        self.best = cache(self._best)

    def _best(self, context, prefix):
        listed = self.listed(context)
        fitting = listed[bisect_left(listed, prefix) : bisect_left(listed, prefix + "\uffff")]
        return heapq.nlargest(10, fitting, self.after[context].get)

    def complete(self, text, variety, limit=3):
        *_, first, second, prefix = ["<s>", "<s>", *text.split(" ")]
        scores = self.scores(variety, ((), (second,), (first, second)), prefix)
        return heapq.nlargest(limit, scores, scores.get)


class StupidBackoff(Trigrams):
    """Each step back costs a factor of 0.4."""

    def count(self, variety, first, second, word):
        for context in ((variety,), (variety, second), (variety, first, second)):
            self.after[context][word] += 1

    def scores(self, variety, histories, prefix):
        return {
            word: 0.4 ** (3 - len(context)) * self.after[context][word] / self.total(context)
            for context in ((variety, *history) for history in histories)
            for word in self.best(context, prefix)
        }


class KneserNey(Trigrams):
    """Interpolated, with the textbook discount. A variety's own table has 70% of the blend."""

    DISCOUNT = 0.75

    def count(self, variety, first, second, word):
        for context in ((variety, first, second), (variety, second), (variety,)):
            self.after[context][word] += 1
            if self.after[context][word] > 1:  # shorter contexts count only the different longer ones
                break

    def probability(self, variety, histories, word):
        probability = 0
        for history in histories:
            if total := self.total(context := (variety, *history)):
                counts = self.after[context]
                kept, spare = max(counts[word] - self.DISCOUNT, 0), self.DISCOUNT * len(counts)
                probability = (kept + spare * probability) / total
        return probability

    def scores(self, variety, histories, prefix):
        standards = ("eng", "swa") if variety == "sheng" else ("eng",)
        blend = [(variety, 0.7), *((standard, 0.3 / len(standards)) for standard in standards)]
        contexts = ((table, *history) for table, _ in blend for history in histories)
        return {
            word: sum(weight * self.probability(table, histories, word) for table, weight in blend)
            for word in dict.fromkeys(word for context in contexts for word in self.best(context, prefix))
        }


PEERS = {"stupid-backoff": StupidBackoff, "kneser-ney": KneserNey}


class Audience(Predictor):
    complete = partialmethod(Predictor.complete, answering=False)
    continuation = partialmethod(Predictor.continuation, answering=False)


def without(*parts):
    entries = {name: entry for name, entry in Pack.starter().entries.items() if name not in parts}
    return Audience(Pack(entries, lambda name: (STARTER_FOLDER / name).read_bytes()))


def places(messages):
    """Each word, with its position, the text before it and the rest of its message."""
    for said in messages:
        for n, word in enumerate(said):
            yield n, " ".join([*said[:n], ""]), word, said[n:]


def offered(system, text, variety, limit=3):
    return [folded(word) for word in system.complete(text, variety, limit=limit)]


def report(name, system, dev, known):
    ranks, saved, saved_on_new = defaultdict(lambda: defaultdict(list)), {}, []
    for variety, messages in dev.items():
        keys, spent = Counter(), Counter()
        for n, before, word, _ in places(messages):
            rank = [*offered(system, before, variety, 5), word].index(word)
            for context in ("all", next(label for label, span in CONTEXTS.items() if n in span)):
                ranks[context][variety].append(rank)
            tries = (k for k in range(len(word)) if word in offered(system, before + word[:k], variety))
            keys[word in known] += len(word) + 1
            spent[word in known] += next(tries, len(word)) + 1
        saved[variety] = 100 * (1 - spent.total() / keys.total())
        saved_on_new.append(100 * (1 - spent[False] / keys[False]))
    print(f"{name}: keystrokes saved {mean(saved.values()):.1f}, on unlisted words {mean(saved_on_new):.1f}")
    print("  " + "  ".join(f"{variety} {figure:.1f}" for variety, figure in saved.items()))
    for context in (*CONTEXTS, "all"):
        tops = (
            mean(mean(rank < top for rank in own) for own in ranks[context].values()) for top in (1, 3, 5)
        )
        print(f"  after {context:3} words, top 1, 3, 5:", *(f"{100 * top:5.1f}" for top in tops), flush=True)


def report_grey_text(name, predictor, dev):
    """Asked before each word and after its second letter. Right means that the message goes on that way."""
    shown, right = [], []
    for variety, messages in dev.items():
        outcomes = [
            (words(word[:typed] + added) == rest[: len(words(word[:typed] + added))]) if added else None
            for _, before, word, rest in places(messages[: MESSAGES // 5])
            for typed in ((0, 2) if len(word) > 2 else (0,))
            for added in [predictor.continuation(before + word[:typed], variety, confident=True)]
        ]
        shown.append(mean(outcome is not None for outcome in outcomes))
        right.append(mean(outcome for outcome in outcomes if outcome is not None))
    print(f"{name}: grey text shown {100 * mean(shown):.1f}% of the time, and right {100 * mean(right):.1f}%")


def main(corpora, systems):
    dev = defaultdict(list)
    for row in corpora.rows("typing/dev"):
        if len(dev[row["variety"]]) < MESSAGES:
            dev[row["variety"]].append(typed(row))
    known = set(Pack.starter().part("prediction").arrays["starter_words"].tobytes().decode().split())
    for name, peer in PEERS.items():
        if name in systems:
            report(name, peer(corpora.rows("typing/train")), dev, known)
    if "counselling" in systems:
        sentences = {"eng": [typed(row) for row in corpora.rows("counselling/dev")]}
        report("Counsellors' sentences", Predictor(Pack.starter()), sentences, known)
    if "oletalk" in systems:
        report("N-grams", without("word_lstm", "letter_lstm"), dev, known)
        for name, absent in (("With the word LSTM", ["letter_lstm"]), ("With both LSTMs", [])):
            report(name, predictor := without(*absent), dev, known)
            report_grey_text(name, predictor, dev)


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", only=(*PEERS, "counselling", "oletalk"))
    main(options.corpora, options.only)
