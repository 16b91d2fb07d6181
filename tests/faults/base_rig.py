"""What the rig on real servers and the embedded one share."""

from cutwatch.bus.lag import GROUPS, Lag
from sites import PATIENCE_S


class BaseRig:
    def __init__(self, site):
        self.site = site
        self.problems = []

    def require(self, holds, problem):
        """Note a problem and go on, so that one run lists them all."""
        if not holds:
            self.problems.append(problem)

    def drain(self, *groups):
        """Wait until these consumer groups, or all, have read everything. Raises ServerError."""
        for group in groups or GROUPS:
            with Lag(self.site.kafka, group) as lag:
                lag.wait(patience_s=PATIENCE_S / 2)
