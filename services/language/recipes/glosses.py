"""The recipe for the glosses: pairs of words that are learned, under those that are model-written.

A learned pair is kept only if the word is in use in the corpora's messages. No definition is kept.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np

from services.language.data import written
from services.language.glosses.glossary import PART, key_of
from services.language.glosses.swahili import SwahiliVerbs
from services.language.meaning import word_vectors
from services.language.ml.features import Floats, form_of, unit
from services.language.ml.terms import term_of
from services.language.pack import Pack, Part
from services.language.recipes import meaning_texts
from services.language.recipes.corpora import Corpora, Row, sources_of
from services.language.recipes.meaning_glosses import KNOWN_TO_THE_ENCODER
from services.language.spelling import Speller
from services.language.text.profanity import is_offensive
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

Pair = tuple[list[str], list[str]]
"""The words of a text, and those of its translation."""

_DEFINITIONS = "wiktionary"
_FROM_ENGLISH, _ALIKE = "gatitos", 0.55
"""Read backwards, this lexicon gives rare senses, so only words that are spelt much alike are taken."""
_LONGEST_ENTRY = 3
_ROUNDS = 8
_SURE_LINK = 0.2
_FEWEST_MESSAGES, _FEWEST_USES = 3, 2
_LEAST_SHARE = 0.45
"""Of the texts that hold a word, the share whose translation must hold its gloss."""
_COMMON_IN_ENGLISH, _USUAL_IN_ENGLISH = 9, 8
_NEIGHBOURS = 10
_LEAST_SIMILARITY, _LEAST_LEAD = 0.68, 0.2
_SHORTEST_FOUND = 4


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    messages, translated = meaning_texts.messages(corpora), corpora.rows("themes/train")
    entries = [row for row in corpora.rows("variety/lexicon") if _is_word_for_word(row)]
    uses = meaning_texts.uses_by_variety([*messages, *translated])
    speller, files = Speller(pack), written("glosses.toml")
    verbs = {stem: _principal_parts(english) for stem, english in _pairs(files["swa"]["verbs"])}

    glosses: defaultdict[str, dict[str, str]] = defaultdict(dict)
    nearest = _NearestEnglish(pack, _plain_english(messages, speller))
    for variety in KNOWN_TO_THE_ENCODER:
        own = _in_use(uses[variety], speller.english) - speller.english.keys()
        glosses[variety] = nearest.of(_at_home(own, variety, uses))
    parsed = SwahiliVerbs(verbs).english  # a neighbour would lose the verb's "not", and who did what
    glosses["swa"] = {word: english for word, english in glosses["swa"].items() if not parsed(word)}
    for rows, fewest in ((entries, 1), (translated, _FEWEST_MESSAGES)):
        for variety, pairs in _by_variety(rows).items():
            wanted = _in_use(uses[variety], speller.english)
            if variety == "sheng":  # its lexicon gives everyday Swahili words their slang senses alone
                wanted -= uses["swa"].keys()
            glosses[variety] |= {
                word: english
                for word, english in aligned(pairs, fewest).items()
                if word in wanted and english in speller.english and not is_offensive(english)
            }
    for variety, file in written("meanings.toml").items():
        glosses[variety] |= {word: gloss for word, gloss in _pairs(file.get("glosses", "")) if word[0] != "-"}
    for variety, file in files.items():
        glosses[variety] |= _pairs(file["words"])
    sources = {*sources_of([*entries, *translated]), *pack.entries[word_vectors.PART]["sources"]}
    return {PART: _part(glosses, verbs, sorted({*sources, "model-written glosses"}))}


def _is_word_for_word(entry: Row) -> bool:
    own, english = words(entry["text"]), words(entry["english"])
    if entry["source"] == _DEFINITIONS or len(english) > min(len(own), _LONGEST_ENTRY):
        return False
    return (
        entry["source"] != _FROM_ENGLISH
        or SequenceMatcher(None, " ".join(own), " ".join(english)).ratio() >= _ALIKE
    )


def _plain_english(messages: Iterable[Row], speller: Speller) -> list[str]:
    """Everyday words that are mostly written in lower case, and so are no names."""
    uses = Counter(word for row in messages if row["variety"] == ENGLISH for word in row["text"].split())
    usual = (word for word, level in speller.english.items() if level >= _USUAL_IN_ENGLISH and word.isalpha())
    return sorted(
        w for w in usual if uses[w] > max(uses[w.capitalize()], _FEWEST_USES) and not is_offensive(w)
    )


def _at_home(forms: Iterable[str], variety: str, uses: Mapping[str, Counter[str]]) -> list[str]:
    """A word has one vector, which follows the language that uses it most."""
    totals = {language: uses[language].total() for language in KNOWN_TO_THE_ENCODER}
    return sorted(
        form
        for form in forms
        if len(form) >= _SHORTEST_FOUND and max(totals, key=lambda v: uses[v][form] / totals[v]) == variety
    )


def _in_use(uses: Counter[str], english: Mapping[str, int]) -> set[str]:
    """A variety's own words."""
    return {
        word
        for word, count in uses.items()
        if count >= _FEWEST_USES and word.isalpha() and english.get(word, 0) < _COMMON_IN_ENGLISH
    }


