"""Save the estate in a file that opens quickly. Any command then takes it with -f.

policycore snapshot -f governance/ estate.snapshot
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from policycore.cli import options
from policycore.errors import RequestError, printable
from policycore.persistence.detection import is_snapshot


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", help="the file to write")
    parser.add_argument("-o", "--output", metavar="PATH", help="the same, as an option")
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    if bool(arguments.path) == bool(arguments.output):
        raise RequestError("name one file to write, such as estate.snapshot")
    path = Path(arguments.path or arguments.output)
    options.refuse_other_file(path, "snapshot", lambda _: is_snapshot(path))
    engine = options.whole_engine(arguments)
    engine.save(path)
    with engine.estate() as estate:
        facts = estate.facts.count()
    if arguments.json:
        size = path.stat().st_size
        arguments.answer.write_json({"path": printable(str(path)), "facts": facts, "bytes": size})
    else:
        arguments.answer.write_text(printable(f"Saved {facts:,} facts in {path}."))
    return 0
