"""A session with an OPC UA server."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from asyncua.client.client import Client
from asyncua.ua.uaerrors import UaStatusCodeError

from cutwatch.adapters.opcua.security import secure
from cutwatch.adapters.opcua.settings import OpcUaSettings
from cutwatch.adapters.publishing.notices import Notices
from cutwatch.errors import InputError

# A server that misses several keep-alives is taken for lost, before the monitor says so.
SILENT_S = 4.0
# Controls allow only a few sessions, so a lost one must not linger.
SESSION_MS = 30_000
_REFUSALS = ("BadUserAccess", "BadIdentityToken", "BadCertificate", "BadSecurity")


def new_client(url: str) -> Client:
    # The library logs a traceback for every lost connection, which its caller reports in a line.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    client = Client(url, timeout=SILENT_S, watchdog_intervall=SILENT_S)
    client.name = client.description = "cutwatch"
    client.session_timeout = SESSION_MS
    return client


@asynccontextmanager
async def session(source: OpcUaSettings, home: Path, notices: Notices) -> AsyncIterator[Client]:
    """Raises InputError if the server refuses the login or the certificate."""
    client = new_client(source.url)
    try:
        await secure(client, source, home, notices)
        await client.connect()
        yield client
    except UaStatusCodeError as error:
        if (name := type(error).__name__).startswith(_REFUSALS):
            advice = "check the user's password and rights, and that it trusts our certificate"
            raise InputError(f"refused with {name}: {advice}") from None
        raise
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.disconnect(), 1.0)
        client.disconnect_socket()
