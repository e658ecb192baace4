"""Work that a server does once, and that would otherwise be done again for each test's line."""

import gc
import pickle
import ssl
from functools import cache, partial

from sqlalchemy import create_engine
from typer.main import get_command

from services.language.pack import Pack


class CompiledStatements(dict):
    """SQLAlchemy's cache, by the kind of database and not by the engine."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def share_compiled_statements(monkeypatch):
    shared = {"compiled_cache": CompiledStatements()}
    monkeypatch.setattr("models.database.create_engine", partial(create_engine, execution_options=shared))


def inflate_the_starter_once(monkeypatch):
    """Each caller still gets arrays of its own. Any other pack's parts are read as usual."""
    starter, read_part, inflated = Pack.starter(), Pack.part, {}

    def part(pack, name):
        if name not in starter or pack.entries.get(name) != starter.entries[name]:
            return read_part(pack, name)
        pack.content(name)  # checks the digest
        if name not in inflated:
            inflated[name] = pickle.dumps(read_part(pack, name), pickle.HIGHEST_PROTOCOL)
        return pickle.loads(inflated[name])

    monkeypatch.setattr(Pack, "part", part)


def load_certificates_once(monkeypatch):
    monkeypatch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))


def build_commands_once(monkeypatch):
    """Typer reads the signature of every command at each call."""
    monkeypatch.setattr("typer.testing._get_command", cache(get_command))


def set_survivors_aside():
    """Modules and caches last for the whole run, so the garbage collector need not search them again."""
    gc.collect()
    gc.freeze()
