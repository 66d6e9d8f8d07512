"""Find likely mistakes. Silence one with a comment on or above its line:

-- policycore: ignore PC201
"""

import sys
from argparse import ArgumentParser, Namespace

from policycore.analysis.lint import TITLES, Finding, reported
from policycore.cli import options, output
from policycore.engine.engine import Engine


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sarif", action="store_true", help="print SARIF, for code scanning")
    add(
        "--ignore", action="append", default=[], choices=TITLES, metavar="CODE", help="leave it out"
    )
    add(
        "--audit",
        action="append",
        metavar="LOG",
        help="also list the grants that it shows no use of",
    )
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    engine = options.engine_to_ask(arguments)
    findings = engine.lint()
    if arguments.audit:
        findings = sorted(findings + _unused_grants(engine, arguments.audit))
    findings = [each for each in findings if each.code not in arguments.ignore]
    if arguments.sarif:
        from policycore.analysis.lint.sarif import to_sarif

        output.write_json(to_sarif(findings, engine.problems, engine.accepted))
    elif arguments.json:
        arguments.answer.write_json([each.to_dict() for each in findings])
    else:
        arguments.answer.write_text(
            "\n".join([*map(str, findings), f"{len(findings):,} finding(s)."])
        )
    return 1 if findings else 0


def _unused_grants(engine: Engine, paths: list[str]) -> list[Finding]:
    from policycore.analysis.lint.audit import unused_grants
    from policycore.persistence.audit.reading import AuditLog

    log = AuditLog(*paths)
    with engine.estate() as estate:
        findings = reported(estate, unused_grants(estate, log.uses()))
    for notice in log.notices:
        print(notice, file=sys.stderr)
    return findings
