"""Parses one line of a Sinumerik program."""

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
start: (word | setting | call | guard | jump)* | structure | declaration
word: WORD
setting: ADDRESS "=" expression -> addressed
       | variable "=" expression
call: NAME [arguments]
arguments: "(" [expression] ("," [expression])* ")"
guard: _IF expression
jump: GOTO (TARGET | text)
structure: _WHILE expression -> while_loop
         | _FOR variable "=" expression _TO expression -> for_loop
         | _UNTIL expression -> until
         | REPEAT TARGET? TARGET? [_PASSES expression] -> repeat
         | _CASE expression _OF branch+ -> case
         | _CALL expression -> call_by_name
         | EDGE -> edge
branch: (WHOLE | DEFAULT) GOTO TARGET
declaration: _DEF _TYPE defined ("," defined)*
           | _PROC TARGET ["(" [parameter] ("," parameter)* ")"] NAME* -> procedure
defined: variable ["=" expression]
parameter: _TYPE variable ["=" expression]

?text: STRING -> string | text JOIN sum -> binary
?expression: joined | expression LOGIC joined -> binary
?joined: comparison | joined JOIN comparison -> binary
?comparison: sum | comparison COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: signed | product TIMES signed -> binary
?signed: atom | (SIGN | NOT) signed -> unary
?atom: NUMBER -> number
     | STRING -> string
     | AXIS -> axis
     | NAME arguments -> function
     | "(" expression ")"
     | variable
variable: (NAME | PARAMETER) ("[" [expression] ("," [expression])* "]")?

