"""A number that the program does not give, and that remembers why."""

from typing import Self


class Unknown(float):
    """A NaN with a reason. Sums and products keep the reason, so it reaches the cut it affects."""

    why: str

    def __new__(cls, why: str) -> Self:
        unknown = super().__new__(cls, "nan")
        unknown.why = why
        return unknown

    def _itself(self, *_: object) -> Self:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _itself
    __truediv__ = __rtruediv__ = __neg__ = __abs__ = _itself


def known(*values: float) -> bool:
    total = sum(values)
    return total - total == 0


def reasons(*values: float) -> list[str]:
    return [value.why for value in values if isinstance(value, Unknown)]


def whole(value: float | None, otherwise: int = 0) -> int:
    return round(value) if value is not None and known(value) else otherwise
