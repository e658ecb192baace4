PYTHON ?= python3
# Tests often wait for a server or a child process, so three workers keep two cores busy.
WORKERS ?= 3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# An environment whose first install never finished, or whose Python has gone, is made again.
NEW_VENV := $(shell test -x $(BIN)/python && test ! -e .venv/.unfinished || echo new-venv)

.PHONY: demo test lint new-venv

demo: .venv/.product
	$(BIN)/oletalk demo

# OPTIONS="--postgres --browser --lstm --deploy --encoder --office" adds the tests that need more than Python.
test: .venv/.test
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal --quiet $(OPTIONS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

new-venv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Oletalk needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	@rm -rf .venv && mkdir .venv && touch .venv/.unfinished
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt $(NEW_VENV)
	@echo "Installing Oletalk into .venv. The first time takes a minute or two."
	$(INSTALL) --editable .
	@rm -f .venv/.unfinished && touch $@

.venv/.test .venv/.lint .venv/.lstm: .venv/.%: pyproject.toml constraints.txt $(NEW_VENV)
	$(INSTALL) --editable '.[$*]'
	@rm -f .venv/.unfinished && touch $@

# For .ci/run: one install in place of three. The tests import few of these files, and compile those themselves.
.venv/.all: pyproject.toml constraints.txt $(NEW_VENV)
	$(INSTALL) --no-compile --editable '.[test,lint,lstm]'
	@rm -f .venv/.unfinished && touch $@ .venv/.test .venv/.lint .venv/.lstm
