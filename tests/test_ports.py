import subprocess
import sys
from pathlib import Path

from tests.ports import free_port


def test_two_test_processes_are_never_given_the_same_port():
    ours = {free_port() for _ in range(500)}
    script = "from tests.ports import free_port; print(*(free_port() for _ in range(500)))"
    theirs = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert ours.isdisjoint(map(int, theirs.split()))
