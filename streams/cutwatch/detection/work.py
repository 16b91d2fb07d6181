"""Keep a channel up to date with its work: what its stream, the MES and the catalogue say."""

from dataclasses import replace

from cutwatch.detection import setup
from cutwatch.detection.fast_cuts import fast_among, fast_cuts
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.track import Track
from cutwatch.limits.naming.editions import with_job
from cutwatch.limits.naming.index import index_of
from cutwatch.limits.naming.labels import kinds_of
from cutwatch.limits.naming.operations import scope_of
from cutwatch.limits.naming.sisters import sought_as
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.cut import Signature


def begin_on_spindle(track: Track, channel: ChannelState, catalogue: Catalogue) -> None:
    """Start afresh on the spindle that the stream reports. No cut may be open."""
    # First what cannot fail, so that the kernel reads the right columns whatever follows.
    track.context = track.reported or track.context
    setup.attach_spindle(channel, track.context)
    track.machine = catalogue.machine(track.machine.name)
    channel.spindle.sensitivity = track.machine.sensitivity
    setup.calibrate(channel, track.machine.calibration_for(track.context.load_role))
    setup.calibrate_axes(channel, track.machine, track.context)
    track.context = with_job(track.machine.complete(track.context), catalogue)
    prepare_job(track, channel, catalogue)


def take_up_machine(track: Track, channel: ChannelState, catalogue: Catalogue) -> None:
    """Take up a changed machine record. No cut may be open."""
    before, machine = track.machine, catalogue.machine(track.machine.name)
    if machine is not before:
        track.machine, role = machine, track.context.load_role
        channel.spindle.sensitivity = machine.sensitivity
        if machine.calibration_for(role) != before.calibration_for(role):
            setup.calibrate(channel, machine.calibration_for(role))
        if machine.axes != before.axes:
            setup.calibrate_axes(channel, machine, track.context)
    take_up_work(track, channel, catalogue)


def take_up_news(track: Track, channel: ChannelState, catalogue: Catalogue) -> None:
    """As `take_up_machine`, but quick where the catalogue has changed only for other machines."""
    same_machine = catalogue.machine(track.machine.name) is track.machine
    job = with_job(track.reported or track.context, catalogue).program_digest
    if track.awaits_plan or not same_machine or job != track.context.program_digest:
        take_up_machine(track, channel, catalogue)


def is_over(track: Track) -> bool:
    """Whether the open cut is a tool's whole work, and another tool has been called."""
    if not (track.cut and track.context.by_place and track.reported):
        return False
    return track.machine.complete(track.reported).tool != track.context.tool


def take_up_work(track: Track, channel: ChannelState, catalogue: Catalogue) -> None:
    """Follow the stream and the MES. An open cut keeps the work that it began with."""
    latest, before = track.machine.complete(track.reported or track.context), track.context
    if track.cut:
        if latest.block != before.block:
            track.context = replace(before, block=latest.block)
        return
    # Should the lookup fail, the next cut is still listed under its own tool.
    track.context = latest
    track.context = latest = with_job(latest, catalogue)
    if (latest.tool, latest.part) != (before.tool, before.part):
        track.tool_cuts = 0
    if latest.program_digest != before.program_digest:
        track.guesses = ()
    if _job(latest) != _job(before) or (track.awaits_plan and _has_plan(latest, catalogue)):
        prepare_job(track, channel, catalogue)


def prepare_job(track: Track, channel: ChannelState, catalogue: Catalogue) -> None:
    """Read a job's plan, and ask for its limits so that they are at hand for its first cut."""
    context = track.context
    program = catalogue.program(context.program_digest) if context.program_digest else None
    track.awaits_plan = bool(context.program_digest and not program)
    name, taught = track.machine.name, list[Signature]()
    for each in sought_as(context, track.machine.sisters):
        known = catalogue.limits(scope_of(name, each)) or {}
        taught += fast_among(index_of(known.get(name, ())).cutting_data)
        for feature in kinds_of(program) if program else ():
            catalogue.limits(scope_of(name, each, feature))
    setup.expect_cuts(channel, (*taught, *(fast_cuts(program, context.tool) if program else ())))


def _job(context: Context) -> tuple[str | None, ...]:
    return context.program_digest, context.tool, context.material


def _has_plan(context: Context, catalogue: Catalogue) -> bool:
    return bool(context.program_digest and catalogue.program(context.program_digest))
