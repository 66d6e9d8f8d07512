"""Jinja's sandbox, made to count its steps and to carry unknown values through."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import count
from typing import Any

from jinja2 import Template, Undefined, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import Namespace, missing

from policycore.sources.dbt.branching import Branching, is_blank, is_opaque
from policycore.sources.dbt.budget import JinjaBudget
from policycore.sources.dbt.guards import Guards
from policycore.unknowns import made_from, unknowns_in

_TEXTS = "_texts"  # the variable that holds a template's plain text and strings
_DELIMITERS = {"variable_begin": "{{", "variable_end": "}}", "block_begin": "{%", "block_end": "%}"}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "lt": operator.lt,
    "gteq": operator.ge,
    "lteq": operator.le,
    "in": lambda one, all_: one in all_,
    "notin": lambda one, all_: one not in all_,
}
_OF_JINJA = ("_loop_vars", "_block_vars")  # keywords that it adds to calls
# These do not read the whole of their list or mapping.
_QUICK_METHODS = frozenset({"append", "extend", "update", "get", "items", "keys", "values", "add"})


class _Names(Context):
    """As in dbt, a macro sees the names of whatever is being rendered."""

    def resolve_or_missing(self, key: str) -> Any:
        value = super().resolve_or_missing(key)
        return self.environment.look_up(key, missing) if value is missing else value  # type: ignore[attr-defined]


class _Namespace(Namespace):
    def __repr__(self) -> str:  # its contents are never weighed
        return "namespace"


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "**", "%"})
    context_class = _Names

    def __init__(
        self,
        look_up: Callable[[str, Any], Any],
        call_absent: Callable[..., Any],
        filters: dict[str, Callable[..., Any]],
    ) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            optimized=False,
            finalize=self._printed,
        )
        self.look_up, self._call_absent = look_up, call_absent
        self.budget, self.doubts = JinjaBudget(), Branching()
        self.concat = self._joined  # type: ignore[method-assign]
        self._last_printed: Any = None
        self._sites = count()
        self._by_text: dict[str, tuple[Template, list[str]]] = {}
        self._by_shape: dict[str, Template] = {}
        self.globals["namespace"] = _Namespace
        del self.globals["lipsum"], self.filters["random"], self.filters["urlize"]
        self.tests = {name: self._guarded_test(test) for name, test in self.tests.items()}
        self.filters = {
            name: self._guarded(name, f) for name, f in (self.filters | filters).items()
        }
        self.filters |= {"_each": self._each, "_truth": self.doubts.truth}
        self.filters |= {"_compare": self._compare, "_weighed": self._weighed, "_cut": self._cut}

    def render(self, text: str, native: bool = False) -> Any:
        """With `native`, a template that is one expression gives its value, and not its text."""
        if "{" not in text:
            return text
        if text not in self._by_text:
            self._by_text[text] = self._shaped(text)
        template, texts = self._by_text[text]
        pieces = list(template.root_render_func(template.new_context({_TEXTS: texts})))
        if native and len(pieces) == 1 and pieces[0] == str(self._last_printed):
            return self._last_printed
        return self._joined(pieces)

    def macro(self, source: str) -> Callable[..., Any]:
        """The macro that the source defines."""
        tree = self.parse(source)
        # Under its own name it would call itself directly, and not as dbt calls a macro.
        next(tree.find_all(nodes.Macro)).name = "dbt_macro"
        macro: Callable[..., Any] = self._compiled(tree).module.dbt_macro  # type: ignore[attr-defined]
        return macro

    def _shaped(self, text: str) -> tuple[Template, list[str]]:
        """Compile a template apart from its text, so that models of one shape share the work."""
        self.budget.text(len(text))
        shape: list[str] = []
        texts: list[str] = []
        previous = ""
        for _, sort, value in self.lexer.tokenize(text):
            if sort == "string" == previous:
                texts[-1] += value
            elif sort in ("data", "string"):
                slot = f"{_TEXTS}[{len(texts)}]"
                shape.append(slot if sort == "string" else f"{{{{ {slot} }}}}")
                texts.append(value)
            else:
                shape.append(_DELIMITERS.get(sort) or str(value))
            previous = sort
        source = " ".join(shape).replace("}} {{", "}}{{").replace("}} {%", "}}{%")
        source = source.replace("%} {{", "%}{{").replace("%} {%", "%}{%")
        if source not in self._by_shape:
            self.parse(text)  # so that a mistake is reported at its own line
            self._by_shape[source] = self._compiled(self.parse(source))
        return self._by_shape[source], texts

    def _compiled(self, tree: nodes.Template) -> Template:
        return self.from_string(Guards(self._sites).visit(tree).set_environment(self))

    # What compiled templates call

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.budget.step(1 + len(args))
        if is_blank(obj):
            return obj
        if _is_absent_name(obj):
            return context.call(self._call_absent, obj._undefined_name, *args, **kwargs)
        owner = getattr(getattr(obj, "__wrapped__", obj), "__self__", None)  # Jinja wraps `format`
        if isinstance(owner, str | bytes | int | list | tuple | dict | set):
            name = obj.__name__
            if name == "get" and args and (blank := _in_place_of(owner, args[0])):
                return blank
            passed = (*args, *(each for key, each in kwargs.items() if key not in _OF_JINJA))
            self.budget.before(name, None if name in _QUICK_METHODS else owner, passed)
            return self.budget.made(super().call(context, obj, *args, **kwargs))
        if isinstance(obj, type) or isinstance(owner, type):  # dict(...), and the like
            self.budget.weigh(args)
        return super().call(context, obj, *args, **kwargs)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if is_blank(obj):
            is_method = hasattr(str, attribute) or hasattr(dict, attribute)
            return obj if is_method else _part_of(obj, attribute)
        if _is_absent_name(obj):  # a package that is not installed
            return self.undefined(name=f"{obj._undefined_name}.{attribute}")
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if is_blank(obj):
            return _part_of(obj, self._weighed(argument))
        return _in_place_of(obj, argument) or super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if is_blank(left) or is_blank(right):
            if operator == "+" and list in (type(left), type(right)):
                left, right = ([each] if is_blank(each) else each for each in (left, right))
            elif operator not in "+%" or not isinstance(left, str) or not isinstance(right, str):
                return left if is_blank(left) else right
        subject, other = (right, left) if type(left) is int and operator == "*" else (left, right)
        if type(subject) is int and type(other) is int:
            times = abs(other) if operator == "**" else 1
            self.budget.step((subject.bit_length() * times + other.bit_length()) ** 2 >> 12)
        else:
            self.budget.before(operator, subject, other if type(other) is tuple else (other,))
        return self.budget.made(super().call_binop(context, operator, left, right))

    @pass_context
    def _printed(self, _: Context, value: Any) -> Any:
        self._last_printed = self._weighed(value)
        return value

    def _joined(self, pieces: Iterable[str]) -> str:
        pieces = list(pieces)
        self.budget.text(sum(map(len, pieces)))
        return "".join(pieces)

    def _weighed(self, value: Any) -> Any:
        self.budget.weigh(value)
        return value

    def _each(self, values: Any, targets: int, site: int) -> Iterator[Any]:
        """An unknown list has one member, which stands for them all."""
        if is_blank(values):
            is_empty = is_opaque(values) and not self.doubts.truth(values, site)
            values = [] if is_empty else [(values,) * targets if targets else values]
        for value in values:
            self.budget.step()
            yield value

    def _cut(self, values: Any, *bounds: Any) -> Any:
        blank = next(filter(is_blank, (values, *bounds)), None)
        return blank or self._weighed(values[slice(*bounds)])

    def _compare(self, left: Any, operator: str, right: Any, site: int) -> Any:
        self.budget.weigh(left, None if isinstance(right, dict) and "in" in operator else right)
        answer = self.doubts.compare(left, operator, right, site)
        return _COMPARISONS[operator](left, right) if answer is None else answer

    def _guarded_test(self, test: Any) -> Callable[..., Any]:
        @wraps(test)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            if len(args) > 1:  # it compares
                self.budget.weigh(*args)
            return test(*args, **kwargs)

        return guarded

    def _guarded(self, name: str, filter_: Callable[..., Any]) -> Callable[..., Any]:
        at = int(hasattr(filter_, "jinja_pass_arg"))  # Jinja may pass it an argument of its own

        @wraps(filter_)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            if is_blank(args[at]):
                return args[at]
            self.budget.before(name, args[at], (*args[at + 1 :], *kwargs.values()))
            result = filter_(*args, **kwargs)
            return self.budget.made(list(result) if isinstance(result, Iterator) else result)

        return guarded


def _is_absent_name(value: Any) -> bool:
    return (
        type(value) is Undefined and value._undefined_obj is missing and not value._undefined_hint
    )


def _part_of(blank: str, key: object) -> str:
    return blank if is_opaque(blank) else made_from(blank, str(key))


def _in_place_of(mapping: Any, key: Any) -> str | None:
    """What a mapping holds under an unknown key is unknown too."""
    if isinstance(key, str) and isinstance(mapping, dict) and key not in mapping:
        return next(iter(unknowns_in(key)), None)
    return None
