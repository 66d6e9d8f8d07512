"""Finds the command, runs it, and turns errors into messages and exit statuses."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from policycore.cli import digest, output
from policycore.cli.answers import Answer
from policycore.errors import LoadError, PolicyError, printable
from policycore.persistence.redaction import is_server, without_passwords

COMMANDS = {
    "init": "look at a repository, and write its settings and a first test",
    "check": "say whether a principal may do something",
    "explain": "say why, and what would change the answer",
    "who-can": "list who may do something",
    "what-can": "list what a principal may do something on",
    "diff": "show who gains and loses by a change",
    "lint": "find likely mistakes",
    "test": "run policy tests",
    "query": "ask a question in Datalog",
    "sql": "run a query as a principal, with masks and filters applied",
    "lineage": "show where data comes from and where it goes",
    "import": "print any source, or a live workspace, as tidy SQL",
    "verify": "compare our answers with a live workspace's",
    "apply": "make a shared metastore equal the sources",
    "snapshot": "save the estate in a file that opens quickly",
    "audit": "query an audit log",
    "serve": "answer over HTTP: AuthZEN, Unity Catalog's REST API and Delta Sharing",
    "token": "make, list or revoke the server's tokens",
}
_OF_ONE_QUESTION = ("check", "explain", "who-can", "what-can", "lineage", "query")
_STATUSES = "exit status: 0 allowed or clean, 1 denied, failed or findings, 2 bad or incomplete"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message may quote any argument."""
        super().error(printable(without_passwords(message)))


def run() -> int:
    """The command, in a process of its own."""
    gc.set_threshold(200_000)  # imports and loads make many objects and little garbage
    status = main(owns_process=True)
    gc.freeze()  # spares the last collection, which would only delay the exit
    return status


def main(argv: Sequence[str] | None = None, *, owns_process: bool = False) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets names as they are. In the locale's encoding a name could lose
            # letters, and load back as someone else.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = _parse(sys.argv[1:] if argv is None else list(argv))
    arguments.ends_after_load = owns_process and arguments.command in _OF_ONE_QUESTION
    form = "json" if arguments.json else "csv" if getattr(arguments, "csv", False) else "table"
    arguments.answer = Answer(verbose=getattr(arguments, "verbose", False), form=form)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except PolicyError as error:
        _report(error, arguments)
        return 2
    except BrokenPipeError:  # as under `| head`; Python would complain again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _report(PolicyError(f"{error.filename or 'output'}: {error.strerror}"), arguments)
        return 2
    except KeyboardInterrupt:
        return 130
    return 2 if arguments.answer.problems and not arguments.keep_going else status


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="policycore",
        description="Unity Catalog's access model, answered offline from your governance files.",
        epilog=_STATUSES,
    )
    if argv[:1] == ["--version"]:
        from importlib.metadata import version

        output.write(f"policycore {version('policycore')}")
        parser.exit()
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, epilog=_STATUSES)
        if argv[:1] == [name]:  # only the chosen command is imported
            module = import_module(f"policycore.cli.commands.{name.replace('-', '_')}_command")
            command.description = module.__doc__
            command.formatter_class = argparse.RawDescriptionHelpFormatter
            command.set_defaults(run=module.run, command=name)
            module.configure(command)
            command.add_argument("--json", action="store_true", help="print JSON")
            arguments = command.parse_intermixed_args(argv[1:])
            taken = [vars(arguments).get(key) for key in ("url", "metastore")]
            if any(is_server(each) and each not in taken for each in argv):  # errors quote paths
                command.error("a database is not a file: give its URL with --metastore")
            return arguments
    return parser.parse_args(argv)


def _report(error: PolicyError, arguments: argparse.Namespace) -> None:
    problems = error.problems if isinstance(error, LoadError) else []
    message = f"{len(problems):,} problem(s) in the input" if problems else str(error)
    if arguments.answer.problems and not problems:  # a name may be unknown because of them
        message += f" ({arguments.answer.warning})"
    if arguments.json:
        listed = arguments.answer.listing([*arguments.answer.problems, *problems])
        output.write_json({"error": message, **listed})
    else:
        lines = digest.problem_lines(problems, arguments.answer.verbose)
        print(*lines, f"policycore: {printable(message)}", sep="\n", file=sys.stderr)
