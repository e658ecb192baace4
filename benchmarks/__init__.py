"""Measurements behind the figures in the docs. `python -m benchmarks` lists them."""

from pathlib import Path

BENCHMARKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))}
