"""How a stage of the kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing in the kernel allocates, so reference counting would only cost time.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def stage(function: Function) -> Function:
    """Compile a function that only other kernel code calls, and that is inlined there."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk for the next start."""
    return cast(Function, njit(cache=True, **_OPTIONS)(function))
