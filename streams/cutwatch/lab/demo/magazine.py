"""A lathe's tools by their stations, each with a sister that the control can call."""

from dataclasses import replace

from cutwatch import sim


def with_stations(job: sim.PartJob) -> sim.PartJob:
    """Each tool's name begins with its station, as a PLC is told only a tool's number."""
    named = {x: replace(x, name=f"T{number} {x.name}") for number, x in enumerate(job.tools, 1)}
    stages = (tuple(replace(use, tool=named[use.tool]) for use in uses) for uses in job.stages)
    return replace(job, stages=tuple(stages))


class Magazine:
    """The line's plan knows nothing of calls for a sister, so this lays them over it."""

    def __init__(self, job: sim.PartJob) -> None:
        self._stations = {number: tool.name for number, tool in enumerate(job.tools, 1)}
        self._on_sister: set[str] = set()
        # By tool: the planned age at which a fresh edge came in; None until the next part.
        self._fresh_at: dict[str, float | None] = {}

    def call_sister(self, station: int) -> bool:
        """False if there is no such station. The tool that goes out is mended for the next call."""
        if name := self._stations.get(station):
            self._on_sister ^= {name}
            self._fresh_at[name] = None
        return name is not None

    def loaded(self, planned: sim.PartConditions) -> sim.PartConditions:
        edges = dict(planned.edges)
        for name, fresh_at in self._fresh_at.items():
            age = edges[name].age_lives
            if fresh_at is None:
                fresh_at = age
            elif age < fresh_at:
                # The plan itself has changed the edge since.
                fresh_at = 0.0
            self._fresh_at[name] = fresh_at
            sister = f"{name}_2" if name in self._on_sister else None
            edges[name] = replace(edges[name], age_lives=age - fresh_at, sister=sister)
        return replace(planned, edges=edges)
