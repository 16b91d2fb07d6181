"""What a worker asks of Kafka as it takes over: where its group was, and a topic's last words."""

import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

from cutwatch.bus.kafka import CONNECT_S, END_OF_PARTITION, Kafka
from cutwatch.errors import ServerError
from cutwatch.telemetry.retry import Backoff, retrying

# A takeover gives up if Kafka has not answered for this long, and asks this often meanwhile.
GIVE_UP_S, RETRY_S = 60.0, 0.2


def committed_and_end(consumer: Consumer, where: TopicPartition) -> tuple[int, int]:
    """Waits out a change of leader: a takeover often follows the loss of a broker."""

    @retrying(KafkaException, Backoff(RETRY_S, RETRY_S), within_s=GIVE_UP_S)
    def ask() -> tuple[int, int]:
        [committed] = consumer.committed([where], CONNECT_S)
        return committed.offset, consumer.get_watermark_offsets(where, CONNECT_S)[1]

    try:
        return ask()
    except KafkaException as error:
        raise ServerError(f"Kafka: {error.args[0].str()}") from None


def latest(
    kafka: Kafka, name: str, partitions: list[int]
) -> dict[tuple[int, bytes | None], bytes | None]:
    """The last value of each partition and key of a compacted topic. Blocks until all are read."""
    topic = kafka.name(name)
    reader = kafka.consumer(name, **{"enable.partition.eof": True, "fetch.wait.max.ms": 4})
    found: dict[tuple[int, bytes | None], bytes | None] = {}
    try:
        reader.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
        unfinished = set(partitions)
        heard = time.monotonic()
        while unfinished:
            if (message := reader.poll(CONNECT_S)) is None:
                if time.monotonic() - heard > GIVE_UP_S:
                    raise ServerError(
                        f"Kafka: cannot read {topic}, partitions {sorted(unfinished)}"
                    )
                continue
            partition, error = message.partition() or 0, message.error()
            if error is None:
                found[partition, message.key()] = message.value()
                heard = time.monotonic()
            elif error.code() == END_OF_PARTITION:
                unfinished.discard(partition)
    finally:
        reader.close()
    return found
