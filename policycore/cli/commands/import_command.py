"""Print any sources, or a live workspace, as tidy and sorted SQL that loads to the same decisions.

  policycore import terraform.tfstate export/ > estate.sql
  policycore import --profile prod > estate.sql

A workspace is only read. That needs the extra: pip install 'policycore[databricks]'.
"""

import sys
from argparse import ArgumentParser, Namespace

from policycore.cli import options, output
from policycore.engine.engine import Engine
from policycore.engine.execution import Run
from policycore.errors import LoadError, printable
from policycore.export.script import comment, sections
from policycore.sources.live.crawl import read_workspace
from policycore.sources.live.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file or folder")
    parser.add_argument("--profile", help="a profile in ~/.databrickscfg, read after any sources")
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    named = [*(arguments.file or ()), *arguments.sources]
    if arguments.profile is None:
        engine = options.whole_engine(arguments, named or None)
    else:
        engine = options.whole_engine(arguments, named)
        add_workspace(engine, open_workspace(arguments.profile), arguments)
    with engine.estate() as estate:
        found = sections(estate.facts)
    if arguments.json:
        listed = [{"heading": heading, "sql": lines} for heading, lines in found]
        arguments.answer.write_json({"sections": listed, "problems": []})
        return 0
    if problems := [comment(f"{each.origin}: {each.message}") for each in engine.problems]:
        found.insert(0, ("INCOMPLETE: these problems were passed over", problems))
    if found:
        output.write_sql("\n\n".join("\n".join([f"-- {title}", *lines]) for title, lines in found))
    return 0


def open_workspace(profile: str) -> Workspace:
    workspace = Workspace(profile)
    print(printable(f"Reading {workspace.host} (profile {profile})"), file=sys.stderr)
    return workspace


def add_workspace(engine: Engine, workspace: Workspace, arguments: Namespace) -> None:
    """Put what the workspace holds into an engine that has answered nothing yet."""
    with engine.estate() as estate:
        with options.progress_bar() as workspace.progress:
            items = read_workspace(workspace, estate.settings.variables)
        applying = Run(estate, estate.settings)
        problems = applying.apply(items, undoable=False)
        if problems and not arguments.keep_going:
            raise LoadError(problems)
        estate.problems += problems
    options.take_note(arguments, applying.session.notices, problems)
