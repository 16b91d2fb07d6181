"""Why a cutter is not being judged. Only codes are compared."""

from dataclasses import dataclass
from enum import StrEnum, auto


class WhyBlind(StrEnum):
    NO_MODEL = auto()
    SILENT = auto()
    FOREIGN = auto()
    # Its model could not be loaded, or its signal could not be measured.
    FAILED = auto()


_SENTENCES = {
    WhyBlind.NO_MODEL: "no model has been chosen for this machine; see `cutwatch cutter use`",
    WhyBlind.SILENT: "its waveforms have stopped coming",
    WhyBlind.FOREIGN: "the signal is unlike any that the model was trained on",
}


@dataclass(frozen=True)
class Blindness:
    code: WhyBlind
    # What the error said, if it `FAILED`.
    error: str = ""

    def __str__(self) -> str:
        return _SENTENCES.get(self.code, self.error)


NO_MODEL = Blindness(WhyBlind.NO_MODEL)
SILENT = Blindness(WhyBlind.SILENT)
FOREIGN = Blindness(WhyBlind.FOREIGN)


def from_sentence(sentence: str) -> Blindness:
    """Release 0.1.0 stored the sentence."""
    known = (Blindness(code) for code, text in _SENTENCES.items() if text == sentence)
    return next(known, Blindness(WhyBlind.FAILED, sentence))
