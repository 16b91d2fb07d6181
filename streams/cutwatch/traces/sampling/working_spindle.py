"""Which spindle each channel works on, told from their speeds, for a source that does not say."""

from collections.abc import Collection, Mapping

import numpy as np

from cutwatch.model.roles import SPINDLES, channel_role, channels_in, spindle_role
from cutwatch.model.signals import Change, Floats
from cutwatch.model.ticks import TURNING_RPM

# A spindle that is this many times slower than another only turns the part under a driven tool.
FEEDING_RATIO = 10.0


class WorkingSpindles:
    """A channel keeps to its spindle while that turns, and then goes to the fastest.

    So a sub-spindle that runs up to take the part does not end the cut on the main one. Of several
    channels, each returns to the spindle of its own number whenever that turns.
    """

    def __init__(self, roles: Collection[str]) -> None:
        """`roles` has the work roles too: a channel that is told its spindle is left alone."""
        self._spindles = np.array([n for n in SPINDLES if spindle_role(n, "speed") in roles])
        channels = channels_in(roles)
        self._several = len(channels) > 1
        untold = [n for n in channels if channel_role(n, "spindle") not in roles]
        # Each channel's spindle so far. With one spindle there is nothing to tell.
        self._current = dict.fromkeys(untold if len(self._spindles) > 1 else (), 1)

    @property
    def roles(self) -> list[str]:
        """The work roles that it stands in for."""
        return [channel_role(channel, "spindle") for channel in self._current]

    def changes(self, signals: Mapping[str, Floats]) -> list[Change]:
        """In the next samples, by channel. Any split into blocks gives the same."""
        if not self._current:
            return []
        speeds = np.abs([signals[spindle_role(number, "speed")] for number in self._spindles])
        known = np.nan_to_num(speeds)
        top, fastest = known.max(axis=0), self._spindles[known.argmax(axis=0)]
        # A spindle whose speed is missing is not left: the cut would be judged by another's load.
        idle = (top >= TURNING_RPM) & (speeds < np.maximum(TURNING_RPM, top / FEEDING_RATIO))
        found = []
        for channel, current in self._current.items():
            own = self._several & (known[self._spindles == channel] >= TURNING_RPM).any(axis=0)
            # For each spindle that the channel may be on, the one that it should be on at each row.
            wanted = {
                number: np.where(own, channel, np.where(left, fastest, number))
                for number, left in zip(self._spindles.tolist(), idle, strict=True)
            }
            wanted.setdefault(current, np.where(top >= TURNING_RPM, fastest, current))
            leaving = {number: np.flatnonzero(to != number) for number, to in wanted.items()}
            row = 0
            while (at := leaving[current].searchsorted(row)) < len(leaving[current]):
                row = int(leaving[current][at])
                current = int(wanted[current][row])
                found.append(Change(row, spindle=current, channel=channel))
            self._current[channel] = current
        return found
