"""A benchmark's command line."""

import argparse
import json
import sys
from pathlib import Path

from services.language.recipes.corpora import Corpora


def texts_in(path):
    return [json.loads(row)["text"] for row in Path(path).read_bytes().splitlines()]


ARGUMENTS = {
    "corpora": (lambda folder: Corpora(Path(folder)), "the folder of corpora"),
    "texts": (texts_in, "a JSON Lines file of messages, each with its text"),
    "database": (str, "a database's URL, such as sqlite:///big.db"),
    "file": (Path, "the file described above"),
    "folder": (Path, "where to keep models between runs"),
}


def parsed(description, *arguments, **defaults):
    """Each default makes an option. A list takes several values, and a tuple several of its own."""
    parser = argparse.ArgumentParser(
        sys.argv[0], description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in arguments:
        parser.add_argument(name, type=ARGUMENTS[name][0], help=ARGUMENTS[name][1])
    for name, default in defaults.items():
        if default is False:
            shape = {"action": "store_true"}
        elif isinstance(default, tuple):
            shape = {"nargs": "+", "choices": default}
        elif isinstance(default, list):
            shape = {"nargs": "+", "type": type(default[0])}
        else:
            shape = {"type": type(default)}
        parser.add_argument(
            f"--{name.replace('_', '-')}", default=default, help=f"default: {default}", **shape
        )
    return parser.parse_args()
