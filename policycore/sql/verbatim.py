"""Parses SQL that is going to be run, into trees that say exactly what was written.

sqlglot's own trees suit analysis, but they merge functions that differ, rewrite date patterns and
give some operators another precedence than Spark does. Here a call stays a name with arguments.
"""

import re
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from . import builtins
from .model import UnreadableBody
from .names import BUILTIN, TYPED_CONSTANT, call_parts
from .syntax import Fragment, SqlParser
from .trees import select_all

_Build = Callable[[exp.Expr, exp.Expr], exp.Expr]

# These keep sqlglot's classes, which lose nothing of them, so that constants can be folded.
_FOLDABLE: dict[type[exp.Func], str] = {
    exp.Array: "array",
    exp.ArrayContains: "array_contains",
    exp.Coalesce: "coalesce",
    exp.Concat: "concat",
    exp.Contains: "contains",
    exp.EndsWith: "endswith",
    exp.If: "if",
    exp.Lower: "lower",
    exp.SplitPart: "split_part",
    exp.StartsWith: "startswith",
    exp.Upper: "upper",
}
_CALL_CLASSES: dict[type[exp.Expr], str] = dict(_FOLDABLE.items()) | {
    exp.CurrentDate: "current_date",
    exp.CurrentTimestamp: "current_timestamp",
    exp.RegexpLike: "rlike",
}
CALL_CLASSES = frozenset({*_CALL_CLASSES, exp.Anonymous, exp.AnonymousAggFunc})
# With three arguments, the first of these is a unit such as DAY.
_WITH_UNIT = dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd") | {
    "timestampdiff": "timestampdiff",
    "timediff": "timestampdiff",
}
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
_UNIT = re.compile(r"(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO)?SECOND)S?")


class BuiltinCall(NamedTuple):
    name: str
    arguments: list[exp.Expr]


def builtin_call(node: exp.Expr) -> BuiltinCall | None:
    """The built-in function that a node of a verbatim tree calls, if it calls one."""
    if node.meta_get(BUILTIN):
        return BuiltinCall(node.name, node.expressions)
    if (name := _CALL_CLASSES.get(type(node))) and node.arg_key != "ifs":
        parts = (node.args.get(key) for key in node.arg_types)
        lists = (part if isinstance(part, list) else [part] for part in parts)
        return BuiltinCall(
            name, [each for part in lists for each in part if isinstance(each, exp.Expr)]
        )
    return None


def calls_one_of(node: exp.Expr, functions: frozenset[str]) -> bool:
    return bool(node.meta_get(BUILTIN)) and node.name in functions


def call(name: str, *arguments: exp.Expr | None) -> exp.Expr:
    """A call of a built-in, as the parser would give it."""
    kind = exp.AnonymousAggFunc if name in builtins.AGGREGATE else exp.Anonymous
    node: exp.Expr = kind(this=name, expressions=[each for each in arguments if each is not None])
    node.meta[BUILTIN] = True
    return node


def _operator(kind: type[exp.Expr]) -> _Build:
    return lambda left, right: kind(this=left, expression=right)


def _function(name: str) -> _Build:
    return lambda left, right: call(name, left, right)


# Spark's operators, each with how tightly it binds. A shift is read as two or three tokens.
_OPERATORS: dict[TokenType, tuple[int, _Build]] = {
    TokenType.PIPE: (1, _operator(exp.BitwiseOr)),
    TokenType.CARET: (2, _operator(exp.BitwiseXor)),
    TokenType.AMP: (3, _operator(exp.BitwiseAnd)),
    TokenType.PLUS: (5, _operator(exp.Add)),
    TokenType.DASH: (5, _operator(exp.Sub)),
    TokenType.DPIPE: (5, _operator(exp.DPipe)),
    TokenType.STAR: (6, _operator(exp.Mul)),
    TokenType.SLASH: (6, _operator(exp.Div)),
    TokenType.MOD: (6, _operator(exp.Mod)),
    TokenType.DIV: (6, _operator(exp.IntDiv)),
}
_SHIFTS = {">>>": "shiftrightunsigned", ">>": "shiftright", "<<": "shiftleft"}
_SHIFT_TIGHTNESS = 4


