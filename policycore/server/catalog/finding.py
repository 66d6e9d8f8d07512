"""From the names in a request to securables. A hidden one is refused as a missing one is."""

from policycore.errors import Refusal
from policycore.language.kinds import KINDS as SPELLINGS
from policycore.metastore import names
from policycore.metastore.privileges import KINDS
from policycore.server.calls import View
from policycore.server.refusals import Refused
from policycore.unknowns import split_dots

# Other kinds have no error code of their own.
_WITH_OWN_CODE = "CATALOG", "SCHEMA", "TABLE", "EXTERNAL LOCATION", "SHARE"


def as_enum(words: str) -> str:
    return words.replace(" ", "_")


def kind_named(securable_type: str) -> str:
    spelled = securable_type.upper().replace("_", " ").replace("-", " ")
    if spelled not in SPELLINGS:
        raise Refused(400, "there is no such type of securable")
    return names.default_kind(SPELLINGS[spelled])


def stored_name(kind: str, full_name: str) -> str:
    """The API writes a name with dots, and with no backticks."""
    if kind == names.METASTORE:
        return kind
    parts = tuple(split_dots(full_name))
    if len(parts) not in (names.depth(kind), names.depth(KINDS[kind].in_schema)):
        raise Refused(400, f"the full name of a {kind.lower()} has {names.depth(kind)} part(s)")
    try:
        return names.identify(kind, parts)
    except Refusal as refusal:
        raise Refused(400, f"{refusal.message}. {refusal.advice}".strip()) from None


def is_visible(view: View, securable: str) -> bool:
    return view.holds("sees_record", securable)


def find(view: View, kind: str, full_name: str) -> str:
    if not is_visible(view, securable := stored_name(kind, full_name)):
        raise missing(kind, full_name)
    return securable


def missing(kind: str, name: str) -> Refused:
    code = as_enum(kind) if kind in _WITH_OWN_CODE else "RESOURCE"
    return Refused(404, f"{kind.title()} '{name}' does not exist.", f"{code}_DOES_NOT_EXIST")


def require_reach(view: View, securable: str) -> None:
    """An admin sees a catalog that is bound elsewhere, and nothing in it. That is not emptiness."""
    if not view.rules.holds("binding_allows", "DESCRIBE", securable, view.workspace):
        described = view.estate.describe(securable).capitalize()
        raise Refused(403, f"{described} is not accessible in current workspace")
