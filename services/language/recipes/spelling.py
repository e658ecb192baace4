"""The spelling part: labelled pairs, declared shorthand, and clusters found in unlabelled text."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from math import log

from services.language.pack import Pack, Part
from services.language.recipes import spelling_english
from services.language.recipes.corpora import Corpora, Row, sources_of
from services.language.recipes.spelling_sources import (
    BRITISH,
    EVERYWHERE,
    NAMES_SOURCE,
    READINGS,
    SHORTHAND,
    SWAHILI_WORDS,
    WORD_LIST_SOURCE,
    Names,
    english_word_list,
    rows_by_language,
)
from services.language.recipes.spelling_weights import (
    EDITED_SOURCES,
    hinglish_meanings,
    learn_weights,
    swahili_pairs,
    training_sets,
)
from services.language.spelling.groups import LIKELY, Link, linked
from services.language.spelling.repairs import FAMILIAR, Repairer, may_become
from services.language.spelling.sounds import (
    CREOLES,
    HINDI,
    SWAHILI,
    VOWELS,
    host_of,
    is_cry,
    is_malformed,
    skeleton,
)
from services.language.spelling.speller import PART
from services.language.spelling.swahili import Shortenings
from services.language.spelling.traffic import SURE, flattened
from services.language.spelling.usage import WordUsage
from services.language.text.profanity import is_offensive
from services.language.text.tokens import words
from services.language.varieties import ENGLISH, UNDETERMINED

Table = dict[str, str]

_LEAST_USES = 2
_COMMON_USES = 10
_OWN_WORD_RATIO = 2.0
_SWAHILI_RATIO = 20.0
_LONGEST_HOMOGRAPH = 5
_NAME_SHARE = 3e-6
"""A name counts as no commoner than this, so that no rule turns another name into it."""
_LISTED_SHARE = 6e-5
_PER_BILLION = 1e9
_EDITED_ENGLISH = "common-voice"
_STRETCHED = re.compile(r"(.)\1\1")
_ACCENT = re.compile(r"th|[dtf]|(?:ng|n|er|ah?|ou|uh)$")


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    rows = rows_by_language(corpora)
    usages = {language: WordUsage((row["text"], None) for row in found) for language, found in rows.items()}
    answers = spelling_english.labelled_answers(corpora.rows("spelling/train"))
    edited = WordUsage((row["text"], None) for row in rows[ENGLISH] if row["source"] == _EDITED_ENGLISH)
    english = _english_words(usages[ENGLISH], edited, answers)
    weights = learn_weights(training_sets(corpora, usages, [row["text"] for row in rows[SWAHILI]]), english)

    names, priors = Names(usages), spelling_english.reading_priors(answers)
    twins = spelling_english.american_twins(english_word_list())
    table = _english_variants(usages[ENGLISH], english, answers, priors, weights, names.people)
    variants = {
        ENGLISH: {word: to for word, to in table.items() if twins.get(word) != to and twins.get(to) != word}
    }
    kept = _kept(corpora, usages, {word: word for word in READINGS} | variants[ENGLISH])
    left_alone = {word for word in _left_alone(answers) if answers[word][word] >= _LEAST_USES}
    unlisted = _spelt({*left_alone, *variants[ENGLISH].values(), *twins.values()})
    known = {ENGLISH: dict.fromkeys(unlisted, 0.0) | english}

    listed = {SWAHILI: _respellings(swahili_pairs(corpora, held_out=None), english) | SHORTHAND[SWAHILI]}
    listed[HINDI] = SHORTHAND[HINDI]
    meanings = {HINDI: hinglish_meanings(corpora, held_out=None)}
    for language in sorted(usages.keys() - {ENGLISH}):
        usage, table = usages[language], listed.get(language, {})
        borrowed = variants[ENGLISH].keys() - kept[language]
        links = linked(
            usage, language, weights, {*known[ENGLISH], *borrowed, *table, *table.values()}, LIKELY
        )
        sure = _sure(links, usage, meanings.get(language, {}), english)
        spared = names.people | names.possible_in(language)
        sure = {word: to for word, to in sure.items() if to not in borrowed and word not in spared}
        variants[language] = _safe(sure | table | BRITISH)
        known[language] = _own_words(usage, {*english, *borrowed, *variants[language]}, links, table.values())
    known[SWAHILI] = _swahili_words(known[SWAHILI], rows[SWAHILI], usages, english, variants[SWAHILI])
    variants[UNDETERMINED] = _unmistakable(listed, known, usages)
    kept[ENGLISH] = _mistaken(names.foreign_among(known), ENGLISH, variants, known)
    for language, found in kept.items():
        found |= _mistaken(names.possible_in(language), language, variants, known)

    targets, neighbours, lifts = spelling_english.context_lifts(rows[ENGLISH], usages[ENGLISH], english)
    data = {
        "variants": dict(sorted(variants.items())),
        "kept": {language: sorted(found) for language, found in kept.items()},
        "words": {language: _banded(known[language]) for language in sorted(known)},
        "twins": twins,
        "names": " ".join(names.certain_among(known[ENGLISH])),
        "readings": priors,
        "targets": targets,
        "neighbours": neighbours,
        "weights": weights,
    }
    sources = sources_of(
        [*(row for found in rows.values() for row in found), *corpora.rows("variety/lexicon")]
    )
    lists = "hinglish-groups", "swahili-pairs", WORD_LIST_SOURCE, NAMES_SOURCE
    return {PART: Part({"lifts": lifts}, data, [*sources, *lists])}


def _left_alone(answers: spelling_english.Answers) -> set[str]:
    return {word for word, counts in answers.items() if counts[word] > counts.total() / 2}


def _english_variants(
    usage: WordUsage,
    english: Mapping[str, float],
    answers: spelling_english.Answers,
    priors: Mapping[str, Mapping[str, float]],
    weights: Mapping[str, float],
    names: set[str],
) -> Table:
    declared = spelling_english.labelled_table(answers, english, usage) | SHORTHAND[ENGLISH]
    left_alone = _left_alone(answers)
    links = linked(usage, ENGLISH, weights, {*english, *declared, *left_alone}, LIKELY)
    found = (
        spelling_english.run_together(usage, english)
        | spelling_english.dropped_gs(usage, english)
        | {
            word: standard
            for word, (standard, _) in links.items()
            if (standard in english or standard in declared) and not is_cry(word)
        }
    )
    likeliest = {word: max(prior, key=prior.__getitem__) for word, prior in priors.items()}
    found = {word: to for word, to in found.items() if word not in left_alone and word not in names}
    return _safe(found | declared | likeliest)


def _english_words(
    usage: WordUsage, edited: WordUsage, answers: spelling_english.Answers
) -> dict[str, float]:
    """The word list, plus what it lacks (American spellings, new words). Each has its share of text."""
    shares = english_word_list()
    extra = {word for word in edited.words if edited.count(word) >= _LEAST_USES and len(word) > 3}
    extra |= {part for standard in SHORTHAND[ENGLISH].values() for part in standard.split()}
    extra |= {
        part
        for counts in answers.values()
        for right in counts
        if counts[right] > 1
        for part in right.split()
        if part not in answers or answers[part][part]
    }
    total = usage.counts.sum()
    spelt = _spelt(shares.keys() | {word for word in extra if len(word) > 1})
    shares = {word: (shares.get(word, 0) + usage.count(word) / total) / 2 for word in spelt}
    names = (word for word in spelt if usage.is_name(usage.numbers.get(word, 0)) and "'" not in word)
    return shares | {name: min(shares[name], _NAME_SHARE) for name in names if len(name) > 1}


def _spelt(tokens: set[str]) -> list[str]:
    return sorted(token for token in tokens if token.isascii() and token.replace("'", "").isalpha())


def _sure(
    links: Mapping[str, Link], usage: WordUsage, meanings: Mapping[str, set[str]], english: Container[str]
) -> Table:
    """The links that are safe to apply unseen. For a word that `meanings` lists, that decides."""

    def is_sure(word: str, standard: str, confidence: float) -> bool:
        uses = usage.count(word)
        if is_cry(word) or _STRETCHED.search(standard) or not usage.count(standard) > uses >= _LEAST_USES:
            return False
        if word in meanings:
            return standard not in english and meanings[word] <= meanings.get(standard, set())
        return confidence >= SURE and usage.count(standard) >= _OWN_WORD_RATIO * uses

    return {word: link.standard for word, link in links.items() if is_sure(word, *link)}


def _respellings(pairs: Table, english: Mapping[str, float]) -> Table:
    """The Swahili list also holds translations, synonyms, and English words that Sheng uses ("had")."""
    return {
        word: standard
        for word, standard in pairs.items()
        if skeleton(word) == skeleton(standard.replace(" ", "")) and len(word) > 2
        if _level(english.get(word, 0)) < FAMILIAR
    }


def _safe(table: Table) -> Table:
    allowed = {word: standard for word, standard in table.items() if word != standard and " " not in word}
    return {
        word: standard for word, standard in sorted(flattened(allowed).items()) if may_become(word, standard)
    }


def _kept(corpora: Corpora, usages: Mapping[str, WordUsage], table: Table) -> dict[str, set[str]]:
    """English variants that are words in their own right in each other language, such as "dem"."""
    english = usages[ENGLISH]
    doubtful = {word for word, standard in table.items() if not _is_shorthand(word, standard)}
    kept: defaultdict[str, set[str]] = defaultdict(set)
    for language, usage in usages.items():
        bar = _OWN_WORD_RATIO * usage.counts.sum() / english.counts.sum()
        kept[language] = {
            word
            for word in doubtful
            if len(word) <= _LONGEST_HOMOGRAPH and usage.count(word) > max(1, bar * english.count(word))
        }
    for row in corpora.rows("variety/lexicon"):
        kept[host_of(row["variety"])].update(
            word for word in words(row["text"]) if word in doubtful and len(word) > 1
        )
    del kept[ENGLISH]
    for found in kept.values():  # Hausa "af" is no curse
        found.update(word for word, standard in table.items() if any(map(is_offensive, standard.split())))
    # Where the variety is unknown, a word's neighbours still get their say.
    kept[UNDETERMINED] = {word for found in kept.values() for word in found if word not in READINGS}
    creole = {
        word
        for word in doubtful
        if _ACCENT.sub("", word) == _ACCENT.sub("", table[word]) and word != table[word]
    }
    creole.update(word for language in CREOLES for word in kept[language] if len(word) > 1)
    for language in CREOLES:
        kept[language] |= creole
    return dict(kept)


def _is_shorthand(word: str, standard: str) -> bool:
    """Written for speed, and so a word of no variety: "pls", "2day", "dont"."""
    no_vowel = len(word) > 2 and not set(word) & set(VOWELS)
    no_apostrophe = len(word) > 3 and word != standard and word == standard.replace("'", "")
    return word == "u" or standard in EVERYWHERE or no_vowel or no_apostrophe or any(map(str.isdigit, word))


def _own_words(
    usage: WordUsage, others: Container[str], doubtful: Container[str], standards: Iterable[str]
) -> dict[str, float]:
    """A word that may well be a misspelling is known only if it is common."""
    total = usage.counts.sum()
    return dict.fromkeys(_spelt(set(standards)), 1 / total) | {
        word: usage.count(word) / total
        for word in _spelt(set(usage.words))
        if usage.count(word) >= (_COMMON_USES if word in doubtful else _LEAST_USES)
        if word not in others and not _STRETCHED.search(word)
    }


def _swahili_words(
    common: Mapping[str, float],
    rows: Iterable[Row],
    usages: Mapping[str, WordUsage],
    english: Mapping[str, float],
    variants: Container[str],
) -> dict[str, float]:
    """What a shortening may stand for. More words than tweets repeat, and none of their shorthand."""
    usage = usages[SWAHILI]
    total = usage.counts.sum()
    edited = {word for row in rows if row["source"] in EDITED_SOURCES for word in words(row["text"])}
    shares = {word: usage.count(word) / total for word in _spelt(set(usage.words)) if word not in variants}
    found = dict(common) | {
        word: share
        for word, share in shares.items()
        if not is_malformed(word, SWAHILI) and not _STRETCHED.search(word)
        # The English list holds "sana" and "mambo".
        if (word in edited and share > _SWAHILI_RATIO * english.get(word, 0))
    }
    found |= {word: max(_LISTED_SHARE, found.get(word, 0)) for word in SWAHILI_WORDS}
    doubtful = {
        word
        for word in found.keys() - edited - {*SWAHILI_WORDS}
        if is_malformed(word, SWAHILI) and not usage.is_name(usage.numbers.get(word, 0))
    }
    rules = Shortenings(_levels({word: found[word] for word in found.keys() - doubtful}), _levels(english))
    return {word: share for word, share in found.items() if word not in doubtful or not rules.meant(word)}


def _mistaken(
    words: set[str], language: str, variants: Mapping[str, Table], known: Mapping[str, Mapping[str, float]]
) -> set[str]:
    """Those that a language's rules would take for slips, if they were typed in lower case."""
    english, own = (_levels(known.get(name, {})) for name in (ENGLISH, language))
    table = variants[ENGLISH] | variants.get(language, {})
    repairer = Repairer(language, table, english, own)
    suspects = repairer.suspects(words - table.keys())
    return {word for word in suspects if repairer.repaired(word, capitalised=False) != word}


def _unmistakable(
    listed: Mapping[str, Table], known: Mapping[str, Container[str]], usages: Mapping[str, WordUsage]
) -> Table:
    """Variants that no other language's text holds, and so are safe when the variety is unknown."""
    return {
        word: standard
        for language, table in listed.items()
        for word, standard in _safe(table).items()
        if len(word) > 2 and not any(word in found for found in known.values())
        if not any(usage.count(word) > 1 for other, usage in usages.items() if other != language)
    }


def _level(share: float) -> int:
    return round(log(share * _PER_BILLION + 2))


def _levels(shares: Mapping[str, float]) -> dict[str, int]:
    return {word: _level(share) for word, share in shares.items()}


def _banded(shares: Mapping[str, float]) -> dict[str, str]:
    bands = defaultdict(list)
    for word, share in sorted(shares.items()):
        bands[str(_level(share))].append(word)
    return {band: " ".join(found) for band, found in bands.items()}
