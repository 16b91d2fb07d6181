"""Take a machine's name out of Kafka: let its messages be archived, and monitors forget it."""

from cutwatch.bus.codec import Checkpoint, Retirement, encode
from cutwatch.bus.kafka import CONNECT_S, ONLY_PARTITION, Kafka
from cutwatch.bus.lag import Lag
from cutwatch.bus.reach import Reach
from cutwatch.bus.sender import Sender
from cutwatch.errors import InputError
from cutwatch.model.names import tidy_name
from cutwatch.processors.monitor.checkpoints import Checkpoints
from cutwatch.telemetry.clock import now

# The compacted topics from which `react` takes up a machine.
REACTION_TOPICS = ("handshakes", "directives")


def partitions_of_state(kafka: Kafka) -> list[int]:
    """None if no monitor has ever run. Raises ServerError if Kafka cannot be reached."""
    with kafka.admin() as admin:
        topic = admin.list_topics(timeout=CONNECT_S).topics.get(kafka.name("state"))
    return list(topic.partitions) if topic else []


def retire(kafka: Kafka, machine: str, partitions: list[int]) -> bool:
    """Blocks until nothing of the machine is on its way. False if no monitor knew it.

    Raises InputError while it is sending, as its next sample would bring the name back.
    """
    sender = Sender(kafka)
    watched = _catch_up(kafka, "monitor")
    held: list[tuple[int, Checkpoint]] = [
        (partition, checkpoint)
        for partition, own in Checkpoints(kafka, sender).read(partitions).items()
        for checkpoint in own
        if tidy_name(checkpoint.machine) == machine
    ]
    if watched and any(each.snapshot and not each.silent for _, each in held):
        raise InputError(f"{machine} is sending samples: stop its adapter or replay first")
    if held:
        for partition, checkpoint in held:
            sender.send("samples", checkpoint.machine, [encode(Retirement(now()))], partition)
        sender.flush()
        # Only once the monitor has read that will it write no further checkpoint.
        _catch_up(kafka, "monitor")
        for partition, checkpoint in held:
            sender.delete("state", checkpoint.machine, partition)
        sender.flush()
    _catch_up(kafka, "process")
    return bool(held)


def forget_reactions(kafka: Kafka, machine: str) -> None:
    """A later machine of this name must not get this one's stops. Raises ServerError."""
    with kafka.admin() as admin:
        topics = admin.list_topics(timeout=CONNECT_S).topics
    sender = Sender(kafka)
    for topic in REACTION_TOPICS:
        if kafka.name(topic) in topics:
            sender.delete(topic, machine, ONLY_PARTITION)
    sender.flush()


def _catch_up(kafka: Kafka, group: str) -> bool:
    """Wait until a role has taken in all that is there now. False if it does not run."""
    if running := kafka.embedded or Reach(kafka, "samples").has_members(group):
        with Lag(kafka, group) as lag:
            lag.wait()
    return running
