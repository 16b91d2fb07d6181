"""A live machine's context: what its source reports, under what its settings say."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cutwatch.adapters.detached import detached
from cutwatch.adapters.publishing.programs import Programs, name_digest, plain_name
from cutwatch.adapters.resampling.blocks import Work
from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.settings.adapters import WORK, SourceSettings, in_home

# How long a change of program waits for its file. Every machine of the process waits with it.
PATIENCE_S = 0.5
_SLOW = "the programs' folder has not answered yet"


class _Lookup(NamedTuple):
    name: str
    due: float
    digest: Future[str]


class Naming:
    """The programs' folder is read in the background, as it is often a share and may hang."""

    def __init__(
        self,
        source: SourceSettings,
        home: Path,
        warn: Callable[[str], None],
        patience_s: float = PATIENCE_S,
    ) -> None:
        given = {field: getattr(source, field) for field in ("program", "tool", "material")}
        # A pasted name can hold no-break spaces, and would then share no limits with its like.
        self._given = {
            field: check_name(field, text.replace("\xa0", " "))
            for field, text in given.items()
            if text is not None
        }
        self._programs = Programs(in_home(home, source.programs)) if source.programs else None
        self._warn, self._patience_s = warn, patience_s
        self._lookup: _Lookup | None = None
        # Each program as it was last read. Without this, a share's outage would cost the limits.
        self._digests: dict[str, str] = {}
        # Arguments for a `Context`.
        self.fields: dict[str, Any] = dict.fromkeys(WORK) | {"simulated": source.simulated}
        self._set(self._given)

    def update(self, work: Work) -> None:
        self._set({field: value for field, value in work.items() if field not in self._given})

    def refresh(self) -> None:
        """Have the program's file looked at again, as it may have been edited. Never waits."""
        if self._lookup:
            if time.monotonic() > self._lookup.due + self._patience_s:
                self._do_without(_SLOW)
        elif (name := self.fields["program"]) and self._programs:
            digest = detached(partial(self._programs.digest, name))
            self._lookup = _Lookup(name, time.monotonic() + self._patience_s, digest)

    def collect(self, *, patient: bool = False) -> None:
        """Take up what was found, if it is there yet."""
        while lookup := self._lookup:
            left_s = lookup.due - time.monotonic() if patient else 0.0
            if not wait([lookup.digest], max(left_s, 0.0)).done:
                if patient:
                    self._do_without(_SLOW)
                return
            self._lookup = None
            if lookup.name != self.fields["program"]:
                self.refresh()
                continue
            try:
                self.fields["program_digest"] = self._digests[lookup.name] = lookup.digest.result()
            except InputError as error:
                self._do_without(str(error))

    def _do_without(self, cause: str) -> None:
        known = self.fields["program"] in self._digests
        how = "taken to be as it was" if known else "known by its name alone"
        self._warn(f"{cause}, so the program is {how}")

    def _set(self, work: Work) -> None:
        before = self.fields["program"]
        self.fields |= work
        if name := self.fields["program"]:
            self.fields["program"] = plain_name(name).strip() or name
        if self.fields["program"] != before or "program_digest" not in self.fields:
            name = self.fields["program"]
            self.fields["program_digest"] = name and (self._digests.get(name) or name_digest(name))
            self.refresh()
            self.collect(patient=True)
