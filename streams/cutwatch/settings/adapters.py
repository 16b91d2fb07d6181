"""The adapters' part of `cutwatch.toml`. Paths are relative to the plant's home."""

import os
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from cutwatch.errors import InputError
from cutwatch.model.roles import ROLES
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S

# What a source may say about the work, beside its signals.
WORK = ("program", "block", "tool", "material", "part")

PeriodMs = Annotated[float, Field(ge=SHORTEST_PERIOD_S * 1e3, le=LONGEST_PERIOD_S * 1e3)]
HoldMs = Annotated[float, Field(ge=200, le=5000)]


class AdapterLimits(BaseModel):
    """`[adapters]`: what holds for a whole process."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    buffer_samples: Annotated[int, Field(ge=10_000, le=50_000_000)] = 1_000_000


class SourceSettings(BaseModel):
    """What every adapter takes. A program, tool or material given here overrides the source's."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
    mappable: ClassVar[tuple[str, ...]] = (*ROLES, "program", "block", "tool")

    map: dict[str, str] = {}
    program: str | None = None
    tool: str | None = None
    material: str | None = None
    programs: Path | None = None
    simulated: bool = False

    @field_validator("map")
    @classmethod
    def _known_roles(cls, mapping: dict[str, str]) -> dict[str, str]:
        if unknown := [role for role in mapping if role.lower() not in cls.mappable]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(cls.mappable)}")
        return {role.lower(): name for role, name in mapping.items()}


class Server(SourceSettings):
    schemes: ClassVar[tuple[str, ...]]

    url: str
    username: str | None = None
    password: SecretStr | None = None
    password_env: str | None = None
    password_file: Path | None = None

    @field_validator("url")
    @classmethod
    def _address(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("a URL is logged, so give `username` and a password apart from it")
        parts = urlsplit(url.strip())
        if parts.scheme not in cls.schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"write it as {' or '.join(f'{s}://HOST:PORT' for s in cls.schemes)}")
        return parts.geturl()

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        given = [each for each in (self.password, self.password_env, self.password_file) if each]
        if len(given) > 1:
            raise ValueError("give only one of password, password_env and password_file")
        if given and not self.username:
            raise ValueError("a password needs a username")
        return self

    def read_password(self, home: Path) -> str | None:
        """Read anew for each connection, so that a changed file needs no restart."""
        if self.password_env:
            if not os.environ.get(self.password_env):
                raise InputError(f"password_env: the variable {self.password_env} is not set")
            return os.environ[self.password_env]
        if self.password_file:
            path = in_home(home, self.password_file)
            try:
                return path.read_text("utf-8-sig").rstrip("\r\n")
            except OSError as error:
                raise InputError(f"password_file: {path}: {error.strerror}") from None
            except ValueError:
                raise InputError(f"password_file: {path}: this is not UTF-8 text") from None
        return self.password.get_secret_value() if self.password else None


class MqttSource(Server):
    schemes = ("mqtt", "mqtts")
    mappable = (*ROLES, "sequence", *WORK)

    protocol: Literal["mqtt"]
    topic: Annotated[str, Field(min_length=1, max_length=1000)]
    format: Literal["json", "edge"] = "json"
    period_ms: PeriodMs | None = None
    version: Literal["5", "3.1.1"] = "5"
    ca_file: Path | None = None
    certificate: Path | None = None
    private_key: Path | None = None

    @field_validator("version", mode="before")
    @classmethod
    def _as_text(cls, version: object) -> str:
        return str(version)

    @field_validator("topic")
    @classmethod
    def _filter(cls, topic: str) -> str:
        *levels, last = topic.split("/")
        wild = [level for level in (*levels, last) if "#" in level or "+" in level]
        if "#" in levels or any(len(level) > 1 for level in wild):
            raise ValueError("+ stands for one whole level, and # for all after the last /")
        return topic

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.format == "json" and self.period_ms is None:
            raise ValueError('plain JSON needs period_ms; for Sinumerik Edge, set format = "edge"')
        if self.format == "edge" and self.period_ms is not None:
            raise ValueError("Sinumerik Edge states its own period, so leave period_ms out")
        if self.format == "edge" and self.map.keys() - set(SourceSettings.mappable):
            raise ValueError("Sinumerik Edge has no sequence, material or part to map")
        if (self.ca_file or self.certificate) and not self.url.startswith("mqtts"):
            raise ValueError("certificates need an mqtts:// URL")
        if self.private_key and not self.certificate:
            raise ValueError("a private_key needs its certificate")
        return self


class MTConnect(Server):
    schemes = ("http", "https")

    protocol: Literal["mtconnect"]
    device: str | None = None
    period_ms: PeriodMs = 100
    hold_ms: HoldMs = 500
    ca_file: Path | None = None


class OpcUa(Server):
    schemes = ("opc.tcp",)
    mappable = (*(role for role in ROLES if role != "time"), *WORK)

    protocol: Literal["opcua"]
    preset: Literal["sinumerik"] | None = None
    channel: Annotated[int, Field(ge=1, le=10)] = 1
    spindle: Annotated[int, Field(ge=1, le=31)] = 1
    period_ms: PeriodMs = 100
    hold_ms: HoldMs = 500
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"] = (
        "Basic256Sha256"
    )
    mode: Literal["SignAndEncrypt", "Sign"] = "SignAndEncrypt"
    certificate: Path | None = None
    private_key: Path | None = None
    server_certificate: Path | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not (self.preset or self.map):
            raise ValueError('set preset = "sinumerik", or map each role to a node id')
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("give both certificate and private_key, or neither")
        if self.security == "none" and (self.certificate or self.server_certificate):
            raise ValueError('with security = "none", no certificate is checked')
        return self


class Folder(SourceSettings):
    protocol: Literal["folder"]
    path: Path
    pattern: str = "*"
    settle_s: Annotated[float, Field(ge=0.1, le=3600)] = 5.0


Adapter = Annotated[MqttSource | MTConnect | OpcUa | Folder, Field(discriminator="protocol")]


def in_home(home: Path, path: Path) -> Path:
    return home / path.expanduser()
