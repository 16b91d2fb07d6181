"""Simulated machines and parts, as the tests of every level use them."""

from dataclasses import replace
from functools import cache

import numpy as np

from cutwatch import sim
from cutwatch.model.recording import Stream, describe
from cutwatch.traces import Run, write_trace
from cutwatch.traces.plans import program_from_text

FLEET = {lathe.name: lathe for lathe in sim.build_fleet(3, ("A", "A", "A", "B", "C"))}
FACING = sim.facing(4)
TURNING = sim.turning()


def stream_of(machine, trace, job=FACING, **context):
    names = {"program": job.name, "program_digest": job.name, "tool": job.tool}
    names |= {"material": job.material, "simulated": True}
    return Stream(machine, trace, describe(trace, **names | context))


@cache
def run_of(lathe, case, seed, job=FACING, period_s=0.008):
    return sim.simulate(FLEET[lathe], job, case, seed=seed, period_s=period_s)


def part(lathe, case="ok", seed=100, job=FACING, period_s=0.008, machine=None, **context):
    trace = run_of(lathe, case, seed, job, period_s).trace
    return stream_of(machine or lathe, trace, job, **context)


def planned(stream, text):
    """The stream as a run of this NC program, which the method may then read."""
    program = program_from_text(text, "job.mpf")
    context = replace(stream.context, program="job.mpf", program_digest=program.digest)
    return _with_trace(replace(stream, context=context, program=program), stream.trace)


def good_parts(lathe, count=9, first=0, **options):
    return [part(lathe, "ok", seed, **options) for seed in range(first, first + count)]


def parameterisation(lathe, machine=None, period_s=0.008):
    trace = sim.parameterisation_run(FLEET[lathe], seed=0, period_s=period_s)
    return Stream(machine or lathe, trace, describe(trace))


def with_signals(stream, **signals):
    """The same stream with some signals changed, or dropped if None."""
    merged = {**stream.trace.signals, **signals}
    trace = replace(stream.trace, signals={k: v for k, v in merged.items() if v is not None})
    return _with_trace(stream, trace)


def with_rows(stream, rows):
    """The same stream with only these rows, in this order."""
    old = stream.trace
    rows = np.arange(len(old))[rows]
    signals = {role: values[rows] for role, values in old.signals.items()}
    trace = replace(old, time=old.time[rows], sequence=old.sequence[rows], signals=signals)
    return _with_trace(stream, trace)


def _with_trace(stream, trace):
    names = ("program", "program_digest", "tool", "material", "part", "simulated")
    context = describe(trace, **{name: getattr(stream.context, name) for name in names})
    return replace(stream, trace=trace, context=context)


def save(folder, streams, job=FACING):
    """Write streams as files beside their program; returns their runs, and a list of those."""
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / f"{job.name}.mpf"
    program.write_text(job.program)
    runs, lines = [], ["file,machine,program,tool,material"]
    for stream in streams:
        path = folder / f"{stream.machine}-{stream.context.stream}.csv"
        write_trace(stream.trace, path)
        runs.append(Run(path, stream.machine, program, job.tool, job.material))
        lines.append(f"{path.name},{stream.machine},{program.name},{job.tool},{job.material}")
    listing = folder / f"runs-{streams[0].machine}-{streams[0].context.stream}.csv"
    listing.write_text("\n".join(lines) + "\n")
    return runs, listing


TWIN_JOB = sim.random_job(1, turrets=2, driven_tool=True)
CENTRE = sim.random_centre(1)
SUB_SPINDLE_TOOL = "BACKDRILL7"


@cache
def made_whole(case="ok", seed=100, tool=None, job=TWIN_JOB, **options):
    conditions = sim.PartConditions(seed=seed, case=case, tool=tool)
    return sim.make_part(CENTRE, job, conditions, sim.RecordingOptions(**options))


def whole_part(*conditions, machine="twin", **options):
    """By default of two turrets, a sub-spindle and a driven tool."""
    trace = made_whole(*conditions, **options).trace
    return Stream(machine, trace, describe(trace, material="C45", simulated=True))


def centre_parameterisation(machine="twin"):
    trace = sim.centre_parameterisation_run(CENTRE, TWIN_JOB, seed=0)
    return Stream(machine, trace, describe(trace))


MILL_MAP = {
    "y": "ActPos1stEnc32 [u1; 2]",
    "z": "ActPos1stEnc32 [u1; 3]",
    "spindle_angle": "ActPos1stEnc32 [u1; 4]",
    "spindle_current": "ActCurr32 [u1; 4]",
}


def mill_files(shared_data):
    """The real milling traces, by label."""
    folder = shared_data / "sinumerik-mill"
    files = {}
    for line in (folder / "labels.csv").read_text().splitlines()[1:]:
        name, label = line.split(",")
        files.setdefault(label, []).append(folder / name)
    return files