WORD.1: /[A-Z] *[-+]?{NUMBER}/
ADDRESS.2: /[A-QS-Z][0-9]*(?= *=(?!=))/
PARAMETER.3: /R[0-9]+|R(?= *\[)/
NAME: /[A-Z_$][A-Z_][A-Z0-9_]*|_[A-Z0-9_]+/
AXIS: /[A-Z][0-9]*(?![A-Z_])/
TARGET: /[A-Z0-9_]+/
WHOLE.4: /-?[0-9]+/
STRING: /"[^"]*"/
NUMBER: /{NUMBER}/
GOTO.4: /GOTO[FBC]?(?![A-Z_])|GOTO[FB]/
EDGE.4: /(ELSE|ENDIF|ENDWHILE|ENDFOR|ENDLOOP|LOOP)$/
REPEAT.4: /REPEATB?\b/
DEFAULT.4: /DEFAULT\b/
_IF.4: /IF(?![A-Z_]{{2}})/
_WHILE.4: /WHILE(?![A-Z_]{{2}})/
_UNTIL.4: /UNTIL(?![A-Z_]{{2}})/
_FOR.4: /FOR\b/
_TO.4: /TO(?![A-Z_]{{2}})/
_CASE.4: /CASE\b/
_OF.4: /OF\b/
_CALL.4: /(EXTCALL|PCALL|CALL)\b/
_DEF.4: /DEF\b/
_PROC.4: /PROC\b/
_PASSES.4: /P *=|P(?=[0-9]+$)/
_TYPE.4: /((VAR|NCK|CHAN) +)?(REAL|INT|BOOL|CHAR|AXIS|FRAME|STRING *\[ *[0-9]+ *\])/
LOGIC.4: /(AND|XOR|OR)\b/
NOT.4: /NOT\b/
TIMES.4: /[*\/]|(MOD|DIV)\b/
JOIN.2: "<<"
COMPARE: /==|<>|>=|<=|>|</
SIGN: /[-+]/
%ignore " "
"""

_PIECES = re.compile(r'("[^"]*")|;(.*)|([^";]+|")')
_HEAD = re.compile(r"(/[0-9]?)? *(?:[N:] *([0-9]{1,9}))? *(/)? *(?:([A-Z_][A-Z0-9_]*) *:)? *")
# Headers, prototypes, synchronised actions and writes to system variables move nothing.
_IGNORED = re.compile(r"%|(EXTERN|WHEN|WHENEVER|EVERY|DO)\b|IDS? *=|\$")
_MESSAGE = re.compile(r"MSG *\(.*\)")
_STRUCTURE_HEAD = re.compile(r"(IF|WHILE)\b")
_FILE_HEADER = re.compile(r"%_N_(\w+)_SPF")
_ADDRESSES = frozenset(
    {"LIMS", "CR", "AR", "AP", "RP", "RPL", "ANG", "CHF", "CHR", "RND", "RNDM", "TURN"}
)


@v_args(inline=True)
class _SinumerikBuilder(Builder):
    def start(self, *items: object) -> Code:
        code: Code = super().start(*items)
        if code.commands and code.commands[-1].verb == "guard":
            return code._replace(commands=(code.commands[-1]._replace(verb="if"),))
        return code

    def word(self, text: Token) -> Word:
        return text[0], float(text[1:])

    def addressed(self, address: Token, value: Expression) -> Word:
        return str(address), value

    def setting(self, target: Arithmetic, value: Expression) -> Word | Command:
        name = str(target.operands[0])
        if name not in _ADDRESSES:
            return Command("assign", "", (target, value))
        return name, value

    def variable(self, name: Token, *indices: "Expression | None") -> Arithmetic:
        if name[0] == "R" and name[1:].isdecimal():
            return Arithmetic("variable", ("R", float(name[1:])))
        return Arithmetic("variable", (str(name), *(index or 0.0 for index in indices)))

    def string(self, text: Token) -> str:
        return text[1:-1]

    def axis(self, letter: Token) -> str:
        return str(letter)

    def arguments(self, *values: "Expression | None") -> "tuple[Expression | None, ...]":
        return () if values == (None,) else values

    def function(self, name: Token, values: "tuple[Expression | None, ...]") -> Arithmetic:
        return Arithmetic(str(name), tuple(value or 0.0 for value in values))

    def call(self, name: Token, values: "tuple[Expression | None, ...] | None") -> Command:
        return Command("name", str(name), values or ())

    def call_by_name(self, name: Expression) -> Command:
        return Command("name", "CALL", (name,))

    def guard(self, condition: Expression) -> Command:
        return Command("guard", "", (condition,))

    def jump(self, verb: Token, target: Expression) -> Command:
        direction = {"GOTOF": "forward", "GOTOB": "backward"}.get(verb, "either")
        return Command("goto", direction, (str(target) if isinstance(target, Token) else target,))

    def branch(self, value: Token, verb: Token, target: Token) -> tuple[Token, Command]:
        return value, self.jump(verb, target)

    def case(self, subject: Expression, *branches: tuple[Token, Command]) -> list[Command]:
        commands = []
        for value, jump in branches:
            test = 1.0 if value == "DEFAULT" else Arithmetic("==", (subject, float(value)))
            commands += [Command("guard", "", (test,)), jump]
        return commands

    def while_loop(self, condition: Expression) -> Command:
        return Command("while", "", (condition,))

    def for_loop(self, counter: Arithmetic, first: Expression, last: Expression) -> Command:
        return Command("for", "", (counter, first, last))

    def until(self, condition: Expression) -> Command:
        return Command("until", "", (condition,))

    def repeat(self, verb: Token, *rest: "Expression | None") -> Command:
        *labels, passes = rest
        if not labels:
            return Command("do")
        return Command("repeat", str(verb), (1.0 if passes is None else passes, *map(str, labels)))

    def edge(self, word: Token) -> Command:
        if word == "LOOP":
            return Command("while", "", (1.0,))
        return Command("else" if word == "ELSE" else "end")

    def defined(self, target: Arithmetic, value: "Expression | None") -> Command:
        return Command("define", "", (target, value))

    def declaration(self, *commands: Command) -> list[Command]:
        return list(commands)

    def parameter(self, target: Arithmetic, default: "Expression | None") -> Command:
        return Command("parameter", str(target.operands[0]), (default,))

    def procedure(self, _: Token, *rest: object) -> list[Command]:
        return [item for item in rest if isinstance(item, Command)]


@cache
def parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", transformer=_SinumerikBuilder())


@lru_cache(maxsize=4096)
def parse_code(text: str) -> Code:
    if _IGNORED.match(text):
        return Code()
    code = plain_code(text) or parsed_code(parser(), text)
    if not code.unreadable:
        return code
    if (head := _STRUCTURE_HEAD.match(text)) and "GOTO" not in text:
        # Its ENDIF or ENDWHILE must still find it.
        return Code(commands=(Command(head[0].lower(), "", (Arithmetic("this test", ()),)),))
    # Some post-processors write ISO comments.
    words, bracket, _ = text.partition("(")
    return (bracket and plain_code(words)) or code


def acting_part(text: str) -> str:
    """A block's code without what is only there to be read: a header, a message, an ISO comment."""
    words, bracket, _ = text.partition("(")
    if text.startswith("%") or _MESSAGE.fullmatch(text):
        return ""
    return (
        words if bracket and plain_code(words) and parse_code(text) == plain_code(words) else text
    )


def parse_block(line: str) -> Block:
    parts = split_line(line)
    return Block(parse_code(parts.text), *parts[1:])


def split_line(line: str) -> Line:
    text = comment = ""
    for string, remark, code in _PIECES.findall(line):
        # Tool names are the one place where a Sinumerik tells upper from lower case.
        text += string or " ".join(f"|{code.upper()}|".split())[1:-1]
        comment += remark
    text = text.strip()
    if header := _FILE_HEADER.match(text):
        return Line("", label=f"%{header[1]}")
    head = _HEAD.match(text)
    assert head
    number = int(head[2]) if head[2] else None
    body = text[head.end() :]
    comment += body if body.startswith("MSG") else ""
    return Line(body, number, head[4] or "", comment, bool(head[1] or head[3]))
