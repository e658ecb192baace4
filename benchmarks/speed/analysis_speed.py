"""Messages per CPU second: `oletalk analyse --no-tokens` beside fastText's variety and sentiment models.

Needs fasttext-wheel. Its models are trained into FOLDER (550 MB) on the first run. Every run is a new
process, so no word is cached. The best of five runs is shown.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.classifiers import fasttext_model, labelled
from benchmarks.options import parsed

TASKS = ("variety", "sentiment")
RUNS = 5
OLETALK = """
import json, sys, time
from services.language.analyser import Analyser
from services.language.pack import Pack
analyser = Analyser(Pack.starter())
texts = [json.loads(line)["text"] for line in open(sys.argv[1], encoding="utf-8")]
start = time.process_time()
analyser.analyse(texts)
print(time.process_time() - start, file=sys.stderr)
"""
FASTTEXT = """
import json, sys, time, fasttext
models = [fasttext.load_model(path) for path in sys.argv[2:]]
texts = [json.loads(line)["text"] for line in open(sys.argv[1], encoding="utf-8")]
start = time.process_time()
lowered = [text.lower() for text in texts]
answers = [model.predict(lowered)[0] for model in models]
print(time.process_time() - start, file=sys.stderr)
sys.stdout.writelines(json.dumps(row) + "\\n" for row in zip(texts, *answers))
"""


def trained(corpora, folder, task):
    if not (model := folder / f"{task}.bin").exists():
        fasttext_model(*labelled(corpora.rows(f"{task}/train"), task)).save_model(str(model))
    return model


def timed(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, run.stderr


def main(corpora, folder):
    folder.mkdir(parents=True, exist_ok=True)
    # Both sides run from bytecode, as they do once pip has installed them.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    models = [trained(corpora, folder, task) for task in TASKS]
    os.environ["OMP_NUM_THREADS"] = "1"  # as the command sets it: NumPy's idle threads would count as work
    traffic = corpora.folder / "traffic/messages.jsonl"
    oletalk = Path(sys.executable).with_name("oletalk")
    runs = []
    for _ in range(RUNS):
        ours, _ = timed(oletalk, "analyse", traffic, "--no-tokens", "--format", "jsonl")
        _, analysing = timed(sys.executable, "-c", OLETALK, traffic)
        theirs, predicting = timed(sys.executable, "-c", FASTTEXT, traffic, *models)
        runs.append((ours, theirs, float(analysing), float(predicting.split()[-1])))
    count = len(traffic.read_bytes().splitlines())
    ours, theirs, analysing, predicting = (count / min(times) for times in zip(*runs, strict=True))
    for name, rate, reference in (
        ("whole command against whole command", ours, theirs),
        ("analysing against predicting", analysing, predicting),
        ("whole command against predicting", ours, predicting),
    ):
        print(f"{name}: Oletalk {rate:,.0f}, fastText {reference:,.0f}, {rate / reference:.2f}x")


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", "folder")
    main(options.corpora, options.folder)
