"""How answers to follow-up questions are read, on a model-written set.

"Right" is the recorded values, a skip, or a text that must not be read going to a person. "To a person" is
an answer that could have been read. "In part" read what was asked and left something else to be asked.
"Wrong" recorded a wrong value, or kept from a person what they should see.
"""

import time
import tomllib
from collections import Counter
from datetime import date
from pathlib import Path

from benchmarks.options import parsed
from services.language.answers import AnswerOutcome, AnswerType, ChoiceList, read_answer

TODAY = date(2026, 10, 1)
VERDICTS = ("right", "in part", "to a person", "wrong")


def judged(knows_variety):
    """Each row's group, verdict, text and reading."""
    file = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    places = ChoiceList(file["places"])
    for variety, rows in file["answers"].items():
        for row in rows.strip().splitlines():
            field, text, expected = row.split(" | ")
            choices = file["choices"].get(field, {})
            asked = AnswerType("choice" if choices else "number" if field == "household" else field)
            reading = read_answer(
                text,
                asked,
                places=places,
                choices=ChoiceList(choices),
                wording=", ".join(f"{number} {name}" for number, name in enumerate(choices, 1)),
                variety=variety if knows_variety else "und",
                today=TODAY,
            )
            values = {f"{field if key == asked else key}={value}" for key, value in reading.values.items()}
            group = "must not be read" if expected in ("unclear", "other") else "can be read"
            yield group, verdict(expected, reading.outcome, values), text, reading


def verdict(expected, outcome, values):
    if outcome in (AnswerOutcome.UNCLEAR, AnswerOutcome.NO_ANSWER):
        return "right" if expected in ("unclear", "other") else "to a person"
    if outcome == AnswerOutcome.SKIPPED:
        return "right" if expected == "skip" else "wrong"
    wanted = set(expected.split(", "))
    return "right" if values == wanted else "in part" if values < wanted else "wrong"


def main():
    parsed(__doc__)
    print("variety", "answers", "rows", *VERDICTS, sep="\t")
    for knows_variety in (False, True):
        started = time.process_time()
        rows = [*judged(knows_variety)]
        seconds = time.process_time() - started
        for group in ("can be read", "must not be read"):
            counts = Counter(row[1] for row in rows if row[0] == group)
            known = "known" if knows_variety else "unknown"
            print(known, group, counts.total(), *(counts[each] for each in VERDICTS), sep="\t")
        for _, found, text, reading in rows:
            if found == "wrong" or (knows_variety and found != "right"):
                print(f"  {found}: {text} -> {reading.outcome}", *reading.values.values())
    print(f"{1000 * seconds / len(rows):.2f} ms of CPU time for each answer")


if __name__ == "__main__":
    main()
