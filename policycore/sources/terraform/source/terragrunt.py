"""A unit of Terragrunt: the local module that its `terragrunt.hcl` deploys, and its inputs."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from policycore.errors import Refusal
from policycore.language.governance import mentions_governance
from policycore.sources import disk
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.expressions import HclEvaluator, StepBudget
from policycore.sources.terraform.hcl.parsing import parse_file
from policycore.sources.terraform.source.checkout import Checkout
from policycore.sources.terraform.source.modules import written
from policycore.sources.terraform.source.roots import CONFIGURATION, UNIT
from policycore.unknowns import looked_up_by, unknown

_FILES = {"required_var_files", "optional_var_files"}
# What a `generate` block, a hook or `extra_arguments` could change the deployment with.
_CHANGES = re.compile(
    r'\bresource\s+"databricks_|\bmodule\s+"|\.tfvars|\bTF_VAR_|(?<![\w-])-var\b|grants update'
)


class TerragruntUnit:
    """Its methods raise `Fault`, `Refusal`, or `RecursionError` if a value needs itself."""

    def __init__(self, checkout: Checkout, path: Path, given: Mapping[str, str]) -> None:
        self._folder = path.parent
        self._file = _File(checkout, path, None, given, StepBudget())

    def module_folder(self) -> Path | None:
        """None if it deploys nothing, as a file that is only there to be included."""
        has_own = any(map(CONFIGURATION.fullmatch, disk.names_in(self._folder)))
        sources = [each for file in self._file.merged() for each in file.sources()]
        if not sources:
            return self._folder if has_own else None
        source = v.text_of(sources[-1])
        folder = Path(os.path.normpath(self._folder / source))
        if v.unknown_in(source) or not disk.is_folder(self._file.checkout.check(folder)):
            raise Refusal("its source is no folder of this repository")
        if disk.are_same(folder, self._folder):
            return self._folder
        if has_own:
            raise Refusal("it adds .tf files of its own to its source")
        return folder if self._folder.is_absolute() else Path(os.path.relpath(folder))

    def inputs(self) -> dict[str, Any]:
        for file in self._file.merged():
            blocks = file.named("generate") + file.named("terraform")
            text = " ".join(map(x.texts_in, blocks))
            passes_files = any(
                e.type == "extra_arguments" and e.attributes.keys() & _FILES
                for b in blocks
                for e in b.blocks
            )
            if passes_files or _CHANGES.search(text) or mentions_governance(text):
                raise Refusal("it generates resources or values, or runs a command on access")
        return self._file.inputs()


class _File:
    def __init__(
        self,
        checkout: Checkout,
        path: Path,
        includer: "_File | None",
        given: Mapping[str, str],
        budget: StepBudget,
    ) -> None:
        self.checkout, self._given, self._budget = checkout, given, budget
        self._includer = includer
        self._own_folder = Path(os.path.abspath(path.parent))
        # In an included file, Terragrunt's own functions speak of the file that includes it.
        self._folder: Path = includer._folder if includer else self._own_folder
        text = checkout.text(path)
        budget.spend(len(text) + 1)
        self._body = parse_file(text, str(path))
        self._locals = {k: e for each in self.named("locals") for k, e in each.attributes.items()}
        self._local = cache(lambda name: self._value(self._locals[name]))
        self._includes = cache(self._read_includes)
        self._evaluator = HclEvaluator(self._look_up, self._functions(), given, budget)

    def named(self, type_: str) -> list[x.Block]:
        return [each for each in self._body.blocks if each.type == type_]

    def merged(self) -> list["_File"]:
        """The files that count, of which a later one wins."""
        found = []
        for block, file in self._includes():
            if (strategy := written(block, "merge_strategy")) == "deep":
                raise Refusal("it merges an included file deeply")
            found += [] if strategy == "no_merge" else [file]
        return [*found, self]

    def sources(self) -> Iterator[Any]:
        blocks = (each for each in self.named("terraform") if "source" in each.attributes)
        return (self._value(each.attributes["source"]) for each in blocks)

    def inputs(self) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for file in self.merged():
            if "inputs" in file._body.attributes:
                value = file._value(file._body.attributes["inputs"])
                if isinstance(value, v.Unresolved):
                    raise Refusal(f"its inputs depend on {value.name}")
                merged |= v.dict_of(value)
        return merged

    def _value(self, node: x.Expression) -> Any:
        return self._evaluator.value(node, {})

    def _read_includes(self) -> list[tuple[x.Block, "_File"]]:
        blocks = [] if self._includer else self.named("include")
        paths = (self._value(each.attributes.get("path", x.Scalar(None))) for each in blocks)
        return [(b, self._open(path, self)) for b, path in zip(blocks, paths, strict=True)]

    def _open(self, path: Any, includer: "_File | None") -> "_File":
        whole = Path(os.path.normpath(self._folder / v.text_of(path)))
        return _File(self.checkout, whole, includer, self._given, self._budget)

    def _exposed(self) -> v.Lazy:
        def part(name: str) -> Any:
            if name not in ("locals", "inputs"):
                raise Refusal(f"it reads {name} of another file")
            return self._look_up("local") if name == "locals" else self.inputs()

        return v.Lazy("<terragrunt.file>", part)

    def _look_up(self, name: str) -> Any:
        if name == "local":
            return v.Lazy("<local.*>", self._declared_local, tuple(self._locals))
        if name == "dependency":
            return v.Lazy("<dependency.*>", self._dependency)
        if name != "include":
            raise Refusal(f"it uses {name}")
        exposed = {"".join(block.labels): file._exposed() for block, file in self._includes()}
        return exposed.get("", exposed)

    def _declared_local(self, name: str) -> Any:
        if name not in self._locals:
            raise v.Fault(f"local.{name} is not declared")
        return self._local(name)

    def _dependency(self, label: str) -> v.Unresolved:
        """Its outputs are in a state. Their names change with the unit that is depended on."""
        for file in reversed((self._includer or self).merged()):
            for block in (each for each in file.named("dependency") if each.labels == (label,)):
                path = file._value(block.attributes.get("config_path", x.Scalar(None)))
                place = self.checkout.place_of(self._folder / v.text_of(path))
                name = looked_up_by(unknown(f"dependency.{label}"), re.sub(r"\W", "-", place))
                return v.Unresolved(name)
        raise Refusal(f"dependency.{label} is not declared")

    def _functions(self) -> dict[str, Callable[..., Any]]:
        """Any other, such as `run_cmd`, gives an unknown value."""

        def parent(*label: Any) -> Path:
            included = [file for block, file in self._includes() if label in ((), block.labels)]
            return included[0]._own_folder if included else self._own_folder

        def read(path: Any, *default: Any) -> Any:
            is_there = disk.is_file(self.checkout.check(self._folder / v.text_of(path)))
            return default[0] if default and not is_there else self._open(path, None)._exposed()

        def environment(name: Any, *default: Any) -> Any:
            value = v.Unresolved(unknown(f"env.{v.text_of(name)}"))
            given = self._evaluator.filled(value)
            return v.derived("or", value, *default) if given is value and any(default) else given

        relative = partial(os.path.relpath, start=self._folder)
        return self.checkout.functions(self._own_folder) | {
            "find_in_parent_folders": self._find_above,
            "read_terragrunt_config": read,
            "get_env": environment,
            "get_terragrunt_dir": lambda: str(self._folder),
            "get_parent_terragrunt_dir": lambda *label: str(parent(*label)),
            "get_repo_root": lambda: str(self.checkout.repository),
            "get_path_to_repo_root": lambda: relative(self.checkout.repository),
            "get_path_from_repo_root": lambda: self.checkout.place_of(self._folder),
            "path_relative_to_include": lambda *label: os.path.relpath(
                self._folder, parent(*label)
            ),
            "path_relative_from_include": lambda *label: relative(parent(*label)),
        }

    def _find_above(self, name: Any = UNIT, *fallback: Any) -> Any:
        for folder in self._folder.parents:
            is_inside = disk.resolved(folder).is_relative_to(self.checkout.repository)
            if is_inside and disk.exists(self.checkout.check(folder / v.text_of(name))):
                return str(folder / v.text_of(name))
        if not fallback:
            raise v.Fault("no folder above has a file that it looks for")
        return fallback[0]
