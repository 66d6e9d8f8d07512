"""The formats that can be loaded, and how each is told from the others."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from policycore.errors import Refusal
from policycore.language.governance import mentions_governance
from policycore.language.parser import Item
from policycore.sources import notebooks, sheets
from policycore.sources.reading import Project, Reading
from policycore.sources.records import is_json, parse_json

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".tfstate", ".ipynb")
_TABLE_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (".sql", ".py", ".scala", ".yml", ".yaml", ".tf", *_JSON_SUFFIXES, *_TABLE_SUFFIXES)
PLAN_ADVICE = (
    "Load what this prints: terraform plan -out=tfplan && terraform show -json tfplan > plan.json"
)

_SQL_START = re.compile(
    r"(?is)(?:\s++|--[^\n]*+|/\*.*?\*/)*+(?:GRANT|REVOKE|DENY|CREATE|ALTER|DROP|USE|SET|BIND|UNBIND"
    r"|UNSET|UNDROP|COMMENT|DECLARE|BEGIN|EXECUTE|SELECT|SHOW|INSERT)\s"
)
_BUNDLE = re.compile(r"(?m)^[\"']?bundle[\"']? *:")
_BUNDLE_PART = re.compile(r"(?m)^[\"']?(resources|targets|environments)[\"']? *:")
_BUNDLE_GRANTS = re.compile(r"(?m)^[^#\n]*\b(grants|uc_securable)[\"']? *:")
_DBT_PART = re.compile(
    r"(?m)^\{\{-?\s*config\s*\(|^ +(?:column_mask|databricks_tags):"
    r"|^ +\+?grants:[\s{'\"+]+select\W"
)
_TERRAFORM_BLOCK = re.compile(r'(?m)^\s*(resource|module|provider|variable|data)\s+"[\w-]+"')
_SQL_HOLDERS = (".scala", ".r", ".j2", ".jinja", ".jinja2", ".tpl", ".tftpl")
_SHELL_SUFFIXES = (".sh", ".ps1")
_SHELL_HINTS = re.compile(r"\b(?:GRANT|REVOKE) [A-Z_, ]{1,200} ON |(?:grants|-bindings) update")
# What makes a file that cannot be read worth a problem, in a folder.
_TABLE_HINTS = re.compile(
    r"(?im)grantee|privilege|action_?type|(?:mask|filter|tag)_?name|^.{0,40}\bgroup.{1,20}\bmember"
)
_JSON_HINTS = re.compile(
    r'"(?:(?i:grantee)|terraform_version|nbformat|cell_type)"\s*:\s*["\d]|"type":\s*"databricks_'
    r'|"(?:to_principals|permission_assignments|privilege_assignments|grant_rules)"\s*:\s*\['
    r"|params:scim:(?:schemas:core:2.0:(?:User|Group|ServicePrincipal)|api:messages:2.0:List)"
)
# A key with text as its value, which a JSON schema does not give it. Alone, each of these is common
# in other JSON: a release on GitHub has a `tag_name`, and Snowflake's grants a `privilege`.
_JSON_KEY = re.compile(r'"(\w{1,40})"\s*:\s*\[?\s*"')
_TELLING_KEYS = (
    ({"privilege", "privileges", "privilegetype", "actiontype"}, {"grantee", "principal"}),
    ({"maskname", "filtername", "tagname"}, {"tablename", "schemaname", "catalogname"}),
    ({"username"}, {"displayname"}),
)
_SCIM_CHANGE = re.compile(r"\bmembers\b|account_admin")


class SourceFile:
    """A file, with each reading of it made at most once."""

    def __init__(self, path: Path, text: str, in_folder: bool) -> None:
        self.path, self.file, self.suffix = path, str(path), path.suffix.lower()
        self.text = text
        self.in_folder = in_folder
        self.is_worth_reading: Callable[[str, Path], bool] = lambda *_: True  # if it is Python
        self.is_json = self.suffix in _JSON_SUFFIXES or (
            is_json(text) and self.suffix not in (".py", *_TABLE_SUFFIXES)
        )

    @cached_property
    def json(self) -> Any:
        """None for other text. Raises `Refusal` if it should be JSON and is not."""
        return parse_json(self.text) if self.is_json else None

    @cached_property
    def table(self) -> sheets.Sheet | None:
        if self.is_json:
            table = sheets.from_json(self.json, self.file)
            return table if table and _reader("exports").find_view(table.titles) else None
        # A line of code, such as a query's list of columns, can look just like a header.
        if self.suffix in (".sql", ".py", ".yml", ".yaml", ".tf", ".scala"):
            return None
        if self.suffix not in _TABLE_SUFFIXES and self.is_sql and self.hints_at_governance:
            return None
        table = sheets.from_text(self.text, self.file, _reader("exports").find_view)
        is_plain = self.suffix in _TABLE_SUFFIXES and not self.hints_at_governance
        return table or (
            _reader("memberships").headless(self.text, self.file) if is_plain else None
        )

    @property
    def is_sql(self) -> bool:
        return not self.is_json and (self.suffix == ".sql" or bool(_SQL_START.match(self.text)))

    @property
    def hints_at_governance(self) -> bool:
        if self.is_json:
            return self.suffix == ".tfstate" or _json_hints_at_governance(self.text)
        if self.suffix in _TABLE_SUFFIXES:
            return bool(_TABLE_HINTS.search(self.text, 0, 1024))
        if self.suffix in _SHELL_SUFFIXES:
            return bool(_SHELL_HINTS.search(self.text))
        return (self.suffix in _SQL_HOLDERS or self.is_sql) and mentions_governance(self.text)


def _json_hints_at_governance(text: str) -> bool:
    """Judges by the text, since the JSON may be broken."""
    keys = {each[1].lower().replace("_", "") for each in _JSON_KEY.finditer(text)}
    has_telling_keys = any(keys & one and keys & other for one, other in _TELLING_KEYS)
    return has_telling_keys or _JSON_HINTS.search(text) is not None


class Format(NamedTuple):
    name: str
    matches: Callable[[SourceFile], object]
    # Gives the items, or adds them to `reading.inventory` and gives None.
    read: Callable[[Reading, SourceFile], Iterable[Item] | None]
    is_ordered: bool = True  # otherwise it is applied as one with the unordered files next to it
    part_of: str = ""  # it cannot be read itself, and is passed over beside a file of this format


def _reader(name: str) -> Any:
    """A reader's module, imported once a file needs it, so that plain SQL starts quickly."""
    return import_module(f"policycore.sources.{name}")


