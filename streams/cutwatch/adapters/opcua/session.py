"""An adapter's session with an OPC UA server."""

from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

from asyncua.client.client import Client

from cutwatch.adapters.opcua.settings import OpcUaSettings
from cutwatch.adapters.publishing.notices import Notices
from cutwatch.bus import opcua

# A server that misses several keep-alives is taken for lost, before the monitor says so.
SILENT_S = 4.0


def new_client(url: str) -> Client:
    return opcua.new_client(url, SILENT_S)


def session(
    source: OpcUaSettings, home: Path, notices: Notices
) -> AbstractAsyncContextManager[Client]:
    """A connected client. Raises InputError for what a person must mend."""
    warn = partial(notices.warn, "security")
    return opcua.session(source.url, source, home, SILENT_S, notices.tell, warn)
