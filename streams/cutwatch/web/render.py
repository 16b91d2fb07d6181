"""Fill a page's template. Everything in it is escaped."""

from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from cutwatch.admin.places import describe_alarm_place, describe_cause, describe_place
from cutwatch.model.findings import describe_findings
from cutwatch.model.roles import LOAD_UNITS, SIGNALS, quantity_of
from cutwatch.reactions.wording import CAUSES, RESULTS, describe_actions, describe_delay
from cutwatch.tools.wear import describe_remaining

# Each state has a sign and a word as well as its colour.
STATES = {
    "critical": ("✖", "Critical"),
    "warning": ("▲", "Warning"),
    "info": ("●", "Information"),
    "alarm": ("✖", "Alarm"),
    "unwatched": ("⊘", "Not watched"),
    "unmonitored": ("⊘", "Not watched"),
    "learning": ("◔", "Learning"),
    "cutting": ("▶", "Cutting"),
    "idle": ("■", "Idle"),
    "ok": ("✔", "OK"),
    "good": ("✔", "Good"),
    "worn": ("▲", "Worn"),
    "broken": ("✖", "Broken"),
    "unknown": ("⊘", "Unknown"),
}


def link(path: str, **query: Any) -> str:
    """Names travel in the query, where no character of theirs can change the path."""
    given = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in query.items()
        if value not in (None, "")
    }
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def segment(name: str) -> str:
    """A name within a path. A browser resolves `..` however it is escaped, so that gets a space,
    which is trimmed off again.
    """
    return quote(f"{name} " if name in (".", "..") else name, "")


_templates = Environment(
    loader=PackageLoader("cutwatch.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
UNITS = {role: LOAD_UNITS.get(quantity_of(role), "") for role in SIGNALS}
_templates.globals |= {"link": link, "STATES": STATES, "UNITS": UNITS}
_templates.globals |= {"alarm_place": describe_alarm_place}
_templates.filters |= {
    "place": describe_place,
    "cause": describe_cause,
    "finding": lambda one: describe_findings([one]),
}
_templates.filters |= {"segment": segment, "remaining": describe_remaining}
_templates.globals |= {"CAUSES": CAUSES, "RESULTS": RESULTS}
_templates.filters |= {"actions": describe_actions, "delay": describe_delay}
# Jinja's `capitalize` would lower the rest, with any tool's name in it.
_templates.filters |= {"capitalize_first": lambda text: text[:1].upper() + text[1:]}


def render(request: Request, page: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {"account": request.state.account, "signed_in": request.state.sign_in, "page": page}
    plant = request.app.state.services.settings.plant
    shared |= {"zone": plant.calendar.zone, "zone_is_set": plant.time_zone is not None}
    return HTMLResponse(_templates.get_template(f"{page}.html").render(shared | values), status)
