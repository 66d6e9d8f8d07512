"""Removes each rule of rules/, and each condition of each rule, and requires a test to fail.

    python tests/mutants.py                      all of them
    python tests/mutants.py views.dl core root   those of some files, folders or predicates
    python tests/mutants.py --sample 25          a seeded sample

The tests are those of tests/scenarios. One pass over them, with the rules intact, notes in which
tests each mutant would have given its predicate another answer. Only those are then run with the
mutant in place, and only until one fails.

Mutants run without the shortcuts, which could hide a fault. Those of rules/tuning/ are the
exception, since it is the shortcuts that call them.
"""

import argparse
import copy
import random
import runpy
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from test_scenarios import scenarios, suite

from policycore.datalog import instances
from policycore.datalog.checks import check_program
from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.compiler import Compiler, compiler_for
from policycore.datalog.program import EQUAL, Program, Rule, RuleError
from policycore.datalog.shortcuts import with_shortcuts
from policycore.metastore.influence import grants_only_allow
from policycore.metastore.model import program

PROGRAM = program()
INTACT = {name: copy.copy(predicate) for name, predicate in PROGRAM.predicates.items()}
SHORTENED = with_shortcuts(PROGRAM)
FOLDER = Path(__file__).parent / "scenarios"

# Mutants that change no answer and no explanation, each with what its condition is there for.
FOLDS = "lets the compiler drop the rule for other actions or kinds"
SPARES = "a cheap test that spares most requests the slower ones after it"
NARROWS = "binds a variable early, so that the next condition is a look-up and no scan"
SEARCHES = "narrows the search for policies, each of which is then judged in full"
ONLY_FOR_SPEED = {
    "granted_by_policy 1: grantable_by_policy(Privilege)": FOLDS,
    "may 1: ~is_a(Securable, 'legacy')": FOLDS,
    "may 2: is_a(Securable, 'legacy')": FOLDS,
    "meets_requirement 1: is_privilege(Privilege)": FOLDS,
    "passes_gates_above 1: at_level(Securable, 'leaf')": FOLDS,
    "root 1: at_level(Securable, 'leaf')": FOLDS,
    "column_matches 2: ~wants_a_tag(Term)": SPARES,
    "may_access 2: is_a(Source, 'legacy')": SPARES,
    "protections_overlap 1: One != Other": SPARES,
    "sees_definition 1: is_a(Securable, Class)": SPARES,
    "sees_metadata 2: is_a(Securable, Class)": SPARES,
    "may_cover 1: table_search_tag(Table, Key, Value)": SEARCHES,
    "may_cover 1: column_search_tag(Table, ColumnKey, ColumnValue)": SEARCHES,
    "may_cover 1: policy_by_table_tag(Scope, Key, Value, Policy)": SEARCHES,
    "may_cover 1: policy_by_column_tag(Scope, ColumnKey, ColumnValue, Policy)": SEARCHES,
    "policy_by_column_tag 1: Key != ''": SEARCHES,
    "policy_by_column_tag 1: policy(Scope, Name, Policy)": SEARCHES,
    "policy_by_table_tag 1: policy(Scope, Name, Policy)": SEARCHES,
    "scope_with_policies 1: policy(Scope, Name, Policy)": SEARCHES,
    "untagged_column_policy 1: policy(Scope, Name, Policy)": SEARCHES,
    "may 2: at_or_within(Securable, 'hive_metastore')": NARROWS,
    "opens_files 1: kind(Securable, Kind)": NARROWS,
    "usable_somewhere 2: root(Securable, Root)": NARROWS,
}


class Mutant(NamedTuple):
    predicate: str
    label: str
    where: str
    rules: tuple[Rule, ...]

    @property
    def is_tuning(self):
        return self.where.startswith("rules/tuning/")

    def changed(self):
        predicate = copy.copy(INTACT[self.predicate])
        predicate.rules = list(self.rules)
        return {self.predicate: predicate}


def intact(is_tuning):
    return SHORTENED if is_tuning else INTACT


