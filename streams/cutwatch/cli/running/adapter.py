"""The commands that connect real controls, and that stand in for one."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import Number, common_options, settings, stop_signal, wants_json
from cutwatch.cli.output import print_json, print_table, tell
from cutwatch.cli.running.observed import observed, when_ready
from cutwatch.cli.running.roles import supervised_option

if TYPE_CHECKING:
    from cutwatch.adapters.publishing.link import Link

UNWATCHED = 3


@click.command()
@click.option("--machine", "machines", multiple=True, help="Only this one. Repeatable.")
@click.option(
    "--test",
    type=Number(0.1, 86_400),
    metavar="SECONDS",
    help="Only listen, and report what arrives. Needs no Kafka. Status 3 if some gave no samples.",
)
@supervised_option
@common_options
@observed
def adapter(machines: tuple[str, ...], test: float | None, supervised: bool) -> None:
    """Publish the machines that have an adapter in cutwatch.toml."""
    stop = stop_signal(supervised)
    from cutwatch.adapters.service import configured, run_adapters, try_adapters
    from cutwatch.bus.addresses import find_addresses
    from cutwatch.settings.adapters import in_home

    plant = settings()
    sources = configured(plant, machines)
    if test:
        logging.getLogger("cutwatch.adapters").setLevel(logging.ERROR)
        timer = threading.Timer(test, stop.set)
        timer.daemon = True
        timer.start()
        links = try_adapters(plant, sources, stop)
        _report(links)
        watched = all(k.samples and "source_too_slow" not in k.notices.problems for k in links)
        click.get_current_context().exit(0 if watched else UNWATCHED)
    logging.getLogger("cutwatch.adapters").setLevel(logging.INFO)
    kafka = find_addresses(plant).need_kafka()
    kafka.create_topics()
    if folders := [
        in_home(plant.home, each.programs) for each in sources.values() if each.programs
    ]:
        from cutwatch.jobs.program_folders import follow_folders

        # An embedded Redis moves when `up` restarts, and its `recompute` publishes within a second.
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
    from cutwatch.adapters.publishing.link import visible_at

    rows = []
    for link in links:
        context = link.context if link.samples else None
        work = {field: link.naming.fields[field] for field in ("program", "tool", "material")}
        signals, problems = context.signals if context else (), [*link.notices.problems.values()]
        if wants_json():
            print_json(
                {"machine": link.machine, "samples": link.samples, "gaps": link.gaps}
                | {"period_s": context and context.period_s, "measured_period_s": link.pace_s}
                | {"signals": signals, **work, "problems": problems}
            )
        periods = [s and f"{s * 1e3:.4g} ms" for s in (context and context.period_s, link.pace_s)]
        named = ", ".join(filter(None, work.values()))
        rows.append((link.machine, link.samples, link.gaps, *periods, " ".join(signals), named))
    if wants_json():
        return
    print_table(("machine", "samples", "gaps", "period", "measured", "signals", "work"), rows)
    for link in links:
        notes = list(link.notices.problems.values())
        if link.samples and link.context:
            notes.append(visible_at(max(link.pace_s or 0.0, link.context.period_s)))
        for note in notes or ([] if link.samples else ["nothing arrived"]):
            tell(f"{link.machine}: {note}")


@click.command()
@click.argument("protocol", type=click.Choice(["mqtt", "edge", "mtconnect", "opcua", "folder"]))
@click.option("--machine", default="simulated-lathe", show_default=True, help="Its name.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="On loopback. [default: a free one]"
)
@click.option("--broker", metavar="URL", help="For mqtt and edge. [default: start Mosquitto]")
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), help="For folder.")
@click.option("--period-ms", type=Number(1, 100), help="[default: usual for the protocol]")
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

    from cutwatch.lab.controls.lathe import story
    from cutwatch.lab.controls.serve import Options, serve, toml_of
    from cutwatch.model.names import check_name

    options = Options(protocol, check_name("machine", machine), port, broker, folder, period_ms)

    def on_ready(section: dict[str, object]) -> None:
        if wants_json():
            print_json({"machine": machine, "adapter": section})
        else:
            click.echo("Paste this into cutwatch.toml, then start `cutwatch up`:\n", err=True)
            click.echo(toml_of(machine, section))

    def on_part(number: int, case: str) -> None:
        click.echo(f"part {number}: {case}", err=True)

    asyncio.run(serve(options, story(good_parts), stop, seconds, on_ready, on_part))


COMMANDS = (adapter, simulate)
