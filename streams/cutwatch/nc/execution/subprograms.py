"""Finds subprograms, in the file or beside it, and runs them."""

from collections.abc import Callable, Sequence

from cutwatch.nc.execution.flow import CallFrame, Flow
from cutwatch.nc.execution.variables import Value
from cutwatch.nc.parsing.source import ProgramText
from cutwatch.nc.parsing.syntax import Block
from cutwatch.nc.toolpath.moves import CycleTag

Entry = tuple[ProgramText, int]


class Subprograms:
    def __init__(
        self, flow: Flow, load: Callable[[str], str | None], parse: Callable[[str], Block]
    ) -> None:
        self._flow, self._load, self._parse = flow, load, parse
        self._files: dict[str, ProgramText | None] = {}

    def find(self, mark: str, file_names: Sequence[str] = ()) -> Entry | None:
        """The first block after `mark` in a file already open, or else in a file of its own."""
        flow = self._flow
        for source in (flow.frame.source, flow.main):
            if (index := source.find(mark)) is not None:
                return source, index + (source.command(index).verb == "sub")
        for name in file_names:
            if file := self._file(name):
                index = file.find(mark)
                return file, 0 if index is None else index + 1
        return None

    def call(
        self, name: str, entry: Entry | None, passes: float = 1, given: Sequence[Value | None] = ()
    ) -> None:
        flow = self._flow
        if entry is None:
            self.plan_unknown_call(f"subprogram {name} is not in this file or beside it")
            return
        source, first = entry
        for _ in range(flow.passes(passes)):
            with flow.journal.nested(call=True):
                flow.run(CallFrame(source, first, len(source.blocks), list(given)))

    def plan_unknown_call(self, cause: str) -> None:
        """Code that cannot be read runs here. If the spindle turns, plan one unknown cut for it."""
        machine = self._flow.machine
        why, modes = machine.journal.note(cause), machine.modes
        if modes.spindle_on:
            speeds = modes.rpm, modes.cutting_speed
            modes.rpm = modes.cutting_speed = why
            with machine.feeding(why), machine.tagged(CycleTag(None, "unknown", None, why.why)):
                machine.feed_unknown_path(machine.position, why)
            modes.rpm, modes.cutting_speed = speeds
        machine.leave(why)

    def _file(self, name: str) -> ProgramText | None:
        main = self._flow.main
        if name.upper() == main.name.upper().rpartition(".")[0]:
            return main
        if name not in self._files:
            text = self._load(name)
            source = None if text is None else ProgramText(name, text, self._parse)
            self._flow.journal.allow(len(source.blocks) if source else 0)
            self._files[name] = source
        return self._files[name]
