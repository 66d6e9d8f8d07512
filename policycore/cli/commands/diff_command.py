"""Show who gains and who loses which access, and the statement that caused it.

  policycore diff main:governance/ governance/ --markdown --fail-on gain
  policycore diff governance/ export/
  policycore diff plan.json

Each side is a file, a folder, or a git revision with a path. A Terraform plan holds both.
With --metastore, that is the side before.
Sources given with -f, such as group memberships, are loaded before both.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TypeVar

from policycore.analysis.diff.report import Cause
from policycore.cli import options, output
from policycore.cli.git_revisions import checked_out
from policycore.engine.diffing import diff
from policycore.engine.engine import Engine
from policycore.errors import LoadError, Notice, Origin, Problem, Refusal, RequestError
from policycore.sources.folders import NO_SOURCE, open_source
from policycore.sources.formats import identify
from policycore.sources.terraform.documents import is_plan
from policycore.sources.terraform.reader import PLAN_SIDE

Remark = TypeVar("Remark", Problem, Notice, Cause)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("before", help="a file, a folder, REVISION:PATH, or a Terraform plan alone")
    parser.add_argument("after", nargs="?", help="likewise")
    parser.add_argument("--markdown", action="store_true", help="print a table for a pull request")
    parser.add_argument(
        "--fail-on",
        choices=("gain", "loss", "any", "never"),
        default="never",
        help="the changes that make the exit status 1 (default: %(default)s)",
    )
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    labels: dict[str, str] = {}
    if arguments.metastore is not None:
        if arguments.after is not None:
            raise RequestError("--metastore is the side before, so give one source")
        files = Namespace(**vars(arguments) | {"metastore": None})
        sides = (arguments, ""), (files, arguments.before)
    elif arguments.after is None:
        _require_plan(Path(arguments.before))
        prior = Namespace(**vars(arguments) | {"var": [*arguments.var, f"{PLAN_SIDE}=before"]})
        sides = (prior, arguments.before), (arguments, arguments.before)
    else:
        sides = (arguments, arguments.before), (arguments, arguments.after)
    before, after = (_load(given, source, labels) for given, source in sides)
    _take_note(arguments, before, after, labels)
    result = diff(before, after)
    result.problems, result.accepted = len(arguments.answer.problems), arguments.answer.accepted
    for change in result.changes:
        change.causes = _in_revisions(change.causes, labels)
    result.dormant = [
        each._replace(cause=_in_revisions([each.cause], labels)[0]) for each in result.dormant
    ]
    if arguments.json:
        arguments.answer.write_json(result.to_dict())
    elif arguments.markdown:
        output.write(result.to_markdown())
    else:
        output.write_diff(str(result))
    failing = {"gain": result.gains, "loss": result.losses, "any": result.changes or result.dormant}
    return 1 if failing.get(arguments.fail_on) else 0


def _require_plan(path: Path) -> None:
    try:
        source = None if path.is_dir() else open_source(path, in_folder=False)
        if source and source.suffix != ".tf" and identify(source) and is_plan(source.json):
            return
    except Refusal as refusal:
        raise LoadError([refusal.at(Origin(str(path)))]) from None
    raise RequestError("diff takes two sources, or one Terraform plan as JSON")


def _load(arguments: Namespace, source: str, labels: dict[str, str]) -> Engine:
    with checked_out(source) as (path, prefix):
        if prefix:
            labels[prefix] = f"{source.partition(':')[0]}:"
        try:
            return options.load_quietly(arguments, [*(arguments.file or ()), path], keep_going=True)
        except LoadError as error:
            raise LoadError(_in_revisions(error.problems, labels)) from None


def _take_note(arguments: Namespace, before: Engine, after: Engine, labels: dict[str, str]) -> None:
    """Reports notices and problems. One that both sides have is given once, for the later side."""

    def once(remarks: list[Problem]) -> list[Problem]:
        return _in_revisions([*{each.id or each: each for each in remarks}.values()], labels)

    said = {each.message for each in after.notices}
    notices = [*(each for each in before.notices if each.message not in said), *after.notices]
    # A revision from before there was any governance grants nothing.
    is_revision = not Path(arguments.before).exists()
    earlier = [each for each in before.problems if not (is_revision and each.message == NO_SOURCE)]
    problems, accepted = earlier + after.problems, before.accepted + after.accepted
    options.take_note(arguments, _in_revisions(notices, labels), once(problems), once(accepted))


def _in_revisions(remarks: list[Remark], labels: dict[str, str]) -> list[Remark]:
    return [each._replace(origin=_relabelled(each.origin, labels)) for each in remarks]


def _relabelled(origin: Origin, labels: dict[str, str]) -> Origin:
    for prefix, label in labels.items():
        origin = origin._replace(file=origin.file.replace(prefix, label))
    return origin
