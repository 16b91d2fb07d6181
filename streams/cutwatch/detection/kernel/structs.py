"""Typed state that Python and compiled code share, with no copy between them.

A `@struct` is written like a dataclass. Python gets a ctypes structure, and numba the numpy record
of the same layout. `Annotated[list[float], 3]` is an array of three.
"""

import ctypes
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

Struct = TypeVar("Struct")

_SCALARS = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}

Axes = Annotated[list[float], 3]


def struct(declared: type[Struct]) -> type[Struct]:
    hints = get_type_hints(declared, include_extras=True)
    return cast(type[Struct], struct_of(declared.__name__, hints))


def struct_of(name: str, hints: dict[str, Any]) -> Any:
    fields = [(field, _c_type(hint)) for field, hint in hints.items()]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def record_type(kind: Any) -> np.dtype[np.void]:
    layout: np.dtype[np.void] = np.dtype(kind)
    return layout


def clear(state: Any) -> None:
    ctypes.memset(ctypes.addressof(state), 0, ctypes.sizeof(state))


def _c_type(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        listed, length = get_args(hint)
        return _c_type(get_args(listed)[0]) * length
    return _SCALARS.get(hint, hint)
