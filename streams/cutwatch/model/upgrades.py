"""Records as release 0.1.0 stored them, in plain values, brought to today's fields.

A field that was only added needs nothing here, as it has a default.
"""

from collections.abc import Callable
from typing import Any

from cutwatch.model.reasons import SENTENCES, Why

Plain = dict[str, Any]

# Its samples had one layout. `load` is whichever load the cut's context names.
FIXED_SIGNALS = ("x", "y", "z", "spindle_speed", "load", "cut_signal")
_CODES = {sentence: code for code, sentence in SENTENCES.items() if "{" not in sentence}


def reason(sentence: str | None) -> Plain | None:
    if sentence is None:
        return None
    code = _CODES.get(sentence, Why.AS_WORDED)
    return {"code": code.value, "details": [sentence] if code is Why.AS_WORDED else []}


def cut(old: Plain) -> Plain:
    new = {name: value for name, value in old.items() if name not in ("reason", "disturbance")}
    return new | {
        "why_not_ok": reason(old["reason"]),
        "why_no_reference": reason(old["disturbance"]),
    }


def _machine(old: Plain) -> Plain:
    return old | {"calibrations": [old["calibration"]] if old["calibration"] else []}


def _curve(old: Plain) -> Plain:
    return old | {"approved": old["vouched"]}


def _open_cut(old: Plain) -> Plain:
    return old | {"unwatched": reason(old["unwatched"])}


def _track(old: Plain) -> Plain:
    return old | {"machine": _machine(old["machine"]), "cut": old["cut"] and _open_cut(old["cut"])}


def _snapshot(old: Plain) -> Plain:
    track = _track(old["track"])
    channel = {"track": track, "status": None, "kernel": old["kernel"], "table": old["table"]}
    context = track["reported"] or track["context"]
    return {"context": context, "layout": old["layout"], "channels": [channel], "ring": b""}


UPGRADES: dict[str, Callable[[Plain], Plain]] = {
    "Checkpoint": lambda old: old | {"snapshot": old["snapshot"] and _snapshot(old["snapshot"])},
    "Cut": cut,
    "CutSamples": lambda old: old | {"signals": FIXED_SIGNALS},
    "Limits": lambda old: old | {"curve": old["profile"] and _curve(old["profile"])},
    "Machine": _machine,
    "OpenCut": _open_cut,
    "ReferenceCurve": _curve,
    "Snapshot": _snapshot,
    "Track": _track,
}