def _positive(operand: exp.Expr | None) -> exp.Expr:
    if isinstance(operand, exp.Literal) and operand.is_number:
        return operand
    return call("positive", operand)


def _ordered(key: exp.Expr) -> exp.Expr:
    return key if isinstance(key, exp.Ordered) else exp.Ordered(this=key, nulls_first=True)


class _VerbatimParser(SqlParser):
    FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {
        name.upper(): kind.from_arg_list for kind, name in _FOLDABLE.items()
    } | {
        "IFF": exp.If.from_arg_list,
        "CONCAT": lambda texts: exp.Concat(expressions=texts) if texts else call("concat"),
    }
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CAST": SqlParser.FUNCTION_PARSERS["CAST"],
        "TRY_CAST": SqlParser.FUNCTION_PARSERS["TRY_CAST"],
        "EXTRACT": lambda self: self._extract(),
        "TRIM": lambda self: self._trim(),
        "POSITION": lambda self: self._with_keywords("position", "IN"),
        "SUBSTR": lambda self: self._with_keywords("substr", "FROM", "FOR"),
        "SUBSTRING": lambda self: self._with_keywords("substring", "FROM", "FOR"),
        "OVERLAY": lambda self: self._with_keywords("overlay", "PLACING", "FROM", "FOR"),
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CASE": SqlParser.NO_PAREN_FUNCTION_PARSERS["CASE"]
    }
    FUNC_TOKENS: ClassVar[set[TokenType]] = {*SqlParser.FUNC_TOKENS, TokenType.DIV}
    UNARY_PARSERS: ClassVar[dict[TokenType, Callable[..., Any]]] = {
        **SqlParser.UNARY_PARSERS,
        TokenType.PLUS: lambda self: _positive(self._parse_unary()),
    }
    ADD_JOIN_ON_TRUE = False

    def _parse_query_modifiers(self, this: Any) -> Any:
        """DISTRIBUTE BY only spreads the rows, and ORDER BY does all that SORT BY promises."""
        query = super()._parse_query_modifiers(this)
        if isinstance(query, exp.Query | exp.Values):
            query.set("distribute", None)
            for clause in filter(None, map(query.args.get, ("sort", "cluster"))):
                if not query.args.get("order"):
                    keys = list(map(_ordered, clause.pop().expressions))
                    query.set("order", exp.Order(expressions=keys))
        return query

    def _parse_projections(self) -> Any:
        """People write DISTINCT(*) as if it were a call."""
        outputs, excluded = super()._parse_projections()
        return [
            o.this if isinstance(o, exp.Paren) and isinstance(o.this, exp.Star) else o
            for o in outputs
        ], excluded

    def _parse_subquery(self, this: exp.Expr | None, parse_alias: bool = True) -> Any:
        """The alias comes after TABLESAMPLE."""
        subquery = super()._parse_subquery(this, parse_alias)
        if subquery and subquery.args.get("sample") and parse_alias and not subquery.alias:
            subquery.set("alias", self._parse_table_alias())
        return subquery

    def _parse_bitwise(self, loosest: int = 1) -> exp.Expr | None:
        left = self._operand()
        while left is not None:
            if shift := self._shift():
                tightness, build, length = _SHIFT_TIGHTNESS, _function(_SHIFTS[shift]), len(shift)
            elif operator := _OPERATORS.get(self._curr.token_type):
                (tightness, build), length = operator, 1
            else:
                break
            if tightness < loosest:
                break
            self._advance(length)
            if (right := self._parse_bitwise(tightness + 1)) is None:
                self.raise_error("Expected an operand")
            assert right is not None
            left = build(left, right)
        return left

    def _parse_value(self, values: bool = True) -> exp.Tuple | None:
        """A row of VALUES. sqlglot would take the table's alias for that of a bare last value."""
        if self._match(TokenType.L_PAREN, advance=False):
            row: exp.Tuple | None = super()._parse_value(values)
            return row
        value = self._parse_disjunction()
        return value and exp.Tuple(expressions=[value])

    def _shift(self) -> str | None:
        if self._curr.token_type not in (TokenType.LT, TokenType.GT):
            return None
        return next((each for each in _SHIFTS if self.sql.startswith(each, self._curr.start)), None)

    def _operand(self) -> exp.Expr | None:
        if (
            self._curr.text.upper() == "X"
            and self._curr.token_type == TokenType.VAR
            and self._next.token_type == TokenType.STRING
        ):
            self._advance(2)
            return exp.HexString(this=self._prev.text)
        operand: exp.Expr | None = self._parse_unary()
        cast = operand.this if isinstance(operand, exp.Neg) else operand
        if isinstance(cast, exp.Cast) and self._prev.text.upper() in ("Y", "S", "L"):
            if cast is not operand:  # -128Y is one constant, and 128Y alone would not fit
                cast.set("this", exp.Neg(this=cast.this))
            operand, cast.meta[TYPED_CONSTANT] = cast, True
        while operand is not None:
            if self._match(TokenType.COLLATE):
                collation = self._parse_id_var(any_token=True) or exp.Null()
                operand = call("collate", operand, exp.Literal.string(collation.name))
            elif self._match(TokenType.COLON, advance=False):
                operand = self._parse_colon_as_variant_extract(operand)
            else:
                break
        return operand

    def _parse_colon_as_variant_extract(self, this: exp.Expr | None) -> exp.Expr | None:
        """`column:a.b['c'][0]`. A name is an Identifier, and what stands in brackets a Literal."""
        while self._match(TokenType.COLON):
            steps: list[exp.Expr | None] = []
            if not self._match(TokenType.L_BRACKET, advance=False):
                steps.append(self._parse_id_var(any_token=True))
            while self._match_set((TokenType.DOT, TokenType.L_BRACKET)):
                if self._prev.token_type == TokenType.DOT:
                    steps.append(self._parse_id_var(any_token=True))
                    continue
                step = exp.Var(this="*") if self._match(TokenType.STAR) else self._parse_primary()
                is_step = isinstance(step, exp.Var | exp.Literal)
                steps.append(step if is_step and self._match(TokenType.R_BRACKET) else None)
            if any(step is None for step in steps):
                self.raise_error("Expected a JSON path")
            path = exp.JSONExtract(this=this, expression=exp.JSONPath(expressions=steps))
            this = self._parse_column_ops(path)
        return this

    def _parse_interval(self, *_args: Any, **_options: Any) -> exp.Expr | None:
        start = self._index
        if not self._match(TokenType.INTERVAL):
            return None
        parts: list[tuple[str, str]] = []
        while amount := self._interval_part():
            parts.append(amount)
        if len(parts) == 1:
            unit: exp.Expr = exp.var(parts[0][1])
            if self._match_text_seq("TO"):
                unit = exp.IntervalSpan(this=unit, expression=exp.var(self._curr.text.upper()))
                self._advance()
            return exp.Interval(this=exp.Literal.string(parts[0][0]), unit=unit)
        if parts or self._match(TokenType.STRING):
            text = " ".join(map(" ".join, parts)) or self._prev.text
            return exp.Interval(this=exp.Literal.string(text))
        self._retreat(start)
        return None

    def _interval_part(self) -> tuple[str, str] | None:
        start = self._index
        is_negative = self._match_set((TokenType.DASH, TokenType.PLUS)) and self._prev.text == "-"
        if self._match_set((TokenType.NUMBER, TokenType.STRING)):
            amount, unit = self._prev.text.strip(), self._curr.text.upper()
            if _UNIT.fullmatch(unit) and self._curr.token_type != TokenType.STRING:
                self._advance()
                if is_negative:
                    amount = amount[1:] if amount[:1] == "-" else "-" + amount.removeprefix("+")
                return amount, unit
        self._retreat(start)
        return None

    def _parse_group(self, *arguments: Any, **options: Any) -> Any:
        """sqlglot would take the call in `GROUP BY window(...)` for the WINDOW clause."""
        kinds = [each.token_type for each in self._tokens[self._index : self._index + 3]]
        if kinds == [TokenType.GROUP_BY, TokenType.WINDOW, TokenType.L_PAREN]:
            self._next.token_type = TokenType.VAR
        return super()._parse_group(*arguments, **options)

    def _extract(self) -> exp.Expr:
        field = exp.Literal.string(self._curr.text)
        self._advance()
        if not self._match_set((TokenType.FROM, TokenType.COMMA)):
            self.raise_error("Expected FROM")
        return call("extract", field, self._parse_bitwise())

    def _trim(self) -> exp.Expr:
        name = _TRIMS[self._prev.text.upper()] if self._match_texts(_TRIMS) else "trim"
        first = None if self._match(TokenType.FROM, advance=False) else self._parse_disjunction()
        has_more = self._match_set((TokenType.FROM, TokenType.COMMA))
        return call(name, first, self._parse_disjunction() if has_more else None)

    def _with_keywords(self, name: str, *keywords: str) -> exp.Expr:
        """A call in which keywords may stand for the commas."""
        arguments = [self._parse_bitwise()]
        for keyword in keywords:
            if self._match_text_seq(keyword):
                arguments.append(self._parse_bitwise())
        while self._match(TokenType.COMMA):
            arguments.append(self._parse_disjunction())
        return call(name, *arguments)