def _by_variety(rows: Iterable[Row]) -> dict[str, list[Pair]]:
    pairs = defaultdict(list)
    for row in rows:
        if (own := [*map(form_of, words(row["text"]))]) != (english := words(row["english"])):
            pairs[row["variety"]].append((own, english))
    return pairs


def aligned(pairs: Sequence[Pair], fewest: int) -> dict[str, str]:
    """Words that are likely translations of each other both ways, and are seen together `fewest` times."""
    forward, backward = _translations(pairs), _translations([pair[::-1] for pair in pairs])
    texts = Counter(word for own, _ in pairs for word in {*own})
    together = Counter((word, other) for own, english in pairs for word in {*own} for other in {*english})
    links = sorted(together, key=lambda link: (forward[link], link))
    return {
        word: english
        for word, english in links
        if together[word, english] >= max(fewest, _LEAST_SHARE * texts[word])
        and (forward[word, english] * backward[english, word]) ** 0.5 >= _SURE_LINK
    }


def _translations(pairs: Sequence[Pair]) -> dict[tuple[str, str], float]:
    """IBM Model 1: the probability of each word of the second text, given a word of the first or none."""
    probabilities = {(word, other): 1.0 for one, two in pairs for word in ("", *one) for other in two}
    for _ in range(_ROUNDS):
        counts = dict.fromkeys(probabilities, 0.0)
        totals: defaultdict[str, float] = defaultdict(float)
        for one, two in pairs:
            for other in two:
                total = sum(probabilities[word, other] for word in ("", *one))
                for word in ("", *one):
                    counts[word, other] += (share := probabilities[word, other] / total)
                    totals[word] += share
        probabilities = {link: count / totals[link[0]] for link, count in counts.items()}
    return probabilities


class _NearestEnglish:
    """The pack's vectors put a word near to its translation, if the encoder knows the word."""

    def __init__(self, pack: Pack, english: Sequence[str]) -> None:
        self._vectors = word_vectors.WordVectors(pack.part(word_vectors.PART))
        self._english, self._targets = english, self._found(english)

    def of(self, foreign: Sequence[str]) -> dict[str, str]:
        """Only where the English word is much nearer than its next neighbours are."""
        similarity = self._found(foreign) @ self._targets.T
        best, choices = similarity.max(axis=1), similarity.argmax(axis=1).tolist()
        lead = best - np.partition(similarity, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS]
        sure = np.flatnonzero((best >= _LEAST_SIMILARITY) & (lead >= _LEAST_LEAD)).tolist()
        pairs = ((foreign[n], self._english[choices[n]]) for n in sure)
        # The encoder also puts words together that merely begin alike.
        return {word: english for word, english in pairs if word[:2] != english[:2]}

    def _found(self, forms: Sequence[str]) -> Floats:
        return unit(self._vectors.find(np.array([*map(term_of, forms)], np.uint32))[1])


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pair in text.split():
        spellings, english = pair.replace("_", " ").split("=")
        yield from ((form_of(word), english) for word in spellings.split(","))


def _principal_parts(verb: str) -> list[str]:
    if ":" in verb:
        return verb.split(":")
    past = f"{verb.removesuffix('e')}ed"
    return [verb, past, past]


def _part(
    glosses: Mapping[str, Mapping[str, str]], verbs: Mapping[str, list[str]], sources: list[str]
) -> Part:
    keyed = {key_of(variety, word): gloss for variety in glosses for word, gloss in glosses[variety].items()}
    english = {gloss: number for number, gloss in enumerate(sorted({*keyed.values()}))}
    keys = sorted(keyed)
    arrays = {
        "keys": np.array(keys, np.uint32),
        "glosses": np.array([english[keyed[key]] for key in keys], np.uint32),
    }
    varieties = [variety for variety in sorted(glosses) if glosses[variety]]
    return Part(arrays, {"english": [*english], "varieties": varieties, "verbs": verbs}, sources)
