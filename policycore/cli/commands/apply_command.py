"""Make a shared metastore equal the sources, in one revision, after showing the diff.

  policycore apply -f governance/ metastore.db
  policycore apply -f governance/ postgresql://deploy@db.internal/policy --yes

Whatever the sources do not state is removed, also if `execute` put it there.
"""

import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from policycore.cli import options, output
from policycore.engine.config import read_config
from policycore.engine.connecting import connect
from policycore.engine.engine import Engine
from policycore.engine.shared.opening import first_plan, holds_metastore
from policycore.engine.shared.plans import Plan
from policycore.errors import RequestError
from policycore.persistence.audit.records import START
from policycore.persistence.redaction import holds_password

_SQLITE = re.compile(b"SQLite format ")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="a path, sqlite:///path or postgresql://...; made if missing")
    add("--dry-run", action="store_true", help="show the diff, and change nothing")
    add("-y", "--yes", action="store_true", help="apply it without asking")
    add("--audit", metavar="LOG", help="also record the change in this audit log")
    options.add_sources(parser, or_metastore=False)


def run(arguments: Namespace) -> int:
    if "://" not in arguments.url and not holds_password(arguments.url):
        options.refuse_other_file(Path(arguments.url), "metastore", _SQLITE.match)
    if arguments.audit:
        options.refuse_other_file(Path(arguments.audit), "audit log", lambda s: START in s)
    sources, audit = _sources(arguments), None if arguments.dry_run else arguments.audit
    with ExitStack() as stack:

        def opened() -> Engine:
            return stack.enter_context(connect(arguments.url, audit=audit))

        shared = opened() if holds_metastore(arguments.url) else None
        plan = shared.plan(sources) if shared else first_plan(sources)
        if not arguments.json:
            _show(plan, arguments.verbose)
        has_work = bool(plan) or shared is None
        if arguments.dry_run or (has_work and not _is_confirmed(arguments)):
            _conclude(arguments, plan, None, has_work)
            return 0 if arguments.dry_run else 1
        (shared or opened()).apply(plan)
    _conclude(arguments, plan, plan.revision + bool(plan), has_work)
    return 0


def _sources(arguments: Namespace) -> Engine:
    if arguments.keep_going:
        raise RequestError("apply does not pass over a problem: mend it, or accept it by its ID")
    if not (arguments.file or read_config().files):  # the current folder would be a guess
        raise RequestError("name the sources with -f, or as `files` in [tool.policycore]")
    return options.whole_engine(arguments)


def _show(plan: Plan, verbose: bool) -> None:
    if plan.position is None:
        output.write("There is no metastore there yet, so one will be made.")
    if plan:
        output.write_diff(str(plan.diff))
    output.write("\n".join(plan.lines(verbose)))


def _is_confirmed(arguments: Namespace) -> bool:
    if arguments.yes:
        return True
    if arguments.json or not (sys.stdin and sys.stdin.isatty()):
        raise RequestError("nothing is applied, as there is no one to ask: pass --yes or --dry-run")
    sys.stdout.flush()
    print("Apply this? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        return input().strip().lower() in ("y", "yes")
    except (EOFError, UnicodeDecodeError):
        return False


def _conclude(arguments: Namespace, plan: Plan, revision: int | None, has_work: bool) -> None:
    """`revision` is the one that equals the sources, or None if nothing was to be applied."""
    is_applied = has_work and revision is not None
    if arguments.json:
        arguments.answer.write_json(plan.to_dict() | {"applied": is_applied, "revision": revision})
    elif has_work:
        output.write(f"Applied as revision {revision}." if is_applied else "Nothing is applied.")
