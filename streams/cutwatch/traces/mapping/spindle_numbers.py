"""Checking the numbers by which a trace says which spindle each channel works on."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.roles import (
    PARTS,
    SPINDLES,
    channel_role,
    spindles_in,
)
from cutwatch.model.signals import Trace
from cutwatch.traces.mapping.changes import NOT_A_NUMBER, condense

log = logging.getLogger(__name__)


def without_stray_spindle_column(path: Path, trace: Trace, column: str) -> Trace:
    """Where there is one spindle, a column called Spindle may well hold ON, CW or a speed."""
    further = any(PARTS[role].spindle not in (None, 1) for role in trace.signals)
    numbers = {change.spindle for change in trace.changes if change.channel == 1}
    if further or numbers <= {None, *SPINDLES}:
        return trace
    log.warning(
        "%s: column '%s' is left out, as it does not hold a spindle's number from 1 to %d",
        *(path, column, SPINDLES[-1]),
    )
    changes = (replace(c, spindle=None) if c.channel == 1 else c for c in trace.changes)
    return replace(trace, changes=condense(changes))


def check_spindle_numbers(trace: Trace, columns: Mapping[str, str]) -> Iterator[str]:
    """Refuses a number that no spindle can have, and notes each spindle that the trace lacks."""
    firsts = {(c.channel, c.spindle): c.row for c in trace.changes[::-1] if c.spindle is not None}
    for (channel, number), row in sorted(firsts.items(), key=lambda each: each[1]):
        column = columns[channel_role(channel, "spindle")]
        place = f"column '{column}' at {trace.time[row]:g} s"
        if number not in SPINDLES:
            found = "holds no whole number" if number == NOT_A_NUMBER else f"holds {number}"
            raise InputError(
                f"{place} {found}, and must be the number of the spindle that channel {channel} "
                f"works on, from 1 to {SPINDLES[-1]}"
            )
        if number not in spindles_in(trace.signals):
            yield (
                f"{place} names spindle {number}, whose speed and load the trace lacks, "
                "so cuts on it are unmonitored"
            )
