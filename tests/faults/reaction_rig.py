"""The whole chain on real servers, from lathes' gateways to their PLCs, judged at the PLCs."""

import json
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count, pairwise

import paho.mqtt.client as paho
from base_rig import BaseRig
from baseline import published
from rig import PARTITIONS
from roles import SCHEDULED, Roles

from cutwatch.lab.controls.mosquitto import mosquitto
from cutwatch.model.alarm import Alarm
from cutwatch.model.reactions import Ground, ReactionStep, StepKind
from cutwatch.reactions.policy import PROMPT_S, shown_at
from cutwatch.store.sql import tables
from node_servers import node_server
from parts import FACING, good_parts, part
from plcs import OpcUaPlcs, modbus_plcs, resetting, settings_text
from sites import eventually, open_site

MODBUS, OPC_UA = 6, 2
NAMES = [f"lathe-{number}" for number in range(MODBUS + OPC_UA)]
CASES = ("ok", "breakage")
PERIOD_S, BURST = 0.008, 5
# Each simulated cut begins at rest, so the counter skips between two.
SKIP = 100
# Each cut makes a part, and so many parts share the id of their batch.
BATCH_PARTS = 12
OPERATOR_S = 1.0
# The heartbeat has stopped if it does not change for this long.
STOPPED_S = 1.5
# From a break until its action, if nothing is wrong.
WITHIN_S = 3.0
UNNAMED = {"program": None, "program_digest": None}


@dataclass
class Break:
    """When its gateway sent the sample that shows it, and the last of its cut."""

    shown: float
    ended: float = float("inf")


