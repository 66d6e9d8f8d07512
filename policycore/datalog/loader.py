"""Reads rule files: pyDatalog clauses, with declarations in `#:` comments.

    #: fact owner(Securable, Owner)
    #:   one per: Securable
    #:   met: {Owner} owns {Securable:object}

The text is parsed, never run. rules/README.md lists every note that a declaration takes.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from policycore.datalog.checks import check_program
from policycore.datalog.program import (
    EQUAL,
    Computation,
    Literal,
    Predicate,
    Program,
    Row,
    Rule,
    RuleError,
    Shortcut,
    Term,
    Var,
)

_DECLARATION = re.compile(r"#: (fact|constant|computed|rule) (\w+)\((.+)\)")
_TUNING = re.compile(r"#: tune (\w+)")
_SORT = re.compile(r"#: columns that hold an? ([a-z ]+): (.+)")
_FINGERPRINT = re.compile(r"#: shortcuts fit: (\w+)")
_SHORTCUT = re.compile(r"(.+\)) (before|after) (.+)")
_NOTE = re.compile(r"#: {2,}([a-z ]+): (.+)")
_WORDING = {"met", "unmet", "blocks", "fix", "needs", "error", "because", "near", "silent"}
_ON_REMOVAL = {"outlives", "ends with", "follows"}
_WORDING |= {"assumes", "hint", "changed", "declare", "dormant"}


def load_program(
    texts: Mapping[str, str],
    constants: Mapping[str, Sequence[Row]] | None = None,
    computations: Mapping[str, Computation] | None = None,
) -> Program:
    """Read and check the files in `texts`, which maps each file's name to its content."""
    declared = _Declarations()
    for file, text in texts.items():
        declared.read(file, text)
    predicates = declared.annotated()
    for file, text in texts.items():
        for rule in read_clauses(file, text):
            _add_clause(predicates, rule)
    for name, rows in (constants or {}).items():
        predicates[name].rows.extend(rows)
    for name, compute in (computations or {}).items():
        predicates[name].compute = compute
    check_program(predicates)
    return Program(predicates, texts, constants or {}, computations or {}, declared.shortcuts_fit)


