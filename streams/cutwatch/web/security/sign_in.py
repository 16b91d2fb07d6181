"""Signing in to the console, and out."""

import re
import threading
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from cutwatch.model.names import LONGEST_NAME
from cutwatch.store.sql import accounts
from cutwatch.telemetry.clock import now
from cutwatch.web.render import render
from cutwatch.web.security.access import COOKIE
from cutwatch.web.security.guard import SIGN_IN, SIGN_OUT
from cutwatch.web.services import Served

router = APIRouter()
# Each hash takes 32 MiB and a core.
_hashing = threading.Semaphore(2)


@router.get(SIGN_IN)
def ask(request: Request, back: str = "/") -> Response:
    if not request.state.sign_in:
        return RedirectResponse("/", 303)
    return render(request, "sign_in", back=back)


@router.post(SIGN_IN)
def sign_in(
    request: Request,
    services: Served,
    name: Annotated[str, Form(max_length=LONGEST_NAME)],
    password: Annotated[str, Form()],
    back: Annotated[str, Form()] = "/",
) -> Response:
    address = request.client.host if request.client else ""
    if not services.attempts.begin(address, name):
        problem = "Too many attempts have failed. Wait five minutes."
        return render(request, "sign_in", status=429, back=back, problem=problem)
    with _hashing, services.database.read() as connection:
        fits = name.isprintable() and accounts.password_fits(connection, name, password)
    if not fits:
        problem = "The name or the password is wrong."
        return render(request, "sign_in", status=401, back=back, problem=problem)
    services.attempts.succeed(address, name)
    with services.database.write() as connection:
        secret = accounts.sign_in(connection, name, now())
    # Only ever to a page of this console.
    response = RedirectResponse(back if re.fullmatch(r"/([a-z][!-~]*)?", back) else "/", 303)
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(accounts.SIGNED_IN.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https",
    )
    return response


@router.post(SIGN_OUT)
def sign_out(request: Request, services: Served) -> Response:
    with services.database.write() as connection:
        accounts.sign_out(connection, request.cookies.get(COOKIE, ""))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(COOKIE)
    return response
