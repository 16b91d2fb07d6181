"""The registry of protocols, and the settings that they share. Paths are relative to the home."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SerializeAsAny, field_validator

from cutwatch.model.roles import ROLES, WORK_ROLES
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S
from cutwatch.settings.secrets import Login

# Each package has `settings.SETTINGS` and `connector.CONNECTOR`. They are plug-ins, loaded by name
# when a machine uses them. Every command loads the settings, so that module must import little.
PROTOCOLS = {
    "mqtt": "cutwatch.adapters.mqtt",
    "mtconnect": "cutwatch.adapters.mtconnect",
    "opcua": "cutwatch.adapters.opcua",
    "folder": "cutwatch.adapters.folder",
}

# What a source may say beside its signals: each channel's work, and what the workpiece is.
WORK_FIELDS = (*WORK_ROLES, "material", "part")

PeriodMs = Annotated[float, Field(ge=SHORTEST_PERIOD_S * 1e3, le=LONGEST_PERIOD_S * 1e3)]
HoldMs = Annotated[float, Field(ge=200, le=5000)]


class AdapterLimits(BaseModel):
    """`[adapters]`: what holds for a whole process."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    buffer_samples: Annotated[int, Field(ge=10_000, le=50_000_000)] = 1_000_000


class SourceSettings(BaseModel):
    """What every protocol takes. `program`, `tool` and `material` override the source's."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
    # The keys that `map` may have.
    mappable: ClassVar[tuple[str, ...]] = (*ROLES, *WORK_ROLES)
    # False for a source that delivers finished recordings, whose silence is no fault.
    is_live: ClassVar[bool] = True

    protocol: str
    map: dict[str, str] = {}
    program: str | None = None
    tool: str | None = None
    material: str | None = None
    programs: Path | None = None
    simulated: bool = False

    @field_validator("map")
    @classmethod
    def _known_roles(cls, mapping: dict[str, str]) -> dict[str, str]:
        if unknown := [role for role in mapping if role.lower() not in cls.mappable]:
            raise ValueError(not_a_role(unknown[0], cls.mappable))
        return {role.lower(): name for role, name in mapping.items()}

    @property
    def address(self) -> str:
        """What messages call the source."""
        return self.protocol


class ServerSettings(SourceSettings, Login):
    """For a source with a URL and a login."""

    schemes: ClassVar[tuple[str, ...]]

    url: str

    @field_validator("url")
    @classmethod
    def _valid_url(cls, url: str) -> str:
        return valid_url(url, cls.schemes)

    @property
    def address(self) -> str:
        return self.url


def valid_url(url: str, schemes: tuple[str, ...]) -> str:
    if "@" in url:
        raise ValueError("a URL is logged, so give `username` and a password apart from it")
    parts = urlsplit(url.strip())
    if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
        raise ValueError(f"write it as {' or '.join(f'{s}://HOST:PORT' for s in schemes)}")
    return parts.geturl()


def not_a_role(name: str, known: tuple[str, ...]) -> str:
    """A message that lists only the first spindle's and channel's roles, as all are about 90."""
    first = ", ".join(role for role in known if not any(map(str.isdigit, role)))
    return f"{name!r} is not one of {first}, nor a further one such as spindle2_load or c2_z"


def _of_its_protocol(section: object) -> object:
    if not isinstance(section, dict):
        return section
    if (protocol := str(section.get("protocol"))) not in PROTOCOLS:
        raise ValueError(f"protocol must be one of {', '.join(map(repr, PROTOCOLS))}")
    return import_module(f"{PROTOCOLS[protocol]}.settings").SETTINGS.model_validate(section)


# `[machines.ID.adapter]`, as the class that its protocol has for it.
Adapter = Annotated[SerializeAsAny[SourceSettings], BeforeValidator(_of_its_protocol)]
