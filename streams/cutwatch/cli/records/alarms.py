"""The commands that list alarms and answer them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import (
    NAME,
    Command,
    Number,
    common_options,
    settings,
    stop_signal,
    wants_json,
)
from cutwatch.cli.output import print_alarm, print_json, print_table, printable, tell
from cutwatch.cli.signing import author, signed
from cutwatch.telemetry.clock import now

if TYPE_CHECKING:
    from cutwatch.alarms.life_cycle import Standing, Status
    from cutwatch.store.sql.database import Database

FOLLOW_S = 0.1
YEAR_MINUTES = 525_600

machine_option = click.option("--machine", metavar="ID", type=NAME, help="Only this machine's.")


@click.group(invoke_without_command=True)
@click.option("--follow", is_flag=True, help="Keep listing alarms as they come.")
@click.option("--all", "everything", is_flag=True, help="Add link, health, wear and cutter events.")
@machine_option
@common_options
def alarms(follow: bool, everything: bool, machine: str | None) -> None:
    """List cut alarms, oldest first, folded or not; or answer one."""
    if subcommand := click.get_current_context().invoked_subcommand:
        if follow or everything or machine:
            raise click.UsageError(f"These options are for the plain list, not for {subcommand}.")
        return
    from cutwatch.store.sql.alarms.alarms import AlarmFeed
    from cutwatch.store.sql.database import Database

    stop = stop_signal() if follow else None
    with Database(settings(), create=follow) as database:
        _tell_if_unknown(database, machine)
        feed = AlarmFeed(database, everything=everything, machine=machine)
        listed, signals = 0, _MachineSignals(database)
        while True:
            for alarm in feed.news():
                listed += 1
                print_alarm(alarm, () if wants_json() else signals.of(alarm.machine))
            if stop is None or stop.wait(FOLLOW_S):
                break
    if not (listed or follow or wants_json()):
        tell("No alarms.")


@alarms.command("open")
@machine_option
@common_options
def open_alarms(machine: str | None) -> None:
    """List what is not cleared, a flood as one alarm, with ids."""
    from cutwatch.store.sql.alarms import alarm_list
    from cutwatch.store.sql.database import Database

    with Database(settings(), create=False) as database, database.read() as connection:
        found = alarm_list.open_alarms(connection, [machine] if machine else [])
        _tell_if_unknown(database, machine)
        if wants_json():
            for each in found:
                print_json(_plain(each))
        elif found:
            header = ("Alarm", "Time", "Machine", "Where", "Severity", "State", "Count", "What")
            signals = _MachineSignals(database)
            print_table(header, (_row(each, signals) for each in found), optional=["Where"])
        else:
            tell("No open alarms.")


@alarms.command()
@click.argument("alarm_id", metavar="ALARM")
@common_options
def history(alarm_id: str) -> None:
    """Show who did what about an alarm, when and why."""
    from cutwatch.store.sql.alarms import alarm_history
    from cutwatch.store.sql.database import Database, to_json

    with Database(settings(), create=False) as database, database.read() as connection:
        events = alarm_history.history(connection, alarm_id)
    if wants_json():
        for event in events:
            print_json(to_json(event))
        return
    rows = ((local(e.time), e.change, _state(e.status), e.who, e.why) for e in events)
    print_table(("Time", "Change", "State", "Who", "Why"), rows)


def answers(command: Command) -> Command:
    ids = click.argument("ids", metavar="ALARM...", nargs=-1, required=True)
    return ids(signed(command))


@alarms.command()
@answers
def acknowledge(**given: Any) -> None:
    """Say that you have seen these alarms."""
    from cutwatch.store.sql.alarms import alarm_actions

    _answer(alarm_actions.acknowledge, **given)


@alarms.command()
@answers
def clear(**given: Any) -> None:
    """Say that their cause is dealt with."""
    from cutwatch.store.sql.alarms import alarm_actions

    _answer(alarm_actions.clear, **given)


@alarms.command()
@click.option("--minutes", type=Number(0, YEAR_MINUTES), help="For this long.")
@click.option("--until", metavar="TIME", help="Until this ISO 8601 time; local if it has no zone.")
@answers
def shelve(minutes: float | None, until: str | None, **given: Any) -> None:
    """Set them and their repeats aside, for up to a week."""
    if (minutes is None) == (until is None):
        raise click.UsageError("Give either --minutes or --until.")
    from cutwatch.store.sql.alarms import alarm_actions

    end = now() + timedelta(minutes=minutes or 0) if until is None else _time(until)
    _answer(alarm_actions.shelve, until=end, **given)


@alarms.command()
@answers
def unshelve(**given: Any) -> None:
    """End their time on the shelf now, which acknowledges them."""
    from cutwatch.store.sql.alarms import alarm_actions

    _answer(alarm_actions.unshelve, **given)


@alarms.command()
@answers
def undo(**given: Any) -> None:
    """Take their last answer back."""
    from cutwatch.store.sql.alarms import undoing

    _answer(undoing.undo, **given)


def local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


class _MachineSignals:
    """The roles that each machine's newest cut had. A machine is asked for until it has one."""

    def __init__(self, database: "Database") -> None:
        self._database = database
        self._known: dict[str, tuple[str, ...]] = {}

    def of(self, machine: str) -> tuple[str, ...]:
        from cutwatch.store.sql.archive import cut_list

        if machine not in self._known:
            with self._database.read() as connection:
                own = cut_list.CutFilter(machine=machine)
                for each in cut_list.page(connection, own, limit=1).cuts:
                    self._known[machine] = each.cut.context.signals
        return self._known.get(machine, ())


