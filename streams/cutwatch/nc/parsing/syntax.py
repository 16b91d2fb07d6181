"""A parsed block, in a form that both languages share."""

import re
from typing import Any, NamedTuple, TypeAlias

from lark import Lark, LarkError, Token, Transformer, v_args

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
MAX_BLOCK_CHARACTERS = 1_000

_PLAIN_WORD = re.compile(rf"([A-Z]) *([-+]?(?>{NUMBER})) *")
_PLAIN_BLOCK = re.compile(rf"(?:{_PLAIN_WORD.pattern})*+")

Expression: TypeAlias = "float | str | Arithmetic"
Word: TypeAlias = tuple[str, Expression]


class Arithmetic(NamedTuple):
    """An operator or a function. "variable" has the name or number, then any indices."""

    name: str
    operands: tuple[Expression, ...]


class Command(NamedTuple):
    """Whatever is not an address with a value: an assignment, a jump, a loop's edge, a call."""

    verb: str
    name: str = ""
    operands: tuple["Expression | None", ...] = ()


class Code(NamedTuple):
    words: tuple[Word, ...] = ()
    commands: tuple[Command, ...] = ()
    unreadable: str = ""
    """The block's text, where it does not parse."""


class Line(NamedTuple):
    """A block before its code is parsed. `text` is that code in upper case, with no comment."""

    text: str
    number: int | None = None
    label: str = ""
    comment: str = ""
    skippable: bool = False


class Block(NamedTuple):
    code: Code
    number: int | None = None
    label: str = ""
    comment: str = ""
    skippable: bool = False


@v_args(inline=True)
class Builder(Transformer[Token, Code]):
    """The rules that both grammars have."""

    def start(self, *items: Any) -> Code:
        flat = [part for item in items for part in (item if isinstance(item, list) else [item])]
        return Code(
            tuple(item for item in flat if not isinstance(item, Command)),
            tuple(item for item in flat if isinstance(item, Command)),
        )

    def number(self, text: Token) -> float:
        return float(text)

    def unary(self, sign: Token, operand: Expression) -> Expression:
        if sign == "+":
            return operand
        return -operand if sign == "-" and type(operand) is float else self.apply(sign, operand)

    def binary(self, left: Expression, operator: Token, right: Expression) -> Expression:
        return self.apply(operator, left, right)

    def apply(self, name: str, *operands: Expression) -> Arithmetic:
        return Arithmetic(str(name), operands)


def plain_code(text: str) -> Code | None:
    """Most blocks are only letters with numbers, which a pattern reads ten times as fast."""
    if len(text) > MAX_BLOCK_CHARACTERS or not _PLAIN_BLOCK.fullmatch(text):
        return None
    return Code(tuple([(letter, float(value)) for letter, value in _PLAIN_WORD.findall(text)]))


def parsed_code(parser: Lark, text: str) -> Code:
    if len(text) <= MAX_BLOCK_CHARACTERS:
        try:
            code = parser.parse(text)
        except LarkError:
            pass
        else:
            assert isinstance(code, Code)
            return code
    return Code(unreadable=text[:MAX_BLOCK_CHARACTERS])
