"""A module with its inputs. Each value is worked out when it is first asked for, and only once."""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import orjson

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.records import Withheld
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.expressions import Bound, HclEvaluator, OutOfSteps, StepBudget
from policycore.sources.terraform.hcl.secrets import Secrets
from policycore.sources.terraform.hcl.types import bare, fitted
from policycore.sources.terraform.source import computed, repetition
from policycore.sources.terraform.source.downloads import Downloads
from policycore.sources.terraform.source.modules import Module, Modules, nested_type
from policycore.sources.terraform.source.repetition import Turn
from policycore.unknowns import made_from, part_of, unknown

NOT_GIVEN = object()

_UNDER_WAY = object()
_STEPS_OF_AN_INSTANCE = 10
_STEPS_OF_A_MODULE = 150
_META_ARGUMENTS = ("count", "for_each", "provider", "depends_on", "lifecycle", "provisioner")
_WHERE_TO_ASK = ("provider_config", "api", "timeouts")  # of a data source, as against what it asks


@dataclass
class RootContext:
    """What all the modules below one root share."""

    root: Module
    modules: Modules
    given: Mapping[str, str]  # by `--var`
    recorded: Mapping[str, Mapping[str, Any]]  # the attributes in a state, by address
    label: str  # tells this deployment from the others of the load
    first_users: dict[str, str]  # of the whole load: the deployment that first had each unknown
    secrets: Secrets = field(default_factory=Secrets)
    budget: StepBudget = field(default_factory=StepBudget)
    last_fitted: dict[tuple[Module, str], tuple[Any, Any]] = field(default_factory=dict)

    def own(self, value: Any) -> Any:
        """Make an unknown value's name unique to this root, as two roots may use one address."""
        if not isinstance(value, v.Unresolved):
            return value
        if self.first_users.setdefault(value.name, self.label) == self.label:
            return value
        return v.Unresolved(made_from(value.name, f"in-{self.label.replace('/', ':')}"))


class BlockInstance(NamedTuple):
    """One resource or called module, of as many as its block makes."""

    block: x.Block
    address: str
    turn: Turn


