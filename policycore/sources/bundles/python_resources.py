"""The resources that a bundle makes or changes in Python. The code is followed, and never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.sources.bundles.python_library import (
    ADVICE,
    PACKAGE,
    SORTS,
    WITHOUT_GRANTS,
    BundleScript,
)
from policycore.sources.bundles.targets import Target
from policycore.sources.python import inputs, objects
from policycore.sources.python.branches import Leave
from policycore.sources.python.expressions import UNKNOWN_KEYWORDS, CallFrame
from policycore.sources.python.values import (
    Bindings,
    Function,
    Instance,
    Maybe,
    NameScope,
    Text,
    Unknown,
)
from policycore.sources.reading import Reading
from policycore.sources.records import Record, Withheld
from policycore.yaml_documents import Located

_AT_RUN_TIME = Withheld("is made in Python from what is only known at run time", ADVICE)


class PythonResources:
    def __init__(self, reading: Reading, root: Path, target: Target, settings: Record) -> None:
        self._target, self._settings = target, settings
        self._start = Origin(str(root), 1)
        self._script = reading.scripts.python.script_of(BundleScript, root, reading.repository)
        self._library = self._script.bundles
        self._library.values = target.settings("var").fields

    @property
    def items(self) -> list[Item]:
        return self._script.items

    def files(self) -> set[Path]:
        return set(map(Path, self._script.imported()))

    def load(self) -> Located:
        """What the functions under `resources` return, by sort and key."""
        found = Located(self._start, {sort: Located(self._start) for sort in SORTS})
        for entry in self._settings.texts("resources"):
            with self._following(entry):
                result = self._call(self._function(entry))
                for sort in SORTS:
                    listed = objects.attribute(self._script, result, sort)
                    if not isinstance(listed, dict):
                        raise _unknown(entry)
                    for key, resource in listed.items():
                        self._add(found[sort], sort, key, resource)
        return found

    def _add(self, listed: Located, sort: str, key: Any, resource: Any) -> None:
        held = resource.item if type(resource) is Maybe else resource
        choices = (type(held) is Unknown and held.choices) or [held]
        is_sure = choices[0] is resource
        versions = [self._plain(each) for each in choices if each is not None]
        if not all(isinstance(each, Located) for each in versions):
            self._report(sort, self._settings.origin)
        elif not is_sure and any(each.get("grants") for each in versions):
            self._report(sort, versions[0].origin)
        elif is_sure or sort in WITHOUT_GRANTS:
            for position, fields in enumerate(versions):
                name = f"{self._plain(key)}{position or ''}"
                listed[name], listed.key_origins[name] = fields, fields.origin

    def mutate(self) -> None:
        """Each function under `mutators` sees each resource of its sort, as it is deployed."""
        for entry in self._settings.texts("mutators"):
            with self._following(entry):
                function = self._function(entry)
                if (sort := self._library.mutators.get(function)) is None:
                    raise _unknown(entry)
                for key, fields in self._target.written(sort).items():
                    changed = self._plain(self._call(function, self._library.as_object(fields)))
                    if isinstance(changed, Located):
                        self._target.replace(sort, key, changed)
                    else:
                        self._report(sort, function.start._replace(line=function.node.lineno))

    def _report(self, sort: str, origin: Origin) -> None:
        """Report what cannot be followed. A job's or pipeline's files are still read alone."""
        message = "what Python makes of the bundle's resources here is only known at run time"
        if sort in WITHOUT_GRANTS:
            self.items.append(Notice(origin, message))
        else:
            self.items.append(Problem(origin, "unsupported", message, ADVICE))

    @contextmanager
    def _following(self, entry: str) -> Iterator[None]:
        self._script.frames = [CallFrame(NameScope(Bindings()), self._start)]
        try:
            yield
        except (Leave, RecursionError):
            self.items.append(_unknown(entry).at(self._settings.origin))
        except Refusal as refusal:
            self.items.append(refusal.at(self._settings.origin))

    def _function(self, entry: str) -> Function:
        module, _, name = entry.partition(":")
        found = objects.attribute(self._script, self._script.import_module(module, 0), name)
        if type(found) is not Function:
            message = f"the Python function {entry} is not in the repository"
            raise Refusal(message, "Load an export of what it deploys.", "unsupported")
        return found

    def _call(self, function: Function, *arguments: Any) -> Any:
        """Call a function, with the bundle first if it has a parameter for that."""
        if len(function.node.args.args) > len(arguments):
            arguments = (self._library.bundle(self._target.name), *arguments)
        return self._script.apply(function, *arguments)

    def _plain(self, value: Any) -> Any:
        """A value of the evaluator, as YAML would give it."""
        self._script.spend()
        if type(value) is Unknown and value.path.startswith(PACKAGE) and "(" not in value.path:
            return value.path.removesuffix(".value").rpartition(".")[2]  # `Privilege.SELECT`
        if isinstance(value, str | Text | Unknown):
            return inputs.as_variable(self._script.variables, value)
        if isinstance(value, bool | int | float):
            return str(value).lower()
        if value is None or isinstance(value, Withheld):
            return value
        if type(value) in (list, tuple, set) and Maybe not in map(type, value):
            return [self._plain(each) for each in value]
        fields = value.attributes if type(value) is Instance else value
        is_whole = isinstance(fields, dict) and UNKNOWN_KEYWORDS not in fields
        if not (is_whole and all(isinstance(key, str) for key in fields)):
            return _AT_RUN_TIME
        place = self._library.places.get(value) if type(value) is Instance else None
        plain = Located(self._start if place is None else place.origin)
        plain.update({str(key): self._plain(each) for key, each in fields.items()})
        plain.key_origins = {} if place is None else place.key_origins
        return plain


def _unknown(entry: str) -> Refusal:
    message = f"what the Python function {entry} does to the bundle is only known at run time"
    return Refusal(message, ADVICE, "unsupported")
