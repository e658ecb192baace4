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


def _kannel_password(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9]{16,128}", secret.get_secret_value()):
        raise ValueError("must be at least 16 letters and digits. `openssl rand -hex 24` makes one")
    return secret


def _numbers(listed: str | tuple[str, ...]) -> list[str]:
    numbers = listed.replace(",", " ").split() if isinstance(listed, str) else list(listed)
    if not all(re.fullmatch(r"(whatsapp:)?\+[0-9]{8,15}|[0-9]{3,8}", number) for number in numbers):
        raise ValueError("must be numbers such as +15005550006, or short codes, with commas between them")
    return numbers


Numbers = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_numbers)]
WebhookSecret = Annotated[SecretStr, AfterValidator(_webhook_secret)]
KannelPassword = Annotated[SecretStr, AfterValidator(_kannel_password)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
DatabaseAddress = Annotated[SecretStr, AfterValidator(_database_address)]


@dataclass(frozen=True)
class TurnsOn:
    """Marks the secret that a provider's adapter is started with."""

    adapter: str
    title: str = ""  # how `oletalk init` and the Channels page offer it
    guide: str = "docs/tasks/connect-a-number.md"
    needs_public_url: bool = True


_TWILIO = TurnsOn("bot.channels.twilio:Twilio", "SMS and WhatsApp through Twilio")
_TELEGRAM = TurnsOn("bot.channels.telegram:Telegram", "A Telegram bot", needs_public_url=False)
_AFRICASTALKING = TurnsOn("bot.channels.africastalking:AfricasTalking", "SMS through Africa's Talking")
_META = TurnsOn("bot.channels.meta:Meta", "A WhatsApp number at Meta", "docs/tasks/connect-whatsapp.md")
_ANDROID = TurnsOn(
    "bot.channels.android:Android", "A SIM card in an Android phone", "docs/tasks/connect-a-phone.md"
)
_KANNEL = TurnsOn(
    "bot.channels.kannel:Kannel",
    "A carrier's SMPP link, or a modem, through Kannel",
    "docs/tasks/connect-kannel.md",
    needs_public_url=False,
)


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
    twilio_auth_token: Annotated[SecretStr | None, _TWILIO] = None
    twilio_numbers: Numbers = ()
    twilio_api_url: WebAddress = "https://api.twilio.com"
    twilio_sends_per_second: float = Field(10, gt=0)

    telegram_token: Annotated[SecretStr | None, _TELEGRAM] = None
    telegram_webhook_secret: WebhookSecret | None = None
    telegram_api_url: WebAddress = "https://api.telegram.org"
    telegram_groups: bool = False

    africastalking_username: str | None = None
    africastalking_api_key: Annotated[SecretStr | None, _AFRICASTALKING] = None
    africastalking_numbers: Numbers = ()
    africastalking_premium: bool = False
    africastalking_api_url: WebAddress = "https://api.africastalking.com"
    africastalking_sends_per_second: float = Field(10, gt=0)

    meta_phone_number_id: str | None = Field(None, pattern=r"^[0-9]+$")
    meta_access_token: Annotated[SecretStr | None, _META] = None
    meta_app_secret: SecretStr | None = None
    meta_api_url: WebAddress = "https://graph.facebook.com/v25.0"
    meta_sends_per_second: float = Field(20, gt=0)

    android_username: str | None = Field(None, pattern=r"^[^:]+$")
    android_password: Annotated[SecretStr | None, _ANDROID] = None
    android_signing_key: SecretStr | None = None
    android_api_url: WebAddress | None = None  # no default, since the app's public relay sees every reply
    android_sends_per_second: float = Field(0.5, gt=0)

    kannel_password: Annotated[KannelPassword | None, _KANNEL] = None
    kannel_api_url: WebAddress = "http://127.0.0.1:13013"
    kannel_status_url: WebAddress = "http://127.0.0.1:13000"
    kannel_callback_url: WebAddress = "http://127.0.0.1:8080"
    kannel_sends_per_second: float = Field(10, gt=0)

    youtube_api_key: SecretStr | None = None
    youtube_api_url: WebAddress = "https://www.googleapis.com"

    @model_validator(mode="after")
    def _credentials_come_together(self) -> Self:
        for names in (
            ("twilio_account_sid", "twilio_auth_token"),
            ("africastalking_username", "africastalking_api_key"),
            ("meta_phone_number_id", "meta_access_token", "meta_app_secret"),
            ("android_username", "android_password", "android_signing_key", "android_api_url"),
        ):
            missing = [variable(name) for name in names if getattr(self, name) is None]
            if 0 < len(missing) < len(names):
                given = [variable(name) for name in names if variable(name) not in missing]
                raise ValueError(f"Set {' and '.join(missing)} too, or remove {' and '.join(given)}")
        return self

    def adapters(self) -> Iterator[tuple[TurnsOn, str]]:
        """Each adapter that is turned on, and its secret."""
        return ((mark, secret.get_secret_value()) for mark, secret in self._switches() if secret)

    def unused_adapters(self) -> list[TurnsOn]:
        return [mark for mark, secret in self._switches() if not secret]

    def _switches(self) -> Iterator[tuple[TurnsOn, SecretStr | None]]:
        for name, field in type(self).model_fields.items():
            yield from ((mark, getattr(self, name)) for mark in field.metadata if isinstance(mark, TurnsOn))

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
