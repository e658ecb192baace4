"""Saved replies as a spreadsheet, with a row for each example or wording, and suggesting from one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import cycle, zip_longest
from typing import Any, NamedTuple

from services.contacts.wordings import FOR_ANYONE, variety_to_write_in, wording_for
from services.language.analyser import Analyser
from services.language.danger import starter_matcher
from services.language.dictionary import DictionaryEntry
from services.language.errors import Refusal
from services.language.meaning.encoder import Encoder
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import MAY_BE_SURE, Matcher, combined
from services.language.ml.features import Floats
from services.language.pack import Pack
from services.language.text.characters import storable
from services.language.varieties import STARTER_VARIETIES, code_named, describe
from services.saved_replies.catalogue import MOST_ENCODED, Content, Purpose, questions_of, title_for
from services.tables import BadRow, read_rows, unified

COLUMNS = ("title", "reply", "variety", "example", "purpose", "cheerful")
_KEPT_MATCHERS = 32


def read_sheet(
    source: str, columns: Mapping[str, str] = {}, varieties: Collection[str] | None = None
) -> list[Content]:
    """Rows are one reply when they share a title or, with no title, a wording.

    `varieties` are a line's. With no line, a sheet may name varieties of its own.
    """
    replies: dict[str, dict[str, Any]] = {}
    first_rows: dict[str, int] = {}
    rows = list(read_rows(source, ["reply"], [name for name in COLUMNS if name != "reply"], columns))
    for row, given in zip(rows, unified([storable(row["title"]) for row in rows]), strict=True):
        wording, example = storable(row["reply"]).strip(), storable(row["example"]).strip()
        if not (title := given.strip() or title_for(wording)):
            raise BadRow(source, row.number, "it has no reply. Fill the reply in on every row.")
        first_rows.setdefault(title, row.number)
        reply = replies.setdefault(title, {"title": title, "examples": [], "wordings": {}})
        variety = code_named(name := storable(row["variety"]).strip(), varieties or ()) or FOR_ANYONE
        if varieties is not None and variety not in (*varieties, FOR_ANYONE):
            choices = ", ".join(describe(code).name for code in varieties)
            problem = f"there is no variety named {name[:40]}. Leave it empty, or choose from: {choices}."
            raise BadRow(source, row.number, problem)
        if wording and reply["wordings"].setdefault(variety, wording) != wording:
            raise BadRow(source, row.number, "this title already has another wording in the same variety.")
        reply["examples"] += [example] if example else []
        reply |= {name: value for name in ("purpose", "cheerful") if (value := row[name].strip().lower())}

    def checked(title: str) -> Content:
        try:
            return Content.checked(replies[title])
        except Refusal as refusal:
            raise BadRow(source, first_rows[title], str(refusal)) from None

    return list(map(checked, replies))


def sheet_rows(replies: Iterable[Content]) -> Iterator[tuple[str, ...]]:
    for reply in replies:
        rows = zip_longest(reply.wordings, reply.examples, fillvalue="")
        for (_, example), (variety, wording) in zip(rows, cycle(reply.wordings.items())):
            yield reply.title, wording, variety, example, reply.purpose, "yes" if reply.cheerful else "no"


class Offer(NamedTuple):
    text: str
    score: float


class _Matchers(NamedTuple):
    by_pack: Matcher
    by_encoder: Matcher | None
    neutral: Matcher


class SheetAdviser:
    def __init__(
        self,
        replies: Sequence[Content],
        pack: Pack,
        dictionary: Sequence[DictionaryEntry] = (),
        encoder: Encoder | None = None,
    ) -> None:
        self._replies, self._pack, self._dictionary = replies, pack, dictionary
        self._lexicon = Lexicon(pack, dictionary)
        examples = list({text: None for _, text in self._examples(range(len(replies)))})
        self._encoder = encoder if len(examples) <= MOST_ENCODED else None
        self._encoded = dict(zip(examples, self._vectors(examples), strict=True)) if self._encoder else None
        worded_in = {variety for reply in replies for variety in reply.wordings}
        self.varieties = sorted({*STARTER_VARIETIES, *worded_in})
        self._by_variety = worded_in != {FOR_ANYONE}
        self._any_cheerful = any(reply.cheerful for reply in replies)
        self._matchers_among = lru_cache(_KEPT_MATCHERS)(self._new_matchers)
        self._choices_for = lru_cache(_KEPT_MATCHERS)(self._choices)

    def advise(self, text: str, variety: str | None, limit: int) -> list[Offer]:
        """With no variety given, it is judged from the text."""
        distressed = False
        if self._any_cheerful or (self._by_variety and not variety):
            [analysis] = self._analyser.analyse([text])
            variety = variety or variety_to_write_in(analysis.evidence)
            distressed = self._any_cheerful and bool(
                analysis.sentiment == "negative" or starter_matcher().match(text)
            )
        wordings, matchers = self._choices_for(variety or FOR_ANYONE, distressed)
        points, encoded = matchers.by_pack.points([text]), self._vectors([text])
        [by_pack] = matchers.by_pack.matches(points, 2 * limit)
        [neutral] = matchers.neutral.matches(points, 2 * limit, MAY_BE_SURE)
        by_encoder = matchers.by_encoder.match(text, 2 * limit, *encoded) if matchers.by_encoder else None
        match = combined(by_pack, by_encoder, neutral)
        fitting = match.replies if match.fits else []
        ranked = sorted(fitting, key=lambda it: (-it[1], wordings[it[0]][0] != variety))
        return [Offer(wordings[number][1], score) for number, score in ranked[:limit]]

    def _choices(self, variety: str, distressed: bool) -> tuple[dict[int, tuple[str, str]], _Matchers]:
        """Replies that this person may not be sent take no part, so they crowd out none that they may."""
        wordings = {
            number: wording
            for number, reply in enumerate(self._replies)
            if (wording := wording_for(reply.wordings, variety)) and not (distressed and reply.cheerful)
        }
        return wordings, self._matchers_among(tuple(wordings))

    def _new_matchers(self, numbers: tuple[int, ...]) -> _Matchers:
        neutral = {n for n in numbers if self._replies[n].purpose == Purpose.NEUTRAL}
        answers = [*self._examples(n for n in numbers if n not in neutral)]
        return _Matchers(
            Matcher(answers, self._lexicon),
            Matcher(answers, self._lexicon, self._encoded) if self._encoder else None,
            Matcher(self._examples(sorted(neutral)), self._lexicon),
        )

    def _examples(self, numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
        chosen = ((n, self._replies[n]) for n in numbers)
        return questions_of((n, reply.title, reply.examples, reply.wordings) for n, reply in chosen)

    def _vectors(self, texts: Sequence[str]) -> list[Floats]:
        """Empty with no encoder."""
        return [*self._lexicon.space.placed(self._encoder.encode(texts))] if self._encoder else []

    @cached_property
    def _analyser(self) -> Analyser:
        return Analyser(self._pack, dictionary=self._dictionary)
