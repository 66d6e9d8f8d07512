"""The `databricks.bundles` library, for the evaluator that follows Python without running it."""

import ast
import os
import re
from pathlib import Path
from typing import Any

from policycore.sources import files
from policycore.sources.python import containers, objects
from policycore.sources.python.inputs import from_variable
from policycore.sources.python.repository import Repository
from policycore.sources.python.script import Script, SharedByRuns
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    Class,
    Function,
    Instance,
    Partial,
    Unknown,
    opaque,
)
from policycore.yaml_documents import Located

PACKAGE = "databricks.bundles."
SORTS = ("catalogs", "schemas", "volumes", "jobs", "pipelines")
WITHOUT_GRANTS = ("jobs", "pipelines")
ADVICE = "Build it from constants, variables and files of the repository, or write it in YAML."

_REFERENCE = re.compile(r"\$\{var\.([\w-]+)\}")
_LISTS = ("grants", "tasks", "parameters", "libraries")  # these are empty unless they are set
# Under these a mapping stays one. Under any other key, `from_dict` makes an object of it.
_MAPPINGS = re.compile(r".*(parameters|configuration|_conf|tags|properties|options)")


class BundleScript(Script):
    """The evaluator, with the library in reach."""

    def __init__(self, around: SharedByRuns, repository: Repository, path: Path | None) -> None:
        super().__init__(around, repository, path)
        self.bundles = Library(self)

    def imported(self) -> dict[str, Instance]:
        """Each module, by its resolved path."""
        return self._modules

    def import_package(self, path: Path) -> list[Any]:
        paths = files.walk(path.parent) if path.name == "__init__.py" else [path]
        inside = (each for each in paths if each.suffix == ".py" and self.repository.holds(each))
        return [self._module(each.stem, each) for each in inside]

    def decorate(self, decorator: Unknown, function: Function) -> None:
        name = decorator.path.rpartition(".")[2]
        if decorator.path.startswith(PACKAGE) and name.endswith("_mutator"):
            self.bundles.mutators[function] = f"{name.removesuffix('_mutator')}s"
        else:
            super().decorate(decorator, function)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        self.bundles.annotations[ast.unparse(node.target)] = ast.unparse(node.annotation)
        super()._AnnAssign(node)

    def bind(self, name: str, value: Any) -> None:
        if type(value) is Class and "variables" in value.traits:
            value.attributes.update({each: f"${{var.{each}}}" for each in value.fields})
        super().bind(name, value)

    def call_outside(self, function: Any, arguments: Arguments) -> Any:
        result = self.bundles.call(getattr(function, "path", ""), arguments)
        return super().call_outside(function, arguments) if result is NotImplemented else result

    def hand_over(self, value: Any, receiver: str) -> None:
        if isinstance(value, list) and any(map(self.bundles.is_collection, value)):
            self.report("the bundle's resources are handed to code that is not at hand", ADVICE)
        super().hand_over(value, receiver)


