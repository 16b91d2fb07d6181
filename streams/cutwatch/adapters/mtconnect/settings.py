"""The settings of a machine behind an MTConnect agent."""

from pathlib import Path

from cutwatch.settings.adapters import HoldMs, PeriodMs, ServerSettings


class MTConnectSettings(ServerSettings):
    schemes = ("http", "https")

    device: str | None = None
    period_ms: PeriodMs = 100
    hold_ms: HoldMs = 500
    ca_file: Path | None = None


SETTINGS = MTConnectSettings
