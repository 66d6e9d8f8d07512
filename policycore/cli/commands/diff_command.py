"""Show who gains and who loses which access, and the statement that caused it.

  policycore diff main:governance/ governance/ --markdown --fail-on gain
  policycore diff governance/ export/
  policycore diff plan.json

Each side is a file, a folder, or a git revision with a path. A Terraform plan holds both.
Sources given with -f, such as group memberships, are loaded before both.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from policycore.cli import options, output
from policycore.cli.revisions import checked_out
from policycore.diffing import diff
from policycore.engine import Engine
from policycore.errors import LoadError, Origin, Refusal, RequestError
from policycore.sources.folders import open_source
from policycore.sources.formats import PLAN_ADVICE, identify
from policycore.sources.terraform.documents import is_plan
from policycore.sources.terraform.reader import PLAN_SIDE

_STYLES = {"+": "green", "-": "red", " ": "dim"}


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
    if arguments.after is None:
        _require_plan(Path(arguments.before))
        prior = Namespace(**vars(arguments) | {"var": [*arguments.var, f"{PLAN_SIDE}=before"]})
        sides = (prior, arguments.before), (arguments, arguments.before)
    else:
        sides = (arguments, arguments.before), (arguments, arguments.after)
    result = diff(*(_load(given, source, labels) for given, source in sides))
    for change in result.changes:
        change.causes = [c._replace(origin=_relabelled(c.origin, labels)) for c in change.causes]
    if arguments.json:
        output.write_json(result.to_dict())
    elif arguments.markdown:
        output.write(result.to_markdown())
    else:
        output.write_styled([(line, _STYLES.get(line[0], ""))] for line in str(result).split("\n"))
    failing = {"gain": result.gains, "loss": result.losses, "any": result.changes}
    return 1 if failing.get(arguments.fail_on) else 0


def _require_plan(path: Path) -> None:
    try:
        source = None if path.is_dir() else open_source(path, in_folder=False)
        if source and identify(source) and is_plan(source.json):
            return
        if source and source.suffix == ".tf":
            raise Refusal("this is Terraform's configuration, and not its plan", PLAN_ADVICE)
    except Refusal as refusal:
        raise LoadError([refusal.at(Origin(str(path)))]) from None
    raise RequestError("diff takes two sources, or one Terraform plan as JSON")


def _load(arguments: Namespace, source: str, labels: dict[str, str]) -> Engine:
    with checked_out(source) as (path, prefix):
        if prefix:
            labels[prefix] = f"{source.partition(':')[0]}:"
        try:
            return options.load_engine(arguments, [*(arguments.file or ()), path])
        except LoadError as error:
            problems = (p._replace(origin=_relabelled(p.origin, labels)) for p in error.problems)
            raise LoadError(problems) from None


def _relabelled(origin: Origin, labels: dict[str, str]) -> Origin:
    for prefix, label in labels.items():
        origin = origin._replace(file=origin.file.replace(prefix, label))
    return origin
