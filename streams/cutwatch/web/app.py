"""The API and the console, put together behind the guard."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from cutwatch.alarms.life_cycle import StateError
from cutwatch.errors import CutwatchError, NotFoundError, ServerError
from cutwatch.store.sql.alarms.alarm_list import NoSuchAlarmError
from cutwatch.web import lists, pages
from cutwatch.web.docs import page as docs
from cutwatch.web.docs.describing import described
from cutwatch.web.jobs import pages as job_pages
from cutwatch.web.reactions import pages as reaction_pages
from cutwatch.web.render import render
from cutwatch.web.routes import (
    alarms,
    cuts,
    deliveries,
    editing,
    exports,
    housekeeping,
    jobs,
    ledger,
    machines,
    operations,
    reactions,
    reports,
    uploads,
)
from cutwatch.web.routes.shapes import Problem
from cutwatch.web.security import sign_in
from cutwatch.web.security.access import identify
from cutwatch.web.security.guard import Guard
from cutwatch.web.services import Services

ROUTES = (
    alarms,
    machines,
    cuts,
    operations,
    ledger,
    reactions,
    uploads,
    reports,
    exports,
    deliveries,
    jobs,
    editing,
    housekeeping,
)
STATUS: dict[type[Exception], int] = {
    NotFoundError: 404,
    NoSuchAlarmError: 404,
    StateError: 409,
    ServerError: 503,
}
# Only describes the token in OpenAPI; the guard has checked it.
TOKEN = HTTPBearer(auto_error=False, description="From `cutwatch tokens add`; none on loopback.")


class _Described(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or described(super().openapi())


def create_app(services: Services, *, sign_in: bool) -> ASGIApp:
    if not sign_in:
        return Guard(_app(services), None)
    return Guard(_app(services), lambda request: identify(services.database, request))


def _app(services: Services) -> FastAPI:
    app = _Described(
        title="cutwatch",
        summary="Alarms, machines, cuts, parts and limits of a tool-condition monitor.",
        version=version("cutwatch"),
        openapi_url="/api/openapi.json",
        # FastAPI's own pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(GZipMiddleware, compresslevel=1, minimum_size=4096)
    for kind in (CutwatchError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(TOKEN)],
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
    )
    for module in ROUTES:
        api.include_router(module.router)
    app.include_router(api)
    app.include_router(pages.router, include_in_schema=False)
    app.include_router(lists.router, include_in_schema=False)
    app.include_router(job_pages.router, include_in_schema=False)
    app.include_router(reaction_pages.router, include_in_schema=False)
    app.include_router(reports.pages, include_in_schema=False)
    app.include_router(docs.router, include_in_schema=False)
    app.include_router(sign_in.router, include_in_schema=False)
    app.add_api_route("/static/plotly.js", _plotly, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("cutwatch.web", "static")]))
    return app


def _plotly() -> Response:
    path = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(path), headers={"Cache-Control": "max-age=86400"})


def _explain(request: Request, error: Exception) -> Response:
    """One message that names the cause, and never repeats a whole input."""
    headers = None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, detail = 422, f"{'.'.join(map(str, problem['loc']))[:100]}: {problem['msg']}"
    else:
        status, detail = STATUS.get(type(error), 422), str(error)
    detail = detail.encode(errors="replace").decode()
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": detail}, status, headers)
    return render(request, "problem", status=status, detail=detail)