class Verbatim(Fragment):
    """A `Fragment` whose trees are verbatim."""

    PARSER = _VerbatimParser

    def _parse(self, into: type[exp.Expr] | None) -> exp.Expr:
        holder = exp.Paren(this=super()._parse(into))
        for node in reversed(list(holder.find_all(exp.Anonymous))):
            if not node.meta_get(BUILTIN) and len(call_parts(node)) == 1:
                _mark_if_builtin(node)
        for sample in list(holder.find_all(exp.TableSample)):
            _sample_by_query(sample)
        tree: exp.Expr = holder.this.pop()
        return tree


def _sample_by_query(sample: exp.TableSample) -> None:
    """As a LIMIT or a random test, so that it is drawn from the rows that the reader may see."""
    source, rows, percent = sample.parent, sample.args.get("size"), sample.args.get("percent")
    amount = rows or percent
    if not isinstance(source, exp.Table | exp.Subquery) or sum(map(bool, sample.args.values())) > 1:
        return  # no two engines would agree on REPEATABLE, or on a BUCKET
    if not (isinstance(amount, exp.Literal) and amount.is_number):
        return
    if percent and float(percent.name) > 100:
        raise UnreadableBody("a sample may have 100 PERCENT of the rows")
    sample.pop()
    source.replace(sampled := exp.Subquery(alias=source.args.get("alias")))
    if not sampled.alias and isinstance(source.this, exp.Identifier):
        sampled.set("alias", exp.TableAlias(this=source.this.copy()))
    source.set("alias", None)
    for key in ("joins", "pivots"):
        sampled.set(key, source.args.pop(key, None))
    query = select_all(source)
    if rows:
        query.set("limit", exp.Limit(expression=rows))
    else:
        draw = exp.Mul(this=call("rand"), expression=exp.Literal.number(100))
        query.set("where", exp.Where(this=exp.LT(this=draw, expression=percent)))
    sampled.set("this", query)


def _mark_if_builtin(node: exp.Anonymous) -> None:
    name, arguments = node.name.lower(), node.expressions
    name = builtins.SYNONYMS.get(name, name)
    if name in _WITH_UNIT and len(arguments) == 3:
        unit = exp.Var(this=arguments[0].name.upper())
        name, arguments = _WITH_UNIT[name], [unit, *arguments[1:]]
    if name in builtins.ALLOWED:
        node.replace(call(name, *arguments))
