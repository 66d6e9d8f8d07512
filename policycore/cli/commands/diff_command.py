"""Show who gains and who loses which access, and the statement that caused it.

  policycore diff main:governance/ governance/ --markdown --fail-on gain

Each side is a file, a folder, or a git revision with a path. Sources given with -f, such as
group memberships, are loaded before both.
"""

from argparse import ArgumentParser, Namespace

from policycore.analysis.diff import diff
from policycore.cli import options, output
from policycore.cli.revisions import checked_out
from policycore.engine import Engine
from policycore.errors import LoadError, Origin

_STYLES = {"+": "green", "-": "red", " ": "dim"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("before", help="a file, a folder, or REVISION:PATH")
    parser.add_argument("after", help="likewise")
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
    result = diff(*(_load(arguments, each, labels) for each in (arguments.before, arguments.after)))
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
