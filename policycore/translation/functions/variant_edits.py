"""The functions that change a variant at a path."""

from collections.abc import Callable, Sequence

from policycore.translation import casts, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions import json_text, variants
from policycore.translation.functions.json_text import NODE, PathStep
from policycore.translation.functions.loops import fail_if_null, inline, let, let_both
from policycore.translation.registry import function
from policycore.translation.types import VARIANT
from policycore.translation.values import Value

# From the container at the end of a path, and the last step. NULL means that it cannot be done.
Edit = Callable[[Value, PathStep], Value]

_MISMATCH = "[VARIANT_PATH_TYPE_MISMATCH] A path does not fit a variant, or its field exists."
_ELEMENTS = "json_extract({v}, '$[*]')"


@function(
    "variant_set try_variant_set"
    "(v: variant, path: const string, new, creates: const boolean = TRUE)"
)
def variant_set(call: CallSite, v: Value, path: Value, new: Value, creates: Value) -> Value:
    if creates.constant is None:
        new = values.NULL

    def edit(node: Value, added: Value) -> Value:
        def put(container: Value, step: PathStep) -> Value:
            found = _with(container, step, added)
            return found if creates.constant else _if_present(container, step, found)

        return _along(node, _steps(call, path), put, creates.constant)

    return _edited(call, v, path, new, edit)


@function("variant_insert try_variant_insert(v: variant, path: const string, new)")
def variant_insert(call: CallSite, v: Value, path: Value, new: Value) -> Value:
    def edit(node: Value, added: Value) -> Value:
        def put(container: Value, step: PathStep) -> Value:
            found = _with(container, step, added, replaces=False)
            if isinstance(step, int):
                return found
            template = "CASE WHEN {old} IS NULL THEN {found} END"
            return inline(template, NODE, old=variants.at(container, [step]), found=found)

        return _along(node, _steps(call, path), put, creates=True)

    return _edited(call, v, path, new, edit)


@function("variant_array_append try_variant_array_append(v: variant, path: const string, new)")
def variant_array_append(call: CallSite, v: Value, path: Value, new: Value) -> Value:
    def edit(node: Value, added: Value) -> Value:
        def appended(array: Value) -> Value:
            template = (
                f"CASE WHEN json_type({{v}}) = 'ARRAY' THEN to_json({_ELEMENTS} || [{{x}}]) END"
            )
            return inline(template, NODE, v=array, x=added)

        def put(container: Value, step: PathStep) -> Value:
            longer = let(variants.at(container, [step]), appended)
            return _if_present(container, step, _with(container, step, longer))

        steps = variants.steps_of(path)
        return _along(node, steps, put, creates=False) if steps else appended(node)

    return _edited(call, v, path, new, edit)


@function("variant_delete(v: variant, first: const string, *others: const string)")
def variant_delete(call: CallSite, v: Value, first: Value, others: Sequence[Value]) -> Value:
    node = variants.as_node(v)
    for path in (first, *others):
        if path.constant is not None:
            spelled = json_text.path(_steps(call, path), "|")
            node = inline("json_remove({v}, {path})", NODE, v=node, path=spelled)
    return variants.from_node(node)


def _steps(call: CallSite, path: Value) -> list[PathStep]:
    if not (steps := variants.steps_of(path)):
        raise Mistake(f"{call.name} takes a path below $")
    return steps


def _edited(
    call: CallSite, v: Value, path: Value, new: Value, edit: Callable[[Value, Value], Value]
) -> Value:
    if path.constant is None:
        return values.null(VARIANT)

    def both(node: Value, added: Value) -> Value:
        found = edit(node, added)
        found = found if call.name.startswith("try_") else fail_if_null(found, _MISMATCH)
        template = "CASE WHEN {node} IS NOT NULL AND {added} IS NOT NULL THEN {found} END"
        return inline(template, NODE, node=node, added=added, found=found)

    whole, part = variants.as_node(v), variants.as_node(casts.cast(new, VARIANT))
    return variants.from_node(let_both(whole, part, both))


def _along(node: Value, steps: list[PathStep], last: Edit, creates: bool) -> Value:
    """A node with an edit made at the end of a path. NULL if a step meets the wrong kind."""
    step, *rest = steps
    if rest:
        child = variants.at(node, [step])
        empty = "json_array()" if isinstance(rest[0], int) else "json_object()"
        child = inline(f"coalesce({{child}}, {empty})", NODE, child=child)
        found = _with(node, step, let(child, lambda v: _along(v, rest, last, creates)))
        found = found if creates else _if_present(node, step, found)
    else:
        found = last(node, step)
    kind = values.text("ARRAY" if isinstance(step, int) else "OBJECT")
    template = "CASE WHEN json_type({node}) = {kind} THEN {found} END"
    return inline(template, NODE, node=node, kind=kind, found=found)


def _if_present(container: Value, step: PathStep, changed: Value) -> Value:
    template = "CASE WHEN {old} IS NULL THEN {v} ELSE {changed} END"
    return inline(template, NODE, old=variants.at(container, [step]), v=container, changed=changed)


def _with(container: Value, step: PathStep, child: Value, replaces: bool = True) -> Value:
    """NULL if the child is. An array that is too short is filled up with nulls."""
    if isinstance(step, str):
        path = json_text.path([step], "|")
        return inline("json_set({v}, {path}, {child})", NODE, v=container, path=path, child=child)
    if step > 1 << 20:
        raise Mistake("an index into a variant is too large")
    rest = f"list_slice({_ELEMENTS}, {step + 1 + replaces}, -1)"
    template = f"""CASE WHEN {{child}} IS NOT NULL
        THEN to_json(list_resize({_ELEMENTS}, {step}) || [{{child}}] || {rest}) END"""
    return let(child, lambda bound: inline(template, NODE, v=container, child=bound))
