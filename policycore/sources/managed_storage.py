"""Where managed storage is, as the paths of managed tables and volumes show.

`information_schema` gives no location for a catalog or schema. Without one, READ FILES on the
external location round it would seem to open their data.
"""

import re

from policycore.errors import Origin, Problem
from policycore.language import statements as s
from policycore.metastore import names, paths
from policycore.sources.inventory import Inventory, identity

_MANAGED_PATH = re.compile(
    r"(?P<folder>(?:s3a?|abfss|gs|r2)://.+?(?:/__unitystorage/(?P<level>catalog|schema)s/[^/]+)?)"
    r"/(?:tables|volumes|models)/[^/]+/?"
)


def note_managed_path(inventory: Inventory, target: s.Ref, url: str, origin: Origin) -> None:
    found = _MANAGED_PATH.fullmatch(url)
    if found and target.parts[0].lower() not in names.BUILT_IN_CATALOGS:
        kind = (found["level"] or "metastore").upper()
        container = s.Ref(kind, tuple(map(str.lower, target.parts[: names.depth(kind)])))
        inventory.managed_data[container, found["folder"]] += 1
        inventory.last(origin, _locate_containers)


def _locate_containers(inventory: Inventory, origin: Origin) -> None:
    """A moved table keeps its path, so a folder belongs to the container with most data in it."""
    stated = [each for each in inventory.objects.values() if each.location]
    located = {identity(each.target) for each in stated}
    closed = _folders(stated, "METASTORE", "CATALOG", "SCHEMA")
    left_over = []
    for (container, url), _ in inventory.managed_data.most_common():
        if _lies_in(url, closed):
            continue
        if identity(container) in located:
            left_over.append(url)
            continue
        inventory.add(s.SetLocation(container, url, force=True), origin)
        located.add(identity(container))
        closed.add(paths.canonical(url))
    reachable = _folders(stated, "EXTERNAL LOCATION")
    for url in dict.fromkeys(left_over):
        if _lies_in(url, reachable) and not _lies_in(url, closed):
            message = f"managed data lies at {url}, outside the managed storage of its container"
            advice = "Answers about files there would be wrong: Databricks closes them to all."
            inventory.report(Problem(origin, "unsupported", message, advice))


def _folders(stated: list[s.Declare], *kinds: str) -> set[str]:
    return {paths.canonical(each.location or "") for each in stated if each.target.kind in kinds}


def _lies_in(url: str, folders: set[str]) -> bool:
    return not folders.isdisjoint(paths.prefixes(paths.canonical(url)))
