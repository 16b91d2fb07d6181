"""TLS and passwords for Kafka, Redis and PostgreSQL: `[security.SERVER]`, or variables.

Each setting has a variable, as CUTWATCH_KAFKA_CA_FILE. Paths are relative to the plant's home.
They apply to the servers that are configured, and never to embedded ones.
"""

import os
import ssl
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from pydantic import BaseModel, ConfigDict, SecretStr, model_validator

from cutwatch.errors import InputError
from cutwatch.settings.secrets import Login, in_home
from cutwatch.settings.tls import tls_context

_FILES = ("ca_file", "certificate_file", "key_file", "password_file")
_PASSWORDS = {"password", "password_env", "password_variable", "password_file"}


class Access(Login):
    """TLS always checks the server's certificate and name. There is no setting against that."""

    server: ClassVar[str]

    tls: bool | None = None
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together")
        if self.tls is False and (self.ca_file or self.certificate_file):
            raise ValueError("a certificate is of no use with tls = false")
        return self

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.ca_file or self.certificate_file)

    def needs_username(self) -> bool:
        return False

    def tls_context(self) -> ssl.SSLContext:
        return tls_context(Path(), self.ca_file, self.certificate_file, self.key_file, self.section)

    def _tls_files(self, *names: str) -> dict[str, str]:
        """The CA, certificate and key that are set, checked, under a client's names for them."""
        paths = (self.ca_file, self.certificate_file, self.key_file)
        if any(paths):
            self.tls_context()
        return {name: str(path) for name, path in zip(names, paths, strict=True) if path}


class KafkaAccess(Access):
    server = "kafka"
    section = "security.kafka."

    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if bool(self.username) != self.has_password:
            raise ValueError("a username and a password go together")
        return self

    @property
    def uses_tls(self) -> bool:
        """A login goes over TLS unless `tls = false` says otherwise."""
        return super().uses_tls or bool(self.username and self.tls is None)

    def librdkafka(self) -> dict[str, Any]:
        transport = "SSL" if self.uses_tls else "PLAINTEXT"
        files = self._tls_files("ssl.ca.location", "ssl.certificate.location", "ssl.key.location")
        if not self.username:
            return files | {"security.protocol": transport}
        return {
            **files,
            "security.protocol": f"SASL_{transport}",
            "sasl.mechanism": self.mechanism,
            "sasl.username": self.username,
            "sasl.password": self.read_password(),
        }


class RedisAccess(Access):
    server = "redis"
    section = "security.redis."

    def secured(self, url: str) -> str:
        """The URL with these settings laid over it, as redis-py reads it."""
        if self == RedisAccess():
            return url
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InputError("the Redis setting is not a valid URL") from None
        if self.uses_tls and parts.scheme == "unix":
            raise InputError("security.redis: a unix:// socket has no TLS")
        user = quote(self.username or "", safe="") or parts.username or ""
        password = quote(self.read_password() or "", safe="") or parts.password or ""
        query = dict(parse_qsl(parts.query))
        if self.uses_tls:
            query |= self._tls_files("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
            query |= {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
        scheme = "rediss" if self.uses_tls else parts.scheme
        host = parts.netloc.rpartition("@")[2]
        return f"{scheme}://{user}:{password}@{host}{parts.path}?{urlencode(query)}"


class DatabaseAccess(Access):
    server = "database"
    section = "security.database."

    def libpq(self) -> dict[str, str]:
        """Connection parameters, which go over those in the URL."""
        login = {"user": self.username, "password": self.read_password()}
        found = {name: value for name, value in login.items() if value}
        if self.uses_tls:
            # The OpenSSL in psycopg's wheel does not know where this system keeps its CAs.
            system = ssl.get_default_verify_paths().cafile or "system"
            found |= {"sslmode": "verify-full", "sslrootcert": system}
        return found | self._tls_files("sslrootcert", "sslcert", "sslkey")


class Security(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kafka: KafkaAccess = KafkaAccess()
    redis: RedisAccess = RedisAccess()
    database: DatabaseAccess = DatabaseAccess()

    def variables(self) -> dict[str, str]:
        """An environment that gives a child process these settings, whatever it would inherit."""
        values = {
            variable: getattr(getattr(self, server), setting)
            for (server, setting), variable in VARIABLES.items()
        }
        return {variable: _text(value) for variable, value in values.items()}


VARIABLES = {
    (kind.server, setting): f"CUTWATCH_{kind.server}_{setting}".upper()
    for kind in (KafkaAccess, RedisAccess, DatabaseAccess)
    for setting in kind.model_fields
}


def lay_variables_over(section: object, home: Path) -> dict[tuple[str, ...], str]:
    """Complete the file's `[security]` in place. Returns the variable behind each changed place."""
    sources: dict[tuple[str, ...], str] = {}
    for server in Security.model_fields:
        own = section.setdefault(server, {}) if isinstance(section, dict) else None
        if not isinstance(own, dict):
            continue
        names = {key[1]: variable for key, variable in VARIABLES.items() if key[0] == server}
        given = {key: os.environ[name] for key, name in names.items() if os.environ.get(name)}
        if given.keys() & _PASSWORDS:
            for key in _PASSWORDS:
                own.pop(key, None)
        own |= given
        own |= {key: in_home(home, own[key]) for key in _FILES if isinstance(own.get(key), str)}
        sources |= {("security", server, key): names[key] for key in given}
        if given:
            sources["security", server] = f"security.{server}, with CUTWATCH_{server.upper()}_*"
    return sources


def _text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return "" if value is None else str(value)
