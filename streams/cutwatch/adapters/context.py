"""A live machine's context: what its source reports, under what its settings say."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cutwatch.adapters.blocks import Work
from cutwatch.adapters.programs import Programs, name_digest, plain_name
from cutwatch.errors import InputError
from cutwatch.method.records import check_name
from cutwatch.settings.adapters import WORK, Source, in_home


class Naming:
    def __init__(self, source: Source, home: Path, warn: Callable[[str], None]) -> None:
        given = {field: getattr(source, field) for field in ("program", "tool", "material")}
        # A pasted name can hold no-break spaces, and would then share no limits with its like.
        self._given = {
            field: check_name(field, text.replace("\xa0", " "))
            for field, text in given.items()
            if text is not None
        }
        self._programs = Programs(in_home(home, source.programs)) if source.programs else None
        self._warn = warn
        # Arguments for a `Context`.
        self.fields: dict[str, Any] = dict.fromkeys(WORK) | {"simulated": source.simulated}
        self._set(self._given)

    def update(self, work: Work) -> None:
        self._set({field: value for field, value in work.items() if field not in self._given})

    def refresh(self) -> None:
        """Look at the program's file again, as it may have been edited."""
        name = self.fields["program"]
        digest = name and name_digest(name)
        if name and self._programs:
            try:
                digest = self._programs.digest(name)
            except InputError as error:
                self._warn(f"{error}, so the program is known by its name alone")
        self.fields["program_digest"] = digest

    def _set(self, work: Work) -> None:
        before = self.fields["program"]
        self.fields |= work
        if name := self.fields["program"]:
            self.fields["program"] = plain_name(name).strip() or name
        if self.fields["program"] != before or "program_digest" not in self.fields:
            self.refresh()
