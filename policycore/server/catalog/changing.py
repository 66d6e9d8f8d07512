"""PATCH and DELETE: ALTER and DROP, the same for every kind."""

from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter

from policycore.errors import Refusal
from policycore.metastore import names, paths
from policycore.metastore.privileges import KINDS
from policycore.server.calls import Call, Calling
from policycore.server.catalog import finding
from policycore.server.catalog.bodies import Update
from policycore.server.catalog.infos import Info, info_of
from policycore.server.catalog.scripts import Script
from policycore.server.refusals import Refused, refuse_secret_in
from policycore.unknowns import split_dots

_WRITABLE = "CATALOG", "SCHEMA", "TABLE", "VOLUME", "FUNCTION", "EXTERNAL LOCATION"

router = APIRouter()


def found(call: Call, kind: str, full_name: str) -> tuple[str, str]:
    """The securable that a write is about, and its exact kind."""
    with call.viewing("describe", name=full_name) as view:
        securable = finding.find(view, kind, full_name)
        return securable, view.estate.kind_of(securable)


def described_after_write(call: Call, kind: str, securable: str) -> Info:
    """It is described even to a caller who has just given it away."""
    with call.viewing("describe", name=securable) as view:
        if view.estate.kind_of(securable) is None:  # someone dropped it in the meantime
            raise finding.missing(kind, names.plain(securable))
        return info_of(view, securable)


def location(url: str) -> str:
    """In a source, a pattern stands for the folder before it. A caller gets just what it wrote."""
    try:
        path = paths.canonical(url)
    except Refusal as refusal:
        raise Refused(400, refusal.message) from None
    if paths.before_wildcard(path) != path or unquote(url) != url or "\\" in url:
        raise Refused(400, "a location cannot hold an escape like %20, or any of * ? [ { # \\")
    refuse_secret_in(url)
    return path


def _update(call: Call, kind: str, full_name: str, body: Update) -> Info:
    securable, exact_kind = found(call, kind, full_name)
    script = Script()
    target = script.target(securable, exact_kind)
    if body.comment is not None:
        script.add("COMMENT ON", target, "IS", script.text(body.comment))
    if (body.url or body.credential_name) and kind != "EXTERNAL LOCATION":
        raise Refused(400, "only an external location has a url and a credential_name")
    if body.credential_name is not None:
        script.add("ALTER", target, "SET STORAGE CREDENTIAL", script.name(body.credential_name))
    if body.url is not None:
        script.add("ALTER", target, "SET URL", script.text(location(body.url)))
    if body.read_only is not None:
        script.add("ALTER", target, "SET READ", "ONLY" if body.read_only else "WRITE")
    if body.new_name is not None and body.new_name.lower() != names.plain(securable).split(".")[-1]:
        if "." in body.new_name:
            raise Refused(400, "new_name is the last part of the name alone")
        verb = "SET NEW_NAME" if "container" in KINDS[kind].classes else "RENAME TO"
        script.add("ALTER", target, verb, script.name(body.new_name))
        securable = finding.stored_name(
            kind, ".".join([*split_dots(full_name)[:-1], body.new_name])
        )
        target = script.target(securable, exact_kind)
    # These two come last, since either may end the caller's right to do the others.
    if body.isolation_mode is not None:
        script.add("ALTER", target, "SET ISOLATION", body.isolation_mode.rpartition("_")[2])
    if body.owner is not None:
        script.add("ALTER", target, "OWNER TO", script.name(body.owner))
    script.run(call)
    return described_after_write(call, kind, securable)


def _delete(call: Call, kind: str, full_name: str, force: bool) -> None:
    securable, exact_kind = found(call, kind, full_name)
    script = Script()
    script.add("DROP", names.written_kind(exact_kind), script.name_of(securable), "FORCE" * force)
    script.run(call)


def _add_routes(kind: str) -> None:
    path = f"/{kind.lower().replace(' ', '-')}s/{{full_name}}"

    @router.patch(path)
    def update_securable(full_name: str, body: Update, call: Calling) -> Info:
        return _update(call, kind, full_name, body)

    @router.delete(path)
    def delete_securable(full_name: str, call: Calling, force: bool = False) -> dict[str, Any]:
        """With `force`, also what is not empty or is in use."""
        _delete(call, kind, full_name, force)
        return {}


for _kind in _WRITABLE:
    _add_routes(_kind)
