from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.host.embedded import embedded_kafka
from cutwatch.model.alarm import Alarm
from receivers import alarm
from sites import PATIENCE_S


def test_an_alarm_that_waited_for_the_next_broker_keeps_its_details():
    raised, running = alarm("a", channel=2, cause="breakage"), []

    def plant_at(bootstrap):
        running.append(Kafka(bootstrap, "plant", embedded=True, locate=lambda: running[-1]))
        return running[-1]

    with embedded_kafka() as second:
        with embedded_kafka() as first:
            sender = Sender(plant_at(first))
        sender.publish(raised)
        kafka = plant_at(second)
        assert sender.delivered(PATIENCE_S)

        topic = kafka.name("alarms")
        with closing(kafka.consumer("reader")) as reader:
            numbers = reader.list_topics(topic, PATIENCE_S).topics[topic].partitions
            reader.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in numbers])
            message = reader.poll(PATIENCE_S)

    assert decode_with_headers(message.value(), message.headers(), Alarm) == raised
