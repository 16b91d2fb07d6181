"""Sister tools: several of one type that take turns, share its limits and keep their own wear."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cutwatch.errors import InputError
from cutwatch.model.context import Context
from cutwatch.model.machine import Sisters
from cutwatch.model.names import check_name, name_key

# ROUGH_2 or ROUGH#2. A longer number is rather a size or an insert's code.
NUMBERED = re.compile(r"(?P<type>.*\S)(?P<mark>[_#])[1-9]")


def filed_as(context: Context, sisters: Sisters) -> Context:
    """The context that a new operation is kept under: a declared sister's is its type's."""
    for tool_type, *tools in sisters:
        if name_key(context.tool) in map(name_key, tools):
            return replace(context, tool=tool_type)
    return context


def sought_as(context: Context, sisters: Sisters) -> list[Context]:
    """The contexts under which a cut's operation may be kept, in the order to look.

    DRILL_5 may be no sister of anything, so a numbered tool's own operations come first.
    """
    if (declared := filed_as(context, sisters)) is not context:
        return [declared, context]
    if not (numbered := NUMBERED.fullmatch(context.tool or "")):
        return [context]
    names = dict.fromkeys((context.tool, numbered["type"], f"{numbered[1]}{numbered[2]}1"))
    return [replace(context, tool=name) for name in names]


def with_sisters(sisters: Sisters, tool_type: str, tools: Sequence[str]) -> Sisters:
    """With these as all of the type's sisters. Raises InputError if one is of another type."""
    group = tuple(check_name("tool", name) for name in (tool_type, *tools))
    others = tuple(each for each in sisters if name_key(each[0]) != name_key(tool_type))
    for other in others if tools else ():
        if both := [name for name in group if name_key(name) in map(name_key, other)]:
            raise InputError(f"the tool {both[0]!r} is of the type {other[0]!r} already")
    return (*others, group) if tools else others
