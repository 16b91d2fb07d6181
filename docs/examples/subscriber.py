"""Print cutwatch's alarms as JSON. Arguments: BOOTSTRAP TOPIC GROUP alarm.avsc [MACHINE...]

Needs `pip install confluent-kafka fastavro`, and nothing of cutwatch but the schema.
"""

import io
import json
import sys

from confluent_kafka import Consumer
from fastavro import schemaless_reader
from fastavro.schema import fingerprint, load_schema, to_parsing_canonical_form

bootstrap, topic, group, schema_file, *machines = sys.argv[1:]
schema = load_schema(schema_file)
# Avro's single-object encoding: a marker and the schema's fingerprint come before the record.
prefix = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
# Delivery is at least once. A real MES makes the event id a unique key in its database.
seen = set()

consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
    }
)
consumer.subscribe([topic])
while True:
    if (message := consumer.poll(1)) is None:
        continue
    if message.error():
        print(message.error(), file=sys.stderr)
        continue
    headers = {name: value.decode() for name, value in message.headers() or ()}
    wanted = not machines or headers.get("ce_machine") in machines
    if not (message.value() or b"").startswith(prefix):
        print(f"not an alarm at {message.offset()}", file=sys.stderr)
    elif wanted and headers.get("ce_id") not in seen:
        seen.add(headers.get("ce_id"))
        alarm = schemaless_reader(io.BytesIO(message.value()[len(prefix) :]), schema)
        # Its channel, findings and likely cause.
        alarm |= json.loads(headers.get("details", "{}"))
        print(json.dumps(alarm, default=str), flush=True)
    # Only once it is handled, so that a crash loses none.
    consumer.store_offsets(message)
