"""Classify waveforms, and raise an alarm when a cutter's state changes."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from cutwatch.cutter import tracking
from cutwatch.cutter.evidence import Evidence
from cutwatch.cutter.reasons import NO_MODEL, SILENT, Blindness, WhyBlind
from cutwatch.cutter.recording import Currents, NoCuttingError, UnjudgedError
from cutwatch.cutter.tracking import Belief
from cutwatch.cutter.waveform import Waveform
from cutwatch.errors import InputError
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Severity
from cutwatch.model.names import check_name, derive_id
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import cutter_models, cutter_states
from cutwatch.store.sql.tools.cutter_models import ModelVersion
from cutwatch.store.sql.tools.cutter_states import CutterState
from cutwatch.telemetry import clock

if TYPE_CHECKING:
    from cutwatch.cutter.model import Model

# A stream that sends nothing for this long, and has not signed off, is reported.
SILENCE_S = 60.0
# For each cutter, so that a waveform which Kafka repeats is recognised.
STREAMS_REMEMBERED = 32
# Loaded models, which bounds the agent's memory.
MODELS_KEPT = 128
SEVERITIES: dict[str, Severity] = {"good": "info", "broken": "critical"}
# A kind, a severity and a message.
News = list[tuple[str, Severity, str]]


class CutterAgent:
    def __init__(self, database: Database, raise_alarm: Callable[[Alarm], None]) -> None:
        self._database = database
        self._raise_alarm = raise_alarm
        self._loaded: dict[str, Model] = {}
        self._lock = threading.Lock()
        # For each streaming machine: its last waveform's time, and when that was first seen here.
        self._quiet: dict[str, tuple[datetime, float]] = {}

    def __call__(self, waveform: Waveform) -> None:
        """Take in a waveform. Taking it in again changes nothing.

        An alarm is sent before the state is stored: a crash between the two repeats it, same id.
        """
        with self._lock:
            self._take(waveform)

    def notice_silence(self, now_s: float) -> None:
        """Tell of each judged cutter whose stream has stopped without ending. Call it regularly.

        `now_s` is monotonic: neither a source's clock nor a time when nobody listened counts.
        """
        with self._database.read() as connection:
            states = cutter_states.select(connection, clock.now())
        in_spindle = {state.machine: state for state in sorted(states, key=lambda each: each.time)}
        for machine, state in in_spindle.items():
            if not (state.streaming and state.belief.state) or state.told_blind:
                self._quiet.pop(machine, None)
            elif machine not in self._quiet or self._quiet[machine][0] != state.time:
                self._quiet[machine] = (state.time, now_s)
            elif now_s - self._quiet[machine][1] >= SILENCE_S:
                with self._lock:
                    self._tell_silence(state)

    def _tell_silence(self, state: CutterState) -> None:
        stream, sequence, _ = state.heard[-1]
        ((kind, severity, message),) = _blindness(SILENT)
        self._raise_alarm(
            Alarm(
                id=derive_id(state.machine, state.tool, stream, sequence, kind, state.events),
                machine=state.machine,
                category="cutter",
                kind=kind,
                severity=severity,
                message=message,
                time=clock.now(),
                detected=clock.now(),
                simulated=state.simulated,
                stream=stream,
                tool=state.tool,
            )
        )
        with self._database.write() as connection:
            # A waveform may have come meanwhile. The next one then ends the alarm.
            state = cutter_states.find(connection, state.machine, state.tool, clock.now()) or state
            belief = replace(tracking.afresh(state.belief), blind=SILENT)
            state = replace(state, belief=belief, told_blind=True, events=state.events + 1)
            cutter_states.save(connection, state)

    def _take(self, waveform: Waveform) -> None:
        machine, time = check_name("machine", waveform.machine), waveform.time
        tool = waveform.tool and check_name("tool", waveform.tool)
        check_name("stream", waveform.stream)
        recording = waveform.recording()
        with self._database.read() as connection:
            version = cutter_models.for_machine(connection, machine)
            # Any fast recording is sent as waveforms, also in a plant that classifies no cutters.
            expected = (version or cutter_models.newest(connection)) is not None
            state = cutter_states.find(connection, machine, tool, time)
        state = state or CutterState(machine=machine, tool=tool or None, since=time, time=time)
        if any(
            stream == waveform.stream and waveform.sequence <= sequence and time <= sent
            for stream, sequence, sent in state.heard
        ):
            return

        before, model = state.belief, str(version) if version else None
        if model != state.model or not state.heard or state.heard[-1][0] != waveform.stream:
            before = tracking.afresh(before)
        if before.blind == SILENT or (model and not state.model):
            before = replace(before, blind=None)
        after = self._judge(before, version, recording, waveform.last)
        blind = expected and after.blind is not None
        events = _blindness(after.blind) if blind != state.told_blind else []
        events += _change(before, after)
        for number, (kind, severity, message) in enumerate(events, state.events):
            name = derive_id(machine, tool, waveform.stream, waveform.sequence, kind, number)
            text = f"{message} (model {model})" if model else message
            self._raise_alarm(_alarm(waveform, name, kind, severity, text))

        heard = [each for each in state.heard if each[0] != waveform.stream]
        heard.append((waveform.stream, waveform.sequence, time))
        state = replace(state, time=time, model=model, events=state.events + len(events))
        state = replace(state, belief=after, told_blind=blind, heard=heard[-STREAMS_REMEMBERED:])
        state = replace(state, streaming=not waveform.last, simulated=waveform.simulated)
        with self._database.write() as connection:
            cutter_states.save(connection, state)

    def _judge(
        self, belief: Belief, version: ModelVersion | None, recording: Currents, last: bool
    ) -> Belief:
        if version is None:
            return replace(belief, blind=NO_MODEL)
        try:
            model = self._model(version)
        except InputError as error:
            return replace(belief, blind=Blindness(WhyBlind.FAILED, str(error)))
        cause = None
        try:
            belief = tracking.with_evidence(belief, model.evidence(recording))
        except NoCuttingError:
            if not last:
                return belief
        except UnjudgedError as error:
            cause = Blindness(WhyBlind.FAILED, str(error))
            foreign = np.zeros((tracking.FEW // 2, len(model.states)))
            belief = tracking.with_evidence(belief, Evidence(foreign, belief.sharpness))
        belief = tracking.review(belief, model.states, ending=last, cause=cause)
        return tracking.afresh(belief) if last else belief

    def _model(self, version: ModelVersion) -> "Model":
        if (key := str(version)) not in self._loaded:
            if len(self._loaded) >= MODELS_KEPT:
                del self._loaded[next(iter(self._loaded))]
            with self._database.read() as connection:
                self._loaded[key] = cutter_models.load(connection, version)
        return self._loaded[key]


def _blindness(cause: Blindness | None) -> News:
    if cause:
        return [("cutter_unknown", "warning", f"the cutter is not judged: {cause}")]
    return [("cutter_recognised", "info", "the cutter is judged again")]


def _change(before: Belief, after: Belief) -> News:
    if after.state is None or after.state == (before.state or "good"):
        return []
    was = f", and was {before.state}" if before.state else ""
    message = f"the cutter looks {after.state} with {after.confidence:.0%} confidence{was}"
    severity = SEVERITIES.get(after.state, "warning")
    return [(f"cutter_{after.state}", severity, message.replace("_", " "))]


def _alarm(waveform: Waveform, name: str, kind: str, severity: Severity, message: str) -> Alarm:
    return Alarm(
        id=name,
        machine=waveform.machine,
        category="cutter",
        kind=kind,
        severity=severity,
        message=message,
        time=waveform.time,
        detected=clock.now(),
        time_s=waveform.sequence / waveform.rate_hz,
        simulated=waveform.simulated,
        stream=waveform.stream,
        sequence=waveform.sequence,
        tool=waveform.tool,
    )
