"""What the rigs share."""

from cutwatch.bus.lag import GROUPS, Lag
from sites import PATIENCE_S, eventually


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

    def group(self):
        with self.site.kafka.admin() as admin:
            [answer] = admin.describe_consumer_groups([self.site.kafka.name("monitor")]).values()
            return answer.result()

    def owners(self, members):
        """Each partition's member, once the group has this many and is stable."""

        def at_rest():
            group = self.group()
            held = {
                each.partition: member.member_id
                for member in group.members
                for each in member.assignment.topic_partitions
            }
            whole = len(held) == self.site.kafka.partitions and len(set(held.values())) == members
            return group.state.name == "STABLE" and whole and held

        return eventually(at_rest, f"a group of {members}")
