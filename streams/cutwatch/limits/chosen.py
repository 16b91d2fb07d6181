"""What an engineer's choices make of an operation's limits. `detection/chosen.py` has the rest."""

from collections.abc import Iterable
from dataclasses import replace

from cutwatch.model.choices import Choices, Span
from cutwatch.model.limits import ReferenceCurve


def as_proved(choices: Choices | None) -> Choices | None:
    """A proof is of the learned limits alone, as they watch whenever the operation is included."""
    return choices and replace(choices, excluded=False, fixed=())


def by_chosen_signals(
    curve: ReferenceCurve, choices: Choices | None, spindle: str
) -> ReferenceCurve:
    """The curve with only the chosen drives. `spindle` is the role of that drive's load."""
    if not (choices and choices.signals):
        return curve
    drives = tuple(each for each in curve.drives if each.signal in choices.signals)
    blind = curve.spindle_blind or spindle not in choices.signals
    return replace(curve, drives=drives, spindle_blind=blind)


def joined(stretches: Iterable[Span]) -> tuple[Span, ...]:
    """In their order, with those that touch as one."""
    spans: list[Span] = []
    for span in sorted(stretches):
        if spans and span.start <= spans[-1].end:
            spans[-1] = replace(spans[-1], end=max(spans[-1].end, span.end))
        else:
            spans.append(span)
    return tuple(spans)
