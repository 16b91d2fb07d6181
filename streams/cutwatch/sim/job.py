"""A job: a blank, a tool and the moves that cut it. Work coordinates in mm; X is a radius."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ConstantCuttingSpeed:
    m_min: float
    limit_rpm: float

    def rpm_at(self, radius_mm: float) -> float:
        rpm_at_1_mm = self.m_min * 1000 / math.tau
        if abs(radius_mm) * self.limit_rpm <= rpm_at_1_mm:
            return self.limit_rpm
        return rpm_at_1_mm / abs(radius_mm)

    @property
    def nc_words(self) -> str:
        return f"G96 S{self.m_min:g} LIMS={self.limit_rpm:g}"


@dataclass(frozen=True)
class ConstantRpm:
    rpm: float

    def rpm_at(self, radius_mm: float) -> float:
        return self.rpm

    @property
    def nc_words(self) -> str:
        return f"G97 S{self.rpm:g}"


SpindleSpeed = ConstantCuttingSpeed | ConstantRpm


@dataclass(frozen=True)
class Move:
    """A straight move to (x, z). With no feed it is a rapid; with one, a cut along -X or -Z."""

    x: float
    z: float
    speed: SpindleSpeed
    feed_mm_rev: float | None = None


@dataclass(frozen=True)
class Blank:
    """A bar with its face at Z0. Each part's size falls within the tolerances."""

    radius_mm: float
    radius_tolerance_mm: float
    face_tolerance_mm: float


@dataclass(frozen=True)
class Job:
    """A run starts at rest at `start`, an (x, z); its first move is the rapid approach."""

    name: str
    tool: str
    material: str
    blank: Blank
    start: tuple[float, float]
    moves: tuple[Move, ...]

    def start_of(self, move_index: int) -> tuple[float, float]:
        if move_index == 0:
            return self.start
        previous = self.moves[move_index - 1]
        return previous.x, previous.z

    @property
    def program(self) -> str:
        """The job as a Sinumerik program, written from the moves so that the two agree."""
        speed = self.moves[0].speed
        blocks = [
            "G18 G54 G90 G95 DIAMOF",
            f'T="{self.tool}" D1',
            f"G0 X{self.start[0]:g} Z{self.start[1]:g}",
            f"{speed.nc_words} M3",
        ]
        for move in self.moves:
            if move.speed != speed:
                speed = move.speed
                blocks.append(speed.nc_words)
            target = f"X{move.x:g} Z{move.z:g}"
            feed = move.feed_mm_rev
            blocks.append(f"G0 {target}" if feed is None else f"G1 {target} F{feed:g}")
        blocks.append("M30")
        numbered = [f"N{10 * number} {block}" for number, block in enumerate(blocks, start=1)]
        title = f"; {self.name}: {self.material}, diameter {2 * self.blank.radius_mm:g} mm"
        return "\n".join([title, *numbered, ""])
