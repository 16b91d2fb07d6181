"""Where a plant's Kafka and Redis are: as configured, or as a running `cutwatch up` announces."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from filelock import FileLock, Timeout

from cutwatch.bus.kafka import Kafka
from cutwatch.errors import InputError, ServerError
from cutwatch.settings import VARIABLES, Settings, make_home
from cutwatch.settings.security import KafkaAccess

LOCK = "up.lock"
ANNOUNCEMENT = "up.json"


@dataclass(frozen=True)
class Addresses:
    kafka: Kafka | None
    # It may hold a password.
    redis: str | None = field(repr=False)

    def need_kafka(self) -> Kafka:
        if self.kafka is None:
            raise _missing("Kafka", VARIABLES["kafka"])
        return self.kafka

    def need_redis(self) -> str:
        if self.redis is None:
            raise _missing("Redis", VARIABLES["redis"])
        return self.redis


def find_addresses(settings: Settings) -> Addresses:
    servers, embedded = settings.servers, _announced(settings)
    bootstrap = servers.kafka or embedded.get("kafka")
    access = settings.security.kafka if servers.kafka else KafkaAccess()
    locate = None if servers.kafka else partial(_find_kafka, settings)
    kafka = (
        Kafka(bootstrap, servers.prefix, servers.partitions, not servers.kafka, access, locate)
        if bootstrap
        else None
    )
    redis = servers.redis and settings.security.redis.secured(servers.redis)
    return Addresses(kafka, redis or embedded.get("redis"))


def up_is_running(settings: Settings) -> bool:
    if not (settings.home / LOCK).exists():
        return False
    try:
        with FileLock(settings.home / LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _find_kafka(settings: Settings) -> Kafka | None:
    return find_addresses(settings).kafka


@contextmanager
def hold_home(settings: Settings) -> Iterator[None]:
    """Lock the home for the length of the block, so that no second `up` can run in it."""
    make_home(settings.home)
    announcement = settings.home / ANNOUNCEMENT
    lock = FileLock(settings.home / LOCK)
    try:
        # Other commands take the lock for a moment, to see whether `up` runs.
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"{settings.home}: `cutwatch up` is already running here: stop it first"
        ) from None
    try:
        announcement.unlink(missing_ok=True)
        yield
    finally:
        announcement.unlink(missing_ok=True)
        lock.release()


def announce(settings: Settings, embedded: dict[str, str]) -> None:
    draft = settings.home / f"{ANNOUNCEMENT}.new"
    try:
        draft.write_text(json.dumps({"folder": _identity(settings), "servers": embedded}))
    except OSError as error:
        raise InputError(f"{draft}: {error.strerror}") from None
    draft.replace(settings.home / ANNOUNCEMENT)


def _announced(settings: Settings) -> dict[str, str]:
    """An announcement counts only in the folder that it was made in, while its `up` lives."""
    try:
        announcement = json.loads((settings.home / ANNOUNCEMENT).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    here = announcement["folder"] == _identity(settings)
    return dict(announcement["servers"]) if here and up_is_running(settings) else {}


def _identity(settings: Settings) -> list[int]:
    status = settings.home.stat()
    return [status.st_dev, status.st_ino]


def _missing(server: str, variable: str) -> ServerError:
    return ServerError(
        f"no {server} to talk to: start `cutwatch up` with the same home, or set {variable}"
    )
