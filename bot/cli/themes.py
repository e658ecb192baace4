"""Finding the themes in a file of messages."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

import typer

from bot.cli.analysis import DictionaryOption, dictionary_entries
from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, print_cells, texts_in
from bot.cli.encoder import usable_encoder
from bot.cli.progress import ProgressLine
from services.language.errors import Refusal
from services.themes.groups import MOST_GROUPS, MOST_MESSAGES, SET_APART, Contribution, name_from

app = typer.Typer()

_FEWEST_ROWS = 2  # that hold a word, for it to be in a name


@app.command()
def themes(
    file: FileArgument,
    count: Annotated[
        int | None, typer.Option(min=1, max=MOST_GROUPS, help="How many themes. Default: as many as fit.")
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="List each theme, with its size and a typical message.")
    ] = False,
    dictionary: DictionaryOption = None,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Group messages by meaning, whatever their variety. Greetings and noise are theme 0."""
    from services.language.analyser import Analyser
    from services.language.glosses.glossary import Glossary
    from services.language.meaning.lexicon import Lexicon, in_batches
    from services.language.ml.features import Floats
    from services.language.pack import Pack
    from services.language.spelling import Speller
    from services.themes.finder import find_groups
    from services.themes.names import Namer

    if len(texts := list(islice(texts_in(file, column), MOST_MESSAGES + 1))) > MOST_MESSAGES:
        raise Refusal(f"Themes are found in at most {MOST_MESSAGES:,} messages. Use a sample.")
    pack, entries, encoder = Pack.starter(), dictionary_entries(dictionary), usable_encoder()
    analyser, lexicon = Analyser(pack, dictionary=entries), Lexicon(pack, entries)
    analyses = (analysis for some in in_batches(texts) for analysis in analyser.analyse(some))
    messages = [Contribution(n, texts[n], analysis.variety, n) for n, analysis in enumerate(analyses)]
    line, encoded = ProgressLine(), 0

    def encode(some: Sequence[Contribution]) -> Floats:
        nonlocal encoded
        assert encoder
        line.show(f"{encoded:,} of {len(texts):,} rows")
        encoded += len(some)
        return lexicon.space.placed(encoder.encode([message.text for message in some]))

    with line:
        groups, set_apart = find_groups(messages, lexicon, encode if encoder else None, count)
    namer = Namer(lexicon, Glossary(pack, entries), Speller(pack, entries))
    words = [[found.word for found in some] for some in namer.telling_words(groups, _FEWEST_ROWS)]
    names = [SET_APART, *(name_from(some, number) for number, some in enumerate(words, 1))]
    numbered = [(number, group) for number, group in enumerate([set_apart, *groups]) if group]
    if summary:
        rows = [(number, names[number], len(group), group[0].text) for number, group in numbered]
        print_cells(["theme", "name", "messages", "typical"], rows, format)
    else:
        placed = sorted((message.id, number) for number, group in numbered for message in group)
        print_cells(["text", "theme", "name"], ((texts[n], at, names[at]) for n, at in placed), format)
