"""Why a cut is not ok, or cannot be a reference. Only codes are stored and compared."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto


class Why(StrEnum):
    # The stream.
    JOINED = auto()
    LOST_SAMPLES = auto()
    STRAY_LOAD = auto()
    RAPID_MOVE = auto()
    NO_CUT = auto()
    DIAMETER = auto()
    CLIPPED = auto()
    # The spindle.
    SPINDLE_STANDS = auto()
    SPINDLE_UNRECORDED = auto()
    SPINDLE_SHARED = auto()
    SPEED_CHANGED = auto()
    # It has no limits.
    UNKNOWN_MACHINE = auto()
    LIMITS_UNREACHABLE = auto()
    LEARNING = auto()
    LEARNING_UNNAMED = auto()
    LEARNING_STATION = auto()
    LEARNING_DISTURBED = auto()
    LEARNING_ALARMED = auto()
    LEARNING_UNLOADED = auto()
    LEARNING_UNLIKE = auto()
    RECALIBRATED = auto()
    UNCALIBRATED = auto()
    LENDER_UNHEALTHY = auto()
    LENDER_DISAGREES = auto()
    LENDER_EDITED = auto()
    LENDER_OTHER_DRIVE = auto()
    LENDER_REFERENCES_DISAGREE = auto()
    # Its limits fall short.
    UNPROVED = auto()
    ONE_REFERENCE = auto()
    REFERENCES_DISAGREE = auto()
    REFERENCES_CLIPPED = auto()
    TOO_LIGHT = auto()
    PARTLY_BLIND = auto()
    TOO_WIDE = auto()
    TOO_FEW_REFERENCES = auto()
    # It went otherwise than its references.
    DIFFERS = auto()
    OFF_PATH = auto()
    PAST_END = auto()
    STRETCHED = auto()
    OUT_OF_TURN = auto()
    FEED_TOO_LOW = auto()
    ENDED_EARLY = auto()
    FADED_EARLY = auto()
    LOAD_IN_DOUBT = auto()
    UNDECIDED = auto()
    END_UNSEEN = auto()
    FEED_HELD = auto()
    OVERRIDDEN = auto()
    TOO_LONG = auto()
    REWORK = auto()
    UNLIKE_AIR_MOVE = auto()
    # The archive, and people.
    EXCLUDED = auto()
    STRETCH_EXCLUDED = auto()
    REWORK_SWITCHED = auto()
    TAUGHT = auto()
    CALLED_BAD = auto()
    SAMPLES_TORN = auto()
    SAMPLES_HOLD_NO_CUT = auto()
    # The paper's method.
    PAPER_NEEDS_AXES = auto()
    PAPER_ONE_SPINDLE = auto()
    PAPER_NO_SEGMENT = auto()
    PAPER_ENDED_EARLY = auto()
    # cutwatch itself.
    INTERNAL_ERROR = auto()
    # From a release that stored sentences.
    AS_WORDED = auto()


_LEARNING = "learning: this operation has no limits yet"
_OBJECTIONS = {
    Why.UNCALIBRATED: "{0} is not calibrated",
    Why.LENDER_UNHEALTHY: "{0} has left its calibration",
    Why.LENDER_DISAGREES: "the cuts that {0} and {1} share do not agree",
    Why.LENDER_EDITED: "an engineer has left some of it out on {0}",
    Why.LENDER_OTHER_DRIVE: "{0} has another drive, so its {1} is on another scale",
    Why.LENDER_REFERENCES_DISAGREE: "the references of {0} alarm against each other",
}

SENTENCES = {
    Why.JOINED: "the stream began in mid-cut",
    Why.LOST_SAMPLES: "samples were lost or invalid",
    Why.RAPID_MOVE: "it was a rapid move",
    Why.STRAY_LOAD: "the spindle carried load while no cut was seen: are all positions recorded?",
    Why.NO_CUT: "the load shows no cut where one may be due: "
    "it is too light to see, or the tool or the part is missing",
    Why.DIAMETER: "X moves twice as far as programmed: set x_is_diameter for this machine",
    Why.CLIPPED: "the load is clipped at its sensor's range, so an overload would not show",
    Why.SPINDLE_STANDS: "the spindle was not turning",
    Why.SPINDLE_UNRECORDED: "the speed or the load of spindle {0} is not recorded",
    Why.SPINDLE_SHARED: "another channel was cutting on the same spindle",
    Why.SPEED_CHANGED: "the spindle changed speed, which only a calibration can allow for",
    Why.UNKNOWN_MACHINE: "the plant has no machine {0!r}: `calibrate` or `learn` adds it",
    Why.LIMITS_UNREACHABLE: "the limit cache cannot be reached",
    Why.LEARNING: _LEARNING + "{names}",
    Why.LEARNING_UNNAMED: _LEARNING + "{names}; to borrow some, name its tool and material",
    Why.LEARNING_STATION: _LEARNING
    + "{names}; it borrows none, as a tool's number may be another tool on another machine",
    Why.LEARNING_DISTURBED: "still learning: too many of its cuts cannot be references, as {0}",
    Why.LEARNING_ALARMED: "still learning: too many of its cuts alarm",
    Why.LEARNING_UNLOADED: "still learning: its cuts show no load, as in a dry run",
    Why.LEARNING_UNLIKE: "still learning: its cuts differ too much in length or load; "
    "`learn` takes good ones as they are",
    Why.RECALIBRATED: "learning: the limits await a recompute after a new calibration",
    **{code: f"{_LEARNING}, and borrows none: {text}" for code, text in _OBJECTIONS.items()},
    Why.UNPROVED: "its limits are not proved yet: `recompute` does that",
    Why.ONE_REFERENCE: "one reference is too few to prove any limits",
    Why.REFERENCES_DISAGREE: "its references would alarm against each other, "
    "so its limits are not used",
    Why.REFERENCES_CLIPPED: "its references are clipped at the sensor's range, "
    "so an overload would not show",
    Why.TOO_LIGHT: "the cut is too light or too short to tell from the air",
    Why.PARTLY_BLIND: "its limits would miss a loss of load in some part of the cut",
    Why.TOO_WIDE: "its limits are so wide that they would pass {0} more load",
    Why.TOO_FEW_REFERENCES: "{0} references are too few to raise an alarm",
    Why.DIFFERS: "the cut differs from its references, which are too few to raise an alarm",
    Why.OFF_PATH: "the cut left the path of its references",
    Why.PAST_END: "the cut ran past the end of its references",
    Why.STRETCHED: "the cut took longer than its references, as at a lower feed",
    Why.OUT_OF_TURN: "the cut is not the one that was due next: check the tools before it",
    Why.FEED_TOO_LOW: "the feed was too far below that of its references",
    Why.ENDED_EARLY: "the cut ended after {0} of the path of its references",
    Why.FADED_EARLY: "the load ended early near the axis, where the limits cannot see: "
    "check the tool",
    Why.LOAD_IN_DOUBT: "the load was unusual, but not plainly enough for an alarm: check the tool",
    Why.UNDECIDED: "the load left its limits just as the cut ended",
    Why.END_UNSEEN: "no fault was seen, but no sample showed the tool still cutting at the end",
    Why.FEED_HELD: "the feed was held",
    Why.OVERRIDDEN: "the feed or speed was overridden",
    Why.TOO_LONG: "the cut is too long to be a reference",
    Why.REWORK: "rework: after a restart, the cut ran where the material was gone already",
    Why.UNLIKE_AIR_MOVE: "a move that its references make in the air carried load or went further",
    Why.EXCLUDED: "an engineer has excluded this operation",
    Why.STRETCH_EXCLUDED: "an engineer has excluded it from {0}; the rest kept within its limits",
    Why.REWORK_SWITCHED: "rework is switched on for the machine, so a lack of load is no fault",
    Why.TAUGHT: "taught as good, and not judged",
    Why.CALLED_BAD: "a person has called it bad",
    Why.SAMPLES_TORN: "some of its samples never reached the archive",
    Why.SAMPLES_HOLD_NO_CUT: "its archived samples hold no cut",
    Why.PAPER_NEEDS_AXES: "the paper's method finds its segments by the feed, "
    "and no axis was recorded",
    Why.PAPER_ONE_SPINDLE: "the paper's method watches only the first channel on the first spindle",
    Why.PAPER_NO_SEGMENT: "the feed is not within the paper's {0} to {1} mm/min",
    Why.PAPER_ENDED_EARLY: "the segment ended after {0} of the time of its references",
    Why.INTERNAL_ERROR: "cutwatch failed on this cut: the monitor's log has the error",
    Why.AS_WORDED: "{0}",
}


@dataclass(frozen=True)
class Reason:
    """`details` are the names and figures of its sentence. Learning has a tool and a material."""

    code: Why
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.code is Why.LEARNING_DISTURBED:
            # Its details are another reason's code and details.
            return SENTENCES[self.code].format(Reason(Why(self.details[0]), self.details[1:]))
        named = zip(("tool", "material"), self.details, strict=False)
        names = " and ".join(f"{what} {name!r}" for what, name in named if name)
        return SENTENCES[self.code].format(*self.details, names=names and f" with {names}")

    def as_objection(self) -> str:
        """Only why one machine borrows nothing from another."""
        return _OBJECTIONS[self.code].format(*self.details)


def in_general(code: Why) -> str:
    """A code's sentence for many cuts at once, and so without any one's names and figures."""
    if code is Why.AS_WORDED:
        return "a reason that an earlier release gave only in words"
    return re.sub(r"\{\d[^}]*\}", "…", SENTENCES[code]).replace("{names}", "")


def code_of(reason: Reason | None) -> Why | None:
    return reason.code if reason else None
