"""Runs a benchmark: `python -m benchmarks NAME ...`. With no name, lists them."""

import ast
import runpy
import sys

from benchmarks import BENCHMARKS

name = sys.argv.pop(1) if sys.argv[1:] else "--help"
if path := BENCHMARKS.get(name):
    sys.argv[0] = f"python -m benchmarks {name}"
    runpy.run_module(f"benchmarks.{path.parent.name}.{name}", run_name="__main__")
else:
    for path in BENCHMARKS.values():
        summary = ast.get_docstring(ast.parse(path.read_text("utf-8"))).partition("\n")[0]
        print(f"{path.parent.name:8} {path.stem:20} {summary}")
    sys.exit(None if name in ("--help", "-h") else f"There is no benchmark named {name}.")
