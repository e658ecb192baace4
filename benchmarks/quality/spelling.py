"""Error reduction on English tweets.

0 is leaving the text alone, and 100 is correcting every word that the annotators did and no other. Words
whose answer is a slur are not scored. The baseline gives each word its commonest answer in training.
"""

import re
from collections import Counter, defaultdict

from benchmarks.options import parsed
from benchmarks.tagged import by_word
from services.language.analyser import Analyser
from services.language.pack import STARTER_FOLDER, Pack
from services.language.spelling.repairs import Repairer
from services.language.spelling.sounds import SWAHILI
from services.language.spelling.speller import known_words

UNSCORED = re.compile(r"\bnig+[ae]", re.IGNORECASE)


def pairs(rows):
    return [
        (typed.lower(), right.lower())
        for row in rows
        for typed, right in zip(row["tokens"], row["normalised"], strict=True)
    ]


def error_reduction(truth, answers):
    scored = [(*pair, answer) for pair, answer in zip(truth, answers, strict=True)]
    scored = [(typed, right, answer) for typed, right, answer in scored if not UNSCORED.search(right)]
    before = sum(typed != right for typed, right, _ in scored)
    after = sum(answer != right for _, right, answer in scored)
    return f"{100 * (1 - after / before):.1f}  ({before} errors before, {after} after)"


def swahili_rules(corpora, part):
    """The rules alone, without the table that holds these very pairs."""
    rules = Repairer(SWAHILI, {}, known_words(part, "eng"), known_words(part, SWAHILI))
    listed = [
        (row["variant"].lower(), row["standard"].lower()) for row in corpora.rows("spelling/swahili-pairs")
    ]
    outcomes = Counter(
        "right" if answer == right else "left alone" if answer == typed else "wrong"
        for typed, right in listed
        if " " not in typed + right
        for answer in [rules.repaired(typed, capitalised=False)]
    )
    return dict(outcomes)


def main(corpora, pack):
    dev = corpora.rows("spelling/dev")
    truth, seen = pairs(dev), defaultdict(Counter)
    for typed, right in pairs(corpora.rows("spelling/train")):
        seen[typed][right] += 1
    commonest = [max(seen[typed], key=seen[typed].get, default=typed) for typed, _ in truth]
    ours = ["".join(t.normalised for t in tokens).lower() for tokens in by_word(Analyser(pack), dev)]
    print("Commonest replacement", error_reduction(truth, commonest))
    print("Oletalk              ", error_reduction(truth, ours))
    print("Swahili rules        ", swahili_rules(corpora, pack.part("spelling")))


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", pack=STARTER_FOLDER)
    main(options.corpora, Pack.from_folder(options.pack))
