"""Reply suggestions on six lines, with large and small sets of saved replies, beside a linear SVM.

Each figure is the mean of two shares: the right reply is in the top three where one fits, and nothing is
offered where none does. With all the replies, a draw withholds a fifth of them: first just one fifth, and
then each in turn.
"""

import random
import resource
import time
from collections import defaultdict
from statistics import mean, quantiles

from sklearn.svm import LinearSVC

from benchmarks.classifiers import with_tfidf
from benchmarks.options import parsed
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Matcher, features
from services.language.pack import Pack

SETS = [(None, None), (None, 2), (None, 1), (8, 2), (3, 2), (3, 1)]  # replies, and examples of each
DRAWS = 5


def grouped(rows, field):
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return groups


def ours(examples, texts):
    matcher = Matcher(examples, lexicon)
    return [[reply for reply, _ in matcher.predict(text)] for text in texts]


def svm(examples, texts):
    model = with_tfidf(LinearSVC()).fit([text for _, text in examples], [reply for reply, _ in examples])
    return [
        model.classes_[(-m).argsort()[:3]].tolist() if m.max() > -0.2 else []
        for m in model.decision_function(texts)
    ]


def scored(system, line, replies, each, draws):
    by_reply = grouped(saved[line], "label")
    labels, chance, found, silent = sorted(by_reply), random.Random(0), [], []
    for draw in range(draws):
        kept = chance.sample(labels, replies) if replies else sorted({*labels} - {*labels[draw::DRAWS]})
        examples = [
            (number, row["text"])
            for number, label in enumerate(kept)
            for row in chance.sample(by_reply[label], len(by_reply[label]))[:each]
        ]
        for row, offers in zip(asked[line], system(examples, [r["text"] for r in asked[line]]), strict=True):
            if row["label"] in kept:
                found.append(kept.index(row["label"]) in offers)
            else:
                silent.append(not offers)
    return 100 * mean(found), 100 * mean(silent)


def quality(systems):
    for replies, each, draws in [(None, None, 1), *((*sizes, DRAWS) for sizes in SETS)]:
        for system in systems:
            lines = [scored(system, line, replies, each, draws) for line in sorted(asked)]
            found, silent = map(mean, zip(*lines, strict=True))
            print(
                f"{replies or 'all':>3} replies, {each or 'all':>3} examples, {draws} draws,",
                f"{system.__name__:4}",
                f"{(found + silent) / 2:.1f}  found {found:.1f}  silent {silent:.1f}  by line:",
                *(f"{mean(figures):.0f}" for figures in lines),
                flush=True,
            )


def speed(texts):
    messages, texts = texts[-1000:], texts[:-1000]
    for replies in (30, 10_000):
        started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        matcher = Matcher(((n // 3, text) for n, text in enumerate(texts[: 3 * replies])), lexicon)
        built, times = time.process_time() - started, []
        for number, text in enumerate(messages):
            started = time.process_time()
            if number % 5 == 0:
                matcher.learn(number % replies, features(texts[-1 - number]))
            matcher.predict(text)
            times.append(1000 * (time.process_time() - started))
        cuts, peak = quantiles(times, n=100), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"{replies:,} replies of 3 examples: built in {built:.2f} CPU s; ranked in {cuts[49]:.1f} ms,",
            f"p99 {cuts[98]:.1f} ms; peak memory grew {(peak - before) // 1024} MB",
        )


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", speed=False, no_peer=False)
    corpora, lexicon = options.corpora, Lexicon(Pack.starter())
    saved, asked = (grouped(corpora.rows(f"replies/{split}"), "source") for split in ("train", "dev"))
    if options.speed:
        rows = corpora.rows("variety/train")
        speed([row["text"] for row in random.Random(0).sample(rows, 32_000)])
    else:
        quality([ours] if options.no_peer else [ours, svm])
