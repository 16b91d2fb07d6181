"""The commands that each run one role of a deployment."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import Number, common_options, settings, stop_signal, wants_json
from cutwatch.cli.output import print_alarm, progress, tell

if TYPE_CHECKING:
    from cutwatch.bus.kafka import Kafka
    from cutwatch.settings import Settings

supervised_option = click.option("--supervised", is_flag=True, hidden=True)


@click.command()
@supervised_option
@common_options
def monitor(supervised: bool) -> None:
    """Run a sample monitor. Start more to share the machines out."""
    stop = stop_signal(supervised)
    from cutwatch.addresses import find_addresses
    from cutwatch.processors.monitor import Monitor
    from cutwatch.store.cache import Cache
    from cutwatch.store.held_limits import TIMEOUT_S, HeldLimits

    plant = settings()
    limits = HeldLimits(Cache(find_addresses(plant).need_redis(), plant.servers.prefix, TIMEOUT_S))
    Monitor(_kafka(plant), limits).run(stop, _ready("monitor"))


@click.command()
@supervised_option
@common_options
def process(supervised: bool) -> None:
    """Run the Faust app, which archives cuts and alarms, learns, and tells subscribers."""
    stop = stop_signal(supervised)
    from cutwatch.mes.notifier import configured, notifying
    from cutwatch.processors.app import run_app
    from cutwatch.store.database import Database

    plant = settings()
    kafka = _kafka(plant)
    with (
        Database(plant) as database,
        notifying(database, configured(plant, kafka, database)) as wake,
    ):
        run_app(kafka, database, stop, _ready("process"), wake)


@click.command()
@click.option("--every", type=Number(0.1), metavar="SECONDS", help="Keep running, this often.")
@supervised_option
@common_options
def recompute(every: float | None, supervised: bool) -> None:
    """Recompute the limits whose references changed, and publish them."""
    stop = stop_signal(supervised) if every else None
    from cutwatch.addresses import find_addresses
    from cutwatch.bus.sender import Sender
    from cutwatch.jobs.publish import publish_alarms, publish_limits
    from cutwatch.jobs.recompute import recompute, run_schedule
    from cutwatch.store.cache import Cache
    from cutwatch.store.database import Database

    plant = settings()
    addresses = find_addresses(plant)
    with Database(plant) as database:
        if every and stop:
            logging.getLogger("cutwatch.jobs").setLevel(
                logging.WARNING if supervised else logging.INFO
            )
            cache = Cache(addresses.need_redis(), plant.servers.prefix)
            run_schedule(database, cache, Sender(_kafka(plant)), every, stop, _ready("recompute"))
            return
        rebuilt = recompute(database, lambda names: progress(names, "Building limits"))
        tell(f"Rebuilt the limits of {len(rebuilt.operations)} operation(s).")
        for alarm in rebuilt.alarms:
            print_alarm(alarm)
        if addresses.redis:
            publish_limits(database, Cache(addresses.redis, plant.servers.prefix))
        if addresses.kafka:
            publish_alarms(database, Sender(_kafka(plant)))


def _kafka(plant: "Settings") -> "Kafka":
    from cutwatch.addresses import find_addresses

    kafka = find_addresses(plant).need_kafka()
    kafka.create_topics()
    return kafka


def _ready(role: str) -> Callable[[], None]:
    to_errors = wants_json()
    return lambda: click.echo(f"cutwatch {role} ready", err=to_errors)


COMMANDS = (monitor, process, recompute)
