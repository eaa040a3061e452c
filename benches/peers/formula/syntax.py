"""Reads a problem's text into syntax trees."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .vocabulary import ARITY, CONSTANTS, FOLDS, FormulaError

_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
_BINARY = {"+", "-", "*", "/", "^", "and", "or", *_COMPARISONS}
_KEYWORDS = {"in", "and", "or", "not", "minimize", "maximize"}
_TOKEN = re.compile(
    r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d]\w*|\.\.|[<>=!]=|\n|\S",
)


@dataclass(frozen=True)
class Node:
    """`kind` is an operator, or num, name, index, call, fold, table or range."""

    kind: str
    args: tuple[Node, ...] = ()
    text: str = ""


def _is_number(token: str) -> bool:
    return token.removeprefix(".")[:1].isdigit()


def _is_name(token: str) -> bool:
    return token.isidentifier() and token not in _KEYWORDS


def _depths(tokens: Sequence[str]) -> Iterator[int]:
    """The number of brackets that are open after each token."""
    return itertools.accumulate((t in ("(", "[")) - (t in (")", "]")) for t in tokens)


def _outer(tokens: Sequence[str]) -> list[str]:
    """The tokens outside all brackets."""
    return [t for t, depth in zip(tokens, _depths(tokens), strict=True) if depth == 0]


def _is_bound(tokens: Sequence[str]) -> bool:
    return not {"in", "<=", ">="}.isdisjoint(_outer(tokens))


def _statements(text: str) -> list[list[str]]:
    tokens = _TOKEN.findall(re.sub(r"#.*", "", text))
    statements: list[list[str]] = [[]]
    for at, (token, depth) in enumerate(zip(tokens, _depths(tokens), strict=True)):
        if token == ";":
            statements.append([])
        elif token != "\n":
            statements[-1].append(token)
        elif depth == 0 and statements[-1] and statements[-1][-1] not in _BINARY | {"="}:
            following = next((t for t in tokens[at:] if t != "\n"), "")
            if following not in _BINARY:
                statements.append([])
    return [s for s in statements if s]


class _Parser:
    """Recursive descent over one statement."""

    def __init__(self, tokens: Sequence[str], functions: set[str], declared: set[str]) -> None:
        self.tokens = [*tokens, ""]
        self.at = 0
        self.functions = functions
        self.declared = declared

    @property
    def next(self) -> str:
        return self.tokens[self.at]

    def has_index(self) -> bool:
        """Whether the bracket that opens next holds an index of its own, as in `(term, i = 1..n)`."""
        rest = self.tokens[self.at + 1 :]
        inside = itertools.takewhile(lambda pair: pair[1] >= 0, zip(rest, _depths(rest), strict=True))
        return ("=", 0) in inside

    def take(self, *options: str) -> str:
        """Consume the next token if it is one of `options`."""
        if self.next not in options:
            return ""
        self.at += 1
        return self.tokens[self.at - 1]

    def expect(self, token: str) -> None:
        if self.next != token:
            raise FormulaError(f"expected {token or 'the end'!r}, found {self.next or 'the end'!r}")
        self.at += 1

    def items(self, item: Callable[[], Node], close: str) -> tuple[Node, ...]:
        nodes = [item()]
        while self.take(","):
            nodes.append(item())
        self.expect(close)
        return tuple(nodes)

    def chain(self, operand: Callable[[], Node], *operators: str) -> Node:
        node = operand()
        while operator := self.take(*operators):
            node = Node(operator, (node, operand()))
        return node

    def condition(self) -> Node:
        return self.chain(lambda: self.chain(self.comparison, "and"), "or")

    def comparison(self) -> Node:
        if self.take("not"):
            return Node("not", (self.comparison(),))
        left = self.expression()
        operator = self.take(*_COMPARISONS)
        return Node(operator, (left, self.expression())) if operator else left

    def expression(self) -> Node:
        return self.chain(self.term, "+", "-")

    def term(self) -> Node:
        node = last = self.signed()
        operator = "*"
        while True:
            if self.next == "(" or _is_name(self.next) or _is_number(self.next):
                self.refuse_ambiguity(operator, last)
            elif not (operator := self.take("*", "/")):
                return node
            last = self.signed()
            node = Node(operator, (node, last))

    def refuse_ambiguity(self, operator: str, last: Node) -> None:
        while last.kind == "neg":
            last = last.args[0]
        if operator == "/":
            raise FormulaError(f"ambiguous: {self.next!r} right after a divisor")
        if last.kind == "^" and (last.args[0].kind == "num" or last.args[0].text in CONSTANTS):
            raise FormulaError(f"ambiguous: {self.next!r} right after a power of a constant")
        if _is_number(self.next) and _is_number(self.tokens[self.at - 1]):
            raise FormulaError("ambiguous: two numbers side by side")

    def signed(self) -> Node:
        if sign := self.take("+", "-"):
            return Node("neg", (self.signed(),)) if sign == "-" else self.signed()
        base = self.atom()
        return Node("^", (base, self.signed())) if self.take("^") else base

    def span(self) -> Node:
        first = self.expression()
        return Node("range", (first, self.expression())) if self.take("..") else first

    def atom(self) -> Node:
        if self.take("("):
            node = self.condition()
            self.expect(")")
            return node
        if self.take("["):
            return Node("table", self.items(self.expression, "]"))
        token = self.next
        if not (_is_number(token) or _is_name(token)):
            raise FormulaError(f"unexpected {token or 'end'!r}")
        self.at += 1
        if _is_number(token):
            return Node("num", text=token)
        if self.take("["):
            return Node("index", self.items(self.span, "]"), token)
        if token in FOLDS and self.has_index() and self.take("("):
            body = self.expression()
            self.expect(",")
            index = self.atom()
            self.expect("=")
            span = self.span()
            self.expect(")")
            if index.kind != "name" or span.kind != "range":
                raise FormulaError(f"write {token}(term, i = first..last)")
            return Node("fold", (body, index, span), token)
        if token in self.functions and self.take("("):
            return Node("call", self.items(self.condition, ")"), token)
        if self.next == "(" and len(token) > 1 and token not in self.declared:
            raise FormulaError(f"unknown function {token!r}")
        return Node("name", text=token)


@dataclass
class Program:
    definitions: dict[str, Node] = field(default_factory=dict)
    functions: dict[str, tuple[list[str], Node]] = field(default_factory=dict)
    bounds: list[tuple[Node, Node, Node]] = field(default_factory=list)  # target, low, high
    objective: Node = field(default=Node("num", text="0"))
    maximize: bool = False


def parse(text: str) -> Program:
    statements = _statements(text)
    functions = set(ARITY)
    declared = {*CONSTANTS, *ARITY, *FOLDS, *_KEYWORDS}
    for tokens in statements:
        declared.update(a for a, b in itertools.pairwise(tokens) if b in ("=", "["))
        if "=" in _outer(tokens):
            declared.update(tokens[: tokens.index("=")])
            if tokens[1] == "(":
                functions.add(tokens[0])
        elif _is_bound(tokens):
            declared.update(tokens)
    letters = {t for tokens in statements for t in tokens if len(t) == 1 and t.isalpha()}

    program = Program()
    objectives: list[Node] = []
    last_definition: list[Node] = []
    for tokens in statements:
        split: list[str] = []  # `xy` is `x y`
        for token, following in itertools.pairwise([*tokens, ""]):
            product = token not in declared and following != "(" and set(token) <= letters
            split.extend(token if product else [token])
        parser = _Parser(split, functions, declared)
        if "=" in _outer(tokens):
            head = parser.atom()
            parser.expect("=")
            body = parser.expression()
            if head.kind == "name":
                program.definitions[head.text] = body
            elif head.kind == "call" and all(a.kind == "name" for a in head.args):
                program.functions[head.text] = ([a.text for a in head.args], body)
            else:
                raise FormulaError("only a name or a function can be defined")
            last_definition = [head]
        elif _is_bound(tokens):
            program.bounds.append(_parse_bound(parser, program))
        else:
            program.maximize = parser.take("minimize", "maximize") == "maximize"
            objectives.append(parser.expression())
        parser.expect("")
    if len(objectives or last_definition) != 1:
        raise FormulaError("a problem needs exactly one objective")
    program.objective = (objectives or last_definition)[0]
    return program


def _parse_bound(parser: _Parser, program: Program) -> tuple[Node, Node, Node]:
    parts = [parser.expression()]
    if parser.take("in"):
        interval = parser.atom()
        if interval.kind != "table" or len(interval.args) != 2:
            raise FormulaError("write x in [low, high]")
        return parts[0], interval.args[0], interval.args[1]
    operator = parser.next
    while operator in ("<=", ">=") and parser.take(operator):
        parts.append(parser.expression())
    if operator == ">=":
        parts.reverse()
    if len(parts) == 2:
        first, infinity = parts[0], Node("name", text="inf")
        defined = first.text in program.definitions or first.text in CONSTANTS
        is_variable = first.kind in ("name", "index") and not defined
        parts = [Node("neg", (infinity,)), *parts] if is_variable else [*parts, infinity]
    if len(parts) != 3:
        raise FormulaError("write low <= x <= high")
    return parts[1], parts[0], parts[2]
