"""What a protocol implements so that `cutwatch connect` can find its settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from cutwatch.adapters.discovery.heard import Heard, Recorder
from cutwatch.errors import InputError
from cutwatch.model.signals import SHORTEST_PERIOD_S
from cutwatch.settings.adapters import PROTOCOLS
from cutwatch.traces.mapping.roles import matching, unaided_roles
from cutwatch.traces.sampling import on_change
from cutwatch.traces.sampling.clock import roundest
from cutwatch.traces.sampling.timing import GivenTime

Section = TypeVar("Section", bound=BaseModel)
Entry = dict[str, Any]

# A measured period is rounded by up to this share, so that 99.6 ms is written as 100.
_ROUNDING = 0.03


@dataclass(frozen=True)
class Request:
    """What the user says of a source. `adapter` has settings of `[machines.ID.adapter]`."""

    address: str
    home: Path
    adapter: Mapping[str, Any] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)
    time: GivenTime = field(default_factory=GivenTime)


class Discovery(ABC):
    """Listens to one source with no mapping, and says how it is set up once its roles are known."""

    # False for recordings, which are read at once.
    is_live: ClassVar[bool] = True

    def __init__(self, request: Request) -> None:
        self.request, self.recorder = request, Recorder()
        # A name for the machine, should the user give none.
        self.name = "machine"
        # Set once the source has answered, and only its machine is waited for.
        self.is_listening = False
        # What a person should know of the source.
        self.notes: list[str] = []

    @abstractmethod
    async def listen(self) -> None:
        """Until cancelled, or until there is no more to hear. Raises InputError or OSError."""

    @abstractmethod
    def heard(self) -> Heard:
        """So far. Raises InputError if that shows that the source cannot be used."""

    @abstractmethod
    def entry(self, heard: Heard, roles: Mapping[str, int], pace_s: float) -> Entry:
        """The content of `[machines.ID]`."""

    @property
    def count(self) -> int:
        """How many values it holds."""
        return self.recorder.count

    def is_ready(self) -> bool:
        """Whether `heard` has something to look at."""
        return self.count > 0

    def try_entry(self, entry: Entry) -> None:  # noqa: B027
        """For recordings: raise InputError if they cannot be read with these settings."""


def discovery_for(request: Request) -> Discovery:
    """By the scheme of the address. One with none is a file or a folder."""
    scheme, is_url, _ = request.address.partition("://")
    if is_url and "@" in request.address:
        raise InputError("a URL is logged, so give a login by --username and --password-env")
    known: list[str] = []
    for protocol, package in PROTOCOLS.items():
        schemes = getattr(import_module(f"{package}.settings").SETTINGS, "schemes", ())
        fits = scheme.casefold() in schemes if is_url else protocol == "folder"
        if find_spec(f"{package}.discovery"):
            known += schemes
            if fits:
                found: Discovery = import_module(f"{package}.discovery").DISCOVERY(request)
                return found
    raise InputError(f"give a file, a folder, or a URL that starts with {'://, '.join(known)}://")


def checked(kind: type[Section], section: Mapping[str, Any]) -> Section:
    try:
        return kind.model_validate(section)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        place = ".".join(map(str, problem["loc"])) or "settings"
        raise InputError(f"{place}: {cause.removeprefix('Value error, ')}") from None


def period_ms(pace_s: float) -> float:
    """The period at which values that come on change, at this pace, are sampled."""
    if pace_s > on_change.SLOW_S:
        pace_s = on_change.usual_period(pace_s)
    ms = roundest(max(pace_s, SHORTEST_PERIOD_S) * 1e3, _ROUNDING * pace_s * 1e3)
    return int(ms) if ms.is_integer() else ms


def map_of(heard: Heard, roles: Mapping[str, int]) -> Entry:
    """The setting `map`, if names and descriptions alone would not give these roles."""
    signals = heard.signals
    unaided = unaided_roles(signals, {})
    if all(unaided.get(role) == [index] for role, index in roles.items()):
        return {}

    def key(index: int) -> str:
        keys = (signals[index].name, signals[index].alias or "", f"#{signals[index].number}")
        return next((each for each in keys if matching(signals, each) == [index]), keys[0])

    return {"map": {role: key(i) for role, i in roles.items() if signals[i].quantity != "time"}}
