"""Tells the language and the kind of machine from a program's text and suffix."""

import re
from dataclasses import dataclass
from typing import Literal

Language = Literal["sinumerik", "fanuc", "linuxcnc"]

# A Sinumerik suffix counts for as much as so many of its keywords.
_SUFFIX_VOTES = 2

_REMARKS = re.compile(r'"[^"\n]*"|;.*')
_BRACKETED = re.compile(r"\([^()\n]*\)")
_SINUMERIK = re.compile(
    r"%_N_|DIAM(?:ON|OF|90)|LIMS=|CYCLE\d|GOTO[FB]|WORKPIECE|MSG$|SETMS|SUPA|(?<![A-Z#<_])"
    r"(?:[TXYZFS]|R\d+|CR|RND|CH[FR])=|T\d+D\d+(?:M0?6)?$|G7[01]0(?!\d)",
    re.MULTILINE,
)
_ISO = re.compile(r"^[O:]\d{4}|#[\d<]|G2[018](?!\d)|G50S|M9[78]P|G7[0-3]P\d|T0\d0\d", re.MULTILINE)
_LINUXCNC = re.compile(r"O(?:\d+|<\w+>)(?:SUB|CALL|WHILE|IF|REPEAT|DO)|#<|G7[012](?:\.\d)?Q\d")
_LINUXCNC_MODES = re.compile(r"G0?[78](?![\d.P])|G64(?!\d)|G33.*K")
_TURNING = re.compile(
    r"G961?(?![\d.])|G50S|LIMS=|DIAM(?:ON|90)|CYCLE9(?:[2-9]|5[12]|[34]0)(?!\d)|G7[0-2]P\d+Q"
)
_Y_MOVE = re.compile(r"(?<![A-Z_])Y(?:[=#\[]|[-+]?[0.]*[1-9])")
_PLANE = re.compile(r"G(1[78])(?![\d.])")
_TOOL_CHANGE = re.compile(r"M0?6(?!\d)")
_SYSTEM_B = re.compile(r"G9[15](?![\d.])|G92S|G7[789][XUZW]")


@dataclass(frozen=True)
class Dialect:
    language: Language
    lathe: bool
    waits_for_m6: bool
    """T only readies a tool, and M6 puts it in the spindle."""
    system_a: bool
    """Fanuc's usual lathe codes, in which G90, G92 and G94 are cycles."""


def detect(text: str, name: str) -> Dialect:
    code = re.sub(r"[^\S\n]+", "", _BRACKETED.sub("", _REMARKS.sub("", text))).upper()
    language = _language(code, name.lower())
    lathe = _is_lathe(code, language)
    return Dialect(
        language,
        lathe,
        waits_for_m6=not lathe and bool(_TOOL_CHANGE.search(code)),
        system_a=lathe and language == "fanuc" and not _SYSTEM_B.search(code),
    )


def _language(code: str, name: str) -> Language:
    for_sinumerik = len(_SINUMERIK.findall(code)) + _SUFFIX_VOTES * name.endswith((".mpf", ".spf"))
    if for_sinumerik > len(_ISO.findall(code)):
        return "sinumerik"
    if name.endswith(".ngc") or _LINUXCNC.search(code):
        return "linuxcnc"
    numbered = re.search(r"^[O:]\d|T\d{3}", code, re.MULTILINE)
    return "linuxcnc" if _LINUXCNC_MODES.search(code) and not numbered else "fanuc"


def _is_lathe(code: str, language: Language) -> bool:
    if _TURNING.search(code):
        return True
    plane = _PLANE.search(code)
    if _Y_MOVE.search(code):
        turret = language == "fanuc" and re.search(r"T\d{4}", code)
        return bool(turret and not _TOOL_CHANGE.search(code))
    if plane:
        return plane[1] == "18"
    return language == "linuxcnc" or not re.search(r"G43(?!\d)|(?<![A-Z_])Y[-+.\d]", code)
