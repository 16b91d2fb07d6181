"""Runs blocks in the order that jumps, loops and calls give them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from cutwatch.nc.execution.variables import Value, Variables
from cutwatch.nc.model import Point
from cutwatch.nc.parsing.source import ProgramText
from cutwatch.nc.parsing.syntax import Arithmetic, Block, Command, Expression
from cutwatch.nc.toolpath.machine import Interpreter, Modes
from cutwatch.nc.unknown import Unknown, known, whole

_ASSIGNED = re.compile(r"(#[0-9]+|#<\w+>|R[0-9]+|[A-Z_]\w+) *=(?!=)")


@dataclass
class UndecidedBranch:
    """Blocks that run or not by a condition that only the control can test."""

    first: int
    # The block at which both outcomes meet again.
    join: int
    why: Unknown
    writes_before: int
    modes: Modes
    position: Point
    structured: bool


@dataclass
class CallFrame:
    source: ProgramText
    next: int
    stop: int
    arguments: list[Value | None] = field(default_factory=list)
    index: int = -1
    previous: int = -1
    seeking_branch: bool = False
    passes_left: dict[int, int] = field(default_factory=dict)
    undecided: list[UndecidedBranch] = field(default_factory=list)


class Flow:
    """`execute` is the language's part: it gets each block that is to run."""

    def __init__(self, main: ProgramText, machine: Interpreter, variables: Variables) -> None:
        self.machine, self.variables, self.journal = machine, variables, machine.journal
        self.main = main
        self.frame = CallFrame(main, 0, len(main.blocks))
        self.ended = False
        self.execute: Callable[[Block], None]

    def run(self, frame: CallFrame) -> None:
        outer, self.frame = self.frame, frame
        source = frame.source
        while frame.next < frame.stop and not self.ended:
            frame.previous, frame.index = frame.index, frame.next
            frame.next += 1
            block = source.blocks[frame.index]
            self.journal.arrive(source.name, frame.index + 1, block.number)
            while frame.undecided and frame.index >= frame.undecided[-1].join:
                self._close_undecided(frame.undecided.pop())
            if block.comment and not self.machine.dialect.lathe:
                self.machine.hints.read(block.comment)
            if block.skippable:
                self.journal.note("the block is planned as running; block skip would leave it out")
            self._step(block)
        self.frame = outer

    def run_part(self, source: ProgramText, first: int, last: int, *, call: bool = True) -> None:
        with self.journal.nested(call=call):
            self.run(CallFrame(source, first, last + 1))

    def finish(self, *, program: bool) -> None:
        """End the program or the subprogram, unless an undecided branch may skip this block."""
        if self.frame.undecided:
            self.frame.next = self.frame.undecided[-1].join
        else:
            self.frame.next = self.frame.stop
            self.ended = program

    def _step(self, block: Block) -> None:
        test = 1.0
        jumps = []
        for command in block.code.commands:
            if command.verb == "guard":
                test = self.variables.number(command.operands[0])
            elif command.verb == "goto":
                jumps.append((command, test))
                test = 1.0
            elif command.verb in ("assign", "define", "parameter"):
                self._assign(command, test)
            else:
                self._structure(command)
        if text := block.code.unreadable:
            for name in _ASSIGNED.findall(text):
                self.variables.set(name, self.journal.unknown(f"cannot read the value of {name}"))
        self.execute(block)
        for command, test in jumps:
            if test and self._jump(command, test):
                break

    def _assign(self, command: Command, test: float) -> None:
        variables, target = self.variables, command.operands[0]
        if command.verb == "parameter":
            given = self.frame.arguments.pop(0) if self.frame.arguments else None
            if not self.journal.depth:
                given = self.journal.unknown(f"{command.name} comes from the calling program")
            variables.define(command.name, variables.value(target) if given is None else given)
            return
        assert isinstance(target, Arithmetic)
        name, source = variables.name_of(target), command.operands[1]
        if command.verb == "define" and len(target.operands) > 1:
            if isinstance(source, Arithmetic) and source.name == "SET":
                for index, element in enumerate(source.operands):
                    variables.define(f"{target.operands[0]}[{index}]", variables.value(element))
        elif command.verb == "define":
            variables.define(name, variables.value(source))
        elif test and not name.startswith("$"):
            variables.set(name, variables.value(source) if known(test) else test)

    def _jump(self, command: Command, test: float) -> bool:
        frame, target = self.frame, self.variables.value(command.operands[0])
        mark = target.upper() if isinstance(target, str) else f"{target:.0f}"
        if mark.removeprefix("N").isdecimal():
            mark = "N" + (mark.removeprefix("N").lstrip("0") or "0")
        goal = frame.source.find(mark, frame.index, command.name)
        if goal is None:
            what = "known" if isinstance(target, Unknown) else f"there: {mark}"
            self.machine.forget_position(
                self.journal.note(f"the jump is not taken; its target is not {what}")
            )
            return False
        if not known(test):
            self._open_undecided(max(goal, frame.next), structured=False)
            return False
        branch = frame.undecided[-1] if frame.undecided else None
        if branch and (goal <= branch.first or (branch.structured and goal > branch.join)):
            goal = branch.join
        frame.next = goal
        return True

    def _structure(self, command: Command) -> None:
        frame, verb = self.frame, command.verb
        source, index = frame.source, frame.index
        if verb in ("endsub", "return"):
            if command.operands:
                self.variables.set("#<_VALUE>", self.variables.value(command.operands[0]))
            self.finish(program=False)
        elif verb == "repeat":
            self._repeat(command)
        elif verb in ("name", "call", "do"):
            return
        elif index in source.opener:
            self._close(command, source.opener[index])
        elif index not in source.closer:
            self.journal.note("this loop or branch has no matching start or end, and is ignored")
        elif verb in ("if", "elseif", "else"):
            self._branch(command)
        elif verb == "sub" or not self._enters_loop(command):
            frame.next = source.closer[index] + 1

    def _branch(self, command: Command) -> None:
        frame = self.frame
        seeking, frame.seeking_branch = frame.seeking_branch, False
        end = frame.source.closer[frame.index]
        if command.verb != "if" and not seeking:
            if not (frame.undecided and frame.undecided[-1].join == end):
                frame.next = end + 1
            return
        test = self.variables.number(command.operands[0]) if command.operands else 1.0
        if not known(test):
            self._open_undecided(end, structured=True)
        elif not test:
            frame.next = frame.source.next_branch[frame.index]
            frame.seeking_branch = frame.next != end

    def _enters_loop(self, command: Command) -> bool:
        frame, variables = self.frame, self.variables
        end = frame.source.closer[frame.index]
        again = frame.previous == end
        operands: tuple[Expression | None, ...] = command.operands or (0.0,)
        if isinstance(counter := operands[0], Arithmetic) and command.verb == "for":
            count = variables.number(counter) + 1 if again else variables.number(operands[1])
            variables.set(variables.name_of(counter), count)
            test = variables.number(operands[2]) - count
            test = float(test >= 0) if known(test) else test
        elif command.verb == "times":
            test = frame.passes_left[frame.index] if again else variables.number(operands[0])
            frame.passes_left[frame.index] = max(whole(test) - 1, 0)
        else:
            test = variables.number(operands[0])
        if not known(test):
            self._open_undecided(end + 1, structured=True)
        return bool(test)

    def _close(self, command: Command, head: int) -> None:
        frame, verb = self.frame, command.verb
        end = frame.source.closer.get(head, frame.index)
        branch = frame.undecided[-1] if frame.undecided else None
        if verb in ("break", "continue"):
            frame.next = end + (verb == "break")
        elif verb in ("until", "while"):
            test = self.variables.number(command.operands[0] if command.operands else None)
            if not known(test):
                self._open_undecided(frame.next, structured=True)
            elif bool(test) == (verb == "while"):
                frame.next = head
        elif frame.source.command(head).verb in ("while", "for", "times"):
            frame.passes_left.setdefault(head, 0)
            frame.next = branch.join if branch and branch.first >= head else head

    def _repeat(self, command: Command) -> None:
        frame, source = self.frame, self.frame.source
        passes, *labels = command.operands
        first = source.find(str(labels[0]), frame.index, "backward")
        first = source.find(str(labels[0])) if first is None else first
        last = first
        if first is not None and len(labels) > 1:
            last = source.find(str(labels[1]), first - 1, "forward")
        elif first is not None and command.name == "REPEAT":
            last = source.find("ENDLABEL", first, "forward")
            if first < frame.index and (last is None or last > frame.index):
                last = frame.index - 1
        if first is None or last is None:
            self.machine.forget_position(
                self.journal.note("the section to repeat is not in the program")
            )
            return
        for _ in range(self.passes(self.variables.number(passes))):
            self.run_part(source, first, last, call=False)

    def passes(self, count: float) -> int:
        if not known(count):
            self.journal.note("the number of passes is not known, so one is planned")
        passes = max(whole(count, 1), 0)
        self.journal.spend(passes)
        return passes

    def _open_undecided(self, join: int, *, structured: bool) -> None:
        why = self.journal.note(
            "only the control can test this condition, so the blocks under it are planned once"
        )
        machine, writes = self.machine, len(self.variables.written)
        modes = replace(machine.modes)
        branch = UndecidedBranch(
            self.frame.index, join, why, writes, modes, machine.position, structured
        )
        self.frame.undecided.append(branch)

    def _close_undecided(self, branch: UndecidedBranch) -> None:
        """The blocks may or may not have run, so whatever they changed is now unknown."""
        machine, modes, written = self.machine, self.machine.modes, self.variables.written
        names = dict.fromkeys(written[branch.writes_before :])
        del written[branch.writes_before :]
        for name in names:
            self.variables.set(name, branch.why)
        for setting in ("feed", "rpm", "cutting_speed", "speed_limit"):
            if getattr(modes, setting) not in (getattr(branch.modes, setting),):
                setattr(modes, setting, branch.why)
        if modes.tool != branch.modes.tool:
            modes.tool, modes.no_tool = None, branch.why.why
        moved = [axis for axis in range(3) if machine.position[axis] != branch.position[axis]]
        machine.forget_position(branch.why, moved)
