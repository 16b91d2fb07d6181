"""What a machine's pulses say: whether the chain lives, and whether its cut is watched. Pure."""

from datetime import UTC, datetime

from cutwatch.model.handshakes import Pulse
from cutwatch.reactions.policy import Whereabouts

# An adapter speaks at least once a second, and its monitor passes that on within 0.6 s.
FRESH_S = 2.2
# A slow source's adapter may hold its samples back for so many periods, to wait out a late sweep.
HELD_PERIODS = 3


class Vitals:
    """Times are Unix seconds. Age counts from the adapter, so a backlog anywhere shows."""

    def __init__(self, *, trial: bool) -> None:
        self._trial = trial
        self._pulse: Pulse | None = None
        self._heard = self._sampled = 0.0

    def take(self, pulse: Pulse, now: float) -> None:
        last = self._pulse
        # A monitor that was frozen may still speak beside its successor.
        if last and pulse.heard < last.heard and self.is_alive(now):
            return
        # An adapter whose clock is ahead must not outlive itself by so much.
        if not last or pulse.heard != last.heard:
            self._heard = min(pulse.heard, now)
        if not last or pulse.sampled != last.sampled:
            self._sampled = min(pulse.sampled, now)
        self._pulse = pulse

    def is_alive(self, now: float) -> bool:
        pulse = self._pulse
        counts = pulse is not None and pulse.open and (pulse.real or self._trial)
        return counts and now - self._heard < FRESH_S

    def is_watching(self, now: float) -> bool:
        return self._pulse is not None and self._pulse.watching and self._is_followed(now)

    def whereabouts(self, now: datetime) -> Whereabouts:
        if (pulse := self._pulse) is None:
            return Whereabouts(now=now)
        followed = self._is_followed(now.timestamp())
        return Whereabouts(
            now=now,
            followed=followed,
            cuts=pulse.cuts if followed else (),
            parts_began=tuple(datetime.fromtimestamp(each, UTC) for each in pulse.parts_began),
        )

    def _is_followed(self, now: float) -> bool:
        held_s = HELD_PERIODS * self._pulse.period_s if self._pulse else 0.0
        return self.is_alive(now) and now - self._sampled < FRESH_S + held_s
