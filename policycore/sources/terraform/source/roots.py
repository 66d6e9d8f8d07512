"""Finds Terraform's files and root modules among a load's files, without parsing them."""

import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.sources import disk, files
from policycore.sources.reading import Project, Reading

# A module, or a file that Terragrunt includes, that may lie outside the load.
_LEADS_ABOVE = re.compile(r'source"?\s*[=:]\s*"(?:(?:\./)?\.\.[/\\"]|\$\{)|\binclude\s+["{]')
FORMAT = "Terraform"
CONFIGURATION = re.compile(r"[^.].*\.(tf|tofu)(\.json)?")
VALUES = re.compile(r".*\.tfvars(\.json)?")
UNIT = "terragrunt.hcl"

_DATABRICKS = re.compile(r"(?i)(?<!azurerm_)databricks|unity[-_ ]?catalog")


def find_projects(reading: Reading, paths: list[Path]) -> Iterator[Project]:
    anchor = next(each for each in paths if CONFIGURATION.fullmatch(each.name) or _is_unit(each))
    if len(paths) == 1:  # one file means nothing without the others of its folder
        if disk.resolved(anchor) in reading.claimed:
            yield Project(FORMAT, anchor, frozenset(), tuple)
            return
        beside = disk.matching(anchor.parent, "*")
        paths = [anchor, *(each for each in beside if each != anchor and _is_terraforms(each))]
    own = [each for each in paths if _is_terraforms(each)]
    claimed = frozenset(disk.resolved(each) for each in own)
    is_near = any(_holds(each, speaks_of_databricks) for each in own)
    if not (is_near or any(_holds(each, _LEADS_ABOVE.search) for each in own)):
        yield Project("", anchor, claimed, tuple)
    elif all(map(find_spec, ("hcl2", "re2"))):
        from policycore.sources.terraform.source.projects import projects_among

        yield from projects_among(reading, paths, anchor, claimed, is_near)
    else:
        origin, message = Origin(str(anchor)), "Terraform's files are not read without an extra"
        advice = "Install it: pip install 'policycore[terraform]'"
        problem = Problem(origin, "unsupported", message, advice)
        remark = problem if is_near else Notice(origin, f"{message}. {advice}")
        yield Project(FORMAT if is_near else "", anchor, claimed, lambda: [remark])


def _is_unit(path: Path) -> bool:
    return path.name == UNIT


def _is_terraforms(path: Path) -> bool:
    return bool(CONFIGURATION.fullmatch(path.name) or VALUES.fullmatch(path.name) or _is_unit(path))


def _holds(path: Path, test: Callable[[str], object]) -> bool:
    try:
        return bool(test(files.read_text(path)))
    except Refusal:
        return True  # there is no telling, and the reader will say why


def speaks_of_databricks(text: str) -> bool:
    return _DATABRICKS.search(text) is not None
