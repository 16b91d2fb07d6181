"""Tell a new embedded broker's monitor which machines are known to be silent."""

from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.database import Database


def hand_over_lost_signals(database: Database, kafka: Kafka) -> None:
    """Call before the monitor starts. It then reports their return, and not their loss again."""
    only = alarm_list.AlarmFilter(kinds=["signal_lost"], states=alarm_list.OPEN)
    with database.read() as connection:
        silent = {each.alarm.machine for each in alarm_list.select(connection, *only.conditions())}
    if not silent:
        return
    sender = Sender(kafka)
    for machine in silent:
        state = Checkpoint(machine=machine, offset=0, snapshot=None, silent=True)
        sender.send("state", machine, [encode(state)])
    sender.flush()
