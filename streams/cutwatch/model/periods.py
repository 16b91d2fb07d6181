"""A sample period as people write it: 0.004, 4ms or 250Hz."""

import re

from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S

_WRITTEN = re.compile(r"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*([a-zμ]*)")
_SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6}
_HERTZ = {"hz": 1.0, "khz": 1e3}
# A cutter's recording may be far faster than a trace, but no drive's signal is faster than this.
_SHORTEST_S = 1e-6


def parse_period(text: str) -> float:
    """In seconds, which is also the unit of a bare number."""
    match = _WRITTEN.fullmatch(text.strip().casefold())
    if not match or match[2] not in _SECONDS | _HERTZ:
        raise InputError(f"{text!r} is not a period; write it as 0.004 (seconds), 4ms or 250Hz")
    digits, unit = match.groups()
    if unit in _HERTZ and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        raise InputError(f"the rate {text!r} is ambiguous; write it with no thousands mark")
    number = float(digits.replace(",", "."))
    if unit in _HERTZ:
        period_s = 1 / (number * _HERTZ[unit]) if number else 0.0
    else:
        period_s = number * _SECONDS[unit]
    if period_s > LONGEST_PERIOD_S:
        meant = "" if unit else f"; a bare number is seconds, so write {digits}ms or {digits}Hz"
        raise InputError(f"a period of {period_s:g} s is over {LONGEST_PERIOD_S:g} s{meant}")
    if period_s < _SHORTEST_S:
        raise InputError(f"a period of {period_s:g} s is under a microsecond")
    return float(f"{period_s:.9g}")
