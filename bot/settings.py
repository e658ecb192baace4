"""Settings, from environment variables or a `.env` file. docs/reference/settings.md lists them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from dotenv import dotenv_values
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from services.language.errors import Refusal


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("must start with https:// or http://")
    if re.search(r"/hooks/|[?#\s]", url):
        raise ValueError("must be only the site's address, such as https://line.example.org")
    return url.rstrip("/")


def _database_address(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("postgresql://", "postgres://", "sqlite:///")):
        raise ValueError("must start with postgresql:// or sqlite:///")
    try:
        make_url(url.get_secret_value())
    except (ArgumentError, ValueError):
        raise ValueError("must be like postgresql://user:password@host:5432/database") from None
    return url


def _webhook_secret(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret.get_secret_value()):
        raise ValueError("Telegram takes only letters, digits, _ and -. `openssl rand -hex 24` makes one")
    return secret


def _numbers(listed: str | tuple[str, ...]) -> list[str]:
    numbers = listed.replace(",", " ").split() if isinstance(listed, str) else list(listed)
    if not all(re.fullmatch(r"(whatsapp:)?\+[0-9]{8,15}|[0-9]{3,8}", number) for number in numbers):
        raise ValueError("must be numbers such as +15005550006, or short codes, with commas between them")
    return numbers


Numbers = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_numbers)]
WebhookSecret = Annotated[SecretStr, AfterValidator(_webhook_secret)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
DatabaseAddress = Annotated[SecretStr, AfterValidator(_database_address)]


@dataclass(frozen=True)
class TurnsOn:
    """Marks the secret that a provider's adapter is started with."""

    adapter: str


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="OLETALK_", env_file=".env", env_ignore_empty=True, extra="ignore"
    )

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Path.home() / ".oletalk"
    database_url: DatabaseAddress | None = None
    analyst_database_url: DatabaseAddress | None = None
    public_url: WebAddress | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    encoder: Literal["on", "off"] = "on"

    twilio_account_sid: str | None = None
    twilio_auth_token: Annotated[SecretStr | None, TurnsOn("bot.channels.twilio:Twilio")] = None
    twilio_numbers: Numbers = ()
    twilio_api_url: WebAddress = "https://api.twilio.com"
    twilio_sends_per_second: float = Field(10, gt=0)

    telegram_token: Annotated[SecretStr | None, TurnsOn("bot.channels.telegram:Telegram")] = None
    telegram_webhook_secret: WebhookSecret | None = None
    telegram_api_url: WebAddress = "https://api.telegram.org"
    telegram_groups: bool = False

    africastalking_username: str | None = None
    africastalking_api_key: Annotated[
        SecretStr | None, TurnsOn("bot.channels.africastalking:AfricasTalking")
    ] = None
    africastalking_numbers: Numbers = ()
    africastalking_premium: bool = False
    africastalking_api_url: WebAddress = "https://api.africastalking.com"
    africastalking_sends_per_second: float = Field(10, gt=0)

    youtube_api_key: SecretStr | None = None
    youtube_api_url: WebAddress = "https://www.googleapis.com"

    @model_validator(mode="after")
    def _credentials_come_in_pairs(self) -> Self:
        for pair in (
            ("twilio_account_sid", "twilio_auth_token"),
            ("africastalking_username", "africastalking_api_key"),
        ):
            if sum(getattr(self, name) is not None for name in pair) == 1:
                raise ValueError(f"Set both {' and '.join(map(variable, pair))}, or neither")
        return self

    def adapters(self) -> Iterator[tuple[str, str]]:
        """Each adapter that is turned on, and its secret."""
        for name, field in type(self).model_fields.items():
            for mark in field.metadata:
                if isinstance(mark, TurnsOn) and (secret := getattr(self, name)):
                    yield mark.adapter, secret.get_secret_value()

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home.resolve() / 'oletalk.db'}"


def variable(setting: str) -> str:
    return f"OLETALK_{setting.upper()}"


def unknown_variables() -> list[str]:
    given = {name.upper() for name in (*os.environ, *dotenv_values(".env"))}
    known = map(variable, Settings.model_fields)
    return sorted(name for name in given.difference(known) if name.startswith(variable("")))


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        subject = "".join(f"{variable(str(name))}: " for name in fault["loc"][:1])
        raise Refusal(f"{subject}{fault['msg'].removeprefix('Value error, ')}.") from None
