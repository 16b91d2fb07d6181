"""What a name hints at. Hints settle ties, and place signals that did not move."""

import re
from collections.abc import Sequence

from cutwatch.traces.mapping.described import Signal

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zäöüß]+|\d+")
_QUANTITIES = {
    "torque": r"torq|trq|moment|\bnm\b",
    "load": r"load|auslastung|power|leistung|\bkw\b",
    "position": r"\bpos|\bcoord|\babs|\blage",
    "speed": r"speed|\bspd|\bvel|\brpm\b|drehzahl",
    "tool": r"\btool\b|werkzeug|\bt (?:no|num|code)",
    "program": r"\bprog(?:ram|ramm)?\b|\bo (?:no|num)",
    "current": r"\bcurr|strom|\bamp",
}
# What moves with the machine, but is no drive's motion or load.
_ASIDE = re.compile(
    r"\btemp|overr|\bovr|\bfeed|vorschub|to go|\bdist|\brest|remain|\blife|\bwear|offset|\bcount"
    r"|vibr|\baccel|press|\bvolt|\bdev\b|error|surface|\bnext|\bpart\b"
)
_SECOND_BEST = re.compile(r"\bcmd|command|\bset|\bsoll|\bnom|target|\bdes\b|\bwork|\bwcs|\brel")
_SPINDLE = re.compile(r"spind|\bspn?\b|\bs\b")


def words_of(signal: Signal) -> list[str]:
    return [word.casefold() for word in _WORD.findall(signal.name)]


def quantity_of(signal: Signal) -> str | None:
    """By the last words that say one, as `Tool/ActPos` is a position."""
    if signal.quantity:
        return signal.quantity
    text = " ".join([*words_of(signal), (signal.unit or "").casefold()])
    ends = {
        quantity: found[-1].start()
        for quantity, pattern in _QUANTITIES.items()
        if (found := list(re.finditer(pattern, text)))
    }
    # As often as not, `current` means present: in CurrentTool, or in LoadCurrent.
    if len(ends) > 1:
        ends.pop("current", None)
    return max(ends, key=ends.__getitem__, default=None)


def is_aside(signal: Signal) -> bool:
    return not signal.quantity and bool(_ASIDE.search(_last_part(signal)))


def is_second_best(signal: Signal) -> bool:
    """A setpoint, or a position that jumps with each tool's offset."""
    return bool(_SECOND_BEST.search(_last_part(signal)))


def in_machine_coordinates(signal: Signal) -> bool:
    return bool({"machine", "mach", "mcs", "mks"} & set(words_of(signal)[-2:]))


def promise(signal: Signal) -> int:
    """Higher for a name that is likelier to be of use."""
    return 2 * bool(quantity_of(signal)) + bool(drive_mark(signal)) - 2 * is_aside(signal)


def names_spindle(signal: Signal) -> bool:
    return signal.on_spindle or bool(_SPINDLE.search(" ".join(words_of(signal))))


def letter_of(signal: Signal) -> str | None:
    letters = {word for word in words_of(signal) if word in ("x", "y", "z")}
    if not letters and (match := re.match(r"([xyz])(?:pos|act|abs|load)", signal.name.casefold())):
        return match[1]
    return letters.pop() if len(letters) == 1 else None


def drive_mark(signal: Signal) -> tuple[str, ...]:
    """What sets one drive's signals apart from another's: letters and numbers, as in [u1; 4]."""
    if signal.axis:
        return (signal.axis,)
    marks = [w for w in words_of(signal) if w in ("x", "y", "z", "main", "sub") or w.isdigit()]
    return (*(["spindle"] if names_spindle(signal) else []), *marks[-1:])


def siblings(signal: Signal, others: Sequence[Signal]) -> list[int]:
    """Those that are named alike but for their drive, if the name says what they measure."""

    def pattern(each: Signal) -> list[str]:
        words, mark = words_of(each), drive_mark(each)[-1:]
        at = max((i for i, word in enumerate(words) if (word,) == mark), default=None)
        return words if at is None else [*words[:at], "", *words[at + 1 :]]

    if not quantity_of(signal):
        return []
    return [i for i, other in enumerate(others) if pattern(other) == pattern(signal)]


def _last_part(signal: Signal) -> str:
    """A folder such as FeedAxes or Workshop says nothing of the variables in it."""
    return " ".join(words_of(Signal(re.split(r"/(?=[A-Za-z]{4})", signal.name)[-1])))
