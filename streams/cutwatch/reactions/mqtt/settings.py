"""The settings of a machine that is told through an MQTT broker."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from cutwatch.settings.reactions import PlcSettings
from cutwatch.settings.secrets import Login
from cutwatch.settings.tls import check_mqtt_certificates


class MqttSettings(PlcSettings, Login):
    schemes = ("mqtt", "mqtts")

    # What its own topics begin with.
    topic: Annotated[str, Field(pattern=r"^[^#+\x00]*[^#+\x00/]$", max_length=1000)] | None = None
    # Without an echo, an action counts as arrived once the broker has it.
    echo: Annotated[bool, Field(strict=True)] = True
    ca_file: Path | None = None
    certificate: Path | None = None
    private_key: Path | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        check_mqtt_certificates(self.url, self.ca_file, self.certificate, self.private_key)
        return self

    def topic_of(self, machine: str) -> str:
        return self.topic or f"cutwatch/{quote(machine, safe='')}/reaction"

    def places(self, machine: str) -> Iterable[str]:
        return [f"{self.topic_of(machine)} of {self.url}"]


SETTINGS = MqttSettings
