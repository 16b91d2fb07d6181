"""Decide who must sign in, and run the app on a socket until told to stop."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from pathlib import Path

import uvicorn

from cutwatch.errors import InputError
from cutwatch.settings import Settings
from cutwatch.store.sql import accounts
from cutwatch.store.sql.database import Database
from cutwatch.web.app import create_app
from cutwatch.web.security.guard import is_loopback
from cutwatch.web.services import Services

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 1000
STOP_S = 3


def needs_sign_in(database: Database, host: str, *, asked: bool) -> bool:
    """Raises InputError if it does, and nobody could."""
    if is_loopback(host) and not asked:
        return False
    with database.read() as connection:
        if not accounts.select(connection):
            raise InputError(
                f"serving on {host!r} needs sign-in, and there is no user or token: add one with "
                "`cutwatch users add NAME --role engineer` or `cutwatch tokens add`"
            )
    return True


def run_server(
    settings: Settings,
    database: Database,
    listener: socket.socket,
    sign_in: bool,
    tls: tuple[Path, Path | None] | None,
    stop: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    # A name such as localhost is only as good as what it resolved to.
    exposed = not is_loopback(listener.getsockname()[0])
    if exposed and not tls:
        log.warning("without --certificate or a TLS proxy, passwords and tokens travel in clear")
    services = Services(settings, database)
    config = uvicorn.Config(
        create_app(services, sign_in=sign_in or exposed),
        ssl_certfile=tls and tls[0],
        ssl_keyfile=tls and tls[1],
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=STOP_S,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise InputError(f"--certificate: not a PEM certificate with its key: {error}") from None
    server = uvicorn.Server(config)
    # In a thread, uvicorn leaves the signals to the command.
    serving = threading.Thread(target=server.run, args=([listener],), name="http")
    with services.following():
        serving.start()
        try:
            while serving.is_alive() and not server.started:
                stop.wait(0.01)
            if server.started:
                on_ready()
            while not stop.wait(0.5):
                if not serving.is_alive():
                    raise RuntimeError("the web server has stopped")
        finally:
            server.should_exit = True
            serving.join()
