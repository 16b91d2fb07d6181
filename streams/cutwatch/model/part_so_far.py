"""What a channel has done lately, by which its next cut is placed in the part."""

from dataclasses import dataclass

from cutwatch.model.cut import CutBefore, LongestCut, Signature


@dataclass(frozen=True, kw_only=True)
class PartSoFar:
    """schemas/part_so_far.avsc explains each field."""

    tool: str | None = None
    series: tuple[Signature, ...] = ()
    longest: tuple[LongestCut, ...] = ()
    made: tuple[str, ...] = ()
    goes_on: bool = False
    broke_off: bool = False
    to_redo: tuple[str, ...] = ()
    before: CutBefore | None = None
    before_end: int = 0
