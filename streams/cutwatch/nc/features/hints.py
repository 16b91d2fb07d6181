"""The milling feature that comments and tool names announce, since a path alone seldom tells."""

import re

from cutwatch.nc.model import FeatureName

_WORDS: dict[FeatureName, re.Pattern[str]] = {
    "pocket": re.compile(r"POCKET|TASCHE"),
    "slot": re.compile(r"SLOT(?! ?(DRILL|MILL))|KEYWAY|NUT(EN)?\b|LANGLOCH"),
    "contour": re.compile(r"[CK]ONTO?UR|PROFIL|CHAMFER|DEBURR|FASE|ENTGRAT"),
    "face": re.compile(r"FACE[ _]?MILL|\bFACING|^\W*FACE\d*\W*$|PLANFR|PLANEN|MESSERKOPF"),
}
_TOOL_LIST_ENTRY = re.compile(r"\W*T0*([0-9]+)")


def _named_in(text: str) -> FeatureName | None:
    return next((feature for feature, words in _WORDS.items() if words.search(text)), None)


class FeatureHints:
    def __init__(self) -> None:
        self._current: FeatureName | None = None
        self._used = False
        self._of_tool: dict[str, FeatureName | None] = {}

    def read(self, comment: str) -> None:
        text = comment.upper()
        feature = _named_in(text)
        if entry := _TOOL_LIST_ENTRY.match(text):
            self._of_tool[entry[1]] = feature
        elif feature:
            self._current, self._used = feature, False

    def change_tool(self) -> None:
        """A comment just before the change is about the new tool. An older one is not."""
        if self._used:
            self._current = None

    def for_cut(self, tool: str | None) -> FeatureName | None:
        self._used = True
        if self._current or tool is None:
            return self._current
        if tool not in self._of_tool:
            self._of_tool[tool] = _named_in(tool.upper())
        return self._of_tool[tool]