def _refuse(message: str, advice: str) -> Callable[[Reading, SourceFile], None]:
    def read(_reading: Reading, _source: SourceFile) -> None:
        raise Refusal(message, advice, "unsupported")

    return read


def _read_terraform(reading: Reading, source: SourceFile) -> Iterator[Item]:
    from policycore.sources.terraform.reader import read_terraform

    inventory = reading.inventory
    return read_terraform(source.json, source.file, inventory.directory, inventory.variables)


def _read_jupyter(reading: Reading, source: SourceFile) -> Iterator[Item]:
    cells = notebooks.jupyter_cells(source.json, source.file)
    return reading.scripts.read_cells(cells, source.file, source.path)


def _read_script(reading: Reading, source: SourceFile) -> Iterator[Item]:
    language = "python" if source.suffix == ".py" else "sql"
    return reading.scripts.read(source.text, source.file, source.path, language)


def _read_table(reading: Reading, source: SourceFile) -> None:
    assert source.table is not None
    _reader("exports").read_export(reading.inventory, source.table)


def _is_scim_request(source: SourceFile) -> bool:
    """A PatchOp or a BulkRequest, which is sent to the API and lists nothing."""
    is_change = isinstance(source.json, dict) and "Operations" in source.json
    return is_change and "params:scim" in source.text


def _is_yaml(source: SourceFile) -> bool:
    return source.suffix in (".yml", ".yaml") or not (source.in_folder or source.is_sql)


TERRAFORM = "a Terraform state, or `terraform show -json` of a state or plan"

