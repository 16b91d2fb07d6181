"""node-opcua's server, as a second opinion: asyncua's shares its mistakes with the client."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("node_opcua")
POLICIES = ("None", "Basic256", "Basic256Sha256", "Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss")
MODES = ("None", "Sign", "SignAndEncrypt")
USERS = {"operator": "hunter2"}
_TYPES = {bool: "Boolean", int: "Int32", float: "Double", str: "String"}


class NodeServer:
    """Every call blocks until the server has done it. Node ids are in namespace 1, 2 or 3."""

    def __init__(self, url, requests, answers):
        self.url, self._requests, self._answers = url, requests, answers
        self.certificate = Path(self._answer())

    def add(self, node, value, *, writable=False, data_type=None, browse=None, sampling_ms=0):
        """`browse` is its path under Objects, as "S/Load"; `sampling_ms` the least granted."""
        data_type = data_type or _TYPES[type(value[0] if isinstance(value, list) else value)]
        names = (browse or node.partition(";")[2][2:]).strip("/").split("/")
        given = {"writable": writable, "browse": names, "sampling_ms": sampling_ms}
        self._ask("add", id=node, value=value, type=data_type, **given)

    def set(self, values, time=None, status="Good"):
        """Change nodes as the control would, at `time` by its clock, or else now."""
        self._ask("set", values=values, time=time, status=status)

    def get(self, node):
        return self._ask("get", id=node)

    def writes(self):
        """Each (node, value) that a client tried to write, in order."""
        return [(node, value) for node, value, _ in self.timed_writes()]

    def timed_writes(self, skip=0):
        """The same with their Unix times, less the first `skip`."""
        return self._ask("writes", skip=skip)

    def publish_every(self, ms):
        """The shortest publishing interval that new subscriptions are granted."""
        self._ask("publish_every", ms=ms)

    def clear(self):
        self._ask("clear")

    def _ask(self, request, **given):
        print(json.dumps({"request": request, **given}), file=self._requests, flush=True)
        return self._answer()

    def _answer(self):
        answer = json.loads(self._answers.readline() or '{"error": "the server has ended"}')
        assert "error" not in answer, answer["error"]
        return answer["result"]


@contextmanager
def node_server(folder, *, policies=POLICIES, modes=MODES, anonymous=True, trusting=True):
    """A server of its own, which takes seconds to start. `trusting` accepts any client's key."""
    found = ["node", "--eval", "require.resolve('node-opcua')"]
    if (
        not shutil.which("node")
        or subprocess.run(found, cwd=FOLDER, capture_output=True).returncode
    ):
        pytest.skip("node-opcua is not installed: run `npm install` in tests/node_opcua")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ours, theirs = os.pipe()
    options = {"folder": str(folder), "port": port, "answers": theirs, "users": USERS}
    options |= {"policies": policies, "modes": modes, "anonymous": anonymous, "trusting": trusting}
    command = ["node", FOLDER / "server.js", json.dumps(options)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs], text=True) as process,
        os.fdopen(ours) as answers,
    ):
        os.close(theirs)
        try:
            yield NodeServer(f"opc.tcp://127.0.0.1:{port}", process.stdin, answers)
        finally:
            process.kill()
