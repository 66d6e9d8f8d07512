"""Run policy tests. A folder stands for the *.test.sql files in it.

policycore test -f governance/ tests/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from policycore.cli import options, output
from policycore.errors import LoadError, Problem, Refusal, RequestError, printable
from policycore.sources import files
from policycore.testing.runner import Result, Suite


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("tests", nargs="+", metavar="FILE_OR_FOLDER", type=Path)
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    results: list[Result] = []
    problems: list[Problem] = []
    with options.load_engine(arguments, required=False).estate() as estate:
        for path in _test_files(arguments.tests):
            try:
                results += Suite(path, estate).run_all()
            except LoadError as error:
                problems += error.problems
    if problems:
        raise LoadError(problems)
    if not results:
        raise RequestError("found no assertion to run")
    failed = [each for each in results if each.failures]
    assertions = sum(each.assertions for each in results)
    if arguments.json:
        counts = {"passed": len(results) - len(failed), "failed": len(failed)}
        output.write_json(
            counts | {"assertions": assertions, "tests": list(map(_as_dict, results))}
        )
        return 1 if failed else 0
    for result in failed:
        output.write_styled([[("FAILED", "bold red"), (f"  {printable(result.name)}", "bold")]])
        for line in (line for each in result.failures for line in str(each).split("\n")):
            output.write(f"  {printable(line)}")
    output.write(
        f"{len(results) - len(failed)} passed, {len(failed)} failed ({assertions} assertions)"
    )
    return 1 if failed else 0


def _test_files(paths: list[Path]) -> list[Path]:
    try:
        found = [filter(files.is_test_file, files.walk(p)) if p.is_dir() else [p] for p in paths]
    except Refusal as refusal:
        raise RequestError(refusal.message) from None
    return [path for each in found for path in each]


def _as_dict(result: Result) -> dict[str, object]:
    failures = [
        {**each.origin._asdict(), "statement": each.statement, "message": each.message}
        for each in result.failures
    ]
    place = {"file": result.origin.file, "line": result.origin.line}
    return {"name": result.name, **place, "passed": not failures, "failures": failures}
