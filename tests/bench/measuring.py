"""What the measurements on Kafka share."""

import json
import multiprocessing
import os
import resource
import statistics
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

SPAWN = multiprocessing.get_context("spawn")


def report(name, **figures):
    print(name, json.dumps({key: round(value, 3) for key, value in figures.items()}), flush=True)
    return figures


def medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def resident_kb(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def host_cpu_s():
    user, nice, system, _, _, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, *interrupts))) / os.sysconf("SC_CLK_TCK")


def from_the_start(kafka, topic, **settings):
    consumer, name = kafka.consumer("subscriber", **settings), kafka.name(topic)
    consumer.assign([TopicPartition(name, n, OFFSET_BEGINNING) for n in range(kafka.partitions)])
    return consumer