def read_clauses(file: str, text: str) -> Iterator[Rule]:
    """Each `head <= body` or `+fact` in the text. A bare body has a head with no name."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None) or 1
        raise RuleError(f"{file}:{line}", getattr(error, "msg", "not Datalog")) from None
    for statement in statements:
        where = f"{file}:{statement.lineno}"
        match statement:
            case ast.Expr(ast.Compare(head, [ast.LtE()], [body])):
                yield Rule(_atom(head, where), _body(body, where), where)
            case ast.Expr(ast.UnaryOp(ast.UAdd(), head)):
                yield Rule(_atom(head, where), (), where)
            case ast.Expr(body):
                yield Rule(Literal("", ()), _body(body, where), where)
            case _:
                raise RuleError(where, "expected `head <= body` or `+fact`")


def _add_clause(predicates: Mapping[str, Predicate], rule: Rule) -> None:
    predicate = predicates.get(rule.head.predicate)
    role = "rule" if rule.body else "constant"
    if predicate is None or predicate.role != role:
        raise RuleError(rule.where, f"{rule.head.predicate or 'this'} is not declared as a {role}")
    if rule.body:
        predicate.rules.append(rule)
        return
    row = tuple(term for term in rule.head.terms if isinstance(term, str))
    if not len(row) == len(rule.head.terms) == len(predicate.columns):
        raise RuleError(rule.where, f"{predicate.name} takes {len(predicate.columns)} constants")
    predicate.rows.append(row)


def _body(node: ast.expr, where: str) -> tuple[Literal, ...]:
    last_first = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
        last_first.append(node.right)
        node = node.left
    return tuple(_literal(each, where) for each in [node, *reversed(last_first)])


def _literal(node: ast.expr, where: str) -> Literal:
    match node:
        case ast.UnaryOp(ast.Invert(), atom):
            return _atom(atom, where)._replace(negated=True)
        case ast.Compare(ast.Name() as left, [ast.Eq() | ast.NotEq() as operator], [right]):
            terms = _term(left, where), _term(right, where)
            return Literal(EQUAL, terms, isinstance(operator, ast.NotEq))
    return _atom(node, where)


def _atom(node: ast.expr, where: str) -> Literal:
    match node:
        case ast.Call(ast.Name(name), [_, *_] as arguments, []):
            return Literal(name, tuple(_term(argument, where) for argument in arguments))
    raise RuleError(where, "expected a predicate with its arguments, such as member(User, Group)")


def _term(node: ast.expr, where: str) -> Term:
    match node:
        case ast.Constant(str(value)):
            return value
        case ast.Name(name) if name[0].isupper():
            return Var(name)
    raise RuleError(where, "an argument is a string or a capitalized variable (not `_`)")


class _Declarations:
    """Reads the `#:` comments. `tune` adds notes to a predicate that any of the files declares."""

    def __init__(self) -> None:
        self._sorts: dict[str, str] = {}
        self.shortcuts_fit = ""
        self._predicates: dict[str, Predicate] = {}
        self._notes: list[tuple[str, str, str, str]] = []

    def read(self, file: str, text: str) -> None:
        name, comment = "", list[str]()
        for number, line in enumerate(text.splitlines(), 1):
            where = f"{file}:{number}"
            if not line.startswith("#:"):
                comment = [*comment, line[2:]] if line.startswith("# ") else []
            elif name and (note := _NOTE.fullmatch(line)):
                self._notes.append((name, note[1], note[2], where))
            elif declared := _DECLARATION.fullmatch(line):
                role, name, columns = declared.groups()
                self._declare(role, name, columns.split(", "), where).description = " ".join(
                    comment
                )
                comment = []
            elif tuned := _TUNING.fullmatch(line):
                name = tuned[1]
            elif sort := _SORT.fullmatch(line):
                self._sorts |= dict.fromkeys(sort[2].split(", "), sort[1])
            elif fit := _FINGERPRINT.fullmatch(line):
                self.shortcuts_fit = fit[1]
            else:
                raise RuleError(where, "expected a declaration, or a note on one")

    def annotated(self) -> dict[str, Predicate]:
        # `links` is checked against `one per`, which may stand in another file.
        for name, note, value, where in sorted(self._notes, key=lambda each: each[1] == "links"):
            if name not in self._predicates:
                raise RuleError(where, f"{name} is not declared")
            _annotate(self._predicates[name], note, value, where)
        for each in self._predicates.values():
            each.sorts = {n: self._sorts[c] for n, c in enumerate(each.columns) if c in self._sorts}
        return self._predicates

    def _declare(self, role: str, name: str, columns: list[str], where: str) -> Predicate:
        if name in self._predicates:
            raise RuleError(where, f"{name} is declared twice")
        inputs = tuple(n for n, column in enumerate(columns) if column.startswith("+"))
        names = tuple(column.lstrip("+") for column in columns)
        predicate = self._predicates[name] = Predicate(role, name, names, inputs)
        predicate.where = where
        return predicate


def _annotate(predicate: Predicate, note: str, value: str, where: str) -> None:
    def positions(columns: Iterable[str]) -> tuple[int, ...]:
        if unknown := set(columns := list(columns)) - set(predicate.columns):
            raise RuleError(where, f"{predicate.name} has no column {min(unknown)}")
        return tuple(sorted(map(predicate.columns.index, columns)))

    if note == "one per":
        predicate.unique_key = positions(value.split(", "))
    elif note == "index":
        predicate.indexes.append(positions(value.split(", ")))
    elif note == "tabled":
        predicate.table_key = tuple(sorted({*positions(value.split(", ")), *predicate.inputs}))
    elif note == "tabled when":
        column, _, constants = value.partition(" is ")
        predicate.table_when = positions([column])[0], frozenset(constants.split(" or "))
    elif note == "shared":
        predicate.is_shared = True
    elif note == "links" and predicate.unique_key == (0,) and len(predicate.columns) == 2:
        predicate.is_link = True
    elif note == "shortcut" and (parts := _SHORTCUT.fullmatch(value)):
        (both,) = read_clauses(where, f"{parts[1]} & {parts[3]}")
        predicate.shortcuts.append(Shortcut(both.body[0], parts[2] == "after", both.body[1]))
    elif note in _ON_REMOVAL:
        predicate.on_removal |= dict.fromkeys(positions(value.split(", ")), note)
    elif note == "varies":
        predicate.varies = True
    elif note == "rare":
        predicate.is_rare = True
    elif note in _WORDING:
        positions(re.findall(r"{(\w+)[:}]", value))
        predicate.wording[note] = value
    else:
        raise RuleError(where, f"unknown note {note!r}")