class ModuleScope:
    def __init__(
        self,
        run: RootContext,
        module: Module,
        inputs: Callable[[str], Any],
        calls: tuple[BlockInstance, ...] = (),
    ) -> None:
        self.run, self.module = run, module
        self.calls = calls  # those that lead here from the root
        self._inputs = inputs  # gives NOT_GIVEN for a variable that is left to its default
        self._prefix = f"{calls[-1].address}." if calls else ""
        self._values: dict[Hashable, Any] = {}
        functions = run.modules.checkout.functions(run.root.folder)
        self.evaluator = HclEvaluator(self._look_up, functions, run.given, run.budget, run.secrets)

    def address_of(self, address: str) -> str:
        """A block's full address from the root, as Terraform writes it."""
        return self._prefix + address

    def instances(self, address: str) -> list[BlockInstance]:
        """The instances of the block with this address. Raises `Fault` or `Refusal`."""
        found: list[BlockInstance] = self._once(("all", address), partial(self._instances, address))
        return found

    def called(self, instance: BlockInstance) -> "ModuleScope":
        """The scope of a called module. Raises `Refusal` if the module is not there."""
        scope: ModuleScope = self._once(instance.address, partial(self._call, instance))
        return scope

    def attribute(self, instance: BlockInstance, name: str) -> Any:
        """What a reference to a resource's attribute means."""
        if (value := self.written(instance, name)) is not None:
            return value
        type_, is_data = instance.block.labels[0], instance.block.type == "data"
        copied = computed.COPIES.get((type_, name))
        if copied and (value := self.written(instance, copied)) is not None:
            return value
        if (type_, name) == ("local_file", "content"):
            path = self.written(instance, "filename")
            if self.evaluator.call("fileexists", path) is True:  # or else something makes it first
                return self.evaluator.call("file", path)
        if type_.startswith("databricks_"):
            get = partial(self.attribute, instance)
            if named := computed.from_names(type_.removeprefix("databricks_"), is_data, name, get):
                return named
            if (value := self.recorded(instance).get(name)) is not None:
                return value
        whole = self._once(("whole", instance.address), partial(self._name_of, instance))
        value = computed.chosen_at_apply(whole, name)
        value = self.run.own(self.evaluator.filled(value))
        if is_data and computed.is_description(type_.removeprefix("databricks_"), name):
            full_name = v.text_of(self.attribute(instance, "full_name"))
            return (
                computed.description(value, full_name) if isinstance(value, v.Unresolved) else value
            )
        return v.text_of(value) if name == "id" else value  # whatever it is, it is there

    def written(self, instance: BlockInstance, name: str) -> Any:
        """The attribute or the nested blocks that the resource's own block gives, or None."""
        key = (instance.address, name)
        return self._once(key, partial(self._field, instance.block, name, instance.turn.bound, key))

    def doubt_in(self, instance: BlockInstance, name: str) -> str:
        """The unknown value that decides whether some of these nested blocks are there, or ""."""
        return str(self._values.get(("doubt", (instance.address, name)), ""))

    def recorded(self, instance: BlockInstance) -> dict[str, Any]:
        """What a state says of it. A look-up that asks for something else now is out of date."""
        fields = self.run.recorded.get(instance.address, {})
        asked = field_names(instance.block) if fields and instance.block.type == "data" else []
        if any(self.written(instance, name) not in (None, fields.get(name)) for name in asked):
            return {}
        return {name: value for name, value in fields.items() if not isinstance(value, Withheld)}

    def _once(self, key: Hashable, work_out: Callable[[], Any]) -> Any:
        if key not in self._values:
            self._values[key] = _UNDER_WAY
            try:
                self._values[key] = work_out()
            except (v.Fault, Refusal) as failure:
                self._values[key] = failure
            except RecursionError:
                del self._values[key]
                raise
        if (value := self._values[key]) is _UNDER_WAY:
            raise Refusal("a value depends on itself")
        if isinstance(value, Exception):
            raise value.with_traceback(None)
        return value

    # The names in expressions

    def _look_up(self, name: str) -> v.Lazy:
        def get(key: str) -> Any:
            return self._once(("name", name, key), partial(self._member, name, key))

        return v.Lazy(f"<{name}.*>", get)

    def _member(self, name: str, key: str) -> Any:
        match name:
            case "var":
                return self._variable(key)
            case "local":
                return self._local(key)
            case "path":
                return self._path(key)
            case "data":
                return self._look_up(f"data.{key}")
            case "resource":
                return self._look_up(key)
            case "terraform" | "ephemeral":
                return v.Unresolved(unknown(f"{name}.{key}"))
        return self._whole(f"{name}.{key}")

    def _declared(self, address: str) -> x.Block:
        if address not in self.module.blocks:
            raise Refusal(f"{address} is not declared")
        return self.module.blocks[address]

    def _variable(self, name: str) -> Any:
        attributes = self._declared(f"var.{name}").attributes
        value = self._inputs(name)
        needs_default = value is None and attributes.get("nullable") == x.Scalar(False)
        if (value is NOT_GIVEN or needs_default) and "default" in attributes:
            value = self.evaluator.value(attributes["default"], {})
        elif value is NOT_GIVEN and self.calls:
            raise Refusal(f"the call of a module gives no value for var.{name}")
        elif value is NOT_GIVEN:
            value = self.run.own(v.Unresolved(unknown(f"var.{name}")))
        is_given = name in self.run.given or self.calls
        if attributes.get("sensitive") == x.Scalar(True) and not is_given:
            self.run.secrets.keep(value)
        try:
            return self._fitted(name, value)
        except v.Fault as fault:
            raise Refusal(f"the value of var.{name} is not of its type: {fault}") from None

    def _fitted(self, variable: str, value: Any) -> Any:
        """A loop of modules often gives each the same large value, which is fitted only once."""
        earlier = self.run.last_fitted.get((self.module, variable))
        if not earlier or earlier[0] is not value:
            self.run.budget.spend(v.size_of(value))
            type_ = self._declared(f"var.{variable}").attributes.get("type")
            earlier = value, fitted(value, type_, partial(self.evaluator.value, bound={}))
            self.run.last_fitted[self.module, variable] = earlier
        return earlier[1]

    def _local(self, name: str) -> Any:
        if name not in self.module.locals:
            raise Refusal(f"local.{name} is not declared")
        try:
            return self.evaluator.value(self.module.locals[name], {})
        except v.Fault as fault:  # `try` catches only what fails inside its own arguments
            raise Refusal(f"local.{name} fails: {fault}") from None

    def _path(self, name: str) -> str:
        if name not in ("module", "root", "cwd"):
            raise Refusal(f"path.{name} is not declared")
        root = self.run.root.folder
        return os.path.relpath(self.module.folder if name == "module" else root, root)

    # Resources and called modules

    def _instances(self, address: str) -> list[BlockInstance]:
        block = self._declared(address)
        turns = repetition.turns_of(block, self.evaluator, self.run.budget)
        self.run.budget.spend(len(turns) * _STEPS_OF_AN_INSTANCE)
        return [
            BlockInstance(block, self._prefix + address + _index(each.key), each) for each in turns
        ]

    def _whole(self, address: str) -> Any:
        """One object, or a list or map of them, as the block repeats."""
        try:
            instances = self.instances(address)
        except v.Fault as fault:
            raise Refusal(f"the loop of {address} fails: {fault}") from None
        block = self._declared(address)
        objects = [self._object(each) for each in instances]
        whole: Any = objects
        if "for_each" in block.attributes:
            whole = {each.turn.key: one for each, one in zip(instances, objects, strict=True)}
        elif "count" not in block.attributes:
            return objects[0]
        if open_ := next((each.turn for each in instances if each.turn.is_open), None):
            return v.Unresolved(unknown(self._prefix + address), whole, bool(open_.doubt))
        return whole

    def _object(self, instance: BlockInstance) -> Any:
        name = unknown(instance.address)
        if instance.block.type != "module":
            return v.Lazy(name, partial(self.attribute, instance))
        try:
            scope = self.called(instance)
        except OutOfSteps:
            raise
        except Refusal:  # the call has a problem of its own, if it may bear on access
            return v.Lazy(name, lambda key: v.Unresolved(part_of(name, key)))
        return v.Lazy(name, scope._output, tuple(scope.module.named("output")))

    def _name_of(self, instance: BlockInstance) -> str:
        """The name from which those of its unknown attributes are made."""
        asked = field_names(instance.block) if instance.block.type == "data" else []
        arguments = {}
        for name in (each for each in asked if each not in _WHERE_TO_ASK):
            try:
                arguments[name] = self.written(instance, name)
            except v.Fault as fault:  # `try` round a reference does not catch it
                raise Refusal(f"{name} of {instance.address} fails: {fault}") from None
        return computed.look_up_name(unknown(instance.address), arguments, self.run.secrets)

    def _call(self, instance: BlockInstance) -> "ModuleScope":
        calls, block, modules = (*self.calls, instance), instance.block, self.run.modules
        if len(calls) > limits.MODULE_DEPTH:
            raise Refusal(f"modules may nest {limits.MODULE_DEPTH} deep", kind="unsupported")
        self.run.budget.spend(_STEPS_OF_A_MODULE)
        key = ".".join(each.block.labels[0] for each in calls)
        folder = self.module.local_folder(block)
        folder = folder or Downloads(modules.checkout, self.run.root.folder).folder_of(key, block)

        def inputs(name: str) -> Any:
            if name not in block.attributes:
                return NOT_GIVEN
            try:
                return self.evaluator.value(block.attributes[name], instance.turn.bound)
            except v.Fault as fault:
                raise Refusal(f"{name} of module.{block.labels[0]} fails: {fault}") from None

        return ModuleScope(self.run, modules.at(folder), inputs, calls)

    def _output(self, name: str) -> Any:
        if not (block := self.module.blocks.get(f"output.{name}")):
            raise v.Fault(f"a module has no output {name}")
        node = block.attributes.get("value", x.Scalar(None))
        return self._once(("output", name), partial(self.evaluator.value, node, {}))

    def _field(self, block: x.Block, name: str, bound: Bound, owner: Hashable) -> Any:
        node = block.attributes.get(name)
        value = None if node is None else self.evaluator.value(node, bound)
        nested = [each for each in block.blocks if nested_type(each) == name]
        if not nested:
            return value
        # JSON may give some blocks as an attribute, and others by `dynamic`.
        bodies = [value] if isinstance(value, dict) else [*v.list_of(value or [])]
        for each in nested:
            for body, turn in self._bodies(each, bound):
                if turn.doubt:
                    self._values["doubt", owner] = turn.doubt
                bodies.append(
                    {n: self._nested_field(body, n, turn.bound, owner) for n in field_names(body)}
                )
        return bodies

    def _nested_field(self, block: x.Block, name: str, bound: Bound, owner: Hashable) -> Any:
        """A failure stays in its own attribute, which may never be read."""
        try:
            return self._field(block, name, bound, owner)
        except v.Fault as fault:
            return failed(fault)

    def _bodies(self, block: x.Block, bound: Bound) -> list[tuple[x.Block, Turn]]:
        if block.type != "dynamic":
            return [(block, Turn(None, bound))]
        contents = [each for each in block.blocks if each.type == "content"]
        if len(contents) != 1 or "for_each" not in block.attributes:
            raise v.Fault("a dynamic block needs for_each, and one content block")
        iterator = bare(block.attributes.get("iterator"))
        name = iterator.name if isinstance(iterator, x.Name) else nested_type(block)
        collection = self.evaluator.value(block.attributes["for_each"], bound)
        turns = repetition.turns_over(collection, name, bound)
        self.run.budget.spend(len(turns))
        return [(contents[0], each) for each in turns]


def field_names(block: x.Block) -> list[str]:
    """The attributes and the types of nested blocks that are the provider's."""
    terraforms = _META_ARGUMENTS if block.type in ("resource", "data") else ()
    names = dict.fromkeys([*block.attributes, *map(nested_type, block.blocks)])
    return [each for each in names if each not in terraforms]


def failed(failure: Exception) -> Withheld:
    return Withheld(f"cannot be evaluated: {failure}", getattr(failure, "advice", ""))


def _index(key: str | int | None) -> str:
    return "" if key is None else f"[{orjson.dumps(key).decode()}]"
