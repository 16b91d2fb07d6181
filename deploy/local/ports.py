"""Choose loopback ports for servers.sh: ``ports.py FILE VARIABLE...``.

Each port is its variable's value, else the one that FILE holds from the last start if that is
still free, else any free one. The choice is printed and written to FILE.
"""

import os
import random
import socket
import sys
from pathlib import Path

# Below Linux's ephemeral range, so that no outgoing connection takes a port before its server does.
CANDIDATES = range(20000, 32768)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def choose(variables: list[str], previous: list[int]) -> list[int]:
    ports: dict[str, int] = {}

    def available(port: int) -> bool:
        return port not in ports.values() and is_free(port)

    for variable in variables:
        if value := os.environ.get(variable):
            if not (value.isdecimal() and 0 < int(value) < 65536):
                sys.exit(f"{variable}={value} is not a port number")
            if not available(int(value)):
                sys.exit(f"{variable}={value} is in use or not allowed")
            ports[variable] = int(value)
    for index, variable in enumerate(variables):
        if variable not in ports:
            wishes = previous[index : index + 1] + random.sample(CANDIDATES, len(CANDIDATES))
            ports[variable] = next(filter(available, wishes))
    return [ports[variable] for variable in variables]


if __name__ == "__main__":
    record = Path(sys.argv[1])
    chosen = choose(sys.argv[2:], [int(port) for port in record.read_text().split()])
    record.write_text(" ".join(map(str, chosen)) + "\n")
    print(*chosen)
