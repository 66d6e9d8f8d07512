"""Finds signs that part of an export is missing, where that part could hide a restriction.

A file that is missing looks just like one with no rows, and a failed download like a file of some
other sort. Both are judged when the load ends, since any other source may supply the part.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from policycore.errors import Origin, Problem, Refusal
from policycore.metastore import names
from policycore.metastore.facts import Facts
from policycore.sources.records import parse_json

# What a source can list, by the names under which people save it. The first that fits is taken.
_SAVED_AS = {
    "policies": r"(?<!tag_)(?<!cluster_)policies|abac_policy_definitions",
    "masks": r"column_masks",
    "filters": r"row_filters",
    "column tags": r"column_tags|tag_assignments",
    "tags": r"(catalog|schema|table|volume)_tags",
    "access": r"bindings|show_grants|[a-z_]+_privileges",
}
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip")
_ERROR = re.compile(
    r"(?i)\s*(?:null\s*$|<!?(?:doctype|html)|(?:error|traceback|usage)[: ]|\[[A-Z_.]{8,}\]"
    r'|[\w.]+Exception\b|\{\s*"(?:errors?|error_?code|message|detail|statement_id)"\s*:)'
)
_COMMENT = re.compile(r"(?m)^\s*/[/*]")  # settings files have them, and no reply does
_PROTECTIVE_NAME = re.compile(r"mask|filter")


def subject_of_name(path: Path) -> str:
    """What a file's name says that it lists, or ""."""
    words = re.sub(r"[\W\d]+", "_", path.stem.lower())
    fits = (each for each, name in _SAVED_AS.items() if re.search(rf"(^|_)({name})(_|$)", words))
    return (
        next(fits, "")
        if path.suffix.lower() in (*_DATA_SUFFIXES, *_UNREAD_SUFFIXES, ".txt", "")
        else ""
    )


class Completeness:
    """What the exports and replies of one load have listed, be it with no rows."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._first_tag: Origin | None = None
        self._isolated: set[Origin] = set()  # the replies that say so of a securable
        self._folders: set[Path] = set()  # those that hold an export or a reply
        self._failed: list[tuple[Path, str]] = []
        self._named: list[tuple[Path, str]] = []  # named like an export, and no failed download

    def note_file(self, file: str) -> None:
        self._folders.add(Path(file).parent)

    def note_list(self, subject: str) -> None:
        self._listed.add(subject)

    def note_tag(self, origin: Origin) -> None:
        self._first_tag = self._first_tag or origin

    def note_isolated(self, origin: Origin) -> None:
        self._isolated.add(origin)

    def note_passed_over(self, path: Path, text: str, should_be_json: bool) -> None:
        """A file in a folder that is in no known format."""
        if path.suffix.lower() not in _DATA_SUFFIXES and not subject_of_name(path):
            return
        if not text.strip():
            self._failed.append((path, "is empty"))
        elif _ERROR.match(text):
            self._failed.append((path, "holds an error message"))
        elif should_be_json and not (_COMMENT.search(text) or _parses(text)):
            self._failed.append((path, "is not valid JSON"))
        elif subject_of_name(path):
            self._named.append((path, "is not what its name says"))

    def note_unread(self, path: Path) -> None:
        """A file in a folder that is not text."""
        if subject_of_name(path):
            self._named.append((path, "is not text"))

    def problems(self, facts: Facts) -> Iterator[Problem]:
        lost = [(p, why) for p, why in self._failed if self._is_beside(p) or subject_of_name(p)]
        lost += [(p, why) for p, why in self._named if self._is_beside(p)]
        for path, why in lost:
            message = f"this file {why}, and may be part of an export"
            advice = (
                "Save it again as JSON or CSV, or exclude it. No rows is `[]`, or a header alone."
            )
            yield Problem(Origin(str(path)), "syntax", message, advice)
        settled = {*self._listed, *(subject_of_name(path) for path, _ in lost)}
        for subject, origin, sign, advice in self._signs(facts):
            if subject not in settled:
                settled.add(subject)
                message = f"{sign}, and no source says what {subject} there are"
                yield Problem(origin, "refused", message, advice)
        yield from self._lost_bindings(facts)

    def _lost_bindings(self, facts: Facts) -> Iterator[Problem]:
        """No one can reach an isolated securable with no bindings, so every prohibition passes."""
        for securable, origin in facts.isolated_securables().items():
            if origin in self._isolated and not facts.bound_workspaces(securable):
                message = f"{names.plain(securable)} is isolated, and no source gives its bindings"
                advice = "Save what `databricks workspace-bindings get-bindings` prints for it."
                yield Problem(origin, "refused", message, advice)

    def _is_beside(self, path: Path) -> bool:
        return path.parent in self._folders

    def _signs(self, facts: Facts) -> Iterator[tuple[str, Origin, str, str]]:
        """Each subject, such as "policies", on which there are no facts though there should be."""
        if self._first_tag and not facts.policies():
            advice = (
                "Save what `databricks policies list-policies` prints as policies.json,"
                " which is `[]` if there are none."
            )
            yield "policies", Origin(self._first_tag.file), "the export has tags", advice
        if "tables" not in self._listed:
            return
        has_tags, has_column_tags = any(facts.all_tags()), any(facts.all_column_tags())
        for policy in sorted(facts.policies(), key=lambda each: each.origin):
            sign = f"the policy {policy.name} tests for a tag"
            if not has_column_tags and any(any(condition) for condition, _ in policy.matches):
                yield "column tags", policy.origin, sign, _export_advice("column_tags")
            if not has_tags and policy.function and any(policy.when):
                advice = _export_advice("table_tags, schema_tags and catalog_tags")
                yield "tags", policy.origin, sign, advice
        attached = {"masks" if each.is_mask else "filters" for each in facts.direct_protections()}
        for function, returns in _idle_protections(facts) if "routines" in self._listed else ():
            subject = "filters" if returns.upper() == "BOOLEAN" else "masks"
            if subject not in attached:
                sign = f"nothing calls the function {names.plain(function)}"
                yield subject, facts.created_at(function), sign, _export_advice(_SAVED_AS[subject])


def _parses(text: str) -> bool:
    try:
        parse_json(text)
    except Refusal:
        return False
    return True


def _export_advice(views: str) -> str:
    return f"Export {views} from information_schema too, even if it has no rows."


def _idle_protections(facts: Facts) -> Iterator[tuple[str, str]]:
    """The functions that look like masks or filters and that nothing calls, with their types."""
    callers = (facts.protections_calling, facts.readers_of, facts.maybe_called_by)
    for function in facts.securable_names(["FUNCTION"]):
        own_name = function.rpartition(".")[2]
        is_protective = facts.tests_caller(function) or _PROTECTIVE_NAME.search(own_name)
        is_idle = is_protective and not any(each(function) for each in callers)
        if is_idle and (body := facts.body(function)):
            yield function, body.returns
