"""Findings about names that no source creates, and that may be typos."""

import re
from collections.abc import Iterator

from policycore.analysis.lint.findings import Finding
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.suggestions import Speller
from policycore.unknowns import split_dots


def near_a_declared_name(estate: Estate) -> Iterator[Finding]:
    facts = estate.facts
    for sort, assumed in (
        ("securable", facts.assumed_securables()),
        ("principal", facts.assumed_principals()),
        ("workspace", facts.assumed_workspaces()),
    ):
        declared: dict[object, Speller] = {}
        for name, origin in assumed.items():
            place = (names.parent_of(name), names.split(name)[0]) if sort == "securable" else sort
            if place not in declared:
                declared[place] = Speller(n for n in facts.peers(sort, name) if n not in assumed)
            near = declared[place].one_slip_from(name)
            # t1 beside t2 is a series, and hr beside pr another word: neither is a slip.
            is_long = len(split_dots(name)[-1]) > 3
            if near and is_long and re.sub(r"\d", "", near) != re.sub(r"\d", "", name):
                shown, meant = (names.plain(n) if sort == "securable" else n for n in (name, near))
                message = f"{shown} is not created in these files, and is one letter from {meant}"
                yield Finding(origin, "PC501", message, f"Write {meant}, or declare {shown}.")
