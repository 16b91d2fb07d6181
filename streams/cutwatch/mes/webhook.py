"""CloudEvents JSON over HTTP, signed to the Standard Webhooks specification."""

import base64
import hmac
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path

import aiohttp

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.cloud_events import JSON_TYPE, as_json
from cutwatch.mes.policy import UndeliveredError
from cutwatch.mes.transport import Transport
from cutwatch.settings.subscribers import Webhook
from cutwatch.settings.tls import tls_context

# The statuses that blame the event, rather than the endpoint's state or set-up.
REFUSALS = {400, 409, 413, 422}
# A host that drops packets while it is down must not put off the retry.
CONNECT_S = 4.0


def signed_headers(
    keys: Sequence[bytes], event_id: str, second: int, body: bytes
) -> dict[str, str]:
    content = f"{event_id}.{second}.".encode() + body
    digests = (base64.b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(second),
        "webhook-signature": " ".join(f"v1,{digest}" for digest in digests),
    }


class WebhookTransport(Transport):
    def __init__(self, webhook: Webhook, prefix: str, home: Path) -> None:
        self.timeout_s = webhook.timeout_s
        self._url = webhook.url
        self._keys = webhook.signing_keys(home)
        self._tls = tls_context(home, webhook.ca_file)
        self._prefix = prefix

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            # Alarms are rare, and an idle connection is one that a firewall may have dropped.
            connector=aiohttp.TCPConnector(ssl=self._tls, force_close=True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"content-type": JSON_TYPE, "user-agent": "cutwatch"},
        ) as self._session:
            yield

    async def send(self, event: AlarmEvent) -> None:
        body = as_json(self._prefix, event)
        # Signed at each attempt, as receivers reject an old timestamp.
        headers = signed_headers(self._keys, event.id, int(time.time()), body)
        try:
            async with self._session.post(
                self._url.get_secret_value(), data=body, headers=headers, allow_redirects=False
            ) as response:
                status, asked = response.status, response.headers.get("retry-after", "")
        except aiohttp.ClientError as error:
            raise UndeliveredError(_cause(error)) from None
        if status == HTTPStatus.GONE:
            raise UndeliveredError("HTTP 410: the endpoint says that it is gone", gone=True)
        if not 200 <= status < 300:
            cause = f"HTTP {status}" + (", and redirects are not followed" * (300 <= status < 400))
            raise UndeliveredError(cause, refused=status in REFUSALS, asked_s=_seconds(asked))


def _cause(error: aiohttp.ClientError) -> str:
    """Not aiohttp's own text, which may hold the URL."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            detail = getattr(error.certificate_error, "verify_message", "")
            return f"its certificate is not trusted: {detail}"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return "its host name is not known"
        case aiohttp.ConnectionTimeoutError():
            return f"no connection within {CONNECT_S:g} s"
        case aiohttp.ClientOSError(errno=int(number)):
            return os.strerror(number).lower()
        case aiohttp.ServerDisconnectedError():
            return "it closed the connection without an answer"
    return f"no valid answer ({type(error).__name__})"


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0
