"""Hashing and checking passwords: slow on purpose, so never inside a transaction or on the event loop."""

import asyncio
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from services.core.errors import Unavailable
from services.language.errors import Refusal
from services.language.text.characters import normal_form

SHORTEST_PASSWORD = 10
LONGEST_PASSWORD = 1000
_LONGEST_QUEUE = 50

# Argon2id at OWASP's 19 MiB. With one thread, that is all the memory a flood of guesses can take.
_HASHER = PasswordHasher(time_cost=3, memory_cost=19 * 1024, parallelism=1)
_THREAD = ThreadPoolExecutor(1, "passwords")
_PLACES = threading.BoundedSemaphore(_LONGEST_QUEUE)

Result = TypeVar("Result")


def hash_password(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise Refusal(
            f"The password needs at least {SHORTEST_PASSWORD} characters, and at most {LONGEST_PASSWORD:,}."
        )
    return _HASHER.hash(_as_bytes(password))


async def hashed(password: str) -> str:
    return await _in_turn(lambda: hash_password(password))


async def matches(password: str, password_hash: str | None) -> bool:
    """Takes as long without a hash as with one, so that the time gives away no names."""

    def check() -> bool:
        try:
            return _HASHER.verify(password_hash or _decoy(), _as_bytes(password))
        except VerificationError:
            return False

    return await _in_turn(check)


async def _in_turn(work: Callable[[], Result]) -> Result:
    if not _PLACES.acquire(blocking=False):
        raise Unavailable("Too many people are signing in at once. Try again in a moment.")
    try:
        return await asyncio.get_running_loop().run_in_executor(_THREAD, work)
    finally:
        _PLACES.release()


def _as_bytes(password: str) -> bytes:
    """Keyboards differ in how they compose a letter such as ẹ́."""
    return normal_form("NFKC", password).encode(errors="replace")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())
