"""Who is asking, what they may do, and how often they may guess."""

import threading
import time
from collections import deque
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from cutwatch.model.names import LONGEST_NAME
from cutwatch.store.sql import accounts
from cutwatch.store.sql.accounts import Account, Role
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

COOKIE = "cutwatch"
# An address may fail to sign in this often within this time.
MOST_FAILURES = 10
FAILURES_S = 300.0
REMEMBERED_FAILURES = 100_000


def identify(database: Database, request: Request) -> Account | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    secret = request.cookies.get(COOKIE)
    with database.read() as connection:
        if scheme.lower() == "bearer":
            return accounts.by_token(connection, token.strip())
        return accounts.by_sign_in(connection, secret, now()) if secret else None


class Caller:
    def __init__(self, request: Request) -> None:
        self.account: Account = request.state.account
        self._signed_in: bool = request.state.sign_in

    def name(self, claimed: str | None) -> str:
        """The name to record. A user's is their own; an MES's token may say for whom it acts."""
        if not claimed or (self._signed_in and self.account.kind == "user"):
            return self.account.name
        return f"{self.account.name}, for {claimed}"[:LONGEST_NAME] if self._signed_in else claimed


def _having(role: Role) -> Any:
    async def check(request: Request) -> Caller:
        caller = Caller(request)
        if not caller.account.may(role):
            raise HTTPException(403, f"this needs the {role} role")
        return caller

    return Depends(check)


OPERATOR = _having("operator")
ENGINEER = _having("engineer")
Operator = Annotated[Caller, OPERATOR]
Engineer = Annotated[Caller, ENGINEER]


class Attempts:
    """Sign-ins that failed lately. An address that has too many waits; no account is locked."""

    def __init__(self) -> None:
        self._failed: deque[tuple[float, str, str]] = deque(maxlen=REMEMBERED_FAILURES)
        self._lock = threading.Lock()

    def begin(self, address: str, name: str) -> bool:
        """False if the address must wait. Else the attempt counts as failed until it succeeds."""
        with self._lock:
            while self._failed and time.monotonic() - self._failed[0][0] > FAILURES_S:
                self._failed.popleft()
            if sum(entry[1] == address for entry in self._failed) >= MOST_FAILURES:
                return False
            self._failed.append((time.monotonic(), address, name))
            return True

    def succeed(self, address: str, name: str) -> None:
        """Only for this name: knowing one password must buy no more guesses at another."""
        with self._lock:
            others = (entry for entry in self._failed if entry[1:] != (address, name))
            self._failed = deque(others, self._failed.maxlen)
