"""The commands that show how worn each tool is, and record that one was replaced."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import NAME, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell

if TYPE_CHECKING:
    from cutwatch.store.sql.tools.tool_health import EdgeLife, ToolHealth


@click.command()
@click.option("--machine", metavar="ID", type=NAME, help="Only this machine's.")
@common_options
def tools(machine: str | None) -> None:
    """Show each edge's share of its usual life, each tool's wear trend and its cutter's state."""
    from cutwatch.store.sql.database import Database, to_json
    from cutwatch.store.sql.tools.tool_health import tool_health
    from cutwatch.telemetry import clock

    with Database(settings(), create=False) as database, database.read() as connection:
        found = tool_health(connection, clock.now(), machine)
    if wants_json():
        for each in found:
            print_json(to_json(each))
    elif found:
        if lives := [_life_row(each, edge) for each in found for edge in each.edges]:
            columns = ("Machine", "Channel", "Tool", "Usual life", "Rise", "Warns at", "Since")
            print_table(columns, lives)
            tell("")
        header = ("Machine", "Tool", "Cutter", "Operation", "Cuts", "Load", "Cuts left")
        print_table(header, (row for each in found for row in _rows(each)))
    else:
        tell("No tool has been seen yet.")


def _life_row(tool: "ToolHealth", edge: "EdgeLife") -> tuple[object, ...]:
    share = "not yet seen" if edge.life_share is None else f"{edge.life_share:.0%} used"
    rise = "not clear yet" if edge.rise is None else f"{edge.force} {edge.rise:+.0%}"
    limit = f"{edge.limit:+.0%}" if edge.decides else "see its trend"
    since = f"{edge.since.astimezone():%Y-%m-%d %H:%M}" + ("" if edge.seen_new else " or before")
    return (
        tool.machine,
        edge.channel,
        tool.tool,
        share + ", warned" * edge.warned,
        rise,
        limit,
        since,
    )


def _rows(tool: "ToolHealth") -> Iterator[tuple[object, ...]]:
    from cutwatch.tools.wear import describe_remaining

    state = None
    if cutter := tool.cutter:
        state = f"{cutter.state} ({cutter.reason or f'{cutter.confidence:.0%}'})"
        state += f", was {cutter.last_state}" if cutter.reason and cutter.last_state else ""
    if not tool.wear:
        yield tool.machine, tool.tool, state
    for each in tool.wear:
        load = "learning" if each.rise is None else f"{each.rise:+.1%}{', warned' * each.warned}"
        left = describe_remaining(each.remaining)
        yield tool.machine, tool.tool, state, each.operation, each.cuts, load, left


@click.command("tool-change")
@click.option(
    "--machine", metavar="ID", type=NAME, required=True, help="The machine that holds the tool."
)
@click.option("--tool", help="The tool that was replaced. [default: all of the machine's]")
@common_options
def tool_change(machine: str, tool: str | None) -> None:
    """Record that a tool was replaced, so that its wear trend and state start again."""
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.tools.tool_health import replace_tool
    from cutwatch.telemetry import clock

    now = clock.now()
    with Database(settings(), create=False) as database, database.write() as connection:
        replace_tool(connection, machine, tool, now)
    if wants_json():
        print_json({"machine": machine, "tool": tool, "time": now.isoformat()})
    tell(printable(f"{tool or 'Every tool'} on {machine} counts as new from now."))


COMMANDS = (tools, tool_change)