def shown(literal):
    terms = [repr(term) if isinstance(term, str) else term.name for term in literal.terms]
    if literal.predicate == EQUAL:
        return f" {'!=' if literal.negated else '=='} ".join(terms)
    return f"{'~' * literal.negated}{literal.predicate}({', '.join(terms)})"


def all_mutants():
    for name, predicate in INTACT.items():
        for number, rule in enumerate(predicate.rules):
            before, after = predicate.rules[:number], predicate.rules[number + 1 :]
            yield Mutant(name, f"{name} {number + 1}", rule.where, (*before, *after))
            for n, literal in enumerate(rule.body):
                shorter = rule._replace(body=rule.body[:n] + rule.body[n + 1 :])
                label = f"{name} {number + 1}: {shown(literal)}"
                yield Mutant(name, label, rule.where, (*before, shorter, *after))


def is_refused(mutant):
    """It has an unsafe rule, or one with no body. A predicate with no rule is tested, as false."""
    if not mutant.rules:
        return False
    if not all(rule.body for rule in mutant.rules):
        return True
    called = {literal.predicate for rule in mutant.rules for literal in rule.body} - {EQUAL}
    needed = {name: _declaration(INTACT[name]) for name in called}
    try:
        check_program(needed | mutant.changed())
    except RuleError:
        return True
    return False


def _declaration(predicate):
    declared = copy.copy(predicate)
    declared.role, declared.rules = "fact", []
    return declared


def load_tests():
    """By name, functions that return or raise something if the test fails."""
    tests = {label: partial(_run_scenario, path, n) for path, n, label in scenarios()}
    for path in sorted(FOLDER.glob("test_*.py")):
        for name, test in runpy.run_path(str(path)).items():
            if name.startswith("test_"):
                tests[f"{path.stem}: {name}"] = partial(test, "compiled")
    return tests


def _run_scenario(path, number):
    each = suite(path, "compiled")
    return each.run(each.cases[number]).failures


def compiler_of(predicates):
    return Compiler(Program(predicates, {}, {}, {}))  # with no fingerprint, and so no shortcuts


def plainly(compiler):
    """Without inlining, so that each predicate is one function, which other mutants can share."""
    return cache(lambda query: compiler.compile(query._replace(optimize=False)))


@cache
def compile_intact(is_tuning):
    return plainly(compiler_of(intact(is_tuning)))


@contextmanager
def compiling(compiler, compile_query):
    shared = compiler_for(PROGRAM)
    with mock.patch.multiple(shared, predicates=compiler.predicates, compile=compile_query):
        yield


@contextmanager
def in_place(mutant):
    changed = mutant.changed()
    compiler = compiler_of(intact(mutant.is_tuning) | changed)
    compile_mutant, compile_other = plainly(compiler), compile_intact(mutant.is_tuning)

    def compile_query(query):
        # Callers of a recursive predicate are compiled for the shape of its rules.
        is_changed = query.predicate == mutant.predicate or INTACT[mutant.predicate].recursive
        return compile_mutant(query) if is_changed else compile_other(query)

    for worked_out in (instances.wording_below, instances._compile_predicate, grants_only_allow):
        worked_out.cache_clear()
    with mock.patch.dict(PROGRAM.predicates, changed), compiling(compiler, compile_query):
        yield


