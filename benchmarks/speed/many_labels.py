"""The time and memory of `oletalk classify` with 100 and 200 labels, one to a message and several.

Each label is one of the commonest words, so the answers say nothing about accuracy.
"""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.options import parsed

ASKED = 1000


def words_of(text):
    return sorted({*re.findall(r"\w{4,}", text.lower())})


def labelled(texts, count, several):
    labels = [
        word for word, _ in Counter(word for text in texts for word in words_of(text)).most_common(count)
    ]
    for number, text in enumerate(texts):
        held = sorted({*words_of(text)} & {*labels})
        yield {"text": text, "label": "; ".join(held) if several else (held or [labels[number % count]])[0]}


def measured(examples, asked, several):
    with TemporaryDirectory() as folder:
        files = Path(folder, "examples.jsonl"), Path(folder, "asked.jsonl")
        for file, rows in zip(files, (examples, ({"text": text} for text in asked)), strict=True):
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [Path(sys.executable).with_name("oletalk"), "classify", files[1], "--examples", files[0]]
        environment = os.environ | {"OLETALK_ENCODER": "off"}
        child = subprocess.Popen(
            command + ["--several"] * several, stdout=subprocess.DEVNULL, env=environment
        )
        _, failed, used = os.wait4(child.pid, 0)
    return "failed" if failed else f"{used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss // 1024} MB"


if __name__ == "__main__":
    options = parsed(__doc__, "texts", examples=[2000], labels=[100, 200])
    for size in options.examples:
        texts = random.Random(0).sample(options.texts, size + ASKED)
        for count in options.labels:
            for several in (False, True):
                figures = measured(labelled(texts[:size], count, several), texts[size:], several)
                print(f"{size:,} examples, {count} labels{', several' * several}: {figures}", flush=True)
