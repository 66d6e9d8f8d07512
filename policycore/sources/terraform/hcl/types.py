"""Fits a value to the type that its variable declares, which fills in optional attributes."""

from collections.abc import Callable
from typing import Any

from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.parsing import parse_template
from policycore.unknowns import each_of

_PRIMITIVES = {"string": v.text_of, "number": v.number_of, "bool": v.truth_of}

Evaluate = Callable[[x.Expression], Any]


def bare(type_: x.Expression | None) -> x.Expression | None:
    """Without the quotes that JSON and old versions of Terraform put round a type or a name."""
    match type_:
        case x.UnparsedTemplate(text):
            return bare(parse_template(text))
        case x.Template((only,)):
            return only
        case x.Scalar(str(name)):
            return x.Name(name)
    return type_


def takes_text(type_: x.Expression | None) -> bool:
    """Whether `-var` takes the value as it stands. For any other type it is an expression."""
    type_ = bare(type_)
    return type_ is None or (isinstance(type_, x.Name) and type_.name in _PRIMITIVES)


def fitted(value: Any, type_: x.Expression | None, evaluate: Evaluate) -> Any:
    type_ = bare(type_)
    if value is None:
        return None
    if isinstance(value, v.Unresolved):
        return _fitted_unknown(value, type_, evaluate)
    match type_:
        case x.Name(name) if name in _PRIMITIVES:
            is_open = name != "string" and v.unknown_in(value)
            return v.derived(name, value) if is_open else _PRIMITIVES[name](value)
        case x.Name("list" | "map" as kind):
            return fitted(value, x.FunctionCall(kind, (x.Name("any"),)), evaluate)
        case x.FunctionCall("tuple", (x.TupleOf(types),)):
            if len(v.list_of(value)) != len(types):
                raise v.Fault(f"{len(types)} elements are wanted")
            return [fitted(*each, evaluate) for each in zip(value, types, strict=True)]
        case x.FunctionCall("list" | "set" as kind, (element,)):
            members = [fitted(each, element, evaluate) for each in v.list_of(value)]
            return v.of_one_type(members) if kind == "list" else v.set_of(members)
        case x.FunctionCall("map", (element,)) if not isinstance(value, v.Lazy):
            entries = v.dict_of(value).items()
            return v.map_of({key: fitted(each, element, evaluate) for key, each in entries})
        case x.FunctionCall("object", (x.ObjectOf(attributes),)):
            return {
                evaluate(key): _attribute(value, evaluate(key), each, evaluate)
                for key, each in attributes
            }
    return value


def _fitted_unknown(
    value: v.Unresolved, type_: x.Expression | None, evaluate: Evaluate
) -> v.Unresolved:
    """The type tells whether a loop over it meets positions, or keys that equal the values."""
    if not isinstance(type_, x.FunctionCall):
        return value
    sample = value.sample
    if sample is None and type_.function in ("list", "set"):
        sample = [v.Unresolved(each_of(value.name))]
    if isinstance(sample, dict if type_.function == "map" else list):
        return v.Unresolved(value.name, fitted(sample, type_, evaluate), value.is_doubtful)
    return value


def _attribute(of: Any, name: str, type_: x.Expression, evaluate: Evaluate) -> Any:
    is_optional = (
        isinstance(type_, x.FunctionCall) and type_.function == "optional" and type_.arguments
    )
    if not (isinstance(of, v.Lazy) or is_optional or name in v.dict_of(of)):
        raise v.Fault(f"the attribute {name} is required")
    value = (of if isinstance(of, v.Lazy) else v.dict_of(of)).get(name)
    if is_optional:
        assert isinstance(type_, x.FunctionCall)
        type_, *default = type_.arguments
        value = evaluate(default[0]) if value is None and default else value
    return fitted(value, type_, evaluate)
