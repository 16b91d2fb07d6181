"""The names that belong to the control. Any other name is a cycle or a subprogram."""

import re

FRAMES = frozenset({"TRANS", "ATRANS", "ROT", "AROT", "SCALE", "ASCALE", "MIRROR", "AMIRROR"})
TRANSFORMATIONS = frozenset({"TRANSMIT", "TRACYL", "TRAORI"})
OTHER_CURVES = frozenset({"CIP", "CT", "ASPLINE", "BSPLINE", "CSPLINE", "POLY"})

_OTHERS = re.compile(
    r"""DIAM(ON|OF|90|CYCOF|CHAN)A? | SETMS | SETMTH | SUPA | TRAFOOF | RET | GOTOS | MSG | STOPRE
    | SETAL | SOFTA? | BRISKA? | DRIVEA? | FFW(ON|OF) | CF(C|TCP|IN) | NORM | KONT[CT]? | TC
    | F(NORM|LIN|CUB|GROUP) | COMP(ON|OF|CURV|CAD|SURF) | DYN[A-Z]+ | ORI[A-Z]+ | CUT[23]D[A-Z]*
    | CUTCONO[NF] | SBLO[NF] | DISPLO[NF] | WAIT[A-Z]+ | (SET|CLEAR)M | WALIMO[NF] | CDO[NF]
    | COUP[A-Z]+ | GROUP_[A-Z]+ | TO(FRAME|ROT)[A-Z]* | PAROT(OF)? | TCO(ABS|FR[XYZ]?) | UPATH
    | SPATH | RTLIO[NF] | NEWCONF | WRITE | READ | DELETE | GETD? | RELEASE | INIT | ST(ART|OP)FIFO
    | DRFOF | CORROF | CALLPATH | CYCLE832 | CUST_[A-Z0-9]+ | F_(HEAD|END) | E_(HEAD|END)""",
    re.VERBOSE,
)


def is_keyword(name: str) -> bool:
    grouped = name in FRAMES or name in TRANSFORMATIONS or name in OTHER_CURVES
    return grouped or bool(_OTHERS.fullmatch(name))
