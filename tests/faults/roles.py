"""A plant's roles as processes, with their output in files."""

import subprocess
import sys
import time
from itertools import count

from sites import PATIENCE_S, eventually

SCHEDULED = ("recompute", "--every", "1")


class Roles:
    def __init__(self, site):
        self._site = site
        self._numbers = count(1)
        self._running = {}

    def start(self, *arguments):
        """A supervised role stops when its input closes, so none outlives this process."""
        log = self._site.home / f"{next(self._numbers):02}-{arguments[0]}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "cutwatch", *arguments, "--supervised"],
                env=self._site.environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )
        self._running[process] = (arguments, log)
        return process

    def ready(self, *processes):
        for process in processes:
            log = self._running[process][1]
            eventually(
                lambda p=process, log=log: " ready\n" in log.read_text() or p.poll() is not None,
                log.stem,
            )
            assert process.poll() is None, f"{log.stem} did not start: {log.read_text()}"

    def output(self, process):
        return self._running[process][1].read_text()

    def all(self, name):
        return [each for each, (arguments, _) in self._running.items() if arguments[0] == name]

    def kill(self, process):
        """Returns when it died."""
        process.kill()
        died = time.time()
        self._reap(process)
        return died

    def stop(self, process):
        process.terminate()
        self.finish(process)

    def finish(self, process):
        log = self._running[process][1]
        assert self._reap(process) == 0, f"{log.stem} did not end cleanly: {log.read_text()[-500:]}"

    def revive(self):
        """Restart the roles that ended unasked, as a supervisor would. Returns their logs' ends."""
        ended = {each: about for each, about in self._running.items() if each.poll() is not None}
        for process, (arguments, _) in ended.items():
            self._reap(process)
            self.start(*arguments)
        return [f"{log.stem} ended: {log.read_text()[-300:]}" for _, log in ended.values()]

    def close(self):
        for process in list(self._running):
            self.kill(process)

    def _reap(self, process):
        status = process.wait(PATIENCE_S)
        process.stdin.close()
        del self._running[process]
        return status
