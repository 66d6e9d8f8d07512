"""Compare who holds each privilege by our rules with a live workspace's effective permissions.

  policycore verify --profile prod -f governance/

Each securable of the sources is compared. With no sources, those of the workspace itself are,
which tests the rules alone. It needs the extra: pip install 'policycore[databricks]'.
"""

import sys
from argparse import ArgumentParser, Namespace

from policycore.analysis.verification import Mismatch, verify
from policycore.cli import options
from policycore.cli.commands.import_command import add_workspace, open_workspace
from policycore.engine.config import read_config
from policycore.errors import LoadError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--profile", required=True, help="a profile in ~/.databrickscfg")
    options.add_table_format(parser)
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    sources = arguments.file or read_config().files
    engine = options.whole_engine(arguments, sources)
    workspace = open_workspace(arguments.profile)
    if not sources and arguments.metastore is None:
        add_workspace(engine, workspace, arguments)
    with engine.estate() as estate, options.progress_bar() as workspace.progress:
        compared, differences, problems = verify(estate, workspace)
    if problems and not arguments.keep_going:
        raise LoadError(problems)
    options.take_note(arguments, (), problems)
    rows = [each._asdict() for each in differences]
    if arguments.json:
        arguments.answer.write_json({"compared": compared, "differences": rows, "problems": []})
    elif rows or arguments.csv or arguments.answer.problems:
        arguments.answer.write_rows(Mismatch._fields, rows)
    print(f"{compared:,} securable(s) compared, {len(rows):,} difference(s)", file=sys.stderr)
    return 1 if rows or problems else 0
