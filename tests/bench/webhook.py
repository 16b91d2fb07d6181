"""The delay from an alarm to its webhook under `up`; or, with --outage, what an outage loses.

The alarms are made up, and published as a monitor publishes them. The delay runs from an alarm's
`detected` to the arrival of the whole request at an endpoint on this host.
"""

import argparse
import random
import sys
import time

import numpy as np
from common import CONFIGURED, scratch_site

from cutwatch.bus.sender import Sender
from outage import outage, subscribe_webhook
from receivers import SECRET, Endpoint, alarm
from sites import eventually


def delays(site, count, burst, machines):
    with Endpoint() as mes, Endpoint() as dead:
        subscribe_webhook(site, mes.listen())
        with (site.home / "cutwatch.toml").open("a") as file:
            file.write(f'[webhooks.dead]\nurl = "{dead.url}"\nsecret = "{SECRET}"\n')
        with site.started("up"):
            sender, pauses, detected = Sender(site.kafka), random.Random(0), {}
            sender.connect("alarms")
            for number in range(count + burst):
                if number <= count:
                    time.sleep(pauses.uniform(0.05, 0.25))
                record = alarm(f"alarm{number}", f"M{number % machines}")
                detected[record.id] = record.detected.timestamp()
                sender.publish(record)
            eventually(lambda: len(mes.requests) >= len(detected), "every webhook")
        arrived = {request.event["id"]: request.time for request in reversed(mes.requests)}
    took = [1000 * (arrived[name] - start) for name, start in detected.items()]
    median, high, worst = np.percentile(took[:count], [50, 95, 100])
    print(f"{count} alarms, one at a time, beside a second endpoint that is dead:")
    print(f"  median {median:.0f} ms, 95th percentile {high:.0f} ms, worst {worst:.0f} ms")
    print(f"{burst} at once: the last after {max(took[count:]):.0f} ms")


def report_outage(site, seconds):
    count = max(round(2 * seconds), 6)
    outcome = outage(site, seconds, count)
    print(f"{count} alarms during {seconds:g} s of outage; the notifier killed halfway")
    for way, got in (("webhook, verified", outcome.by_webhook), ("MQTT", outcome.by_mqtt)):
        print(f"  {way}: {sum(map(len, got.values()))}, in order: {got == outcome.sent}")
    print(f"  {outcome.repeats} repeat(s); caught up {outcome.caught_up_s:.1f} s after its end")
    if not outcome.by_webhook == outcome.by_mqtt == outcome.sent:
        sys.exit(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alarms", type=int, default=200)
    parser.add_argument("--burst", type=int, default=200)
    parser.add_argument("--machines", type=int, default=20)
    parser.add_argument("--outage", type=float, metavar="SECONDS")
    options = parser.parse_args()
    with scratch_site() as site:
        print("Servers:", "as configured" if CONFIGURED["kafka"] else "embedded")
        if options.outage:
            report_outage(site, options.outage)
        else:
            delays(site, options.alarms, options.burst, options.machines)


if __name__ == "__main__":
    main()
