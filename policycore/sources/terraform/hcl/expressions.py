"""Works out as much of an expression's value as can be known."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from policycore import limits, unknowns
from policycore.errors import Refusal
from policycore.sources.terraform.hcl import functions
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.choices import either
from policycore.sources.terraform.hcl.parsing import parse_expression, parse_template
from policycore.sources.terraform.hcl.secrets import Secrets

Bound = Mapping[str, Any]  # the names that loops, `each` and `count` give

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_AT_ONCE = ("length", "element")  # these take no longer on a longer argument
_POSITION = re.compile(r"<.*\[\*\]\.index\d*>")  # as `position_in` names it


class StepBudget:
    """The work that one root module may take."""

    def __init__(self) -> None:
        self._left = limits.TERRAFORM_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise OutOfSteps(
                f"a root module may take {limits.TERRAFORM_STEPS:,} steps to evaluate",
                kind="unsupported",
            )


class OutOfSteps(Refusal):
    """Unlike other refusals, it ends the reading of the whole root."""


class HclEvaluator:
    def __init__(
        self,
        look_up: Callable[[str], Any],  # the names of a module, such as `var` and `local`
        file_functions: Mapping[str, Callable[..., Any]],
        given: Mapping[str, str],  # values for what would be unknown
        budget: StepBudget,
        secrets: Secrets | None = None,
    ) -> None:
        self._look_up = look_up
        self._file_functions = file_functions
        self._secrets = secrets or Secrets()
        self._given = given
        self._budget = budget
        self._doubtful_lookups = 0  # `try` and `lookup` cannot be sure that one of these succeeds

    def value(self, node: x.Expression, bound: Bound) -> Any:
        """Raises `Fault`, or `Refusal` past a limit."""
        match node:
            case x.Scalar():
                return node.value
            case x.Subscript():
                return self.index(self.value(node.of, bound), self.value(node.key, bound))
            case x.Name():
                return bound[node.name] if node.name in bound else self._look_up(node.name)
            case x.Template((only,)):
                return self.value(only, bound)
            case x.Template():
                return v.checked_text(v.text_of(self.value(each, bound)) for each in node.parts)
            case x.UnparsedTemplate():
                return self.value(parse_template(node.text), bound)
            case x.TupleOf():
                return [self.value(each, bound) for each in node.items]
            case x.ObjectOf():
                return {
                    v.text_of(self.value(key, bound)): self.value(each, bound)
                    for key, each in node.items
                }
            case x.FunctionCall():
                return self._call(node, bound)
            case x.Operation():
                return self._operation(node, bound)
            case x.Conditional():
                return self._conditional(node, bound)
            case x.Splat():
                levels = [[self.value(key, bound) for key in keys] for keys in node.levels]
                return self._splat(self.value(node.of, bound), *levels)
            case x.For():
                return self._loop(node, bound)

    def call(self, function: str, *arguments: Any) -> Any:
        result = functions.call(function, [*arguments], self._file_functions)
        if any(map(self._secrets.are_in, arguments)):
            self._secrets.keep(result)
        handled = [result] if function in _AT_ONCE else [result, *arguments]
        length = sum(len(each) for each in handled if isinstance(each, list | dict | str))
        self._budget.spend(1 + length // 16)
        return result

    def filled(self, value: Any) -> Any:
        """The value that the user gave for an unknown one, if any."""
        if not isinstance(value, v.Unresolved):
            return value
        text = self._given.get(unknowns.address_of(value.name).removeprefix("var."))
        if text is None:
            return value
        return self.value(parse_expression(text), {}) if text.startswith(("[", "{")) else text

    def index(self, of: Any, key: Any) -> Any:
        if isinstance(of, v.Unresolved):
            return self._index_unknown(of, key)
        if isinstance(of, list) and not isinstance(of, v.Set):
            if v.unknown_in(key):
                return v.derived("index", key, of)
            if 0 <= (position := v.whole_number_of(key)) < len(of):
                return of[position]
            raise v.Fault("an index lies outside its list")
        if not isinstance(of, dict | v.Lazy):
            raise v.Fault(f"{v.noun_of(of)} has no attributes or positions")
        name = v.text_of(key)
        if isinstance(of, v.Lazy):
            return v.derived("index", key, of) if v.unknown_in(name) else self.filled(of.get(name))
        if name in of:
            return of[name]
        self._budget.spend(len(of) // 64)
        if "<" in name or "<" in "".join(of):
            self._budget.spend(len(of))
            if any(unknowns.could_match(name, each) for each in of):
                return v.derived("index", key, of)
        raise v.Fault("a map or object lacks the key that is asked of it")

    def _index_unknown(self, of: v.Unresolved, key: Any) -> Any:
        sample, name = of.sample, v.text_of(key)
        self._doubtful_lookups += of.is_doubtful
        if isinstance(sample, dict) and name in sample:
            return sample[name]
        is_position = _POSITION.fullmatch(name)  # from a loop over this list, or over its like
        if isinstance(sample, list) and len(sample) == 1 and not of.is_doubtful and is_position:
            return sample[0]
        if isinstance(sample, list) and of.is_doubtful and len(sample) == 1 and key == 0:
            return sample[0]  # if it is not there, Terraform stops
        if is_position or name == unknowns.each_of(of.name):
            return v.Unresolved(unknowns.each_of(of.name))
        if v.unknown_in(name):
            return v.derived("index", of, key)
        return self.filled(v.part_of(of, name))

    def _splat(self, of: Any, keys: list[Any], *deeper: list[Any]) -> Any:
        listed = v.sample_of(of, list) if isinstance(of, v.Unresolved) else of
        listed = listed if isinstance(listed, list) else [] if listed is None else [listed]
        self._budget.spend(len(listed))
        for key in keys:
            listed = [self.index(each, key) for each in listed]
        listed = [self._splat(each, *deeper) if deeper else each for each in listed]
        if isinstance(of, v.Unresolved):
            return v.derived("each", of, keys, *deeper, sample=listed)
        return listed

    def _operation(self, node: x.Operation, bound: Bound) -> Any:
        if node.operator in ("&&", "||"):
            return self._logic(node, bound)
        operands = [self.value(each, bound) for each in node.operands]
        if node.operator in ("==", "!="):
            if all(each and isinstance(each, list | dict) for each in operands):
                self._budget.spend(v.size_of(operands))
            is_typed = any(isinstance(each, v.TypedList | v.TypedMap) for each in operands)
            is_written = any(isinstance(each, x.TupleOf | x.ObjectOf) for each in node.operands)
            if (is_equal := False if is_typed and is_written else v.equal(*operands)) is not None:
                return is_equal == (node.operator == "==")
        elif not v.unknown_in(operands):
            if node.operator == "!":
                return not v.truth_of(operands[0])
            try:
                result = _ARITHMETIC[node.operator](*map(v.number_of, operands))
            except (ZeroDivisionError, ValueError):
                raise v.Fault("a number is divided by zero") from None
            return v.tidy(result)
        return v.derived("operation", *operands, node.operator)

    def _logic(self, node: x.Operation, bound: Bound) -> Any:
        """One known side may settle it, as in `var.x != null && var.x.enabled`."""
        settling, operands = node.operator == "||", []
        for each in node.operands:
            operands.append(self.value(each, bound))
            if not v.unknown_in(operands[-1]) and v.truth_of(operands[-1]) == settling:
                return settling
        is_open = v.unknown_in(operands)
        return v.derived("operation", *operands, node.operator) if is_open else not settling

    def _conditional(self, node: x.Conditional, bound: Bound) -> Any:
        condition = self.value(node.condition, bound)
        if not v.unknown_in(condition):
            sides = node.if_true, node.if_false
            taken, other = sides if v.truth_of(condition) else reversed(sides)
            value = self.value(taken, bound)
            # Terraform gives both sides one type, as `for_each = on ? ["a"] : toset([])` needs.
            is_set = (
                isinstance(other, x.FunctionCall)
                and other.function == "toset"
                and type(value) is list
            )
            return v.set_of(value) if is_set else value
        outcomes = self._outcomes((node.if_true, node.if_false), bound)
        if not outcomes:
            raise v.Fault("both sides of a condition fail")
        return either("if", condition, *outcomes)  # Terraform would stop on a side that fails

    def _outcomes(self, nodes: tuple[x.Expression, ...], bound: Bound) -> list[Any]:
        """The values of the expressions that do not fail."""
        found = []
        for node in nodes:
            try:
                found.append(self.value(node, bound))
            except v.Fault:
                continue
        return found

    def _loop(self, node: x.For, bound: Bound) -> Any:
        collection = self.value(node.collection, bound)
        doubts = [collection] if isinstance(collection, v.Unresolved) else []
        pairs = v.pairs_of(v.sample_of(collection) if doubts else collection)
        self._budget.spend(len(pairs))
        inner, listed, keyed = dict(bound), [], dict[str, Any]()
        is_doubtful = False  # a filter may leave out what the sample holds
        for key, element in pairs:
            # In an unknown list the position of an element is unknown as well.
            is_open = isinstance(collection, v.Unresolved) and isinstance(key, int)
            inner[node.key_name] = position_in(collection, key) if is_open else key
            inner[node.value_name] = element
            condition = True if node.condition is None else self.value(node.condition, inner)
            if condition is not True and condition is not False and v.unknown_in(condition):
                doubts.append(condition)
                is_doubtful = True
            elif not v.truth_of(condition):
                continue
            value = self.value(node.value, inner)
            if node.key is None:
                listed.append(value)
            elif node.groups:
                keyed.setdefault(v.text_of(self.value(node.key, inner)), []).append(value)
            elif (name := v.text_of(self.value(node.key, inner))) in keyed:
                raise v.Fault("a loop gives one key twice")
            else:
                keyed[name] = value
        result = listed if node.key is None else keyed
        if not doubts:
            return result
        return v.derived("for", *doubts, result, sample=result, is_doubtful=is_doubtful)

    def _call(self, node: x.FunctionCall, bound: Bound) -> Any:
        name = node.function.removeprefix("core::")
        if name in ("try", "can"):
            return self._attempt(name, node.arguments, bound)
        arguments = [self.value(each, bound) for each in node.arguments]
        if node.spreads_last:
            if isinstance(last := arguments.pop(), v.Unresolved):
                sample = None
                if name in ("merge", "concat", "setunion"):
                    sample = functions.call(name, [*arguments, *v.sample_of(last, list)])
                doubts = [sample] if isinstance(sample, v.Unresolved) else []
                sample = doubts[0].sample if doubts else sample
                return v.derived(name, last, *doubts, arguments, sample=sample)
            arguments += v.list_of(last)
        if name == "lookup" and len(arguments) in (2, 3):
            return self._lookup(*arguments)
        if name in ("templatefile", "templatestring") and len(arguments) == 2:
            return self._render(name, *arguments)
        if name in ("sensitive", "nonsensitive") and len(arguments) == 1:
            mark = self._secrets.keep if name == "sensitive" else self._secrets.disclose
            return mark(*arguments)
        return self.call(name, *arguments)

    def _attempt(self, name: str, nodes: tuple[x.Expression, ...], bound: Bound) -> Any:
        for position, node in enumerate(nodes):
            before = self._doubtful_lookups
            for value in self._outcomes((node,), bound):
                if not isinstance(value, v.Unresolved) and self._doubtful_lookups == before:
                    return value if name == "try" else True
                if name == "can":
                    return v.derived(name, value)
                return _or_else(value, self._outcomes(nodes[position + 1 :], bound))
        if name == "try":
            raise v.Fault("every argument of try fails")
        return False

    def _lookup(self, of: Any, key: Any, *default: Any) -> Any:
        try:
            found = self.index(of if isinstance(of, v.Unresolved | v.Lazy) else v.dict_of(of), key)
        except v.Fault:
            if default and isinstance(of, dict | v.Lazy):
                return default[0]
            raise
        is_sure = isinstance(of, dict) and v.text_of(key) in of
        is_open = isinstance(found, v.Unresolved) or (
            isinstance(of, v.Unresolved) and of.is_doubtful
        )
        return _or_else(found, list(default)) if is_open and not is_sure else found

    def _render(self, name: str, template: Any, given: Any) -> Any:
        if name == "templatefile":
            template = self.call("file", template)
        if isinstance(template, v.Unresolved) or isinstance(given, v.Unresolved):
            return v.derived(name, template, given)
        self._budget.spend(len(v.text_of(template)) // 16 + 1)
        return self.value(parse_template(v.text_of(template)), v.dict_of(given))


def position_in(collection: v.Unresolved, position: int) -> Any:
    """Stands for the position of an element of the collection's sample."""
    if collection.is_doubtful:
        return position
    return v.part_of(v.Unresolved(unknowns.each_of(collection.name)), f"index{position or ''}")


def _or_else(value: Any, fallbacks: list[Any]) -> Any:
    """What `try` and `lookup` give when it is not known whether they fall back."""
    return either("try", value, value, *fallbacks) if any(fallbacks) else value
