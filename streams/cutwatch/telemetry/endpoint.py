"""/metrics, /healthz and /readyz over HTTP, and the probes of the servers that a role needs."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import disable_created_metrics, generate_latest

from cutwatch.errors import CutwatchError, InputError
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH

log = logging.getLogger(__name__)

# Well within a scrape's interval, and no load on a server.
PROBE_EVERY_S = 2.0
# An open connection to a host that has frozen or vanished neither answers nor fails.
HUNG_S = 15.0
# Prometheus's text format, which is plain text for the other two as well.
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

# Raises ServerError if its server cannot be used.
Probe = Callable[[], object]


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        status, body = _answer(self.path.partition("?")[0])
        self.send_response_only(status)
        self.send_header("Content-Type", CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def handle_error(self, *_: Any) -> None:
        log.warning("a request for metrics or health failed", exc_info=True)


@contextmanager
def serving(role: str, host: str, port: int, probes: Mapping[str, Probe]) -> Iterator[None]:
    """Answer for the length of the block. Raises InputError if the port cannot be had."""
    try:
        server = _Server(host, port)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(f"cannot serve metrics on {host}, port {port}: {error}") from None
    disable_created_metrics()  # type: ignore[no-untyped-call]
    stop = threading.Event()
    for name, probe in probes.items():
        HEALTH.report(name, f"{name} has not answered yet")
        threading.Thread(target=_keep_probing, args=(name, probe, stop), daemon=True).start()
    threading.Thread(target=server.serve_forever, args=(0.2,), name="metrics", daemon=True).start()
    with (
        server,
        metrics.reading(
            {
                metrics.READY: lambda: {role: not HEALTH.problems()},
                metrics.SERVER_UP: HEALTH.servers.copy,
            }
        ),
    ):
        try:
            yield
        finally:
            stop.set()
            server.shutdown()


def _answer(path: str) -> tuple[HTTPStatus, bytes]:
    if path == "/metrics":
        return HTTPStatus.OK, generate_latest(metrics.REGISTRY)
    if path not in ("/healthz", "/readyz"):
        return HTTPStatus.NOT_FOUND, b"there are /metrics, /healthz and /readyz\n"
    problems = HEALTH.problems() if path == "/readyz" or not HEALTH.is_alive() else []
    if problems:
        return HTTPStatus.SERVICE_UNAVAILABLE, "".join(f"{each}\n" for each in problems).encode()
    return HTTPStatus.OK, b"ok\n"


def _keep_probing(name: str, probe: Probe, stop: threading.Event) -> None:
    while not stop.is_set():
        overdue = threading.Timer(HUNG_S, _hangs, [name])
        overdue.daemon = True
        overdue.start()
        try:
            probe()
            usable = True
        except Exception as error:
            # The cause may name hosts and users, so it is for the log and not for the endpoint.
            if HEALTH.servers.get(name, True):
                log.warning("not ready: %s", error, exc_info=not isinstance(error, CutwatchError))
            usable = False
        overdue.cancel()
        overdue.join()
        _note(name, usable)
        stop.wait(PROBE_EVERY_S)


def _hangs(name: str) -> None:
    if HEALTH.servers.get(name, True):
        log.warning("not ready: %s has not answered for %.0f s", name, HUNG_S)
    _note(name, usable=False)


def _note(name: str, usable: bool) -> None:
    HEALTH.servers[name] = usable
    HEALTH.report(name, None if usable else f"{name} does not answer")
