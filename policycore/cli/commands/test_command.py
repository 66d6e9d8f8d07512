"""Run policy tests. A folder stands for the *.test.sql files in it.

policycore test -f governance/ tests/
policycore test -f governance/ tests/ --coverage --junit report.xml
"""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from policycore.cli import options, output
from policycore.engine.config import read_config
from policycore.errors import LoadError, Problem, Refusal, RequestError, printable
from policycore.language.assertions import Assertion
from policycore.language.statements import Create
from policycore.metastore.estate import Estate
from policycore.metastore.model import empty_store
from policycore.metastore.session import Settings
from policycore.sources import files
from policycore.testing.coverage import Coverage
from policycore.testing.junit import junit_xml
from policycore.testing.runner import CaseResult, Suite

_JUNIT = re.compile(rb"\W*(?:\?xml[^>]*>\s*<)?testsuite")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="FILE_OR_FOLDER", type=Path, default=[Path()])
    parser.add_argument("--junit", metavar="FILE", type=Path, help="also write JUnit XML there")
    parser.add_argument(
        "--coverage",
        action="store_true",
        help="list the grants, bindings, masks and policies whose removal would fail no test",
    )
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    if arguments.junit:
        options.refuse_other_file(arguments.junit, "JUnit report", _JUNIT.match)
    results: list[CaseResult] = []
    problems: list[Problem] = []
    try:
        coverage = _run_files(arguments, results, problems)
    except LoadError as error:  # in the sources
        problems += error.problems
    if arguments.junit:
        arguments.junit.write_bytes(junit_xml(results, problems, arguments.answer.problems))
    if problems:
        raise LoadError(problems)
    if not results:
        raise RequestError("found no assertion to run")
    if arguments.json:
        arguments.answer.write_json(_as_report(results, coverage))
    else:
        arguments.answer.start_text()
        _write_text(results, coverage)
    return 1 if any(each.failures for each in results) else 0


def _run_files(
    arguments: Namespace, results: list[CaseResult], problems: list[Problem]
) -> Coverage | None:
    paths = _test_files(arguments.tests)
    is_alone = not (arguments.file or read_config().files) and any(map(_stands_alone, paths))
    with options.engine_to_ask(arguments, [] if is_alone else None).estate() as estate:
        coverage = Coverage(estate) if arguments.coverage else None
        for path in paths:
            try:
                suite = Suite(path, estate)
                for case in suite.tests:
                    results.append(suite.run(case))
                    if coverage and not results[-1].failures:
                        coverage.add(suite, case)
            except LoadError as error:
                problems += error.problems
    return coverage


def _stands_alone(path: Path) -> bool:
    """Whether the file builds its own estate, and so should not get that of the current folder."""
    try:
        suite = Suite(path, Estate(empty_store(), Settings({})))
    except LoadError:  # reported when it is run
        return False
    statements = (each for case in suite.cases for each in case.statements)
    return any(not isinstance(each, Assertion) for each in suite.set_up.statements) or any(
        isinstance(each, Create) and each.target.kind == "CATALOG" for each in statements
    )


def _write_text(results: list[CaseResult], coverage: Coverage | None) -> None:
    failed = [each for each in results if each.failures]
    for result in failed:
        output.write_styled([[("FAILED", "bold red"), (f"  {printable(result.name)}", "bold")]])
        output.write(indent(result.report(), "  "))
    if coverage:
        untested = coverage.untested()
        title = f"No passing test depends on {len(untested):,} of {coverage.total:,}"
        output.write_styled([[(f"{title} grants, bindings, masks and policies", "bold")]])
        for origin, kind, text in untested:
            output.write(printable(f"  {origin}: {kind} {text}"))
    for note in _notes(results):
        output.write(printable(f"note: {note}"))
    assertions = sum(each.assertions for each in results)
    output.write(
        f"{len(results) - len(failed)} passed, {len(failed)} failed ({assertions} assertions)"
    )


def _as_report(results: list[CaseResult], coverage: Coverage | None) -> dict[str, object]:
    failed = sum(bool(each.failures) for each in results)
    report: dict[str, object] = {"passed": len(results) - failed, "failed": failed}
    report["assertions"] = sum(each.assertions for each in results)
    report["notes"] = _notes(results)
    report["tests"] = list(map(_as_dict, results))
    if coverage:
        untested = [
            {**origin._asdict(), "kind": kind, "text": text}
            for origin, kind, text in coverage.untested()
        ]
        report["coverage"] = {"total": coverage.total, "untested": untested}
    return report


def _notes(results: list[CaseResult]) -> list[str]:
    groups = ", ".join(sorted({name for each in results for name in each.groups_by_holdings}))
    judged = f"judged by what the group is known to hold, as no source gives its members: {groups}"
    return [judged] if groups else []


def _test_files(paths: list[Path]) -> list[Path]:
    try:
        found = [filter(files.is_test_file, files.walk(p)) if p.is_dir() else [p] for p in paths]
    except Refusal as refusal:
        raise RequestError(refusal.message) from None
    return [path for each in found for path in each]


def _as_dict(result: CaseResult) -> dict[str, object]:
    failures = [
        {**each.origin._asdict(), "statement": each.statement, "message": each.message}
        for each in result.failures
    ]
    place = {"file": result.origin.file, "line": result.origin.line}
    return {"name": result.name, **place, "passed": not failures, "failures": failures}
