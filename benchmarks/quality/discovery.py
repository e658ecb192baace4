"""How well the groups of `oletalk themes` agree with true topics, and how little with varieties.

The figures are adjusted mutual information: 0 for chance, and 100 for the same groups. The encoder takes part
if it is installed, unless OLETALK_ENCODER=off.
"""

from functools import cache

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.options import parsed
from benchmarks.quality.replies import grouped
from bot.cli.encoder import usable_encoder
from services.language.analyser import Analyser
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack
from services.themes.finder import find_groups
from services.themes.groups import Contribution


def main(corpora):
    pack, encoder = Pack.starter(), usable_encoder()
    analyser, lexicon = Analyser(pack), Lexicon(pack)
    vector_of = cache(lambda text: lexicon.space.placed(encoder.encode([text]))[0])

    def encode(messages):
        return np.array([vector_of(message.text) for message in messages])

    for source, rows in grouped(corpora.rows("discovery/dev"), "source").items():
        analyses = analyser.analyse([row["text"] for row in rows])
        messages = [Contribution(n, found.text, found.variety, n) for n, found in enumerate(analyses)]
        for count in (len(grouped(rows, "label")), None):
            groups, set_apart = find_groups(messages, lexicon, encoder and encode, count)
            placed = [(rows[m.id], number) for number, some in enumerate([set_apart, *groups]) for m in some]
            topics, varieties = (
                100 * adjusted_mutual_info_score([row[key] for row, _ in placed], [n for _, n in placed])
                for key in ("label", "variety")
            )
            print(
                f"{source}, {len(groups)} groups {'asked for' if count else 'chosen'}: topics {topics:.1f}, "
                f"varieties {varieties:.1f}, set apart {len(set_apart)} of {len(rows)}"
            )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
