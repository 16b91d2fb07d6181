"""A program's blocks, indexed so that no jump has to search."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable

from cutwatch.nc.parsing.syntax import Block, Command

_OPENERS = frozenset({"if", "while", "for", "times", "do", "sub"})
_BRANCHES = frozenset({"else", "elseif"})
_CLOSERS = frozenset({"end", "until", "endsub"})
_NOTHING = Command("")


def normalised(text: str) -> str:
    """Without the marks that editors and tape punches leave."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")


class ProgramText:
    """Blocks are counted from 0, one a line."""

    def __init__(self, name: str, text: str, parse: Callable[[str], Block]) -> None:
        self.name = name
        self.blocks = [parse(line) for line in normalised(text).split("\n")]
        self.next_branch: dict[int, int] = {}
        """From an IF, an ELSE or a loop's head to the next branch or the end."""
        self.closer: dict[int, int] = {}
        self.opener: dict[int, int] = {}
        """From a structure's end, or a break within it, to its head."""
        self._marks: dict[str, list[int]] = defaultdict(list)
        self._index()

    def command(self, index: int) -> Command:
        commands = self.blocks[index].code.commands
        return commands[0] if commands else _NOTHING

    def find(self, mark: str, origin: int = -1, direction: str = "either") -> int | None:
        """The nearest block with a label, or a number such as "N10". Either way is ahead first."""
        places = self._marks.get(mark, [])
        ahead = bisect_right(places, origin)
        if direction != "backward" and ahead < len(places):
            return places[ahead]
        return places[ahead - 1] if direction != "forward" and ahead else None

    def _index(self) -> None:
        open_structures: list[list[int]] = []
        heads: dict[str, int] = {}
        for index, block in enumerate(self.blocks):
            verb, name, _ = self.command(index)
            if block.number is not None:
                self._marks[f"N{block.number}"].append(index)
            if block.label or verb == "sub":
                self._marks[block.label or name].append(index)
            if verb == "while" and open_structures:
                head = self.command(open_structures[-1][0])
                if name and head[:2] == ("do", name):
                    verb = "end"
            if verb in _OPENERS:
                open_structures.append([index])
                heads[name] = index
            elif verb in ("break", "continue") and name in heads:
                self.opener[index] = heads[name]
            elif open_structures and (verb in _BRANCHES or verb in _CLOSERS):
                branches = open_structures[-1]
                self.next_branch[branches[-1]] = index
                if verb in _BRANCHES:
                    branches.append(index)
                else:
                    self.closer.update(dict.fromkeys(open_structures.pop(), index))
                    self.opener[index] = branches[0]
