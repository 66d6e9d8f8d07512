"""The vector_* functions, on arrays of FLOAT."""

from policycore.translation import casts, types
from policycore.translation.calls import CallSite
from policycore.translation.functions.loops import each, inline, let, let_both, within
from policycore.translation.registry import function
from policycore.translation.types import DOUBLE, FLOAT
from policycore.translation.values import Risk, Value

_VECTOR, _DOUBLES = types.array(FLOAT), types.array(DOUBLE)
_MISMATCH = "fail('[VECTOR_DIMENSION_MISMATCH] Two vectors differ in length.')"
# Spark adds eight terms at a time and the rest one by one, which decides how the sum is rounded.
_SUM = """CASE WHEN list_count({v}) = len({v}) THEN coalesce(list_sum(
    list_transform(range(len({v}) // 8), lambda _i:
        list_sum(list_slice({v}, 8 * _i + 1, 8 * _i + 8)))
    || list_slice({v}, len({v}) // 8 * 8 + 1, len({v}))), 0) END"""


def _total(term: str, a: Value, b: Value) -> Value:
    """The sum of a term in `_x` and `_y`. It is NULL if an element is."""
    term = term.replace("_x", "_pair[1]").replace("_y", "_pair[2]")
    template = f"list_transform(list_zip({{a}}, {{b}}), lambda _pair: {term})"
    return within(_SUM, DOUBLE, inline(template, _DOUBLES, a=a, b=b))


def _narrowed(number: Value) -> Value:
    return let(number, lambda bound: casts.cast(bound, FLOAT))


@function(
    "vector_inner_product vector_l2_distance vector_cosine_similarity"
    "(a: array<float>, b: array<float>)"
)
def measure(call: CallSite, a: Value, b: Value) -> Value:
    def measured(x: Value, y: Value) -> Value:
        formula = {
            "vector_inner_product": "{xy}",
            "vector_l2_distance": "sqrt({apart})",
            "vector_cosine_similarity": "{xy} / nullif(sqrt({xx} * {yy}), 0)",
        }[call.name]
        return inline(
            f"CASE WHEN len({{x}}) = len({{y}}) THEN {formula} WHEN len({{x}}) <> len({{y}})"
            f" THEN {_MISMATCH} END",
            DOUBLE,
            x=x,
            y=y,
            xy=_total("_x * _y", x, y),
            xx=_total("_x * _y", x, x),
            yy=_total("_x * _y", y, y),
            apart=_total("(_x - _y) * (_x - _y)", x, y),
        )

    return _narrowed(let_both(casts.cast(a, _DOUBLES), casts.cast(b, _DOUBLES), measured))


@function("vector_norm(a: array<float>, degree: float = 2)")
def vector_norm(_call: CallSite, a: Value, degree: Value) -> Value:
    wide = casts.cast(a, _DOUBLES)
    return _narrowed(let_both(wide, degree, _norm))


@function("vector_normalize(a: array<float>, degree: float = 2)")
def vector_normalize(_call: CallSite, a: Value, degree: Value) -> Value:
    def scaled(v: Value, norm: Value) -> Value:
        found = each(v, lambda x: inline("CAST({x} / {norm} AS FLOAT)", FLOAT, x=x, norm=norm))
        template = "CASE WHEN {norm} <> 0 OR {norm} = 0 AND len({v}) = 0 THEN {found} END"
        return inline(template, _VECTOR, norm=norm, v=v, found=found)

    wide = casts.cast(a, _DOUBLES)
    return let_both(wide, degree, lambda v, p: let(_norm(v, p), lambda norm: scaled(v, norm)))


def _norm(v: Value, degree: Value) -> Value:
    template = """CASE WHEN {v} IS NULL OR {p} IS NULL THEN NULL
        WHEN {p} = 1 THEN {sum} WHEN {p} = 2 THEN sqrt({squares})
        WHEN {p} <> CAST('inf' AS FLOAT)
            THEN fail('[INVALID_VECTOR_NORM_DEGREE] The degree must be 1, 2 or infinity.')
        WHEN list_count({v}) = len({v})
            THEN coalesce(list_max(list_transform({v}, lambda _x: abs(_x))), 0) END"""
    sums = {"sum": _total("abs(_x)", v, v), "squares": _total("_x * _y", v, v)}
    return inline(template, DOUBLE, v=v, p=degree, **sums)


@function("vector_sum vector_avg(a: array<float>)")
def vector_total(call: CallSite, a: Value) -> Value:
    """A vector that holds a NULL is left out. Spark keeps a running result, as FLOATs."""
    every = call.aggregate("@list({a})", types.array(_VECTOR), Risk.ANY, a=a)
    step = "_z[1] + _z[2]"
    if call.name == "vector_avg":
        step = "_z[1] + (_z[2] - _z[1]) * (CAST(1 AS FLOAT) / CAST(_n AS FLOAT))"
    template = f"""CASE WHEN len({{v}}) > 0 THEN list_reduce({{v}}, lambda _so_far, _next, _n:
        CASE WHEN len(_so_far) <> len(_next) THEN {_MISMATCH}
        ELSE list_transform(list_zip(_so_far, _next), lambda _z: {step}) END) END"""
    whole = inline("list_filter({v}, lambda _v: list_count(_v) = len(_v))", every.type, v=every)
    return within(template, _VECTOR, whole)
