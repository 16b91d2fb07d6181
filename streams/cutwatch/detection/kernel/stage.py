"""How the kernel's functions are compiled. None of them may allocate, or raise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import carray, njit, types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=NDArray[Any])


def stage(function: Function) -> Function:
    """Compile a function into the kernel code that calls it. Python can still call it, slowly."""
    options = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, register_jitable(**options)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk for the next start."""
    return cast(Function, njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)(function))


@stage
def borrowed(array: Array) -> Array:
    """A view that counts no references. Every call that is handed a counted array pays for two
    atomic operations, which together would cost more than the kernel's own work.
    """
    view: Array = carray(_pointer(array.ctypes.data), array.shape, array.dtype)
    return view


def _type_pointer(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), emit


_pointer = intrinsic(_type_pointer)
