"""The benchmarks keep up with the code that they measure, and the docs with the benchmarks."""

import re
import runpy
from pathlib import Path

import pytest

from benchmarks import BENCHMARKS

ROOT = Path(__file__).parent.parent


def run(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", ["benchmarks", *arguments])
    with pytest.raises(SystemExit) as ended:
        runpy.run_module("benchmarks", run_name="__main__")
    return ended.value.code


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")  # another benchmark has imported it
@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_loads_and_explains_itself(monkeypatch, capsys, name):
    assert not run(monkeypatch, name, "--help")
    assert f"usage: python -m benchmarks {name}" in capsys.readouterr().out


def test_a_wrong_name_fails_and_lists_the_right_ones(monkeypatch, capsys):
    assert "no benchmark named absent" in run(monkeypatch, "absent")
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == list(BENCHMARKS)


def test_the_docs_name_no_benchmark_that_does_not_exist():
    manual = "".join(path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
    assert set(re.findall(r"-m benchmarks ([a-z_]+)", manual)) <= BENCHMARKS.keys()
