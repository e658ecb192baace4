"""Standard spellings, within a variety: one table look-up for a word, and a few rules on a miss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple
from weakref import WeakValueDictionary

from services.language.dictionary import DictionaryEntry, resolved
from services.language.pack import Pack, Part
from services.language.spelling.context import PAUSE, UNITS, Chooser, is_label, is_name
from services.language.spelling.repairs import FAMILIAR, Repairer
from services.language.spelling.sounds import CLINICAL, host_of
from services.language.text.characters import folded
from services.language.text.memo import Memo
from services.language.varieties import ENGLISH, UNDETERMINED

PART = "spelling"


class _Rules(NamedTuple):
    variants: Mapping[str, str]
    ambiguous: frozenset[str]
    repairer: Repairer


def known_words(part: Part, language: str) -> dict[str, int]:
    """The words known to be spelt properly, each with the log of its uses per billion words."""
    bands = part.data["words"].get(language, {})
    known: dict[str, int] = {}
    for level, words in bands.items():
        known |= dict.fromkeys(words.split(), int(level))
    return known


class _Knowledge:
    """The pack's spelling part, unpacked. It takes 15 MB, so all the spellers of a process share one."""

    def __init__(self, part: Part) -> None:
        self.data = part.data
        self.known = Memo[str, dict[str, int]](partial(known_words, part))
        self.chooser = Chooser(part, self.known[ENGLISH])
        self.rules = WeakValueDictionary[tuple[DictionaryEntry, ...], Memo[str, _Rules]]()
        """By language, for each dictionary in use."""


_in_use = WeakValueDictionary[str, _Knowledge]()