class Survey:
    """Runs the tests on the intact rules, and asks each mutant whatever its predicate is asked."""

    def __init__(self, predicates, mutants):
        self.reaching = defaultdict(list)  # tests, by predicate
        self.telling = defaultdict(list)  # tests, by the mutant that answered differently
        self._twins = defaultdict(list)
        self._predicates = dict(predicates)
        self._test = None  # None while a twin runs
        for number, mutant in enumerate(mutants):
            if not INTACT[mutant.predicate].recursive:
                twin = mutant.changed()[mutant.predicate]
                twin.name, twin.table_key = f"twin_{number}", None
                self._predicates[twin.name] = twin
                self._twins[mutant.predicate].append((twin.name, mutant.label))

    def run(self, tests):
        compiler, prepare = compiler_of(self._predicates), CompiledEvaluator.prepare

        def spying(evaluator, query, watch=False):
            link = partial(prepare, evaluator, watch=watch)
            return partial(self._ask, link, query, link(query))

        with (
            compiling(compiler, plainly(compiler)),
            mock.patch.object(CompiledEvaluator, "prepare", spying),
        ):
            for self._test, test in tests.items():
                if failure := test():
                    sys.exit(f"{self._test} fails with the rules intact:\n{failure[0]}")

    def _ask(self, link, query, function, *arguments):
        answer, test = function(*arguments), self._test
        if test is None:
            return answer
        name, self._test = query.predicate.partition(".")[0], None
        if test not in self.reaching[name][-1:]:
            self.reaching[name].append(test)
        for twin, label in self._twins[name]:
            if test not in self.telling[label][-1:]:
                other = link(query._replace(predicate=twin))(*arguments)
                if other != answer if isinstance(answer, set) else bool(other) != bool(answer):
                    self.telling[label].append(test)
        self._test = test
        return answer

    def candidates(self, mutant):
        reaching = self.reaching[mutant.predicate]
        if INTACT[mutant.predicate].recursive:
            return reaching
        # An explanation reads the rules themselves, and so can differ when no answer does.
        worded = [test for test in reaching if test.startswith("test_model_wording")]
        return list(dict.fromkeys(self.telling[mutant.label] + worded))


def catcher(mutant, candidates, tests):
    with in_place(mutant):
        for name in candidates:
            try:
                if tests[name]():
                    return name
            except BaseException as error:  # which takes in a `pytest.raises` that saw nothing
                if isinstance(error, KeyboardInterrupt):
                    raise
                return name
    return None


def choose(arguments):
    mutants = list(all_mutants())
    if stale := ONLY_FOR_SPEED.keys() - {mutant.label for mutant in mutants}:
        sys.exit(f"ONLY_FOR_SPEED lists what is no longer a mutant: {sorted(stale)}")
    wanted = {Path(name).name for name in arguments.names}
    names = {m: {m.predicate, *m.where.partition(":")[0].split("/")} for m in mutants}
    if unknown := wanted.difference(*names.values()):
        sys.exit(f"no rules are in or of {', '.join(sorted(unknown))}")
    mutants = [mutant for mutant in mutants if not wanted or wanted & names[mutant]]
    if arguments.sample:
        return random.Random(arguments.seed).sample(mutants, min(arguments.sample, len(mutants)))
    return mutants


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="files or folders of rules/, or predicates")
    parser.add_argument("--sample", type=int, help="try only this many")
    parser.add_argument("--seed", type=int, default=0)
    mutants, tests = choose(parser.parse_args()), load_tests()
    loadable = [mutant for mutant in mutants if not is_refused(mutant)]
    surveys = {}
    for is_tuning in sorted({mutant.is_tuning for mutant in loadable}):
        alike = [mutant for mutant in loadable if mutant.is_tuning == is_tuning]
        surveys[is_tuning] = Survey(intact(is_tuning), alike)
        surveys[is_tuning].run(tests)
    tally = Counter({"refused by the loader": len(mutants) - len(loadable)})
    catches = defaultdict(Counter)
    for mutant in loadable:
        earlier = catches[mutant.where]  # what caught a mutant of this rule may catch the next
        candidates = surveys[mutant.is_tuning].candidates(mutant)
        candidates = sorted(candidates, key=lambda test: -earlier[test])
        test, is_listed = catcher(mutant, candidates, tests), mutant.label in ONLY_FOR_SPEED
        earlier[test] += 1
        if test is None:
            outcome = "only for speed" if is_listed else "SURVIVED"
        else:
            outcome = "LISTED BUT CAUGHT" if is_listed else "caught by a test"
        tally[outcome] += 1
        if outcome.isupper():
            print(f"{outcome} {mutant.where} {mutant.label}", flush=True)
    print(f"{len(mutants)} mutants: {', '.join(f'{n} {each}' for each, n in tally.items())}")
    return any(outcome.isupper() for outcome in tally)


if __name__ == "__main__":
    sys.exit(main())
