"""Run an archived cut through the kernel again, to read its curve or to judge it anew."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from cutwatch.method import verdict
from cutwatch.method.bank import Bank, air_of, assume_air
from cutwatch.method.follower import alarm_context, alarm_id
from cutwatch.method.layout import ALARMED, ENDED, LOG, STARTED, Records
from cutwatch.method.margins import Band
from cutwatch.method.profile import Curve
from cutwatch.method.records import Alarm, Calibration, Cut
from cutwatch.method.samples import Recording, from_trace


@dataclass(frozen=True)
class Rerun:
    curve: Curve
    # Raised by the first violation, if there was a band. It is yet to be given its limit version.
    alarm: Alarm | None


def rerun(
    recording: Recording,
    calibration: Calibration | None,
    band: Band | None = None,
    *,
    tared: bool = True,
) -> Rerun | None:
    """None if the rows do not hold the cut. With `tared` off, an uncalibrated load stays whole."""
    cut = recording.cut
    context = replace(cut.context, event="open", recorded=True)
    samples = from_trace(recording.trace(), context)
    samples = samples[samples["sequence"] <= cut.end_sequence]
    slots, log = np.zeros(len(samples), np.intp), np.zeros(len(samples), LOG)
    bank = Bank()
    bank.open(0, context)
    bank.calibrate(0, calibration)
    bank.expect(0, filter(None, [cut.feature]))
    s = bank.states[0]

    first, air_load, alarm = None, None, None
    index, raised = bank.run(samples, slots, 0, log)
    while raised:
        if raised & STARTED:
            first, alarm = index + 1, None
            s["joined"] = cut.disturbance == verdict.JOINED
            if cut.air:
                # The lead-in may be too short, or too near the cut before, to measure it again.
                assume_air(s, cut.air, calibration)
            air = air_of(s)
            s["untared"] = not calibration and not (air and tared)
            air_load = None if s["untared"] else air.load if air else 0.0
            if band:
                bank.pin(0, band)
        if raised & ALARMED and band and alarm is None:
            alarm = _late_alarm(cut, bank.states, cut.time)
        if raised & (STARTED | ENDED) == 0:
            s["raw_pending"] = 0
        index, raised = bank.run(samples, slots, index + 1, log)

    ticks = log[first:][log["cutting"][first:]]
    if first is None or not len(ticks):
        return None
    return Rerun(Curve(ticks, air_load), alarm)


def _late_alarm(cut: Cut, states: Records, time: datetime) -> Alarm:
    s = states[0]
    kind, message = verdict.describe_violation(s, cut.context.load_role)
    return Alarm(
        **alarm_context(cut.machine, cut.context),
        id=alarm_id(cut.id),
        kind=kind,
        severity=verdict.severity_of(s),
        message=message,
        time=time,
        detected=time,
        time_s=float(s["time"]),
        late=True,
        line=cut.feature.line if cut.feature else None,
        watch="own",
        cut=cut.id,
        sequence=int(s["sequence"]),
        value=float(s["value"]),
        limit=float(s["limit"]),
        window_s=verdict.window_of(s),
        path=float(s["path"]),
        source_machines=(cut.machine,),
    )