class Gateways:
    """Lathes that publish over MQTT in real time. Every second cut breaks, and none ever stops."""

    def __init__(self, port, site):
        self.breaks = {name: [] for name in NAMES}
        self.parts_began = {name: [] for name in NAMES}
        self.breaking = True
        self._streams = [part("A1", case, machine=NAMES[0], **UNNAMED) for case in CASES]
        reports = list(site.plant.check(self._streams))
        self._shows = [each.alarms[0].sequence if each.alarms else None for each in reports]
        self._ends = [each.cuts[-1].end_sequence for each in reports]
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()
        self._client.disconnect()

    def _work(self):
        lathes, began = [self._make(name, n) for n, name in enumerate(NAMES)], time.monotonic()
        for tick in count():
            if self._done.wait(max(began + tick * BURST * PERIOD_S - time.monotonic(), 0)):
                return
            for lathe in lathes:
                next(lathe)

    def _make(self, name, place):
        # They start one after another, so that at any moment some break is near.
        yield from range(place * 2 * len(self._streams[0].trace) // BURST // len(NAMES))
        sent = 0
        for number in count():
            case = number % len(CASES) if self.breaking else 0
            trace, shows = self._streams[case].trace, self._shows[case]
            work = {"tool": FACING.tool, "material": FACING.material}
            work["part"] = f"{name}/{number // BATCH_PARTS}"
            self.parts_began[name].append(time.time())
            for first in range(0, len(trace), BURST):
                rows = range(first, min(first + BURST, len(trace)))
                if shows in rows:
                    self.breaks[name].append(Break(time.time()))
                if shows and self._ends[case] in rows:
                    self.breaks[name][-1].ended = time.time()
                signals = {role: x[first : rows.stop].tolist() for role, x in trace.signals.items()}
                message = {"sequence": [sent + row for row in rows], **signals, **work}
                self._client.publish(name, json.dumps(message))
                yield
            sent += len(trace) + SKIP


class ReactionRig(BaseRig):
    def __init__(self, site, roles, local, sides, gateways):
        super().__init__(site)
        self.roles, self.local, self.sides, self.gateways = roles, local, sides, gateways
        self._audited = time.time()

    def times(self, machine, name, value=None):
        plcs, plc = self.sides[machine]
        return plcs.times(name, plc, value)

    def is_stopped(self):
        return any(plcs.is_set("stop_now", plc) for plcs, plc in self.sides.values())

    def acting(self):
        """The worker that has last connected to the PLCs."""
        return max(self.roles.all("react"), key=self._last_connected)

    def await_heartbeats(self):
        since = time.time()
        eventually(
            lambda: all(self.times(name, "heartbeat")[-1:] > [since] for name in NAMES),
            "heartbeats",
        )

    def silences(self, machine, since):
        """From when to when its heartbeat stood still, of the times that ended after `since`."""
        beats = pairwise([*self.times(machine, "heartbeat"), time.time()])
        return [(last, then) for last, then in beats if then - last > STOPPED_S and then > since]

    def audit(self):
        """Let the lathes cut well until all is answered, and count all since the last audit."""
        self.problems += self.roles.revive()
        self.await_heartbeats()
        self.gateways.breaking = False
        time.sleep(5 + WITHIN_S)
        eventually(lambda: not any(p.actions(n) for p, n in self.sides.values()), "the resets")
        self.drain("process")
        since, self._audited = self._audited, time.time()
        alarms = {}
        for alarm, _ in published(self.site, "alarms", Alarm):
            if alarm.cause and alarm.detected.timestamp() > since:
                alarms.setdefault((alarm.id, alarm.escalated), alarm)
        steps = [step for step, _ in published(self.site, "reactions", ReactionStep)]
        counts = dict.fromkeys(("breaks", "stops", "late", "long_gone", "unseen"), 0)
        counts |= dict.fromkeys(("lost", "invented", "in_wrong_cut"), 0)
        for machine in NAMES:
            own = [alarm for alarm in alarms.values() if alarm.machine == machine]
            self._audit_breaks(machine, since, own, counts)
            self._audit_actions(machine, since, own, steps, counts)
        for kind in ("lost", "invented", "in_wrong_cut"):
            self.require(not counts[kind], f"{counts[kind]} action(s) {kind}")
        self.require(counts["stops"], "no machine was stopped")
        reset = {step.reaction.alarm for step in steps if step.kind is StepKind.RESET}
        eventually(
            lambda: not reset & {row.id for row in self.site.rows(tables.alarms, state="raised")},
            "resets to acknowledge their alarms",
        )
        self.gateways.breaking = True
        return counts

    def _audit_breaks(self, machine, since, alarms, counts):
        """A break is acted on at once, or else its PLC knows that nothing is watching."""
        breaks = [each for each in self.gateways.breaks[machine] if each.shown > since]
        stops = [when for when in self.times(machine, "stop_now", True) if when > since]
        silences = self.silences(machine, since)
        counts["breaks"] += len(breaks)
        counts["stops"] += len(stops)
        counts["unseen"] += max(len(breaks) - len({alarm.id for alarm in alarms}), 0)
        counts["in_wrong_cut"] += sum(
            not any(each.shown - 1 < when < each.ended + PROMPT_S for each in breaks)
            for when in stops
        )
        for each in breaks:
            # A cut that was joined after an outage has no limits, which `watching` shows.
            told = any(last < each.shown + WITHIN_S and each.shown < end for last, end in silences)
            told = told or not self._was_set(machine, "watching", each.shown - 0.2, each.shown)
            acted = self._was_set(machine, "reject_part", each.shown, each.shown + WITHIN_S)
            self.require(acted or told, f"{machine} ran on after a break, with its signals set")

    def _audit_actions(self, machine, since, alarms, steps, counts):
        """Every reaction to a break sets `reject_part`, so each rise of it needs an alarm."""
        rises = [when for when in self.times(machine, "reject_part", True) if when > since]
        unanswered = sorted(alarm.detected.timestamp() for alarm in alarms)
        for rise in rises:
            counts["invented"] += not (unanswered and unanswered.pop(0) < rise)
        for alarm in alarms:
            own = {
                step.kind: step
                for step in steps
                if (step.reaction.alarm, step.reaction.escalated) == (alarm.id, alarm.escalated)
            }
            grounds = [ground for step in own.values() for ground in step.reaction.grounds]
            decided = own[StepKind.DECIDED].time.timestamp() if StepKind.DECIDED in own else None
            counts["late"] += Ground.LATE in grounds
            if Ground.LONG_GONE in grounds:
                counts["long_gone"] += 1
                shown, began = shown_at(alarm).timestamp(), self.gateways.parts_began[machine]
                counts["lost"] += sum(shown < each < decided for each in began) < 2
            else:
                arrived = StepKind.READ_BACK in own and StepKind.RESET in own
                after = alarm.detected.timestamp(), time.time()
                counts["lost"] += not (arrived and self._was_set(machine, "reject_part", *after))
            resets = [
                each.time.timestamp()
                for each in steps
                if each.kind is StepKind.RESET and each.reaction.alarm == alarm.id
            ]
            repeats = [
                each
                for each in steps
                if each.kind is StepKind.WRITTEN
                and (each.reaction.alarm, each.reaction.escalated) == (alarm.id, alarm.escalated)
                and not alarm.escalated
                and resets
                and each.time.timestamp() > min(resets)
            ]
            self.require(not repeats, f"alarm {alarm.id} acted again after its reset")

    def _was_set(self, machine, name, start, end):
        """At any time between these two."""
        rises, falls = (self.times(machine, name, value) for value in (True, False))
        spans = zip(rises, [*falls, float("inf")], strict=False)
        return any(rise <= end and fall > start for rise, fall in spans)

    def _last_connected(self, process):
        lines = (json.loads(x) for x in self.roles.output(process).splitlines() if x[:1] == "{")
        return max((x["time"] for x in lines if "connected to" in x["message"]), default="")


@contextmanager
def open_reaction_rig(home, local):
    """An adapter, two monitors, two `react` workers, the Faust app and `recompute`."""
    with ExitStack() as stack:
        site = stack.enter_context(open_site(home, local.addresses, PARTITIONS))
        site.environment["CUTWATCH_LOG_FORMAT"] = "json"
        site.plant.learn([x for name in NAMES for x in good_parts("A1", machine=name, **UNNAMED)])
        modbus = stack.enter_context(modbus_plcs(home, MODBUS))
        server = stack.enter_context(node_server(home))
        opcua = stack.enter_context(closing(OpcUaPlcs(server, OPC_UA)))
        places = [(modbus, n) for n in range(MODBUS)] + [(opcua, n) for n in range(OPC_UA)]
        sides = dict(zip(NAMES, places, strict=True))
        port = stack.enter_context(mosquitto())
        source = {"protocol": "mqtt", "url": f"mqtt://127.0.0.1:{port}", "period_ms": 8}
        sections = {"servers": {"partitions": PARTITIONS}}
        for name, (plcs, plc) in sides.items():
            sections[f"machines.{name}.adapter"] = source | {"topic": name}
            sections[f"machines.{name}.reaction"] = plcs.section(plc) | {"armed": True}
        (home / "cutwatch.toml").write_text(settings_text(sections))
        site.kafka.create_topics()
        roles = Roles(site)
        stack.callback(roles.close)
        roles.ready(roles.start(*SCHEDULED))
        names = ("monitor", "monitor", "react", "react", "process", "adapter")
        roles.ready(*(roles.start(name) for name in names))
        gateways = stack.enter_context(closing(Gateways(port, site)))
        stack.enter_context(resetting(list(sides.values()), OPERATOR_S))
        rig = ReactionRig(site, roles, local, sides, gateways)
        rig.await_heartbeats()
        yield rig
