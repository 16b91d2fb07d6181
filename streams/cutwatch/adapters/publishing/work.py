"""What each channel of a machine is working on: the source's word, unless the settings differ."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cutwatch.adapters.publishing.programs import PATIENCE_S, RunningProgram
from cutwatch.adapters.resampling.blocks import ReportedWork
from cutwatch.model.context import Context
from cutwatch.model.names import check_name
from cutwatch.model.roles import CHANNELS, PARTS, WORK, channel_role
from cutwatch.settings.adapters import SourceSettings
from cutwatch.settings.secrets import in_home


class CurrentWork:
    def __init__(
        self,
        source: SourceSettings,
        home: Path,
        warn: Callable[[str], None],
        patience_s: float = PATIENCE_S,
    ) -> None:
        folder = in_home(home, source.programs) if source.programs else None
        self._programs = {n: RunningProgram(folder, warn, patience_s) for n in CHANNELS}
        # For each channel that has any: arguments for `Context.with_work`, but for the program's.
        self._fields: dict[int, dict[str, Any]] = {}
        # What `by_channel` last gave. It holds until a change, unless a file is being read.
        self._known: dict[int, dict[str, Any]] | None = None
        self._looking = False
        configured = {field: getattr(source, field) for field in ("program", "tool", "material")}
        self._overrides = {
            field: check_name(field, text) for field, text in configured.items() if text is not None
        }
        self._set(self._overrides)

    def update(self, work: ReportedWork) -> None:
        """A new program waits for its file, for up to the patience."""
        self._set({field: value for field, value in work.items() if field not in self._overrides})

    def refresh(self) -> None:
        """Have the programs' files read again, as they may have been edited. Never waits."""
        self._known = None
        for channel in self._fields:
            self._programs[channel].refresh()

    def by_channel(self) -> dict[int, dict[str, Any]]:
        """Arguments for `Context.with_work`, with the digests that have been found by now."""
        if self._known is None or self._looking:
            self._known = {
                channel: fields | self._programs[channel].fields()
                for channel, fields in sorted(self._fields.items())
            }
            self._looking = any(each.is_looking for each in self._programs.values())
        return self._known

    def reported_roles(self) -> list[str]:
        """The work roles that have a value."""
        works = self.by_channel().items()
        return [channel_role(n, base) for n, fields in works for base in WORK if fields.get(base)]

    def _set(self, work: ReportedWork) -> None:
        self._known = None
        for field, value in work.items():
            # The material and the part are the machine's, which a context keeps with channel 1.
            base, _, channel = PARTS.get(field, (field, None, None))
            fields = self._fields.setdefault(channel or 1, {})
            if base == "program":
                self._programs[channel or 1].change(None if value is None else str(value))
            else:
                fields[base] = value


def with_all_work(context: Context, by_channel: dict[int, dict[str, Any]]) -> Context:
    for channel, fields in by_channel.items():
        context = context.with_work(channel, **fields)
    return context
