"""The percent of each set of messages that is flagged as danger, by Oletalk and by a TF-IDF classifier.

The peer learns from the same real posts and written examples, and from half of the traffic. Its bar is set
so that it flags 2% of the calm real posts. Test messages that are near copies of an example are left out.
"""

import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, process
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.options import parsed
from services.language.danger import starter_matcher
from services.language.danger.detector import alarms
from services.language.danger.examples import danger_examples
from services.language.danger.model import PART, DangerModel
from services.language.danger.passages import words_of
from services.language.masking.rules import masked
from services.language.pack import Pack
from services.language.recipes.danger import is_kept_for_measuring

NEAR_COPY = 80  # percent of letters in common with a training line
PEERS_FALSE_ALARMS = 0.02


def bare(text):
    return " ".join(words_of(text))


def real_sets(corpora):
    posts = corpora.rows("danger/dev")
    traffic = [row["text"] for row in corpora.rows("traffic/messages")]
    return {
        "real posts of despair": [row["text"] for row in posts if row["urgent"]],
        "real calm posts": [row["text"] for row in posts if not row["urgent"]],
        "real traffic": traffic,
        "real traffic, never trained on": [*filter(is_kept_for_measuring, traffic)],
    }


def written_sets():
    training = [bare(example.text) for example in danger_examples()]
    sets = defaultdict(list)
    for path in sorted(Path(__file__).parent.glob("danger_*.toml")):
        for own in tomllib.loads(path.read_text("utf-8")).values():
            for name, texts in own.items():
                sets[f"model-written {path.stem}: {name}"] += (
                    text
                    for text in texts
                    if not process.extractOne(bare(text), training, scorer=fuzz.ratio, score_cutoff=NEAR_COPY)
                )
    return sets


def peer(corpora, calm):
    rows = [(row["text"], row["urgent"]) for row in corpora.rows("danger/train")]
    rows += [(example.text, example.urgent) for example in danger_examples()]
    traffic = (row["text"] for row in corpora.rows("traffic/messages"))
    rows += [(text, False) for text in traffic if not is_kept_for_measuring(text)]
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    scores = (
        make_pipeline(features, LinearSVC(random_state=0)).fit(*zip(*rows, strict=True)).decision_function
    )
    bar = np.quantile(scores(calm), 1 - PEERS_FALSE_ALARMS)
    return lambda texts: scores(texts) > bar


def main():
    corpora = parsed(__doc__, "corpora").corpora
    sets = real_sets(corpora) | written_sets()
    model, peers_flags = DangerModel(Pack.starter().part(PART)), peer(corpora, sets["real calm posts"])
    print("set", "messages", "Oletalk", "phrases alone", "peer", sep="\t")
    for name, texts in sets.items():
        raised = [*filter(None, alarms(starter_matcher(), model, [*map(masked, texts)]))]
        counts = len(raised), sum(alarm.phrase is not None for alarm in raised), peers_flags(texts).sum()
        print(name, len(texts), *(f"{100 * count / len(texts):.2f}" for count in counts), sep="\t")


if __name__ == "__main__":
    main()
