"""Conditions that change no answer and only save work, such as a quick test that most tables fail.

They are written apart from the rules, and only the compiler adds them. pyDatalog runs without
them, so comparing the two evaluators tests each one. A new rule could make a shortcut wrong. So
the shortcuts name the fingerprint of the rules that they were tested with, and are left out when
the rules have another.
"""

import copy
import zlib
from functools import cache

from policycore.datalog.program import Predicate, Program, Rule, Shortcut


def fingerprint(program: Program) -> str:
    """Of all the rules. Comments and the order of the rules do not count."""
    rules = (rule for each in program.predicates.values() for rule in each.rules)
    return f"{zlib.crc32(repr(sorted(repr(rule[:2]) for rule in rules)).encode()):08x}"


@cache
def shortcuts_fit(program: Program) -> bool:
    return program.shortcuts_fit == fingerprint(program)


def with_shortcuts(program: Program) -> dict[str, Predicate]:
    """The predicates as the compiler is to run them."""
    predicates = dict(program.predicates)
    if shortcuts_fit(program):
        for name, predicate in program.predicates.items():
            for shortcut in predicate.shortcuts:
                shortened = predicates[name] = copy.copy(predicates[name])
                shortened.rules = [_shortened(rule, shortcut) for rule in shortened.rules]
    return predicates


def _shortened(rule: Rule, shortcut: Shortcut) -> Rule:
    if shortcut.beside not in rule.body:
        return rule
    at = rule.body.index(shortcut.beside) + shortcut.comes_after
    return rule._replace(body=(*rule.body[:at], shortcut.condition, *rule.body[at:]))
