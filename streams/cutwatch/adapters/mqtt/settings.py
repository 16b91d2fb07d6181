"""The settings of a machine that publishes to an MQTT broker."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from cutwatch.model.roles import ROLES
from cutwatch.settings.adapters import WORK_FIELDS, PeriodMs, ServerSettings, SourceSettings
from cutwatch.settings.tls import check_mqtt_certificates

# What marks a shared subscription, in MQTT 5 and on EMQX. Messages arrive without it.
_SHARED = re.compile(r"\$share/[^/+#]+/(?=.)|\$queue/(?=.)")


class MqttSettings(ServerSettings):
    schemes = ("mqtt", "mqtts")
    mappable = (*ROLES, "sequence", *WORK_FIELDS)

    topic: Annotated[str, Field(min_length=1, max_length=1000)]
    format: Literal["json", "edge"] = "json"
    period_ms: PeriodMs | None = None
    on_change: bool = False
    version: Literal["5", "3.1.1"] = "5"
    ca_file: Path | None = None
    certificate: Path | None = None
    private_key: Path | None = None

    @property
    def topic_filter(self) -> str:
        """What the messages' topics match."""
        return self.topic[match.end() :] if (match := _SHARED.match(self.topic)) else self.topic

    @field_validator("version", mode="before")
    @classmethod
    def _as_text(cls, version: object) -> str:
        return str(version)

    @field_validator("topic")
    @classmethod
    def _filter(cls, topic: str) -> str:
        *levels, last = topic.split("/")
        wild = [level for level in (*levels, last) if "#" in level or "+" in level]
        if "#" in levels or any(len(level) > 1 for level in wild):
            raise ValueError("+ stands for one whole level, and # for all after the last /")
        if topic.startswith("$share/") and not _SHARED.match(topic):
            raise ValueError("write a shared subscription as $share/GROUP/TOPIC")
        return topic

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.format == "json" and self.period_ms is None:
            raise ValueError('plain JSON needs period_ms; for Sinumerik Edge, set format = "edge"')
        if self.format == "edge" and self.period_ms is not None:
            raise ValueError("Sinumerik Edge states its own period, so leave period_ms out")
        if self.format == "edge" and self.on_change:
            raise ValueError("Sinumerik Edge sends every sample, so leave on_change out")
        if self.format == "edge" and self.map.keys() - set(SourceSettings.mappable):
            raise ValueError("Sinumerik Edge has no sequence, material or part to map")
        check_mqtt_certificates(self.url, self.ca_file, self.certificate, self.private_key)
        return self


SETTINGS = MqttSettings
