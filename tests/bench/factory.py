"""The plant and its monitor against their peers. The last line printed is JSON.

    python factory.py PEERS_PYTHON RELEASED_PYTHON [PART...]

The parts are plant, cpu, forms, latency, scale, archive, stops and soak. The soak takes 20
minutes, and runs only if it is named.
"""

import json
import sys

import plant
from backlogs import archive, cpu, forms, scale
from common import CONFIGURED
from latency import latency, soak


def stops():
    # Only this needs the PLCs' servers.
    from stops import measure

    return measure()


def main(peers_python, released_python, *names):
    if not CONFIGURED["kafka"]:
        sys.exit("This needs Apache Kafka: use `make bench`, or set CUTWATCH_KAFKA.")
    usual = {"plant": lambda: plant.measure(released_python), "cpu": lambda: cpu(peers_python)}
    usual |= {each.__name__: each for each in (forms, latency, scale, archive, stops)}
    figures = {}
    for name in names or usual:
        figures |= (usual | {"soak": soak})[name]()
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
