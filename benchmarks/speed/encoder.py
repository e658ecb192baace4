"""The installed encoder's speed and memory, and LaBSE in PyTorch on the same texts.

For PyTorch, give --published a copy of sentence-transformers/LaBSE, and --python an interpreter that has
torch and transformers.
"""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.options import parsed
from services.language.meaning.encoder import without_tones
from services.language.meaning.installation import load
from services.language.meaning.location import encoder_folder

PEER = Path(__file__).parents[1] / "pytorch_labse.py"


def main(options):
    texts = random.Random(0).sample(options.texts, options.count)
    options.texts.clear()
    encoder = load(encoder_folder())
    encoder.encode(texts[:16])
    started = time.process_time()
    ours = encoder.encode(texts)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(
        f"Encoder: {len(texts) / seconds:.0f} messages per CPU second; peak memory {peak:.0f} MB", flush=True
    )
    if options.published:
        command, given = (
            [options.python, "-P", PEER, options.published],
            json.dumps([*map(without_tones, texts)]),
        )
        theirs, exact = json.loads(subprocess.check_output(command, input=given, text=True))
        cosines = (ours * np.array(exact)).sum(axis=1)
        print(f"PyTorch: {len(texts) / theirs:.1f} per CPU second; {theirs / seconds:.1f} times slower")
        print(f"Cosine to PyTorch's vectors: mean {cosines.mean():.3f}, lowest {cosines.min():.3f}")


if __name__ == "__main__":
    main(parsed(__doc__, "texts", count=200, published="", python=sys.executable))