class Library:
    """A resource, or a part of one, is an `Instance` whose attributes are its fields."""

    def __init__(self, script: BundleScript) -> None:
        self.values: dict[str, Any] = {}  # of the bundle's variables
        self.annotations: dict[str, str] = {}  # likewise
        self.mutators: dict[Function, str] = {}  # and the sort that each changes
        self.places: dict[Instance, Located] = {}  # where each object and its fields were written
        self._m = script
        self._sorts: dict[Instance, str] = {}
        self._collections: set[Instance] = set()
        self._methods = {"add": self._add, "add_all": self._add_all, "resolve": self._resolve}

    def bundle(self, target: str) -> Instance:
        variables = {name: self._as_data(each) for name, each in self.values.items()}
        methods = dict.fromkeys(("resolve_variable", "resolve_variable_list"), _method("resolve"))
        return Instance(None, Bindings(methods, target=target, variables=variables))

    def as_object(self, value: Any, key: str = "") -> Any:
        """The object that `from_dict` would make. This also converts resources from YAML."""
        self._m.spend()
        if type(value) in (list, tuple):
            return self._m.made([self.as_object(each) for each in value])
        if not isinstance(value, dict) or _MAPPINGS.fullmatch(key):
            return self._as_data(value, keeps_text=True)
        fields = Bindings({each: self._m.made([]) for each in _LISTS})
        fields.update({name: self.as_object(each, str(name)) for name, each in value.items()})
        made = Instance(None, self._m.made(fields))
        here = Located(self._m.frames[-1].origin)
        self.places[made] = value if isinstance(value, Located) else here
        return made

    def is_collection(self, value: Any) -> bool:
        return type(value) is Instance and value in self._collections

    def call(self, path: str, arguments: Arguments) -> Any:
        """Follow a call of the library. `NotImplemented` for any other call."""
        first = arguments.get(0)
        if path == "dataclasses.replace" and type(first) is Instance:
            return self._replaced(first, arguments.keywords)
        if not path.startswith(PACKAGE):
            return NotImplemented
        *_, owner, name = path.split(".")
        if owner == "methods" and name in self._methods:
            return self._methods[name](arguments)
        if name.startswith("load_resources_from_"):
            return self._load(name.removeprefix("load_resources_from_"), first)
        if name == "Resources":
            return self._collection()
        if name == "Variable" and isinstance(written := arguments.get(0, "path"), str):
            return f"${{{written}}}"
        if name != "from_dict" and not name[:1].isupper():
            return NotImplemented
        made = self.as_object(first if name == "from_dict" else arguments.keywords)
        if type(made) is not Instance:  # nothing of it is known but its sort
            made = self.as_object({opaque("field"): made})
        self._sorts[made] = f"{(owner if name == 'from_dict' else name).lower()}s"
        return made

    def _as_data(self, value: Any, keeps_text: bool = False) -> Any:
        if isinstance(value, Located):
            return self._m.made({k: self._as_data(each, keeps_text) for k, each in value.items()})
        if isinstance(value, list):
            return self._m.made([self._as_data(each, keeps_text) for each in value])
        if type(value) is not str:
            return value
        is_flag = value in ("true", "false") and not keeps_text
        return value == "true" if is_flag else from_variable(value)

    def _replaced(self, original: Instance, changes: dict[str, Any]) -> Instance:
        copy = Instance(original.of, self._m.made(Bindings(original.attributes | changes)))
        if original in self.places:
            self.places[copy] = self.places[original]
            self._sorts[copy] = self._sorts.get(original, "")
        return copy

    def _collection(self) -> Instance:
        made = Instance(None, self._m.made(Bindings({sort: self._m.made({}) for sort in SORTS})))
        methods = {f"add_{sort[:-1]}": ("add", sort) for sort in SORTS}
        methods |= {"add_resource": ("add", ""), "add_resources": ("add_all", "")}
        for name, (method, sort) in methods.items():
            made.attributes[name] = Partial(_method(method), Arguments([made, sort], {}))
        self._collections.add(made)
        return made

    def _add(self, arguments: Arguments) -> None:
        collection, sort = arguments.positional[:2]
        resource = self.as_object(arguments.get(3, sort[:-1] or "resource"))
        # What is of no known sort may be a schema.
        for each in [sort] if sort else self._sorts_of(resource) or ["schemas"]:
            key = arguments.get(2, "resource_name")
            self._m.store(collection.attributes[each], key, resource, is_attribute=False)

    def _add_all(self, arguments: Arguments) -> None:
        for sort in SORTS:
            other = objects.attribute(self._m, arguments.get(2, "other"), sort)
            if isinstance(own := arguments.get(0).attributes[sort], dict):
                containers.update(self._m, own, other)

    def _sorts_of(self, value: Any) -> list[str]:
        choices = (type(value) is Unknown and value.choices) or [value]
        found = {self._sorts.get(each) for each in choices if type(each) is Instance}
        return [each for each in SORTS if each in found]

    def _resolve(self, arguments: Arguments) -> Any:
        variable = arguments.get(0, "variable")
        if not (isinstance(variable, str) and (reference := _REFERENCE.fullmatch(variable))):
            return variable
        value = self.values.get(reference[1], opaque(reference[1]))
        written = self.annotations.get(reference[1], "")
        if re.search(r"(?i)\bdict\b", written) or written == "Variable[bool]":
            return self._as_data(value)
        is_number = written == "Variable[int]" and re.fullmatch("[0-9]{1,18}", str(value))
        return int(value) if is_number else self.as_object(value)

    def _load(self, source: str, argument: Any) -> Any:
        """The resources that modules keep in their variables."""
        if source == "current_package_module":
            modules = self._m.import_package(Path(self._m.frames[-1].start.file))
        elif source == "package_module":
            path = next((p for p, each in self._m.imported().items() if each is argument), None)
            modules = self._m.import_package(Path(os.path.relpath(path))) if path else [argument]
        else:
            modules = containers.listed(self._m, argument) if source == "modules" else [argument]
        if not all(type(each) is Instance for each in modules):
            return opaque("resources")
        made = self._collection()
        for module in modules:
            for name, value in module.attributes.items():
                for sort in self._sorts_of(value):
                    made.attributes[sort][name] = value
        return made


def _method(name: str) -> Unknown:
    return opaque(name, path=f"{PACKAGE}methods.{name}")
