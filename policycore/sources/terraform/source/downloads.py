"""Modules from a registry or another repository, which are read only if Terraform fetched them."""

import operator
import os
import re
from pathlib import Path

from policycore.errors import Origin, Refusal
from policycore.sources import disk
from policycore.sources.records import Record, parse_json
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.source.checkout import Checkout
from policycore.sources.terraform.source.modules import written

# What Terraform adds to a source before it records it.
_COMPLETION = re.compile(r"^registry\.(terraform\.io|opentofu\.org)/|^git::|\w+://|git@|\.git\b")
_BOUND = re.compile(r"(~>|[<>!]?=|[<>])?\s*v?(\d{1,9}(?:\.\d{1,9})*)")
_COMPARISONS = {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
_COMPARISONS |= {"!=": operator.ne, "=": operator.eq, "": operator.eq, "~>": operator.ge}
_ADVICE = "Run `terraform get` in the root module, which needs no cloud credentials."


class Downloads:
    def __init__(self, checkout: Checkout, root: Path) -> None:
        self._checkout, self._root = checkout, root

    def folder_of(self, key: str, call: x.Block) -> Path:
        """`key` is the names of the calls from the root down, with periods between them."""
        listing = self._root / ".terraform" / "modules" / "modules.json"
        document = parse_json(self._checkout.text(listing)) if disk.is_file(listing) else {}
        for entry in Record(document, Origin(str(listing))).records("Modules"):
            if entry.optional("Key") != key:
                continue
            is_same = _plain(entry.optional("Source")) == _plain(written(call, "source"))
            if not (is_same and _allows(written(call, "version"), entry.optional("Version"))):
                message = "the download of this module is of another source or version"
                raise Refusal(message, _ADVICE, "unsupported")
            return Path(os.path.normpath(self._root / entry.text("Dir")))
        raise Refusal(
            "this module may bear on access, and is not downloaded", _ADVICE, "unsupported"
        )


def _plain(source: str) -> str:
    return _COMPLETION.sub("", source).replace(":", "/").lower()


def _allows(constraint: str, version: str) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(each) for each in re.findall(r"\d{1,9}", text)]

    have = [*numbers(version), 0, 0, 0][:3]
    for sign, bound in _BOUND.findall(constraint):
        wanted = numbers(bound)
        fixed = max(1, len(wanted) - 1) if sign == "~>" else 0  # only the last number may grow
        if have[:fixed] != wanted[:fixed] or not _COMPARISONS[sign](have, [*wanted, 0, 0][:3]):
            return False
    return True
