"""Users, API tokens and sign-ins. Only hashes of their secrets are stored."""

import hashlib
import hmac
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

import sqlalchemy as sa

from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.store.sql.database import insert_new
from cutwatch.store.sql.tables import accounts, sign_ins

Role = Literal["viewer", "operator", "engineer"]
Kind = Literal["user", "token"]

ROLES: tuple[Role, ...] = get_args(Role)
PASSWORD_LENGTH = (12, 256)
# A shift and its handover.
SIGNED_IN = timedelta(hours=13)
TOKEN_PREFIX = "cw_"
# scrypt's N, r and p: 32 MiB, at about the work of N = 2^17 with p = 1.
COST = (2**15, 8, 3)


@dataclass(frozen=True)
class Account:
    name: str
    kind: Kind
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def hash_password(password: str) -> str:
    if not PASSWORD_LENGTH[0] <= len(password) <= PASSWORD_LENGTH[1]:
        raise InputError("a password must have {} to {} characters".format(*PASSWORD_LENGTH))
    return _scrypt(password, secrets.token_hex(16), *COST)


def add_user(connection: sa.Connection, name: str, role: Role, digest: str, now: datetime) -> None:
    """`digest` comes from `hash_password`, which is too slow to run in a transaction."""
    _add(connection, Account(name, "user", role), digest, now)


def add_token(connection: sa.Connection, name: str, role: Role, now: datetime) -> str:
    """Returns the token, which cannot be had again."""
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    _add(connection, Account(name, "token", role), _digest(token), now)
    return token


def remove(connection: sa.Connection, name: str, kind: Kind) -> None:
    """It ends the account's sign-ins too."""
    check_name(kind, name)
    removed = sa.delete(accounts).filter_by(name=name, kind=kind)
    if not connection.execute(removed).rowcount:
        raise InputError(f"there is no {kind} {name!r}")
    connection.execute(sa.delete(sign_ins).filter_by(account=name))


def select(connection: sa.Connection, *conditions: Any) -> list[Account]:
    query = sa.select(*accounts.c["name", "kind", "role"]).where(*conditions).order_by("name")
    return [Account(*row) for row in connection.execute(query)]


def password_fits(connection: sa.Connection, name: str, password: str) -> bool:
    """Takes as long for an unknown name, so that timing does not reveal who has an account."""
    stored = connection.scalar(sa.select(accounts.c.digest).filter_by(name=name, kind="user"))
    _, n, r, p, salt, _ = (stored or "scrypt${}${}${}$00$".format(*COST)).split("$")
    return hmac.compare_digest(_scrypt(password, salt, int(n), int(r), int(p)), stored or "")


def sign_in(connection: sa.Connection, name: str, now: datetime) -> str:
    """Returns the secret that the browser keeps."""
    secret = secrets.token_urlsafe(32)
    connection.execute(sa.delete(sign_ins).where(sign_ins.c.expires <= now))
    insert_new(connection, sign_ins, digest=_digest(secret), account=name, expires=now + SIGNED_IN)
    return secret


def sign_out(connection: sa.Connection, secret: str) -> None:
    connection.execute(sa.delete(sign_ins).filter_by(digest=_digest(secret)))


def by_token(connection: sa.Connection, token: str) -> Account | None:
    return next(iter(select(connection, accounts.c.digest == _digest(token))), None)


def by_sign_in(connection: sa.Connection, secret: str, now: datetime) -> Account | None:
    current = sa.select(sign_ins.c.account).where(
        sign_ins.c.digest == _digest(secret), sign_ins.c.expires > now
    )
    return next(iter(select(connection, accounts.c.name.in_(current))), None)


def _add(connection: sa.Connection, account: Account, digest: str, now: datetime) -> None:
    check_name(account.kind, account.name)
    if not insert_new(connection, accounts, **vars(account), digest=digest, created=now):
        raise InputError(f"a user or token is already named {account.name!r}; remove it first")


def _digest(secret: str) -> str:
    """A fast hash will do: a secret of 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _scrypt(password: str, salt: str, n: int, r: int, p: int) -> str:
    # Keyboards compose accents differently.
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    key = hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=n, r=r, p=p, maxmem=256 * n * r)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"
