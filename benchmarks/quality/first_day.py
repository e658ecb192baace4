"""`oletalk suggest` on new lines, with three English examples of each reply, and on established ones.

Every fifth reply is withheld, so that some messages have none that fits. The encoder takes part if it is
installed, unless OLETALK_ENCODER=off.
"""

from statistics import harmonic_mean, mean

from benchmarks.options import parsed
from benchmarks.quality.replies import grouped
from bot.cli.encoder import usable_encoder
from services.contacts.wordings import FOR_ANYONE
from services.language.pack import Pack
from services.saved_replies.catalogue import Content
from services.saved_replies.sheets import SheetAdviser


def scored(examples, questions, encoder):
    by_reply = grouped(examples, "label")
    kept = by_reply.keys() - sorted(by_reply)[::5]
    replies = [
        Content(title=label, wordings={FOR_ANYONE: label}, examples=[row["text"] for row in rows])
        for label, rows in by_reply.items()
        if label in kept
    ]
    adviser = SheetAdviser(replies, Pack.starter(), encoder=encoder)
    offers = [(row["label"], [o.text for o in adviser.advise(row["text"], None, 3)]) for row in questions]
    found = mean(label in offered for label, offered in offers if label in kept)
    return 100 * found, 100 * mean(not offered for label, offered in offers if label not in kept)


def report(name, examples, questions, overall, encoder):
    saved = grouped(examples, "source")
    lines = {line: scored(saved[line], rows, encoder) for line, rows in grouped(questions, "source").items()}
    found, silent = map(mean, zip(*lines.values(), strict=True))
    by_line = ", ".join(f"{line} {figures[0]:.0f}" for line, figures in lines.items())
    print(f"{name}: {overall([found, silent]):.1f}; silent {silent:.1f}; found {found:.1f} ({by_line})")


def main(corpora):
    rows, encoder = corpora.rows("first-day/dev"), usable_encoder()
    examples, questions = ([row for row in rows if ("example" in row) == kind] for kind in (True, False))
    report("New lines", examples, questions, harmonic_mean, encoder)
    report("Established lines", corpora.rows("replies/train"), corpora.rows("replies/dev"), mean, encoder)


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