def _tell_if_unknown(database: "Database", machine: str | None) -> None:
    """It is no error, as a machine exists only once it has been heard of."""
    from cutwatch.store.sql.alarms import alarm_list
    from cutwatch.store.sql.archive import machines

    if not machine:
        return
    with database.read() as connection:
        alarmed = alarm_list.page(
            connection, alarm_list.AlarmFilter(machines=[machine]), limit=1
        ).alarms
        if not (alarmed or machines.find(connection, machine)):
            click.echo(f"The plant has no machine {machine[:40]!r} yet.", err=True)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter("not a time like 2027-01-31T14:00", param_hint="--until") from None


def _answer(
    action: Callable[..., "Standing"], ids: tuple[str, ...], who: str | None, **rest: Any
) -> None:
    """All of the alarms are answered, or none."""
    from cutwatch.store.sql.alarms import alarm_list
    from cutwatch.store.sql.database import Database

    who = author(who, None).who
    with Database(settings(), create=False) as database, database.write() as connection:
        flood = [other.alarm.id for each in ids for other in alarm_list.flood_of(connection, each)]
        answered = [action(connection, each, who=who, now=now(), **rest) for each in ids]
        after = [alarm_list.get(connection, each) for each in dict.fromkeys(flood)]
    for each in answered:
        if wants_json():
            print_json(_plain(each))
        else:
            folded = f", with {each.status.count - 1} folded into it" * (each.status.count > 1)
            tell(printable(f"{each.alarm.id} is {_state(each.status)}{folded}."))
    leads = {each.alarm.id for each in answered}
    for each in after:
        if (
            each.alarm.id not in leads
            and each.status.state == "raised"
            and not each.status.folded_into
        ):
            tell(printable(f"{each.alarm.id} needs its own answer: {each.alarm.message}"))


def _plain(each: "Standing") -> dict[str, Any]:
    from cutwatch.store.sql.database import to_json

    return {**to_json(each.alarm), **to_json(each.status)}


def _row(each: "Standing", signals: _MachineSignals) -> tuple[object, ...]:
    from cutwatch.admin.places import describe_alarm_place

    alarm, status = each.alarm, each.status
    place = describe_alarm_place(alarm, signals.of(alarm.machine))
    where = (alarm.id, local(alarm.time), alarm.machine, place)
    return *where, alarm.severity, _state(status), status.count, alarm.message


def _state(status: "Status") -> str:
    return f"shelved until {local(status.shelved_until)}" if status.shelved_until else status.state


COMMANDS = (alarms,)
