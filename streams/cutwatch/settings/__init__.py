"""A plant's settings: `cutwatch.toml` in its home, overridden by the environment."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from cutwatch.errors import InputError
from cutwatch.model.names import name_key, tidy_name
from cutwatch.model.periods import parse_period
from cutwatch.model.roles import ROLES, WORK_ROLES
from cutwatch.settings.adapters import Adapter, AdapterLimits
from cutwatch.settings.plant import PlantSettings
from cutwatch.settings.reactions import ReactionSection, ReactionSettings, check_apart
from cutwatch.settings.security import Security, lay_variables_over
from cutwatch.settings.subscribers import MqttSubscriber, Name, Webhook

FILE_NAME = "cutwatch.toml"
VARIABLES = {
    "kafka": "CUTWATCH_KAFKA",
    "redis": "CUTWATCH_REDIS",
    "database": "CUTWATCH_DATABASE",
    "prefix": "CUTWATCH_PREFIX",
}

Days = Annotated[float, Field(ge=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Servers(_Section):
    """A server that is not named is embedded."""

    kafka: Annotated[str, Field(pattern=r"\S")] | None = None
    redis: Annotated[str, Field(pattern="^(rediss?|unix)://")] | None = None
    database: Annotated[str, Field(pattern=r"^(postgres(ql)?(\+psycopg)?|sqlite)://")] | None = None
    prefix: Annotated[str, Field(pattern="^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")] = "cutwatch"
    partitions: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 4


class Retention(_Section):
    """How long the archive keeps what nothing rests on. `inf` is for ever."""

    samples_days: Days = 14
    cuts_days: Days = 400
    versions_days: Days = 400
    versions_kept: Annotated[int, Field(ge=1, le=1_000_000)] = 10
    events_days: Days = 400


def _seconds(period: object) -> float:
    try:
        return parse_period(str(period))
    except InputError as error:
        raise ValueError(str(error)) from None


class MachineSettings(_Section):
    # A column may be given by its number.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    map: dict[str, str] = {}
    # In seconds, for files with no time column. It may be written as "4ms" or "250Hz".
    period: Annotated[float, BeforeValidator(_seconds)] | None = None
    time_unit: Literal["s", "ms", "us"] | None = None
    # A lathe that records X as a diameter. Everything else takes it as a radius.
    x_is_diameter: bool = False
    adapter: Adapter | None = None
    reaction: ReactionSection | None = None

    @field_validator("map")
    @classmethod
    def _known_roles(cls, mapping: dict[str, str]) -> dict[str, str]:
        if unknown := [role for role in mapping if role.lower() not in (*ROLES, *WORK_ROLES)]:
            raise ValueError(
                f"{unknown[0]!r} is not a role, such as time, x, z_current, spindle_torque, tool, "
                "spindle2_speed (spindles 1 to 4) or c2_z (channels 1 to 4)"
            )
        lowered = {role.lower(): column for role, column in mapping.items()}
        if len(lowered) < len(mapping):
            raise ValueError("a role is mapped twice")
        return lowered


class Settings(_Section):
    home: Path
    plant: PlantSettings = PlantSettings()
    servers: Servers = Servers()
    security: Security = Security()
    retention: Retention = Retention()
    machines: dict[str, MachineSettings] = {}
    webhooks: dict[Name, Webhook] = {}
    mqtt: dict[Name, MqttSubscriber] = {}
    adapters: AdapterLimits = AdapterLimits()

    @field_validator("machines")
    @classmethod
    def _outputs_apart(cls, machines: dict[str, MachineSettings]) -> dict[str, MachineSettings]:
        check_apart(_reactions(machines))
        return machines

    @property
    def reactions(self) -> dict[str, ReactionSettings]:
        """Of the machines that have that section."""
        return _reactions(self.machines)

    @field_validator("machines")
    @classmethod
    def _tidy_names(cls, machines: dict[str, MachineSettings]) -> dict[str, MachineSettings]:
        spelled: dict[str, str] = {}
        for name in machines:
            if (other := spelled.setdefault(tidy_name(name), name)) != name:
                raise ValueError(f"{other!r} and {name!r} are one name: rename one of them")
        return {tidy: machines[name] for tidy, name in spelled.items()}

    def of_machine(self, name: str) -> MachineSettings:
        """Raises InputError if its entry is spelled almost, but not quite, like its name."""
        if (name := tidy_name(name)) not in self.machines:
            for other in self.machines:
                if name_key(other) == name_key(name):
                    cause = f"[machines.{other}] does not apply to {name!r}: spell both alike"
                    raise InputError(f"{self.home / FILE_NAME}: {cause}")
        return self.machines.get(name, MachineSettings())


def _reactions(machines: dict[str, MachineSettings]) -> dict[str, ReactionSettings]:
    return {name: each.reaction for name, each in machines.items() if each.reaction}


def make_home(home: Path) -> None:
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{home}: cannot be the plant's folder: {error.strerror}") from None


def load_settings(home: Path | str | None = None) -> Settings:
    """With no home given: `CUTWATCH_HOME`, or else `.cutwatch` in the user's home folder."""
    folder = Path(home or os.environ.get("CUTWATCH_HOME") or "~/.cutwatch").expanduser().absolute()
    path = folder / FILE_NAME
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        content = {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    if "home" in content:
        raise InputError(f"{path}: home: this is set by --home or CUTWATCH_HOME")

    overrides = {name: os.environ[key] for name, key in VARIABLES.items() if os.environ.get(key)}
    if isinstance(servers := content.setdefault("servers", {}), dict):
        servers |= overrides
    sources = lay_variables_over(content.setdefault("security", {}), folder)
    try:
        return Settings(home=folder, **content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = [str(part) for part in problem["loc"]]
        from_variable = place[0] == "servers" and place[1:2] and place[1] in overrides
        source = VARIABLES[place[1]] if from_variable else f"{path}: {'.'.join(place)}"
        source = sources.get(tuple(place), source)
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise InputError(f"{source}: {cause}") from None
