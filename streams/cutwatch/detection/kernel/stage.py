"""How the kernel's functions are compiled. None of them may allocate, or raise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    """Compile a function into the kernel code that calls it. Python can still call it, slowly."""
    options = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, register_jitable(**options)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk for the next start."""
    return cast(Function, njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)(function))
