"""The Makefile, with a stand-in for Python whose installs succeed or fail as it is named."""

import shutil
import subprocess
from pathlib import Path

import pytest

PYTHON = """#!/bin/sh
case "$2" in
  venv) mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
  pip) exit {status} ;;
esac
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_failed_first_install_is_started_afresh_and_a_finished_one_is_kept(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)
    for name, status in (("good", 0), ("bad", 1)):
        (tmp_path / name).write_text(PYTHON.format(status=status))
        (tmp_path / name).chmod(0o700)

    def make(python, target):
        command = ["make", f"PYTHON=./{python}", f".venv/.{target}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    assert not make("bad", "product")
    assert make("good", "product")
    assert make("bad", "lint")
    assert make("bad", "all")
    assert (tmp_path / ".venv/.lstm").exists()
