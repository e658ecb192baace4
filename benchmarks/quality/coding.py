"""The key presses and the reading that it takes to code the themes corpus to a given F1.

A simulated coder gives each message its true codes, through the services behind the coding page. F1 is the
mean over the codes, for all the messages: those that were coded, and the line's model's answers for the rest.
Each key is one press: a code, Enter, 0 for no code, = for more like this, Esc to go back. Shift+Enter is two,
with the whole list taken to be in view.
The encoder takes part if it is installed, unless OLETALK_ENCODER=off.
"""

import asyncio
import random
import tempfile
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.options import parsed
from bot.cli.encoder import usable_encoder
from models.accounts import Role
from models.log import Message
from models.vectors import MessageVector
from services.accounts.credentials import Actor
from services.accounts.users import add_user
from services.language.meaning import space
from services.language.meaning.classifier import Classifier, train_several
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack
from services.operations.startup import open_database
from services.packs.live import LiveModels
from services.questions.samples import HELD_OUT, usable
from services.themes.coding import decisions, screens
from services.themes.coding.offers import OfferRequest
from services.themes.coding.scope import find_scope
from services.themes.coding.worker import Pools
from services.training.runs import FEWEST_LABELS
from tests.coders import EPISODE, air

TARGETS = (60, 70, 80, 90)
MEASURED_EVERY = 50
CONFIRM_ALL = 2
MODELS = LiveModels()


def keys_for(shown, true):
    """To correct one message and confirm it."""
    return 1 if not true else len(set(shown) ^ set(true)) + 1


def keys_for_list(pairs):
    """Message by message as far as the last that is wrong, and then Shift+Enter if that is shorter."""
    wrong = max((place for place, (shown, true) in enumerate(pairs, 1) if set(shown) != set(true)), default=0)
    return sum(keys_for(*pair) for pair in pairs[:wrong]) + min(len(pairs) - wrong, CONFIRM_ALL)


