"""A throwaway PostgreSQL server on loopback, from the system's own package."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.ports import free_port


class Postgres:
    def __init__(self, *, fsync=True):
        """A killed server loses nothing without `fsync`, which matters only in a power cut."""
        self._fsync = fsync
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        assert installed[-1], "These tests need PostgreSQL's server: install it, or leave out --postgres."
        self._pg_ctl = installed[-1]
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="oletalk-postgres-"))
        self.port = free_port()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control(
            "init", "-o", "--username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync"
        )
        self.start()

    def _control(self, *arguments):
        command = [self._pg_ctl, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync={self._fsync}"
        self._control("start", "-o", options, "--log", self._folder / "log")

    def crash(self):
        self._control("stop", "--mode=immediate")

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="/template1"):
        """A copy of the database at the URL `like`, or else an empty one."""
        name = f"line_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    def drop_database(self, url):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder)
