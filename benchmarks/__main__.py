"""Runs a benchmark: `python -m benchmarks NAME ...`. With no name, lists them."""

import ast
import runpy
import sys
from pathlib import Path

BENCHMARKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))}

if sys.argv[1:] and (path := BENCHMARKS.get(sys.argv[1])):
    del sys.argv[1]
    runpy.run_module(f"benchmarks.{path.parent.name}.{path.stem}", run_name="__main__", alter_sys=True)
else:
    for name, path in BENCHMARKS.items():
        summary = ast.get_docstring(ast.parse(path.read_text("utf-8"))).partition("\n")[0]
        print(f"{path.parent.name:8} {name:20} {summary}")
