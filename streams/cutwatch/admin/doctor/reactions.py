"""Whether each machine could be stopped. It asks `react`, as a PLC may allow one connection."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from confluent_kafka.admin import AdminClient

from cutwatch.admin.doctor.diagnosis import Diagnosis
from cutwatch.admin.doctor.kafka import count_members
from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.kafka import ONLY_PARTITION, Kafka
from cutwatch.bus.reading import latest
from cutwatch.model.handshakes import Handshake
from cutwatch.settings.reactions import PlcSettings, ReactionSettings


def check_reactions(
    kafka: Kafka, admin: AdminClient, sections: Mapping[str, ReactionSettings]
) -> Iterator[Diagnosis]:
    if not sections:
        return
    if not kafka.embedded and not count_members(admin, kafka.name("react")):
        advice = "Start `cutwatch react`, or see why it ended."
        yield Diagnosis("problem", "react", "none runs, so no machine is stopped", advice)
        return
    states = {}
    for value in latest(kafka, "handshakes", [ONLY_PARTITION]).values():
        with suppress(MessageError):
            state = decode(value, Handshake)
            states[state.machine] = state
    for machine, section in sections.items():
        yield diagnose(section, states.get(machine, Handshake(machine=machine)))


def diagnose(section: ReactionSettings, state: Handshake) -> Diagnosis:
    subject = f"reaction {state.machine}"
    if not (isinstance(section, PlcSettings) and section.armed):
        return Diagnosis("ok", subject, "not armed: it only records what it would have done")
    if state.plc_error:
        advice = f"Mend that, and try it with `cutwatch react --test {state.machine}`."
        return Diagnosis("problem", subject, f"{section.url}: {state.plc_error}", advice)
    if state.latches:
        message = f"{len(state.latches)} reaction(s) wait for a reset"
        return Diagnosis("warning", subject, message, "Reset the machine, or clear its alarms.")
    if section.trial:
        message = "on trial, so a replay stops the machine"
        return Diagnosis("warning", subject, message, "Take `trial` out once it is commissioned.")
    return Diagnosis("ok", subject, f"armed, at {section.url}")
