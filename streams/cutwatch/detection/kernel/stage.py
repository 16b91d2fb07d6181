"""How the kernel's functions are compiled. None of them may allocate, or raise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from cutwatch.detection.kernel.compiling import EntryPipeline, register

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    """Compile a function into the kernel code that calls it. Python can still call it, slowly."""
    register(function, inline=True)
    return function


def apart(function: Function) -> Function:
    """A large stage that is called, and not copied into its callers. One huge function takes far
    longer to optimise than its parts, and what few ticks need is then out of the others' way.
    """
    register(function, inline=False)
    return function


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk for the next start."""
    # With no runtime, no references to arrays are counted, which would cost more than the work.
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(cache=True, pipeline_class=EntryPipeline, **options)(function))