class Run:
    """One coder on a new line. `curves` has (F1, keys, messages read, words read) for each way to count."""

    def __init__(self, database, rows, encoded):
        self.database, self.names = database, sorted({code for row in rows for code in row["labels"]})
        self.rows = dict(zip(air(database, [row["text"] for row in rows], self.names), rows, strict=True))
        self.encoded = encoded and {number: encoded[row["text"]] for number, row in self.rows.items()}
        with database.writing() as session:
            self.actor = Actor(add_user(session, "coder", Role.ANALYST, None).id, "coder", Role.ANALYST)
            self.held_out = set(session.scalars(usable(Message.id).where(HELD_OUT)))
            self.lexicon = MODELS.lexicon(session)
            session.add_all(
                MessageVector(message_id=n, version=self.lexicon.space.version, vector=space.to_bytes(vector))
                for n, vector in (self.encoded or {}).items()
            )
        self.pools, self.coded, self.read, self.keys = Pools(database, MODELS), set(), [], Counter()
        self.curves, self.f1, self.measured_at = defaultdict(lambda: [(0, 0, 0, 0)]), 0, 0

    def true(self, number):
        return self.rows[number]["labels"]

    def score(self, answers):
        true, given = (
            [[name in source(number) for name in self.names] for number in self.rows]
            for source in (self.true, lambda n: self.true(n) if n in self.coded else answers.get(n, ()))
        )
        return 100 * f1_score(true, given, average="macro")

    def model_answers(self):
        """As on a line, the model does not learn from the held-out contacts."""
        learned, rest = sorted(self.coded - self.held_out), sorted(self.rows.keys() - self.coded)
        if not rest or len(learned) < FEWEST_LABELS or not any(map(self.true, learned)):
            return {}
        texts, new = ([self.rows[number]["text"] for number in some] for some in (learned, rest))
        vectors = [self.encoded and np.array([self.encoded[n] for n in some]) for some in (learned, rest)]
        model = Classifier(
            train_several(texts, [*map(self.true, learned)], self.lexicon, vectors[0]), self.lexicon
        )
        return {n: codes for n, (codes, _) in zip(rest, model.predict_several(new, vectors[1]), strict=True)}

    def note(self, ways, f1):
        words = sum(len(self.rows[number]["text"].split()) for number in self.read)
        for way in ways:
            self.curves[way].append((f1, self.keys[way], len(self.read), words))

    def measure(self, surely=False):
        if surely or len(self.read) >= self.measured_at + MEASURED_EVERY:
            self.f1, self.measured_at = self.score(self.model_answers()), len(self.read)
            self.note(self.keys, self.f1)

    def in_order(self):
        by_hand, *_ = ways = "In order, with no model", "In order", "In order, confirming whole lists"
        numbers = [*self.rows]
        for start in range(0, len(numbers), screens.ON_A_SCREEN):
            some = numbers[start : start + screens.ON_A_SCREEN]
            self.read += some
            self.coded.update(some)
            pairs = [((), self.true(number)) for number in some]
            self.keys.update(dict.fromkeys(ways[:2], sum(keys_for(*pair) for pair in pairs)))
            self.keys[ways[2]] += keys_for_list(pairs)
            if len(self.read) % MEASURED_EVERY == 0 or len(self.read) == len(numbers):
                self.note([by_hand], self.score({}))
                self.f1 = self.score(self.model_answers()) if self.f1 < max(TARGETS) else self.f1
                self.note(ways[1:], self.f1)

    def deal(self, like=None):
        wanted = OfferRequest(question="needs", episode=EPISODE, like=like)
        self.pools.answer(wanted.model_copy(update={"has_coded": True}))
        self.pools.learn()
        count = screens.ALIKE_ON_A_SCREEN if like else screens.ON_A_SCREEN
        candidates = self.pools.answer(wanted).candidates
        return self.database.transact(lambda s: screens.deal(s, "needs", candidates, self.actor, count))

    def deal_sample(self):
        with self.database.writing() as session:
            left = screens.sample_left(session, find_scope(session, "needs", EPISODE), self.actor)
            return screens.deal_sample(session, "needs", left, self.actor, ())

    async def code(self, cards, blind=False):
        chosen = [decisions.Decision(id=card.id, codes=self.true(card.id)) for card in cards]
        await decisions.save(self.database, "needs", EPISODE, chosen, self.actor, blind=blind)
        self.read += [card.id for card in cards]
        texts = {card.text for card in cards}
        self.coded.update(number for number, row in self.rows.items() if row["text"] in texts)
        self.measure()

    async def code_sample(self, way, most):
        while len(self.read) < most and (cards := self.deal_sample()):
            self.keys[way] += keys_for_list([((), self.true(card.id)) for card in cards])
            await self.code(cards, blind=True)

    async def on_the_page(self, way, *, parts=False, like=False, sample=0):
        """With `like`, the coder asks for more like each message whose codes the model missed altogether,
        and goes back after two in a row that share no code with it.
        """
        await self.code_sample(way, sample)
        while self.f1 < max(TARGETS) and (cards := self.deal()):
            missed = [like and bool(self.true(card.id)) and not card.suggested for card in cards]
            cards = cards[: missed.index(True) + 1] if any(missed) else cards
            pairs = [(card.suggested, self.true(card.id)) for card in cards]
            if parts:
                self.keys["The page's order alone"] += sum(keys_for((), true) for _, true in pairs)
                self.keys["The page's order, and suggestions"] += sum(keys_for(*pair) for pair in pairs)
            self.keys[way] += keys_for_list(pairs)  # = confirms, in the place of Enter
            await self.code(cards)
            if any(missed) and (alike := self.deal(like=cards[-1].id)):
                pairs = [(self.true(cards[-1].id), self.true(card.id)) for card in alike]
                fits = "".join("-" if set(shown).isdisjoint(true) else "+" for shown, true in pairs)
                read = fits.index("--") + 2 if "--" in fits else len(pairs)
                with_escape = sum(keys_for(*pair) for pair in pairs[:read]) + 1
                self.keys[way] += with_escape if read < len(pairs) else keys_for_list(pairs)
                await self.code(alike[:read])
        if self.f1 < max(TARGETS):
            await self.code_sample(way, len(self.rows))
        self.measure(surely=True)


def effort(curve, target):
    """Where the curve first reaches the target, between two measurements."""
    after = next(place for place, point in enumerate(curve) if point[0] >= target)
    low, high = np.array(curve[after - 1]), np.array(curve[after])
    return (low + (high - low) * (target - low[0]) / (high[0] - low[0]))[1:]


async def main():
    options = parsed(__doc__, "corpora", shuffles=1)
    rows, encoded = [*options.corpora.rows("themes/train"), *options.corpora.rows("themes/dev")], None
    if encoder := usable_encoder():
        texts = [row["text"] for row in rows]
        encoded = dict(zip(texts, Lexicon(Pack.starter()).space.placed(encoder.encode(texts)), strict=True))
    curves = defaultdict(list)
    for seed in range(options.shuffles):
        random.Random(seed).shuffle(rows)
        for way, settings in {
            "": None,
            "The page, confirming whole lists": {"parts": True},
            "The page, with more like this": {"like": True},
            "The page, after 50 of the random sample": {"sample": 50},
            "The page, after the whole random sample": {"sample": len(rows)},
        }.items():
            with (
                tempfile.TemporaryDirectory() as home,
                closing(open_database(f"sqlite:///{home}/a.db")) as line,
            ):
                run = Run(line, rows, encoded)
                await run.on_the_page(way, **settings) if way else run.in_order()
            for name, curve in run.curves.items():
                curves[name].append(curve)
    print(f"{len(rows)} messages. Keys / messages read / words read, to reach an F1 of:")
    print(" " * 42, *(f"{target:<18}" for target in TARGETS))
    for name, its in curves.items():
        means = (np.mean([effort(curve, target) for curve in its], axis=0) for target in TARGETS)
        print(f"{name:42}", *("{:.0f} / {:.0f} / {:.0f}".format(*mean).ljust(18) for mean in means))


if __name__ == "__main__":
    asyncio.run(main())
