"""Find likely mistakes. Silence one with a comment on or above its line:

-- policycore: ignore PC201
"""

from argparse import ArgumentParser, Namespace

from policycore.analysis.lint import TITLES
from policycore.cli import options, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--sarif", action="store_true", help="print SARIF, for code scanning")
    parser.add_argument(
        "--ignore", action="append", default=[], choices=TITLES, metavar="CODE", help="leave it out"
    )
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    findings = options.load_engine(arguments).lint()
    findings = [each for each in findings if each.code not in arguments.ignore]
    if arguments.sarif:
        from policycore.analysis.lint.sarif import to_sarif

        output.write_json(to_sarif(findings))
    elif arguments.json:
        output.write_json([each.to_dict() for each in findings])
    else:
        output.write("\n".join([*map(str, findings), f"{len(findings):,} finding(s)."]))
    return 1 if findings else 0
