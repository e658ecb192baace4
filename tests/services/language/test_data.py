from pathlib import Path

import pytest

from services.language import data
from services.language.data import CODES, written, written_files
from services.language.examples import probes, written_examples
from services.language.varieties import ENGLISH, STARTER_VARIETIES


@pytest.mark.parametrize(
    "name", ["variety", "messages", "probes", "replies", "danger_phrases", "danger_examples"]
)
def test_every_starter_variety_has_the_files_that_a_line_needs(name):
    assert written_files(f"{name}.toml").keys() >= {*CODES}


def test_every_variety_that_has_a_name_has_a_place_in_the_order():
    assert tuple(STARTER_VARIETIES) == CODES


def test_every_file_says_that_it_is_model_written_and_unchecked():
    paths = [*Path(data.__file__).parent.glob("*/*.toml")]
    openings = {path: path.read_text("utf-8").partition("\n\n")[0].lower() for path in paths}
    assert paths
    assert [
        path for path in paths if not ("model-written" in openings[path] and "no speaker" in openings[path])
    ] == []


def test_every_starter_reply_is_worded_in_every_variety():
    files = written("replies.toml")
    assert [variety for variety, file in files.items() if file.keys() != files[ENGLISH].keys()] == []


def test_no_probe_is_trained_on():
    assert not {probe.text for probe in probes()} & {example.text for example in written_examples()}
