"""A module as it is written: the blocks of the files in one folder, by their addresses."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from policycore.errors import Origin, Problem, Refusal
from policycore.sources import disk
from policycore.sources.files import Exclusions
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl.json_syntax import parse_json_file
from policycore.sources.terraform.hcl.parsing import parse_file
from policycore.sources.terraform.source.checkout import Checkout
from policycore.sources.terraform.source.roots import CONFIGURATION, speaks_of_databricks

_PREFIXES = {"resource": "", "data": "data.", "variable": "var.", "module": "module."}
_PREFIXES["output"] = "output."
_OVERRIDE = re.compile(r"(.*_)?override\.(tf|tofu)(\.json)?")
_LOCAL_SOURCE = re.compile(r"\.\.?([/\\]|$)")
# The cloud vendors' and communities' own modules, which make nothing in Databricks.
_INFRASTRUCTURE = re.compile(
    r"(?i)(?:^|[/:])(?:terraform-(?:aws|google)-modules|azure|aws-ia|cloudposse|googlecloudplatform"
    r"|hashicorp|claranet)/"
)


@dataclass(eq=False)
class Module:
    folder: Path
    blocks: dict[str, x.Block] = field(default_factory=dict)  # `var.env`, `databricks_schema.raw`
    locals: dict[str, x.Expression] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    uses_databricks: bool = False

    def named(self, type_: str) -> dict[str, x.Block]:
        """Its variables, outputs or calls of modules."""
        return {each.labels[0]: each for each in self.blocks.values() if each.type == type_}

    def local_folder(self, call: x.Block) -> Path | None:
        """Where the module that is called lies, unless it has to be downloaded."""
        if not _LOCAL_SOURCE.match(source := written(call, "source")):
            return None
        return Path(os.path.normpath(self.folder / source.replace("\\", "/")))


def written(block: x.Block, attribute: str) -> str:
    """An attribute that must be plain text, or ""."""
    node = block.attributes.get(attribute)
    return node.value if isinstance(node, x.Scalar) and isinstance(node.value, str) else ""


class Modules:
    """Each folder is parsed once, however often it is called."""

    def __init__(self, checkout: Checkout, exclusions: Exclusions) -> None:
        self.checkout = checkout
        self._exclusions = exclusions
        self._read: dict[str, Module] = {}
        self._real = cache(lambda folder: disk.real_name(checkout.check(folder)))

    def at(self, folder: Path) -> Module:
        """The module in a folder. Raises `Refusal` if there is none."""
        key = self._real(folder)
        if key not in self._read:
            module = Module(folder)
            for path in self._files(folder):
                self._add_file(module, path)
            self._read[key] = module
        return self._read[key]

    def below(self, module: Module) -> Iterator[Module]:
        """The local modules that it calls, at any depth."""
        seen = {module}
        for caller in (pending := [module]):
            for folder in filter(None, map(caller.local_folder, caller.named("module").values())):
                try:
                    called = self.at(folder)
                except Refusal:  # a problem of the root, when it is read
                    continue
                if called not in seen:
                    seen.add(called)
                    pending.append(called)
                    yield called

    def may_govern(self, module: Module, is_near: bool = False) -> bool:
        """Whether it may make something in Databricks. `is_near`: its caller has that provider."""
        return any(
            each.uses_databricks
            or any(
                _remote_may_govern(call, is_near)
                for call in each.named("module").values()
                if not each.local_folder(call)
            )
            for each in (module, *self.below(module))
        )

    def call_may_govern(self, caller: Module, call: x.Block, is_near: bool) -> bool:
        is_near |= caller.uses_databricks
        if not (folder := caller.local_folder(call)):
            return _remote_may_govern(call, is_near)
        try:
            return self.may_govern(self.at(folder), is_near)
        except Refusal:
            return is_near

    def _files(self, folder: Path) -> list[Path]:
        try:
            names = [each for each in disk.names_in(folder) if CONFIGURATION.fullmatch(each)]
        except OSError:
            names = []
        if not names:
            raise Refusal("there is no module in the folder that source names")
        # OpenTofu takes `main.tofu` in place of `main.tf`. Overrides come last.
        replaced = {name.replace(".tofu", ".tf") for name in names if ".tofu" in name}
        names = sorted(
            {*names} - replaced, key=lambda name: (bool(_OVERRIDE.fullmatch(name)), name)
        )
        return [folder / name for name in names if not self._exclusions.covers(folder / name)]

    def _add_file(self, module: Module, path: Path) -> None:
        text = None
        try:
            text = self.checkout.text(path)
            module.uses_databricks |= speaks_of_databricks(text)
            body = (parse_json_file if path.suffix == ".json" else parse_file)(text, str(path))
        except Refusal as refusal:
            module.uses_databricks |= text is None  # there is no telling
            module.problems.append(refusal.at(Origin(str(path))))
            return
        for block in body.blocks:
            try:
                _add_block(module, block, bool(_OVERRIDE.fullmatch(path.name)))
            except Refusal as refusal:
                module.problems.append(refusal.at(block.origin))


def _remote_may_govern(call: x.Block, is_near: bool) -> bool:
    source = written(call, "source")
    return speaks_of_databricks(source) or (is_near and not _INFRASTRUCTURE.search(source))


def _add_block(module: Module, block: x.Block, overrides: bool) -> None:
    if block.type == "locals":
        repeated = [] if overrides else sorted(block.attributes.keys() & module.locals.keys())
        module.locals.update(block.attributes)
        if repeated:
            raise Refusal(f"local.{repeated[0]} is declared twice")
    if block.type not in _PREFIXES:
        return
    if len(block.labels) != (2 if block.type in ("resource", "data") else 1):
        raise Refusal(f"this {block.type} block has too many or too few labels", kind="syntax")
    address = _PREFIXES[block.type] + ".".join(block.labels)
    earlier = module.blocks.setdefault(address, block)
    if earlier is not block and not overrides:
        raise Refusal(f"{address} is declared twice", f"The first is at {earlier.origin}.")
    if earlier is not block:
        replaced = {*map(nested_type, block.blocks)}
        kept = [each for each in earlier.blocks if nested_type(each) not in replaced]
        attributes = earlier.attributes | block.attributes
        module.blocks[address] = block._replace(attributes=attributes, blocks=kept + block.blocks)


def nested_type(block: x.Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type
