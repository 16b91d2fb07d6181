"""Parses one line of an ISO program, with Fanuc's macros and LinuxCNC's o-words."""

import re
from functools import cache, lru_cache

from lark import Lark, Token, v_args

from cutwatch.nc.parsing.syntax import (
    NUMBER,
    Arithmetic,
    Block,
    Builder,
    Code,
    Command,
    Expression,
    Line,
    Word,
    parsed_code,
    plain_code,
)

GRAMMAR = rf"""
start: (word | assignment)*
     | guard (jump | "THEN"? assignment)
     | jump | loop | o_word
word: ADDRESS signed
assignment: variable "=" expression
guard: "IF" group
jump: "GOTO" signed
loop: ["WHILE" group] "DO" NUMBER
    | "END" NUMBER -> loop_end
o_word: O_NAME O_VERB group*

?expression: comparison | expression LOGIC comparison -> binary
?comparison: sum | comparison COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: power | product TIMES power -> binary
?power: signed | power POWER signed -> binary
?signed: atom | SIGN signed -> unary
?atom: NUMBER -> number
     | FUNCTION group -> apply
     | group | variable
?group: "[" expression "]"
variable: "#" (atom | NAME)

ADDRESS: /,?[A-Z](?![A-Z]{{2}})(?![A-Z][0-9\[#])|,?[A-Z](?=[A-Z]{{2,6}}\[)(?<![IW])/
O_NAME.2: /O([0-9]+|<[^>]+>)(?=[A-Z]{{2}})/
O_VERB: /(END)?(SUB|IF|WHILE|REPEAT)|ELSEIF|ELSE|CALL|DO|BREAK|CONTINUE|RETURN/
FUNCTION: /[A-Z]{{2,6}}(?=\[)/
NAME: /<[^>]+>/
LOGIC.2: /AND|XOR|OR/
COMPARE.2: /EQ|NE|GT|GE|LT|LE/
TIMES.2: /\*(?!\*)|\/|MOD/
POWER: "**"
SIGN: /[-+]/
NUMBER: /{NUMBER}/
"""

_COMMENT = re.compile(r"\((?:[^()]|\([^()]*\))*+\)|\([^)]*\)?|;.*")
_HEAD = re.compile(r"(/[0-9]?)?(?:N([0-9]{1,9}))?(/)?")
_PROGRAM_NUMBER = re.compile(r"[O:]0*([0-9]{1,9})")
_PROGRAM_NAME = re.compile(r"%.*|<[^>]*>|O<[^>]*>")
_ARC_TANGENTS = ("ATAN", "ATN")
_O_VERBS = {"ENDIF": "end", "ENDWHILE": "end", "ENDREPEAT": "end", "REPEAT": "times"}


@v_args(inline=True)
class _IsoBuilder(Builder):
    def word(self, address: Token, value: Expression) -> Word:
        return str(address), value

    def variable(self, name: Expression) -> Arithmetic:
        return Arithmetic("variable", (str(name) if isinstance(name, Token) else name,))

    def assignment(self, target: Arithmetic, value: Expression) -> Command:
        return Command("assign", "", (target, value))

    def guard(self, condition: Expression) -> Command:
        return Command("guard", "", (condition,))

    def jump(self, target: Expression) -> Command:
        return Command("goto", "either", (target,))

    def loop(self, condition: "Expression | None", _: Token) -> Command:
        return Command("while", "", (1.0 if condition is None else condition,))

    def loop_end(self, _: Token) -> Command:
        return Command("end")

    def o_word(self, name: Token, verb: Token, *operands: Expression) -> Command:
        label = "O" + name[1:].strip("<>").lstrip("0")
        return Command(_O_VERBS.get(verb, verb.lower()), label, operands)

    def binary(self, left: Expression, operator: Token, right: Expression) -> Expression:
        # ATAN[y]/[x] is one function of two arguments, not a quotient.
        if operator == "/" and isinstance(left, Arithmetic):
            if left.name in _ARC_TANGENTS:
                return Arithmetic("ATAN2", (*left.operands, right))
            last = left.operands[-1]
            if left.name == "*" and isinstance(last, Arithmetic) and last.name in _ARC_TANGENTS:
                return Arithmetic("*", (left.operands[0], self.binary(last, operator, right)))
        return Arithmetic(str(operator), (left, right))


@cache
def parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", transformer=_IsoBuilder())


@lru_cache(maxsize=4096)
def _code(text: str) -> Code:
    return plain_code(text) or parsed_code(parser(), text)


def parse_block(line: str) -> Block:
    parts = split_line(line)
    return Block(_code(parts.text), *parts[1:])


def split_line(line: str) -> Line:
    comment = ""
    if "(" in line or ";" in line:
        comment = " ".join(_COMMENT.findall(line))
        line = _COMMENT.sub("", line)
    text = "".join(line.split()).upper()
    if program := _PROGRAM_NUMBER.fullmatch(text):
        return Line("", label=f"O{program[1]}")
    if _PROGRAM_NAME.fullmatch(text):
        return Line("")
    head = _HEAD.match(text)
    assert head
    number = int(head[2]) if head[2] else None
    return Line(text[head.end() :], number, "", comment, bool(head[1] or head[3]))
