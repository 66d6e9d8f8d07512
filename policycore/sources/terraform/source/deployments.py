"""The values of a root's variables: from `.tfvars` files, and from `--var`.

Terraform loads `terraform.tfvars` and `*.auto.tfvars` by itself. Other files are chosen on its
command line, which we do not see. So that no change in one of them is missed, each is a deployment
of its own. A file such as `common.tfvars`, which is named after no environment and sets no
variable that another sets, is in them all.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from policycore.errors import Origin, Problem, Refusal
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl.expressions import HclEvaluator, StepBudget
from policycore.sources.terraform.hcl.json_syntax import parse_json_values
from policycore.sources.terraform.hcl.parsing import parse_expression, parse_file
from policycore.sources.terraform.hcl.types import takes_text
from policycore.sources.terraform.hcl.values import Fault, Unresolved
from policycore.sources.terraform.source.checkout import Checkout
from policycore.sources.terraform.source.modules import Module
from policycore.sources.terraform.source.scopes import NOT_GIVEN
from policycore.unknowns import each_of, part_of, unknown

CHOICE = "terraform.var_file"  # a variable: the files to use, with commas between them

_AUTOMATIC = re.compile(r"(terraform|.*\.auto)\.tfvars(\.json)?")
_SPECIMEN = re.compile(r"(?i)(?<![a-z])(example|sample|template)s?(?![a-z])")
_ENVIRONMENT = re.compile(
    r"(?i)(?<![a-z])(dev(elopment)?|test|qa|uat|stg|stag(e|ing)|prd|prod(uction)?)(?![a-z])"
)
# Neither a type, as in `array<string>`, nor a comparison, as in `a < 3 AND b > 2`.
_PLACEHOLDER = re.compile(r"(?i)(?<!array)(?<!map)(?<!struct)<[a-z][^<>=\n]*(?<!\s)>")


class ValuesFile(NamedTuple):
    path: Path
    values: dict[str, x.Expression]
    problem: Problem | None = None


class Deployment(NamedTuple):
    label: str  # "" if the root has no other
    files: list[ValuesFile]  # a later one wins
    inputs: Mapping[str, Any] = {}  # Terragrunt's, which give way to the files


def read_values(checkout: Checkout, path: Path) -> ValuesFile:
    try:
        text = checkout.text(path)
        if path.suffix == ".json":
            return ValuesFile(path, parse_json_values(text))
        return ValuesFile(path, parse_file(text, str(path)).attributes)
    except Refusal as refusal:
        return ValuesFile(path, {}, refusal.at(Origin(str(path))))


def is_automatic(path: Path) -> bool:
    return _AUTOMATIC.fullmatch(path.name) is not None


def is_specimen(path: Path) -> bool:
    """Whether the file is a sample, which is there to be copied and filled in."""
    return _SPECIMEN.search(path.name) is not None and not is_automatic(path)


def in_order(automatic: list[ValuesFile]) -> list[ValuesFile]:
    return sorted(automatic, key=lambda each: (".auto." in each.path.name, each.path.name))


def deployments_of(root: Module, files: list[ValuesFile], choice: str) -> list[Deployment]:
    own = [each for each in files if is_automatic(each.path) and each.path.parent == root.folder]
    own, others = in_order(own), [each for each in files if each not in own]
    if choice:
        chosen = [each for name in choice.split(",") for each in others if is_chosen(each, name)]
        return [Deployment("", own + chosen)]
    shared = [
        one
        for one in others
        if not _ENVIRONMENT.search(_label(one.path, root))
        and not any(_overlap(one, other) for other in files if other is not one)
    ]
    rivals = [each for each in others if each not in shared]
    found = [Deployment(_label(each.path, root), [*own, *shared, each]) for each in rivals]
    # What the automatic files say may be a deployment too, as when they hold the values of dev.
    if not rivals or any(_overlap(one, other) for one in rivals for other in own):
        found.insert(0, Deployment("", own + shared))
    return found


def is_chosen(file: ValuesFile, name: str) -> bool:
    return f"/{file.path.as_posix()}".endswith(f"/{name.strip().removeprefix('./')}")


def _overlap(one: ValuesFile, other: ValuesFile) -> bool:
    return not one.values.keys().isdisjoint(other.values)


def _label(path: Path, root: Module) -> str:
    return os.path.relpath(path, root.folder).replace("../", "").partition(".tfvars")[0]


class Inputs:
    """Called with the name of a root's variable, it gives the value, or `NOT_GIVEN`."""

    def __init__(
        self,
        root: Module,
        deployment: Deployment,
        given: Mapping[str, str],
        planned: Mapping[str, Any],  # as a plan recorded them
    ) -> None:
        self._variables = root.named("variable")
        self._written = {k: node for each in deployment.files for k, node in each.values.items()}
        self._inputs = deployment.inputs
        self._given, self._planned = given, planned
        self._evaluator = HclEvaluator(_no_names, {}, {}, StepBudget())

    def __call__(self, name: str) -> Any:
        declared = self._variables[name].attributes
        try:
            if name in self._given:
                return self._typed(self._given[name], declared)
            if name in self._written:
                value = self._evaluator.value(self._written[name], {})
                return _without_placeholders(value, unknown(f"var.{name}"))
            if name in self._inputs:
                return self._typed(self._inputs[name], declared)
        except Fault as fault:
            raise Refusal(f"the value of var.{name} is wrong: {fault}") from None
        # A plan may be older than the files, so it gives only what they lack.
        return NOT_GIVEN if "default" in declared else self._planned.get(name, NOT_GIVEN)

    def _typed(self, value: Any, declared: Mapping[str, x.Expression]) -> Any:
        if isinstance(value, str) and not takes_text(declared.get("type")):
            return self._evaluator.value(parse_expression(value), {})
        return value


def _no_names(_name: str) -> Any:
    raise Fault("it must be a constant, with text in quotes")


def _without_placeholders(value: Any, name: str) -> Any:
    """`"<your group>"` is a value that someone has yet to give."""
    if isinstance(value, str) and _PLACEHOLDER.search(value):
        return Unresolved(name)
    if isinstance(value, list):
        return [_without_placeholders(each, each_of(name)) for each in value]
    if isinstance(value, dict):
        return {key: _without_placeholders(v, part_of(name, key)) for key, v in value.items()}
    return value
