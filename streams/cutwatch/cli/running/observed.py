"""Give a role its metrics and health endpoint, if a port is asked for."""

import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import click

from cutwatch.cli.common import Command, settings
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.logs import LINES

PORT_VARIABLE = "CUTWATCH_METRICS_PORT"
HOST_VARIABLE = "CUTWATCH_METRICS_HOST"
# The servers that each role cannot work without. Under `up`, their ports count up in this order.
NEEDS = {
    "monitor": ("kafka",),
    "process": ("kafka", "database"),
    "recompute": ("kafka", "database", "redis"),
    "serve": ("database",),
    "adapter": ("kafka",),
    "react": ("kafka",),
}


def metrics_options(command: Command) -> Command:
    port = click.option(
        "--metrics-port",
        type=click.IntRange(1, 65536 - len(NEEDS)),
        envvar=PORT_VARIABLE,
        show_envvar=True,
        help="Serve /metrics, /healthz and /readyz here. Under `up`, a port a role, from this on.",
    )
    host = click.option(
        "--metrics-host",
        default="127.0.0.1",
        envvar=HOST_VARIABLE,
        show_envvar=True,
        show_default=True,
        help="They need no sign-in, and tell the machines' names.",
    )
    return port(host(command))


def observed(command: Command) -> Command:
    """For the function of a role's command, which is named as the role."""
    role = command.__name__

    @functools.wraps(command)
    def run(metrics_port: int | None, metrics_host: str, **options: Any) -> None:
        LINES.role = role
        if LINES.as_json:
            logging.getLogger(__name__).setLevel(logging.INFO)
        if metrics_port and options["supervised"]:
            metrics_port += list(NEEDS).index(role)
        # Run in a role's container, these would find its port taken.
        if options.get("test") or ("every" in options and not options["every"]):
            metrics_port = None
        with _endpoint(role, metrics_host, metrics_port):
            command(**options)

    return cast(Command, metrics_options(run))


def hand_down(port: int | None, host: str = "") -> None:
    """Have the roles that this process starts serve from this port on, or not at all."""
    os.environ.update({PORT_VARIABLE: str(port or ""), HOST_VARIABLE: host})


def when_ready(line: str, *, to_errors: bool) -> Callable[[], None]:
    """What a role calls once it has started."""

    def announce() -> None:
        HEALTH.report("start", None)
        logging.getLogger(__name__).info("ready")
        click.echo(line, err=to_errors)

    return announce


@contextmanager
def _endpoint(role: str, host: str, port: int | None) -> Iterator[None]:
    if not port:
        yield
        return
    from cutwatch.admin.probes import probes_for
    from cutwatch.telemetry.endpoint import serving

    with serving(role, host, port, probes_for(settings(), NEEDS[role])):
        yield
