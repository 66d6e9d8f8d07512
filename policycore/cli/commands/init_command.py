"""Say what a repository holds, and write its settings and a first test.

  policycore init
  policycore init -f governance/ --var env=prod --exclude legacy/

The options that you give are kept in the settings. Nothing that exists is overwritten.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from policycore.cli import options
from policycore.engine.config import Config, append_settings, read_config
from policycore.errors import RequestError, printable
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.unknown_names import missing_values
from policycore.sources import files
from policycore.testing.starter import starter_test
from policycore.unknowns import DEFAULT_CATALOG

_SETTINGS = Path("pyproject.toml")
_TEST = Path(f"access{files.TEST_SUFFIX}")  # not in tests/, where dbt would run it as its own
_NEXT = "policycore lint, policycore test, policycore who-can SELECT catalog.schema.table"
_WIDTH = 70  # characters, for a list of names


def configure(parser: ArgumentParser) -> None:
    options.add_sources(parser, or_metastore=False)


def run(arguments: Namespace) -> int:
    arguments.keep_going = True  # its job is to look, and to say what is wrong
    has_settings = read_config().folder is not None
    with options.engine_to_ask(arguments).estate() as estate:
        if not estate.formats:
            raise RequestError("found no governance here, and wrote nothing; name a source with -f")
        found, test = _survey(estate), starter_test(estate)
    written = []
    if not has_settings:
        variables = dict(map(options.variable, arguments.var))
        config = Config(arguments.file or ["."], variables, arguments.catalog, arguments.schema)
        config = config._replace(strict=arguments.strict, exclude=tuple(arguments.exclude))
        append_settings(_SETTINGS, config, [e for e in found["missing"] if e != DEFAULT_CATALOG])
        written.append(str(_SETTINGS))
    if test and not (_TEST.is_symlink() or any(map(files.is_test_file, files.walk(Path())))):
        _TEST.write_text(test, encoding="utf-8")
        written.append(str(_TEST))
    if arguments.json:
        arguments.answer.write_json(found | {"written": written})
    else:
        arguments.answer.write_text("\n".join(map(printable, _lines(found, written))))
    return 0


def _survey(estate: Estate) -> dict[str, Any]:
    facts = estate.facts
    catalogs = (name for name in facts.children(None) if estate.kind_of(name).endswith("CATALOG"))
    principals = (name for name in facts.principal_names() if not facts.local_workspace(name))
    return {
        "formats": {name: len(listed) for name, listed in estate.formats.items()},
        "catalogs": sorted({*catalogs} - {*names.BUILT_IN_CATALOGS}),
        "principals": sorted({*principals} - {names.EVERYONE}),
        "grants": sum(not names.in_catalog(each.securable, "samples") for each in facts.grants()),
        "missing": sorted(missing_values(facts), key=len),
    }


def _lines(found: dict[str, Any], written: list[str]) -> list[str]:
    missing = ["--catalog" if each == DEFAULT_CATALOG else each for each in found["missing"]]
    rows = [
        *(("Read", f"{name} ({count:,})") for name, count in found["formats"].items()),
        ("Catalogs", _few(found["catalogs"])),
        ("Principals", _few(found["principals"])),
        ("Grants", f"{found['grants']:,}"),
        ("Missing values", _few(missing)),
        ("Wrote", ", ".join(written) or "nothing: the settings and tests are there already"),
        ("Next", _NEXT),
    ]
    return [f"{title:<16}{text}" for title, text in rows]


def _few(listed: list[str]) -> str:
    """As many as fit on a line, and those that are known first."""
    first, *others = sorted(listed, key=lambda name: "<" in name) or [""]
    text = first
    for name in others:
        if len(text) + len(name) > _WIDTH:
            text += ", ..."
            break
        text += f", {name}"
    return f"{len(listed):,}: {text}" if listed else "none"
