"""Compile a stage to plain LLVM code, which only the entry that uses it optimises and assembles.

Left to itself, numba does both for each stage, and again with each of its callers, at every level.
"""

import gc
import inspect
from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

# Those of numba's passes that plain arithmetic on records needs.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class EntryPipeline(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Nearly all that a compiler makes stays alive, so a search for garbage only costs time."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _StagePipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("stage")
        for each in PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    """Should numba rename these two, the kernel is the same, and only takes longer to compile."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Arguments(tuple[Any, ...]):
    """Each pass spells out its arguments' types, and a channel's takes many pages."""

    def __repr__(self) -> str:
        return "(...)"


@cache
def _typing_context() -> Any:
    """numba's, which now remembers its answers. It is asked for the type of each sum many times."""
    context = copy(cpu_target.typing_context)
    resolve = context.resolve_function_type
    known = cache(lambda function, arguments, named: resolve(function, arguments, dict(named)))
    context.resolve_function_type = lambda function, arguments, named: known(
        function, tuple(arguments), tuple(dict(named).items())
    )
    return context


@cache
def _compiled(function: Callable[..., Any], inline: bool, *arguments: Any) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.nrt = "numpy", False
    contexts = _typing_context(), cpu_target.target_context
    library = _LinkedOnly(cpu_target.target_context.codegen(), function.__qualname__)
    pipeline = _StagePipeline(*contexts, library, _Arguments(arguments), None, flags, {})
    compiled = pipeline.compile_extra(function)
    if inline:
        # As a flag, this would have numba compile `min` and `max` once with it and once without.
        library.get_function(compiled.fndesc.llvm_func_name).add_function_attribute("alwaysinline")
    return compiled


def register(function: Callable[..., Any], *, inline: bool) -> None:
    """Let compiled code call the function, with all its arguments by position."""

    def typer(*arguments: Any) -> Any:
        return _compiled(function, inline, *map(types.unliteral, arguments)).signature

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _compiled(function, inline, *signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(emit)
