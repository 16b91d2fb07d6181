"""What every request must pass before any of its body is read, and every response's headers."""

import ipaddress
import re
from collections.abc import Callable
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutwatch.errors import ServerError
from cutwatch.store.sql.accounts import Account

LARGEST_REQUEST = 64 << 10
LARGEST_UPLOAD = 256 << 20
LONGEST_ADDRESS = 8 << 10
UPLOADS = "/api/uploads/"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"

# With no sign-in, whoever can reach loopback could also run the commands.
LOCAL = Account("local", "user", "engineer")

HEADERS = {
    # plotly.js sets styles inline; no script may be.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}

Identify = Callable[[Request], Account | None]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """With no `identify`, there is no sign-in, and only loopback's own names are answered."""

    def __init__(self, app: ASGIApp, identify: Identify | None) -> None:
        self._app = app
        self._identify = identify

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        limit = LARGEST_UPLOAD if scope["path"].startswith(UPLOADS) else LARGEST_REQUEST
        answer: ASGIApp | None
        try:
            _check_address(scope)
            _check_sender(request)
            answer = await self._admit(request)
            _check_size(int(request.headers.get("content-length", 0)), limit)
        except HTTPException as error:
            answer = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        except ServerError:
            answer = JSONResponse({"detail": "the database cannot be reached"}, 503)
        await (answer or self._app)(scope, _limited(receive, limit), send_with_headers)

    async def _admit(self, request: Request) -> Response | None:
        """Note who is asking. A person who is not signed in is sent to do so."""
        path = request.scope["path"]
        request.state.sign_in = self._identify is not None
        if self._identify is None:
            _check_local(request)
            request.state.account = LOCAL
        elif path in (SIGN_IN, SIGN_OUT) or path.startswith("/static/"):
            request.state.account = None
        elif account := await run_in_threadpool(self._identify, request):
            request.state.account = account
            if path.startswith(UPLOADS) and not account.may("engineer"):
                raise HTTPException(403, "this needs the engineer role")
        elif path.startswith("/api/") or request.method != "GET":
            detail = "sign in, or send an API token as `Authorization: Bearer TOKEN`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        else:
            back = b"?".join(
                filter(None, (request.scope["raw_path"], request.scope["query_string"]))
            )
            return RedirectResponse(f"{SIGN_IN}?{urlencode({'back': back})}", 303)
        return None


def _check_address(scope: Scope) -> None:
    address = scope["raw_path"] + scope["query_string"]
    if len(address) > LONGEST_ADDRESS:
        raise HTTPException(414, f"an address may have at most {LONGEST_ADDRESS} bytes")
    if b"%00" in address:
        raise HTTPException(400, "an address may not hold a NUL")


def _check_local(request: Request) -> None:
    # A page elsewhere can point its own name at 127.0.0.1, but cannot hide that name.
    host = re.fullmatch(r"\[?(.*?)\]?(?::\d+)?", request.headers.get("host", ""))
    if not (host and is_loopback(host[1])):
        raise HTTPException(403, "with no sign-in, the console answers only as localhost")
    if {"forwarded", "x-forwarded-for", "x-real-ip"}.intersection(request.headers):
        raise HTTPException(403, "behind a proxy, run `cutwatch serve --sign-in`")


def _check_sender(request: Request) -> None:
    """Browsers say which page a request comes from; no page can make them lie."""
    headers = request.headers
    origin = headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
    # "same-site" includes every other port of this host.
    elsewhere = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    # An MES may link to a page: that changes nothing, and shows it to the person alone.
    link = (
        request.method == "GET"
        and headers.get("sec-fetch-dest") == "document"
        and not request.scope["path"].startswith("/api/")
    )
    if foreign or (elsewhere and not link):
        raise HTTPException(403, "requests from other web pages are refused")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        allowed = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise HTTPException(413, f"the request is larger than the limit of {allowed}")


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body states no length, so count it as it comes."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size, limit)
        return message

    return counting
