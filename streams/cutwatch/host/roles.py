"""One role of a plant as a child process."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

from cutwatch.settings import VARIABLES, Settings

# A role that has not stopped cleanly by then is killed.
STOP_S = 15.0


class RoleProcess:
    """The child says when it is ready, and stops cleanly at a byte on its standard input.

    When that closes it ends at once, so it cannot outlive this process, however that ends.
    """

    def __init__(
        self, settings: Settings, name: str, *options: str, inherits: tuple[int, ...] = ()
    ) -> None:
        self.name = name
        self._inherits = inherits
        self._command = [sys.executable, "-P", "-m", "cutwatch", name, "--supervised", *options]
        servers = {key: getattr(settings.servers, name) or "" for name, key in VARIABLES.items()}
        self._environment = os.environ | servers | {"CUTWATCH_HOME": str(settings.home)}
        self._environment |= settings.security.variables()
        self.ready = threading.Event()
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=self._inherits,
            # A Ctrl-C is for the parent, which stops the roles in the order that loses nothing.
            start_new_session=True,
        )
        threading.Thread(target=self._listen, args=(self.process,), daemon=True).start()

    def stop(self) -> None:
        assert self.process.stdin
        if self.process.stdin.closed:
            return
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")
        try:
            self.process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdin.close()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        with process.stdout:
            for _ in process.stdout:
                self.ready.set()
