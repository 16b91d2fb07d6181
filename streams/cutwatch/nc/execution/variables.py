"""Holds R parameters and variables, and works out expressions."""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cutwatch.nc.execution.journal import Journal
from cutwatch.nc.parsing.syntax import Arithmetic, Expression
from cutwatch.nc.unknown import Unknown

Value = float | str

# No control takes a larger number.
LARGEST = 1e9
# Numbers this close compare as equal, so that a loop's float sums still end it.
_ROUNDING = 1e-9
_LONGEST_STRING = 400
# Fanuc's #1 to #33 belong to one call.
_LAST_LOCAL_NUMBER = 33


class _Vacant(float):
    """Fanuc's #0, and an argument that a call left out: zero in sums, yet not equal to 0."""


VACANT = _Vacant()


def _same(a: float, b: float) -> bool:
    return abs(a - b) < _ROUNDING and (a is VACANT) == (b is VACANT)


def _round(value: float) -> float:
    return math.copysign(math.floor(abs(value) + 0.5), value)


_SPELLINGS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": operator.truediv,
    "** POW": math.pow,
    "MOD": math.fmod,
    "DIV": lambda a, b: math.trunc(a / b),
    "== EQ": _same,
    "<> NE": lambda a, b: not _same(a, b),
    "> GT": lambda a, b: a > b + _ROUNDING,
    "< LT": lambda a, b: a < b - _ROUNDING,
    ">= GE": lambda a, b: a >= b - _ROUNDING,
    "<= LE": lambda a, b: a <= b + _ROUNDING,
    "AND": lambda a, b: int(a) & int(b),
    "OR": lambda a, b: int(a) | int(b),
    "XOR": lambda a, b: int(a) ^ int(b),
    "NOT": operator.not_,
    "SIN": lambda a: math.sin(math.radians(a)),
    "COS": lambda a: math.cos(math.radians(a)),
    "TAN": lambda a: math.tan(math.radians(a)),
    "ASIN": lambda a: math.degrees(math.asin(a)),
    "ACOS": lambda a: math.degrees(math.acos(a)),
    "ATAN ATAN2": lambda y, x=1.0: math.degrees(math.atan2(y, x)),
    "SQRT": math.sqrt,
    "POT": lambda a: a * a,
    "ABS": abs,
    "LN": math.log,
    "EXP": math.exp,
    "ROUND": _round,
    "TRUNC FIX": math.trunc,
    "FUP ROUNDUP": lambda a: math.copysign(math.ceil(abs(a)), a),
    "MINVAL": min,
    "MAXVAL": max,
    "AC IC DC ACP ACN": lambda a: a,
}
_FUNCTIONS = {name: function for names, function in _SPELLINGS.items() for name in names.split()}
LINUXCNC_FUNCTIONS: dict[str, Callable[..., float]] = {
    "FIX": math.floor,
    "FUP": math.ceil,
    "MOD": lambda a, b: a % abs(b),
    "AND": lambda a, b: bool(a and b),
    "OR": lambda a, b: bool(a or b),
}


class Variables:
    def __init__(
        self,
        journal: Journal,
        system: Callable[[str], float | None],
        functions: dict[str, Callable[..., float]],
    ) -> None:
        self._journal = journal
        self._system = system
        self._functions = _FUNCTIONS | functions
        self._shared: dict[str, Value] = {"#0": VACANT, "TRUE": 1.0, "FALSE": 0.0}
        self._local: dict[str, Value] = {}
        self.written: list[str] = []

    @contextmanager
    def scope(self, arguments: dict[str, Value]) -> Iterator[None]:
        outer, self._local = self._local, dict(arguments)
        yield
        self._local = outer

    def define(self, name: str, value: Value) -> None:
        self._local[name] = value
        # A control can be set to show the main program's variables to its subprograms.
        self._shared.setdefault(name, value)

    def set(self, name: str, value: Value) -> None:
        self.written.append(name)
        local = name in self._local or _is_local(name)
        (self._local if local else self._shared)[name] = value

    def name_of(self, variable: Arithmetic) -> str:
        head, *rest = variable.operands
        if not isinstance(head, str):
            return f"#{self.number(head):.0f}"
        if head.startswith("<"):
            return f"#{head}"
        indices = ",".join(_text(self.value(index)) for index in rest)
        return f"R{indices}" if head == "R" else f"{head}[{indices}]" if rest else head

    def number(self, expression: "Expression | None") -> float:
        value = self.value(expression)
        return self._journal.note("text stands for a number") if isinstance(value, str) else value

    def value(self, expression: "Expression | None") -> Value:
        try:
            return self._evaluate(0.0 if expression is None else expression)
        except RecursionError:
            return self._journal.note("an expression nests too deeply")

    def _evaluate(self, expression: Expression) -> Value:
        if isinstance(expression, str):
            return expression
        if not isinstance(expression, Arithmetic):
            return self._bounded(expression)
        if expression.name == "variable":
            return self._read(self.name_of(expression))
        name = expression.name
        operands = [self._evaluate(operand) for operand in expression.operands]
        for operand in operands:
            if isinstance(operand, Unknown):
                return operand
        if name == "<<":
            return "".join(map(_text, operands))[:_LONGEST_STRING]
        if any(isinstance(operand, str) for operand in operands):
            if name in ("==", "<>"):
                return float((operands[0] == operands[1]) == (name == "=="))
        elif name in self._functions:
            try:
                return self._bounded(float(self._functions[name](*operands)))
            except (ArithmeticError, ValueError, TypeError):
                return self._journal.note(f"{name} has no result for these values")
        return self._journal.note(f"only the control can work out {name}")

    def _bounded(self, value: float) -> float:
        return value if abs(value) < LARGEST else self._journal.note("a number is out of range")

    def _read(self, name: str) -> Value:
        for held in (self._local, self._shared):
            if name in held:
                return held[name]
        if (value := self._system(name)) is not None:
            return value
        if self._journal.depth and _is_local(name):
            return VACANT
        return self._journal.note(f"{name} is set on the control, not in the program")


def _is_local(name: str) -> bool:
    if name.startswith("#<"):
        return not name.startswith("#<_")
    return name[0] == "#" and name[1:].isdecimal() and int(name[1:]) <= _LAST_LOCAL_NUMBER


def _text(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
