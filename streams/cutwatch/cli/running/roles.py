"""The commands that each run one role of a deployment."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import (
    BAD_INPUT,
    NAME,
    Number,
    common_options,
    settings,
    stop_signal,
    wants_json,
)
from cutwatch.cli.output import print_alarm, progress, tell
from cutwatch.cli.running.lifeline import end_with_broker
from cutwatch.cli.running.observed import observed, when_ready

if TYPE_CHECKING:
    from cutwatch.bus.kafka import Kafka
    from cutwatch.settings import Settings

supervised_option = click.option("--supervised", is_flag=True, hidden=True)


@click.command()
@supervised_option
@common_options
@observed
def monitor(supervised: bool) -> None:
    """Run a sample monitor. Start more to share the machines out."""
    stop = stop_signal(supervised)
    from cutwatch.bus.addresses import find_addresses
    from cutwatch.processors.monitor.service import Monitor
    from cutwatch.store.redis.cache import Cache
    from cutwatch.store.redis.held_limits import TIMEOUT_S, HeldLimits
    from cutwatch.store.redis.spare_copy import SpareCopy

    plant = settings()
    cache = Cache(find_addresses(plant).need_redis(), plant.servers.prefix, TIMEOUT_S)
    limits = HeldLimits(cache, SpareCopy(cache))
    adapted = {name for name, machine in plant.machines.items() if machine.adapter}
    Monitor(_kafka(plant), limits, adapted, plant.reactions).run(stop, _ready("monitor"))


@click.command()
@supervised_option
@common_options
@observed
def process(supervised: bool) -> None:
    """Run the Faust app, which archives cuts and alarms, learns, and tells subscribers."""
    stop = stop_signal(supervised)
    from cutwatch.admin.disk import watching_disk
    from cutwatch.mes.notifier import configured, notifying
    from cutwatch.processors.agents.app import run_app
    from cutwatch.processors.agents.reactions import directing
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.readings import unanswered_alarms, waiting_deliveries
    from cutwatch.telemetry.metrics import DELIVERIES, OPEN_ALARMS, reading
    from cutwatch.telemetry.promptness import favour_promptness

    plant = settings()
    kafka = _kafka(plant)
    with (
        Database(plant) as database,
        watching_disk(database),
        directing(kafka, database, plant.reactions),
        notifying(database, configured(plant, kafka, database)) as wake,
        reading({DELIVERIES: lambda: waiting_deliveries(database)}),
        reading({OPEN_ALARMS: lambda: unanswered_alarms(database)}),
    ):
        favour_promptness()
        run_app(kafka, database, stop, _ready("process"), wake)


@click.command()
@click.option("--every", type=Number(0.1), metavar="SECONDS", help="Keep running, this often.")
@supervised_option
@common_options
@observed
def recompute(every: float | None, supervised: bool) -> None:
    """Recompute the limits whose references changed, publish them, and prune the archive."""
    stop = stop_signal(supervised) if every else None
    from cutwatch.admin.retention import Sweeper
    from cutwatch.bus.addresses import find_addresses
    from cutwatch.bus.sender import Sender
    from cutwatch.jobs.recompute.passes import recompute, run_schedule
    from cutwatch.jobs.recompute.publish import publish_alarms, publish_limits
    from cutwatch.store.redis.cache import Cache
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.readings import stale_operations
    from cutwatch.telemetry.metrics import STALE_OPERATIONS, reading

    plant = settings()
    addresses = find_addresses(plant)
    with Database(plant) as database:
        if every and stop:
            logging.getLogger("cutwatch.jobs").setLevel(
                logging.WARNING if supervised else logging.INFO
            )
            cache = Cache(addresses.need_redis(), plant.servers.prefix)
            sender, ready = Sender(_kafka(plant)), _ready("recompute")
            with reading({STALE_OPERATIONS: lambda: stale_operations(database)}):
                run_schedule(database, cache, sender, every, stop, ready, plant.retention)
            return
        rebuilt = recompute(database, lambda names: progress(names, "Building limits"))
        tell(f"Rebuilt the limits of {len(rebuilt.operations)} operation(s).")
        for alarm in rebuilt.alarms:
            print_alarm(alarm)
        if addresses.redis:
            publish_limits(database, Cache(addresses.redis, plant.servers.prefix))
        if addresses.kafka:
            publish_alarms(database, Sender(_kafka(plant)))
        for table, count in Sweeper(database, plant.retention).work().items():
            tell(f"Retention removed {count} row(s) of {table}.")


@click.command()
@click.option(
    "--test",
    type=NAME,
    metavar="MACHINE",
    help="Only walk through this machine's outputs, asking before each. Needs no Kafka.",
)
@supervised_option
@common_options
@observed
def react(test: str | None, supervised: bool) -> None:
    """Tell the machines that have a reaction in cutwatch.toml to stop, or to change a tool."""
    if test:
        from cutwatch.cli.running.commissioning import walk_through

        click.get_current_context().exit(walk_through(settings(), test))
    stop = stop_signal(supervised)
    from cutwatch.reactions.service import Worker

    plant = settings()
    if not plant.reactions:
        tell("No machine has a [machines.ID.reaction] in cutwatch.toml, so none is told anything.")
    logging.getLogger("cutwatch.reactions").setLevel(logging.INFO)
    Worker(_kafka(plant), plant).run(stop, _ready("react"))


def _kafka(plant: "Settings") -> "Kafka":
    from cutwatch.bus.addresses import find_addresses

    kafka = find_addresses(plant).need_kafka()
    kafka.create_topics()
    if not click.get_current_context().params["supervised"]:
        end_with_broker(kafka, BAD_INPUT)
    return kafka


def _ready(role: str) -> Callable[[], None]:
    return when_ready(f"cutwatch {role} ready", to_errors=wants_json())


COMMANDS = (monitor, process, recompute, react)
