"""The commands that connect real controls, and that stand in for one."""

import logging
import shlex
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import NAME, Number, common_options, settings, stop_signal, wants_json
from cutwatch.cli.output import print_json, print_table, tell
from cutwatch.cli.running.observed import observed, when_ready
from cutwatch.cli.running.roles import supervised_option
from cutwatch.lab.controls import protocols

if TYPE_CHECKING:
    from cutwatch.adapters.publishing.link import Link

UNWATCHED = 3
_OF_CHANNEL = ("channel", "spindle", "program", "tool")


@click.command()
@click.option("--machine", "machines", type=NAME, multiple=True, help="Only this one. Repeatable.")
@click.option(
    "--test",
    type=Number(0.1, 86_400),
    metavar="SECONDS",
    help="Only listen, and report what arrives. Needs no Kafka. Status 3 if some is not watched.",
)
@supervised_option
@common_options
@observed
def adapter(machines: tuple[str, ...], test: float | None, supervised: bool) -> None:
    """Publish the machines that have an adapter in cutwatch.toml."""
    stop = stop_signal(supervised)
    from cutwatch.adapters.service import configured, run_adapters, try_adapters
    from cutwatch.bus.addresses import find_addresses
    from cutwatch.settings.secrets import in_home

    plant = settings()
    sources = configured(plant, machines)
    if test:
        logging.getLogger("cutwatch.adapters").setLevel(logging.ERROR)
        timer = threading.Timer(test, stop.set)
        timer.daemon = True
        timer.start()
        links = try_adapters(plant, sources, stop)
        _report(links)
        watched = all(link.is_watched for link in links)
        click.get_current_context().exit(0 if watched else UNWATCHED)
    logging.getLogger("cutwatch.adapters").setLevel(logging.INFO)
    kafka = find_addresses(plant).need_kafka()
    kafka.create_topics()
    if folders := [
        in_home(plant.home, each.programs) for each in sources.values() if each.programs
    ]:
        from cutwatch.jobs.planning.program_folders import follow_folders

        # An embedded Redis moves when `up` restarts, so its `recompute` passes the plans on.
        redis = find_addresses(plant).redis if plant.servers.redis else None
        arguments = (plant, redis, folders, stop)
        threading.Thread(target=follow_folders, args=arguments, daemon=True).start()
    to_errors = wants_json()
    run_adapters(
        plant,
        sources,
        kafka,
        stop,
        when_ready("cutwatch adapter ready", to_errors=to_errors),
        announce_stop=not supervised,
    )


def _report(links: "list[Link]") -> None:
    from cutwatch.adapters.publishing.pace import visible_at

    found = [_findings(link) for link in links]
    if wants_json():
        for each in found:
            print_json(each)
        return
    print_table(
        ("machine", "samples", "gaps", "period", "measured", "signals", "work"),
        list(map(_row, found)),
    )
    for link, each in zip(links, found, strict=True):
        notes = list(each["problems"])
        if link.pace.is_assumed:
            notes.append("too few values came to measure its period: listen while the machine cuts")
        elif each["period_s"]:
            notes.append(visible_at(max(each["measured_period_s"] or 0.0, each["period_s"])))
        for note in notes or ["nothing arrived"]:
            tell(f"{each['machine']}: {note}")


def _findings(link: "Link") -> dict[str, Any]:
    from cutwatch.model.roles import channels_in
    from cutwatch.traces.mapping.notes import blind_spots

    context = (link.recorded or link.context) if link.samples else None
    signals = context.signals if context else ()
    first = vars(context) if context else link.work.by_channel().get(1, {})
    channels = [context.of_channel(number) for number in channels_in(signals) if context]
    told = [*link.work.reported_roles(), *link.inferred]
    # The reader of a file has logged its own.
    unwatched = [] if link.recorded else blind_spots([*signals, *told])
    return {
        "machine": link.machine,
        "samples": link.samples,
        "gaps": link.gaps,
        "period_s": context and context.period_s,
        "measured_period_s": link.pace.pace_s,
        "signals": signals,
        **{field: first.get(field) for field in ("program", "tool", "material")},
        "channels": [{field: getattr(each, field) for field in _OF_CHANNEL} for each in channels],
        "problems": [*link.notices.problems.values(), *unwatched],
    }


def _row(found: dict[str, Any]) -> tuple[object, ...]:
    periods = (s and f"{s * 1e3:.4g} ms" for s in (found["period_s"], found["measured_period_s"]))
    work = [found["program"], found["tool"], found["material"]]
    work += [
        f"{field} {each[field]} in channel {each['channel']}"
        for each in found["channels"]
        for field in ("program", "tool")
        if each["channel"] > 1 and each[field]
    ]
    counts = (found["machine"], found["samples"], found["gaps"])
    return (*counts, *periods, " ".join(found["signals"]), ", ".join(filter(None, work)))


@click.command()
@click.argument("protocol", type=click.Choice(protocols.NAMES))
@click.option("--machine", default="simulated-lathe", show_default=True, help="Its name.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="On loopback. [default: a free one]"
)
@click.option("--broker", metavar="URL", help="For mqtt and edge. [default: start Mosquitto]")
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), help="For folder.")
@click.option("--period-ms", type=Number(1, 2000), help="[default: usual for the protocol]")
@click.option(
    "--good-parts",
    type=click.IntRange(0),
    default=12,
    show_default=True,
    help="How many come first, for cutwatch to learn from.",
)
@click.option("--seconds", type=Number(0), help="Stop after this long.")
@common_options
def simulate(
    protocol: str,
    machine: str,
    port: int,
    broker: str | None,
    folder: Path | None,
    period_ms: float | None,
    good_parts: int,
    seconds: float | None,
) -> None:
    """Serve a simulated lathe as a control would, and print its lines for cutwatch.toml."""
    stop = stop_signal()
    import asyncio

    from cutwatch.lab.controls.control import ControlOptions
    from cutwatch.lab.controls.lathe import story
    from cutwatch.lab.controls.serve import address_of, serve, toml_of
    from cutwatch.model.names import check_name

    options = ControlOptions(
        protocol, check_name("machine", machine), port, broker, folder, period_ms
    )

    def on_ready(section: dict[str, object]) -> None:
        if wants_json():
            print_json({"machine": machine, "adapter": section})
        else:
            command = ["cutwatch", "connect", address_of(section), "--machine", machine]
            click.echo(f"Run: {shlex.join(command)} --set simulated=true", err=True)
            click.echo("Or paste this into cutwatch.toml. Then start `cutwatch up`.\n", err=True)
            click.echo(toml_of(machine, section))

    def on_part(number: int, case: str) -> None:
        click.echo(f"part {number}: {case}", err=True)

    asyncio.run(serve(options, story(good_parts), stop, seconds, on_ready, on_part))


COMMANDS = (adapter, simulate)
