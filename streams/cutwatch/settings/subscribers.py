"""Who is told of alarms: the `[webhooks.NAME]` and `[mqtt.NAME]` sections, and two variables."""

import base64
import os
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cutwatch.errors import InputError
from cutwatch.model.kinds import Change, check_categories, check_kinds
from cutwatch.model.names import tidy_name
from cutwatch.settings.secrets import Login, read_secret

URL_VARIABLE = "CUTWATCH_WEBHOOK_URL"
SECRET_VARIABLE = "CUTWATCH_WEBHOOK_SECRET"
# The section name of the webhook that those variables subscribe, which no file can have.
FROM_VARIABLES = ""
# The subscriber that every plant has: the topic `alarm-events`.
KAFKA = "kafka"

Name = Annotated[str, Field(pattern="^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
MachineName = Annotated[str, AfterValidator(tidy_name)]


class Interest(BaseModel):
    """Which events a subscriber wants. A list that is left out lets all through."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    machines: Annotated[frozenset[MachineName], Field(min_length=1)] | None = None
    categories: Annotated[frozenset[str], Field(min_length=1)] | None = None
    kinds: Annotated[frozenset[str], Field(min_length=1)] | None = None
    changes: Annotated[frozenset[Change], Field(min_length=1)] | None = None
    min_severity: Literal["info", "warning", "critical"] = "info"

    # A misspelt filter would match nothing, and the MES would silently miss its events.
    @field_validator("categories")
    @classmethod
    def _known_categories(cls, categories: frozenset[str] | None) -> frozenset[str] | None:
        check_categories(categories or ())
        return categories

    @field_validator("kinds")
    @classmethod
    def _known_kinds(
        cls, kinds: frozenset[str] | None, given: ValidationInfo
    ) -> frozenset[str] | None:
        check_kinds(kinds or (), given.data.get("categories") or ())
        return kinds


class Webhook(Interest):
    # A URL may carry a password or a token.
    url: SecretStr
    secret: SecretStr | None = None
    secret_env: Annotated[
        str | None, Field(validation_alias=AliasChoices("secret_env", "secret_variable"))
    ] = None
    secret_file: Path | None = None
    ca_file: Path | None = None
    timeout_s: Annotated[float, Field(gt=0, le=60)] = 15.0

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: SecretStr) -> SecretStr:
        return SecretStr(_check_url(url.get_secret_value(), "http"))

    @model_validator(mode="after")
    def _one_secret(self) -> Self:
        if [self.secret, self.secret_env, self.secret_file].count(None) != 2:
            raise ValueError("give one of secret, secret_env and secret_file")
        if self.secret is not None:
            _keys(self.secret.get_secret_value())
        return self

    def signing_keys(self, home: Path) -> list[bytes]:
        """Only `process` asks, so no other role needs the variable or the file."""
        secrets = read_secret("secret", self.secret, self.secret_env, self.secret_file, home)
        try:
            return _keys(secrets or "")
        except ValueError as error:
            raise InputError(f"{self.secret_env or self.secret_file}: {error}") from None


class MqttSubscriber(Interest, Login):
    url: str
    topic: Annotated[str, Field(pattern=r"^[^$+#/\p{C}][^+#\p{C}]*$", max_length=200)] = "cutwatch"
    ca_file: Path | None = None

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: str) -> str:
        url = _check_url(url, "mqtt")
        if "@" in url or urlsplit(url).path.strip("/"):
            raise ValueError("give only host and port; username, password and topic are settings")
        return url

    @model_validator(mode="after")
    def _used(self) -> Self:
        if self.ca_file and urlsplit(self.url).scheme != "mqtts":
            raise ValueError("ca_file needs an mqtts:// URL")
        return self


def webhook_from_variables() -> dict[str, Webhook]:
    if not (url := os.environ.get(URL_VARIABLE)):
        return {}
    try:
        url = _check_url(url, "http")
    except ValueError as error:
        raise InputError(f"{URL_VARIABLE}: {error}") from None
    return {FROM_VARIABLES: Webhook(url=SecretStr(url), secret_env=SECRET_VARIABLE)}


def by_name(
    webhooks: dict[str, Webhook], brokers: dict[str, MqttSubscriber]
) -> dict[str, Webhook | MqttSubscriber]:
    """Named as their sections are, and the webhook of the variables as `webhooks`."""
    found: dict[str, Webhook | MqttSubscriber] = {
        ".".join(filter(None, ["webhooks", section])): webhook
        for section, webhook in (webhooks | webhook_from_variables()).items()
    }
    return found | {f"mqtt.{section}": broker for section, broker in brokers.items()}


def has_section(subscriber: str) -> bool:
    return "." in subscriber


def check_secrets(
    webhooks: dict[str, Webhook], brokers: dict[str, MqttSubscriber], home: Path
) -> None:
    """Raise InputError if `process` would lack one."""
    for webhook in (webhooks | webhook_from_variables()).values():
        webhook.signing_keys(home)
    for broker in brokers.values():
        broker.read_password(home)


def _check_url(url: str, scheme: str) -> str:
    """No message repeats the URL."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in (scheme, f"{scheme}s") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise ValueError(f"not a valid {scheme}:// or {scheme}s:// URL")
    return url


def _keys(secrets: str) -> list[bytes]:
    """Each of the secrets, separated by spaces, signs, so a receiver can switch when it likes."""
    texts = [secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split()]
    try:
        keys = [base64.b64decode(text + "=" * (-len(text) % 4), validate=True) for text in texts]
    except ValueError:
        keys = []
    if not (keys and all(keys)):
        raise ValueError("a secret is whsec_ and then base64, as from `openssl rand -base64 32`")
    return keys