# The first format that matches is taken. Those without a name are recognised only to give a better
# error.
FORMATS = (
    Format(
        "",
        lambda source: source.text.startswith('{"format":"policycore-snapshot"'),
        _refuse(
            "this is a snapshot, which holds a whole metastore",
            "Name it outright, as the first source.",
        ),
    ),
    Format(
        TERRAFORM,
        lambda source: source.is_json and _reader("terraform.documents").is_terraform(source.json),
        _read_terraform,
    ),
    Format("a Jupyter notebook", lambda source: notebooks.is_jupyter(source.json), _read_jupyter),
    Format(
        "",
        lambda source: _is_scim_request(source) and _SCIM_CHANGE.search(source.text),
        _refuse(
            "this is a SCIM request that changes members or admins",
            "Load the list of groups that results, or write the change as SQL.",
        ),
    ),
    Format(
        "SCIM JSON of users, service principals and groups",
        lambda source: (
            source.is_json and not _is_scim_request(source) and _reader("scim").is_scim(source.json)
        ),
        lambda reading, source: _reader("scim").read_scim(
            reading.inventory, source.json, source.file
        ),
        is_ordered=False,
    ),
    Format(
        "a REST reply for permissions, bindings, policies, tags or a list of objects",
        lambda source: source.is_json and _reader("replies").is_reply(source.json, source.path),
        lambda reading, source: _reader("replies").read_replies(
            reading.inventory, source.json, source.path
        ),
        is_ordered=False,
    ),
    Format(
        "a Databricks notebook in source form",
        lambda source: not source.is_json and notebooks.notebook_language(source.text),
        _read_script,
    ),
    Format(
        "an information_schema view, SHOW GRANTS or group,member rows, as CSV, TSV or JSON",
        lambda source: source.table,
        _read_table,
        is_ordered=False,
    ),
    Format(
        "an asset bundle's databricks.yml",
        lambda source: _is_yaml(source) and _BUNDLE.search(source.text),
        lambda reading, source: _reader("bundles.projects").read_alone(reading, source.path),
    ),
    Format(
        "",
        lambda source: (
            (_is_yaml(source) or {".yml", ".yaml"} & set(source.path.suffixes))
            and _BUNDLE_PART.search(source.text)
            and _BUNDLE_GRANTS.search(source.text)
        ),
        lambda reading, source: _reader("bundles.projects").refuse_stray(reading, source.path),
        part_of="the bundle that claims it",  # which is known once the whole folder is read
    ),
    Format(
        "Terraform's own .tf or .tf.json",  # which `find_projects` takes, if it is named so
        lambda source: not source.in_folder and _TERRAFORM_BLOCK.search(source.text),
        _refuse("this is Terraform, and is not named so", "Give it the suffix .tf."),
    ),
    Format(
        "a dbt project's dbt_project.yml, or its manifest.json",  # which `find_projects` takes
        lambda source: source.suffix in (".sql", ".yml", ".yaml") and _DBT_PART.search(source.text),
        _refuse("this is part of a dbt project", "Load the folder that holds its dbt_project.yml."),
    ),
    Format(
        "Python that calls spark.sql",
        lambda source: (
            source.suffix == ".py"
            and (not source.in_folder or source.is_worth_reading(source.text, source.path))
        ),
        _read_script,
    ),
    # In a folder, a name such as grants.sql.old may well mean that it is no longer in force.
    Format(
        "SQL",
        lambda source: source.is_sql and (source.suffix == ".sql" or not source.in_folder),
        _read_script,
    ),
)


# The files that may start a project, and the module whose `find_projects` tells.
_PROJECTS = (
    (re.compile(r"[^.].*\.(tf|tofu)(\.json)?|terragrunt\.hcl"), "terraform.source.roots"),
    (re.compile(r"dbt_project\.ya?ml|.*manifest.*\.json"), "dbt.projects"),
    (
        re.compile(r"databricks[._].*|bundle\.ya?ml"),
        "bundles.projects",
    ),
)


def find_projects(reading: Reading, paths: list[Path]) -> Iterator[Project]:
    """Among the files of a folder, or for the one file that was named outright."""
    for pattern, module in _PROJECTS:
        if any(pattern.fullmatch(path.name) for path in paths):
            yield from _reader(module).find_projects(reading, paths)


def identify(source: SourceFile) -> Format | None:
    """The file's format. None for a file in a folder that plainly holds no governance."""
    try:
        found = next((each for each in FORMATS if each.matches(source)), None)
    except Refusal:
        if not source.in_folder or source.hints_at_governance:
            raise
        return None
    if found is None and not (source.in_folder or source.text.strip()):
        raise Refusal("this file is empty")
    if found is None and (not source.in_folder or source.hints_at_governance):
        raise unknown_format(source.in_folder and source.is_sql)
    return found


def unknown_format(is_misnamed_sql: bool = False) -> Refusal:
    if is_misnamed_sql:
        advice = "Give it the suffix .sql, name it outright, or move it out of the folder."
        return Refusal("this file holds SQL that bears on access, and is not named as SQL", advice)
    listed = "\n".join(f"- {each.name}" for each in FORMATS if each.name)
    return Refusal(
        "this file is in no known format", f"A source is one of:\n{listed}", "unsupported"
    )
