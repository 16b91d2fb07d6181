"""What all subcommands share: options, errors, logging and stopping."""

import logging
import math
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from cutwatch.cli import memory_cap
from cutwatch.cli.running.lifeline import follow_parent
from cutwatch.errors import CutwatchError
from cutwatch.model.names import tidy_name
from cutwatch.telemetry.logs import LINES, start_logging

if TYPE_CHECKING:
    from cutwatch.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

BAD_INPUT = 2
# Not Python's own 1, which would tell a script that `check` had found an alarm.
INTERNAL_ERROR = 70
INTERRUPTED = 130
BROKEN_PIPE = 141
# The commands that end by themselves, and whose memory depends on the files that they are given.
ON_FILES = {
    *("backtest", "calibrate", "check", "cutter", "inspect"),
    *("learn", "limits", "plan", "replay", "study"),
}


class Commands(click.Group):
    def __call__(self, *args: Any, **options: Any) -> Any:
        """As a program of its own, which a caller of `main` is not."""
        if next((word for word in sys.argv[1:] if word in self.commands), None) in ON_FILES:
            try:
                memory_cap.go_on_in_a_child()
            except CutwatchError as error:
                with suppress(CutwatchError):
                    start_logging()
                _give_up(error)
        return super().__call__(*args, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            start_logging()
            return super().invoke(context)
        except CutwatchError as error:
            _give_up(error)
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            context.exit(BROKEN_PIPE)
        except (click.ClickException, click.exceptions.Exit, click.Abort, SystemExit):
            raise
        # A panic in polars is no Exception.
        except BaseException as error:
            if memory_cap.lacked_memory(error):
                _give_up(memory_cap.out_of_memory())
            logging.exception("internal error")
            context.exit(INTERNAL_ERROR)


def _give_up(error: CutwatchError) -> NoReturn:
    click.echo(LINES.last_words(error), err=True)
    sys.exit(BAD_INPUT)


class Finite(click.types.FloatParamType):
    """Any finite number. Click's own type lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number", param, ctx)
        return number


class Number(Finite, click.FloatRange):
    """A finite number in a range."""


class _Name(click.types.StringParamType):
    """A machine's, tool's or material's name, tidied as it is everywhere."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tidy_name(value) or value


NAME = _Name()


def common_options(command: Command) -> Command:
    """`--home` and `--json`, which may stand before or after the subcommand."""

    def remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
        if value:
            context.meta[f"cutwatch.{parameter.name}"] = value

    home = click.option(
        "--home",
        type=click.Path(file_okay=False, path_type=Path),
        expose_value=False,
        callback=remember,
        help="The plant's folder. [default: CUTWATCH_HOME, or ~/.cutwatch]",
    )
    json = click.option(
        "--json", is_flag=True, expose_value=False, callback=remember, help="Print JSON Lines."
    )
    return home(json(command))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("cutwatch.json"))


def settings() -> "Settings":
    from cutwatch.settings import load_settings

    return load_settings(click.get_current_context().meta.get("cutwatch.home"))


def stop_signal(supervised: bool = False) -> threading.Event:
    """Set by SIGINT or SIGTERM and, under `up`, when that says so."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        # The interrupted code may hold the event's lock, so another thread must set it.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    if supervised:
        follow_parent(stop)
    return stop
