"""Sums on three axes, each a number or an array. On numbers, numpy takes ten times as long."""

from typing import Any


def dot(one: Any, other: Any) -> Any:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


def minus(one: Any, other: Any) -> tuple[Any, Any, Any]:
    return one[0] - other[0], one[1] - other[1], one[2] - other[2]