class Speller:
    """A team's `dictionary` overrides the pack, and its words are never corrected."""

    def __init__(self, pack: Pack, dictionary: Sequence[DictionaryEntry] = ()) -> None:
        digest = pack.entries[PART]["sha256"]
        self._knowledge = _in_use[digest] = _in_use.get(digest) or _Knowledge(pack.part(PART))
        self._data, self._chooser = self._knowledge.data, self._knowledge.chooser
        self._variants: Mapping[str, Mapping[str, str]] = self._data["variants"]
        self._dictionary = resolved(dictionary)
        self._languages = {*self._variants, *(host_of(entry.variety) for entry in dictionary)}
        self.english = self._knowledge.known[ENGLISH]
        self.weights: Mapping[str, float] = self._data["weights"]
        """For `similarity.probabilities`."""
        self._by_language = self._knowledge.rules.setdefault(tuple(self._dictionary), Memo(self._merged))

    def standard(self, token: str, variety: str) -> str:
        """A token's likeliest standard spelling out of context, in the case in which it was typed."""
        variants, _, repairer = self._rules(variety)
        word = token.lower()
        found = variants.get(word) or repairer.repaired(word, capitalised=token.istitle())
        return token if found == word else _in_case_of(token, found)

    def changes(self, tokens: Sequence[str], variety: str) -> dict[str, str | None]:
        """The tokens that may not stay as typed, each with its standard, or None if context decides."""
        variants, ambiguous, repairer = self._rules(variety)
        words = list(map(str.lower, tokens))
        distinct = set(words)
        suspects = {*repairer.suspects(distinct), *(distinct & ambiguous), *filter(variants.get, distinct)}
        changes: dict[str, str | None] = {}
        for token in compress(tokens, map(suspects.__contains__, words)):
            word = token.lower()
            if word in ambiguous:
                changes[token] = None
            elif (standard := self.standard(token, variety)) != token:
                changes[token] = standard if token == word and len(word) > 1 and word not in UNITS else None
        return changes

    def in_context(self, tokens: Sequence[str], n: int, variety: str) -> str:
        """The standard spelling of a message's token, given the two on either side."""
        token = tokens[n]
        word = token.lower()
        if word in self._rules(variety).ambiguous:
            before = self._listed(tokens[n - 1], variety).rpartition(" ")[2] if n else PAUSE
            after = self._listed(tokens[n + 1], variety).partition(" ")[0] if n + 1 < len(tokens) else PAUSE
            among_own_words = variety != ENGLISH and all(map(self._is_foreign, (before, after)))
            reading = word if among_own_words else self._chooser.choose(word, before, after)
            answer = token if reading == word else _in_case_of(token, reading)
        else:
            answer = self.standard(token, variety)
        if answer == token or is_label(tokens, n):
            return token
        # A restored apostrophe ("Im", "Dont") shows that the word was no name.
        # A token with a hyphen is a word from the team's dictionary.
        return token if "'" not in answer and "-" not in token and is_name(tokens, n) else answer

    def spellings(self, word: str) -> set[str]:
        """The word and its known spellings in any variety, folded."""
        word = folded(word)
        standards = {word, self.standard(word, UNDETERMINED)}
        standards.update(table[word] for table in self._tables if word in table)
        own = self._own
        standards |= {own.get(standard, standard) for standard in standards}
        found = standards.union(*(self._variants_of.get(standard, ()) for standard in standards))
        return found.union(*(self._variants_of.get(form, ()) for form in found & own.keys()))

    def knows(self, word: str, variety: str) -> bool:
        """Whether a folded word is listed, or is a spelling of one that is."""
        variants, ambiguous, repairer = self._rules(variety)
        listed = word in variants or word in ambiguous or repairer.knows(word) or repairer.is_inflection(word)
        return listed or self.standard(word, variety) != word

    def is_common(self, word: str, variety: str) -> bool:
        """Whether the pack has met a word often in the variety's own language."""
        return self._knowledge.known[host_of(variety)].get(word, 0) >= FAMILIAR

    def settled(self, variety: str) -> set[str]:
        """The words whose spelling is decided already, one way or the other."""
        variants, ambiguous, repairer = self._rules(variety)
        return {*self.english, *variants, *ambiguous, *repairer.everyday_words()}

    def names(self) -> set[str]:
        """The listed English words that are mostly used as names."""
        return set(self._data.get("names", "").split())

    def _is_foreign(self, token: str) -> bool:
        return token.isalpha() and token.lower() not in self.english

    def _listed(self, token: str, variety: str) -> str:
        return self._rules(variety).variants.get(token.lower(), token)

    @cached_property
    def _own(self) -> Mapping[str, str]:
        return {folded(entry.word): folded(entry.standard) for entry in self._dictionary if entry.standard}

    @cached_property
    def _tables(self) -> list[Mapping[str, str]]:
        return [*self._variants.values(), self._data.get("twins", {}), self._own]

    @cached_property
    def _variants_of(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for table in self._tables:
            for variant, standard in table.items():
                found[standard].append(variant)
        return dict(found)

    def _rules(self, variety: str) -> _Rules:
        """Varieties about which nothing is known share one set of rules, so the cache is bounded."""
        language = host_of(variety)
        return self._by_language[language if language in self._languages else UNDETERMINED]

    def _merged(self, language: str) -> _Rules:
        """English shorthand turns up in every variety, so each one starts from the English table."""
        kept_by_language = self._data["kept"]
        kept = set(kept_by_language.get(language, kept_by_language[UNDETERMINED]))
        own = {word: word for word in kept}
        if language != ENGLISH:
            own |= self._variants.get(language, {})
        own |= {word: word for word in CLINICAL}
        respelt: dict[str, str] = {}
        for entry in sorted(self._dictionary, key=lambda entry: bool(entry.variety)):
            word = entry.word.lower()
            if host_of(entry.variety) in ("", language) or (language == UNDETERMINED and word not in kept):
                standard = entry.standard.lower()
                if standard:
                    own[standard] = standard
                    respelt |= dict.fromkeys([word, folded(word), folded(word).replace("'", "’")], standard)
                else:
                    own.setdefault(word, word)
        own |= respelt
        known = {} if language == ENGLISH else self._knowledge.known[language]
        variants = {**self._variants[ENGLISH], **own}
        if respelt:  # the spellings of a word go with it when the team gives it another standard
            variants = {word: respelt.get(standard, standard) for word, standard in variants.items()}
        return _Rules(
            variants=variants,
            ambiguous=frozenset(self._chooser.readings.keys() - own.keys()),
            repairer=Repairer(language, variants, self.english, known),
        )


def _in_case_of(token: str, standard: str) -> str:
    if token.isupper() and len(token) > 1:
        return standard.upper()
    return standard[0].upper() + standard[1:] if token[0].isupper() else standard
